"""The gaze point as an image, which is how the convolutional networks receive it."""

import torch
from torch import Tensor

from foveate.models.sampler import Size, frame_positions

GAZE_MAP_WIDTH = 0.15
"""As a share of the frame's shorter side."""


def gaze_map(gaze: Tensor, grid: Tensor, frame: Size) -> Tensor:
    """2·sigmoid(−d²/σ²) at each sample of `grid`, N×1×h×w, for N×2 gaze as (x, y) in frame pixels.

    It is 1 at the gaze and close to a Gaussian, but needs no exponential, which the accelerator lacks.
    """
    y, x = frame_positions(grid.float(), frame)
    sigma = GAZE_MAP_WIDTH * min(frame)
    across, down = (x - gaze[:, 0, None, None]) / sigma, (y - gaze[:, 1, None, None]) / sigma
    return 2 * torch.sigmoid(-(across * across + down * down))[:, None]
