"""What a design sees: the pixels that it reads, and the object that its segmenter finds in them."""

from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from foveate.analysis.workload.builder import Point, index_map_call, kernel_radius, make_map
from foveate.analysis.workload.gaze_error import gaze_error_deg, with_error
from foveate.configs.errors import InputError
from foveate.configs.schema import Config
from foveate.hw.compiler.graph.evaluation import Executor
from foveate.models.sampling.sampler import Sampler
from foveate.models.segmentation.finished.int8 import calibration_notes, in_int8
from foveate.models.segmentation.finished.opening import saliency_owner, segmenter_of
from foveate.models.segmentation.finished.own import OWN
from foveate.models.segmentation.inference import integer_index_map, predict, trained_index_map
from foveate.models.segmentation.segmenter import METHODS, Segmenter
from foveate.sim.core.workload import IndexMap
from foveate.sim.schemes.catalog import Scheme
from foveate.sim.sensor.geometry import Geometry
from foveate.sim.sensor.read_plans import preview_map
from foveate.sim.sensor.signal import deliver

Image = NDArray[np.uint8]


class SegmentedObject(NamedTuple):
    probability: NDArray[np.float32]
    """The probability that each pixel of the frame belongs to the object."""
    label: str
    confidence: float
    delivered: Image
    """The samples, with the sensor's noise and bits."""

    @property
    def mask(self) -> NDArray[np.bool_]:
        return self.probability > 0.5


class Perception:
    """A design's sampling and segmentation of frames of `workload.frame`'s size, with gaze in their pixels.

    A segmenter on the accelerator runs in int8, by `executor` if there is one. Without a `scheme`, saliency
    is computed in float, which serves several schemes at once. The weights load on first use.
    """

    def __init__(
        self, config: Config, scheme: Scheme | None = None, executor: Executor | None = None
    ) -> None:
        self._config, self._workload, self._sensor = config, config.workload, config.sensor
        self._scheme, self._executor = scheme, executor
        self.weights_name = config.workload.segmenter or config.workload.weights
        self.int8 = config.placement.segmentation == "acc"

    @cached_property
    def segmenter(self) -> Segmenter:
        if self._executor:
            return in_int8(segmenter_of(self._workload), self._executor)
        return segmenter_of(self._workload, int8=self.int8)

    @cached_property
    def gaze_error_deg(self) -> float:
        return gaze_error_deg(self._config)

    @cached_property
    def _saliency_owner(self) -> Segmenter:
        try:
            return saliency_owner(self._workload)
        except InputError as error:
            if str(error).startswith("workload."):
                raise
            raise InputError(f"workload.sampler.saliency is trained, but {error}") from None

    @cached_property
    def _preview_map(self) -> IndexMap:
        geometry = Geometry.of(self._sensor, self._workload.frame)
        return preview_map(geometry, self._workload.sample, self._sensor.stagger_preview)

    @cached_property
    def _whole_frame(self) -> IndexMap:
        return IndexMap(np.moveaxis(np.indices(self._workload.frame[::-1], np.int32), 0, -1))

    def check(self) -> None:
        """Loads the weights and finds the gaze's error now, so that a mistake shows before long work."""
        _ = self.segmenter, self.gaze_error_deg

    @property
    def notes(self) -> list[str]:
        """Sentences on where the networks that make the mask differ from those whose cost is shown."""
        trained, costed = self.segmenter.architecture, self._workload
        notes = calibration_notes(self.segmenter) if self.int8 else []
        if not costed.segmenter and (trained.backbone, trained.sample) != (costed.backbone, costed.sample):
            ours, theirs = ("{} at {}×{}".format(item.backbone, *item.sample) for item in (trained, costed))
            resized = "" if trained.sample == costed.sample else " The samples are resized for it."
            notes.append(
                f"The mask comes from {ours}, not from the network whose cost is shown, {theirs}.{resized}"
            )
        if not trained.warps and trained.method != OWN:
            notes.append(
                f"The weights are {METHODS[trained.method]}: they were not trained on warped samples."
            )
        elif costed.sampler.saliency == "trained":
            channels = self._saliency_owner.architecture.saliency_channels
            if channels != costed.saliency_channels:
                notes.append(
                    f"Saliency comes from a network of {channels} channels, "
                    f"and the cost shown is that of {costed.saliency_channels}."
                )
        return notes

    def preview(self, frame: Image, *, seed: int = 0) -> Image:
        return deliver(frame, self._preview_map, self._sensor, droop_percent=0, seed=seed)

    def index_map(self, frame: Image, gaze: Point) -> IndexMap:
        workload, scheme = self._workload, self._scheme
        if scheme and not scheme.readout.uses_index_map:
            return self._whole_frame
        if workload.sampler.saliency == "prior":
            return make_map(index_map_call(workload, gaze))
        sampler = Sampler(kernel_radius=kernel_radius(workload), separable=workload.sampler.separable)
        in_integers = scheme and scheme.tasks(self._config.placement)["saliency"] == "acc"
        compute = integer_index_map if in_integers else trained_index_map
        return IndexMap(
            compute(self._saliency_owner, self.preview(frame), gaze, frame=workload.frame, sampler=sampler)
        )

    def segment(
        self, frame: Image, index_map: IndexMap, gaze: Point, *, droop_percent: float = 0.0, seed: int = 0
    ) -> SegmentedObject:
        samples = deliver(frame, index_map, self._sensor, droop_percent=droop_percent, seed=seed)
        return SegmentedObject(
            *predict(self.segmenter, samples, index_map.pixels, gaze, frame=self._workload.frame), samples
        )

    def look(self, frame: Image, gaze: Point, *, droop_percent: float, seed: int) -> SegmentedObject:
        """Samples and segments at the true `gaze` plus the design's gaze error."""
        size, view_deg = self._workload.frame, self._workload.field_of_view_deg
        gaze = with_error(gaze, self.gaze_error_deg, frame=size, view_deg=view_deg, seed=seed)
        return self.segment(frame, self.index_map(frame, gaze), gaze, droop_percent=droop_percent, seed=seed)
