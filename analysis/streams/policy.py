"""The streaming algorithm (SOLO §3.5), which the simulation consults as each frame reaches its decision."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np
from numpy.typing import NDArray

from foveate.analysis.streams.letterbox import to_sensor_frame
from foveate.analysis.streams.log import FrameLog
from foveate.analysis.streams.saccades import SaccadeMonitor
from foveate.analysis.streams.source import StreamInput
from foveate.analysis.workload.builder import Point
from foveate.analysis.workload.perception import Perception
from foveate.analysis.workload.scene import fitted
from foveate.configs.schema import Config
from foveate.hw.reference.reuse import decide, limits
from foveate.sim.accounting.rates import EyeFrame
from foveate.sim.core.workload import IndexMap
from foveate.sim.schemes.catalog import Scheme
from foveate.sim.stream import Arrival, FrameAction


@dataclass(frozen=True)
class _PreviewedFrame:
    """A frame in the sensor's pixels, with its preview and its gaze."""

    pixels: NDArray[np.uint8]
    preview: NDArray[np.uint8]
    gaze: Point

    @property
    def gaze_pixel(self) -> tuple[int, int]:
        return math.floor(self.gaze[0]), math.floor(self.gaze[1])


class ReusePolicy:
    """Decides whether each frame is segmented or reuses the last mask, and logs why."""

    def __init__(
        self,
        config: Config,
        scheme: Scheme,
        source: StreamInput,
        perception: Perception,
        eye: EyeFrame | None,
    ) -> None:
        self._config, self._scheme, self._source, self._perception = config, scheme, source, perception
        self.fit = fit = fitted(source.video.size, config)
        self.log, self._eye, self._gaze = FrameLog(), eye, (0.0, 0.0)
        reuses = scheme.readout.uses_saliency
        self.saccades = (
            SaccadeMonitor(config, source.gaze, fit) if reuses and config.stream.saccades else None
        )
        # The bars around the video never change, and would dilute the mean.
        share = math.prod(map(min, fit.size, fit.frame)) / math.prod(fit.frame)
        self._preview_values = max(1, round(3 * math.prod(config.workload.sample) * share))
        self._limits = limits(config.stream.alpha, config.stream.beta_px, self._preview_values)
        self._latest: _PreviewedFrame | None = None
        self._reference: _PreviewedFrame | None = None

    def arrivals(self) -> Iterator[Arrival]:
        """Yields the video's frames for the simulation, which calls back for each one's decision."""
        log, hold_s = self.log, self._config.stream.gaze_hold_ms / 1e3
        for frame in self._source.video.frames():
            number, time_s = log.add(), frame.time_s
            tracked_s = self._tracked_s(time_s)
            point, held = self._source.gaze.at(tracked_s, hold_s=hold_s)
            saccade = self.saccades is not None and self.saccades.at(tracked_s)
            log.set(number, time_s=time_s, saccade=saccade, gaze="missing")
            if point is not None:
                log.set(number, gaze="held" if held else "valid", gaze_x=point[0], gaze_y=point[1])
            yield Arrival(
                time_s * 1e3, partial(self._decide, number, frame.pixels, point, saccade), self._commit
            )

    def _tracked_s(self, time_s: float) -> float:
        """The time of the eye image whose gaze a frame takes: its own, or the last one tracked."""
        if self._eye is None or (fps := self._config.eye_camera.fps) is None:
            return time_s
        return max(0, math.floor((time_s - self._eye.latency_ms / 1e3) * fps)) / fps

    def _decide(
        self, number: int, pixels: NDArray[np.uint8], point: Point | None, saccade: bool
    ) -> FrameAction:
        if point is None:
            self.log.set(number, reason="no_gaze")
            return FrameAction.BLANK
        self._gaze = self.fit.to_frame(point)
        if not self._scheme.readout.uses_saliency:
            self.log.set(number, reason="reuse_off")
            return FrameAction.RUN
        frame = to_sensor_frame(pixels, self.fit)
        preview = self._perception.preview(frame, seed=number)
        self._latest = view = _PreviewedFrame(frame, preview, self._gaze)
        if self._reference is None:
            self.log.set(number, reason="first_frame")
            return FrameAction.RUN
        verdict = decide(
            view.preview,
            self._reference.preview,
            view.gaze_pixel,
            self._reference.gaze_pixel,
            saccade=saccade,
            difference_limit=self._limits[0],
            distance_limit=self._limits[1],
        )
        self.log.set(
            number,
            reason=verdict.reason.name.lower(),
            view_difference=verdict.difference / 255 / self._preview_values,
            gaze_distance_px=math.sqrt(verdict.distance_squared),
        )
        return FrameAction.RUN if verdict.run else FrameAction.REUSE

    def _commit(self) -> tuple[IndexMap | None, Point]:
        """Makes the latest frame the reference for reuse, and returns its salient pixels and its gaze."""
        self._reference = view = self._latest
        return None if view is None else self._perception.index_map(view.pixels, view.gaze), self._gaze
