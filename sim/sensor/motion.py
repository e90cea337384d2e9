"""What a turning head does to a frame."""

import numpy as np
from numpy.typing import NDArray

from foveate.configs.schema import Config


def motion_px(config: Config, duration_ms: float) -> int:
    """The whole pixels by which the scene moves across the frame in this time."""
    workload = config.workload
    return round(workload.head_deg_per_s * duration_ms / 1e3 * workload.frame[0] / workload.field_of_view_deg)


def moved(frame: NDArray[np.uint8], *, blur_px: int, shear_px: int) -> NDArray[np.uint8]:
    """The frame, smeared sideways over `blur_px`, with its last row `shear_px` to the right of its first.

    Both are centred, so that the middle row stays in its place.
    """
    from scipy.ndimage import uniform_filter1d

    height, width, _ = frame.shape
    if blur_px > 1:
        frame = uniform_filter1d(frame, min(blur_px, width), axis=1, mode="nearest")
    if shear_px:
        shifts = np.rint(shear_px * np.linspace(-0.5, 0.5, height)).astype(int)
        frame = frame[np.arange(height)[:, None], (np.arange(width) - shifts[:, None]).clip(0, width - 1)]
    return frame
