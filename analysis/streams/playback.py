"""A second pass over the video, for the masks that the display shows. Only this pass segments."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from foveate.analysis.streams.letterbox import to_sensor_frame, to_video_mask
from foveate.analysis.streams.log import FrameLog
from foveate.analysis.streams.source import StreamInput
from foveate.analysis.workload.perception import Perception
from foveate.analysis.workload.scene import fitted
from foveate.configs.schema import Config
from foveate.models.training.segmentation.instances import iou
from foveate.sim.sensor.signal import SensorTiming, droop_percent


class DisplayedFrame(NamedTuple):
    """A video frame with its row of the log, and the mask and label that the display shows."""

    row: dict[str, Any]
    pixels: NDArray[np.uint8]
    mask: NDArray[np.bool_] | None
    """The mask on the display, at the video's size."""
    label: str


def _iou(mask: NDArray[np.bool_] | None, truth: NDArray[np.bool_]) -> float:
    """The IoU of the displayed mask. Showing nothing scores 1 where there is no object."""
    return float(not truth.any() if mask is None else iou(mask, truth))


def play(
    config: Config, source: StreamInput, log: FrameLog, perception: Perception | None, shear_px: int
) -> Iterator[DisplayedFrame]:
    """Yields each frame as displayed, and logs its IoU if there are true masks. Masks need `perception`."""
    fit = fitted(source.video.size, config)
    mask, label = None, ""
    for row, frame in zip(log.rows(), source.video.frames(), strict=False):
        number = row["frame"]
        if perception is not None and row["decision"] == "run":
            pixels, gaze = to_sensor_frame(frame.pixels, fit), fit.to_frame((row["gaze_x"], row["gaze_y"]))
            timing = SensorTiming(droop_percent(config.sensor, row["hold_ms"]), shear_px)
            segmented = perception.look(pixels, gaze, timing, seed=number)
            mask, label = to_video_mask(segmented.mask, fit), str(segmented.label)
        displayed = None if row["mask_frame"] is None else mask
        if perception is not None and source.truth is not None:
            row["iou"] = _iou(displayed, source.truth.mask(number))
            log.set(number, iou=row["iou"])
        yield DisplayedFrame(row, frame.pixels, displayed, "" if displayed is None else label)
