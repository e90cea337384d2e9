"""The input of a finished segmenter: the samples, and planes that say where the gaze is among them."""

import torch
from torch import Tensor

from foveate.models.sampling.sampler import Size, frame_positions

STANDARD_PLANES = 4
"""Red, green, blue and the Gaussian at the gaze, which are all that a user's network gets."""
ALL_PLANES = 8
_GAUSSIAN_WIDTH = 1 / 20
_MARK_WIDTHS = (5.0, 1.5)
"""The σ of the two marks, in samples."""
_OFFSET_UNIT, _OFFSET_SCALE = 1 / 50, 1 / 4


def input_planes(samples: Tensor, grid: Tensor, gaze: Tensor, frame: Size) -> Tensor:
    """N×8×h×w, for RGB samples from 0 to 1 that were read on `grid`, and N×2 gaze in frame pixels.

    After the standard planes come a wide and a narrow mark on the sample nearest the gaze, and each sample's
    offset from the gaze across and down. The offsets are compressed by asinh, and show the grid's warp.
    """
    y, x = frame_positions(grid.float(), frame)
    across, down = (x - gaze[:, 0, None, None]) / min(frame), (y - gaze[:, 1, None, None]) / min(frame)
    squared = across * across + down * down
    height, width = squared.shape[1:]
    nearest = squared.flatten(1).argmin(dim=1)[:, None, None]
    rows, columns = (torch.arange(side, device=gaze.device) for side in (height, width))
    in_samples = (rows[:, None] - nearest // width) ** 2 + (columns - nearest % width) ** 2
    # Further out, the exponential would give denormal numbers, with which a CPU is very slow.
    bumps = [
        torch.exp(-(distances / (2 * sigma**2)).clamp(max=20))
        for distances, sigma in ((squared, _GAUSSIAN_WIDTH), *((in_samples, each) for each in _MARK_WIDTHS))
    ]
    offsets = [torch.asinh(each / _OFFSET_UNIT) * _OFFSET_SCALE for each in (across, down)]
    return torch.cat([samples, torch.stack([*bumps, *offsets], dim=1)], dim=1)
