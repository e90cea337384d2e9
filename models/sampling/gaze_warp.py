"""The gaze-centred warp: a separable grid that needs only the gaze, and no saliency network."""

import torch
from torch import Tensor

from foveate.models.sampling.sampler import Size

FOVEA = 0.025
"""The usual half-width of the evenly sampled centre, as a share of the frame's shorter side."""


def gaze_warp(gaze: Tensor, *, frame: Size, sample: Size, fovea: float | Tensor = FOVEA) -> Tensor:
    """The grid for N×2 gaze, (x, y) in frame pixels. `fovea` is one share, or one for each gaze.

    Along each axis the samples lie at gaze + a·sinh(u), where a is `fovea` times the frame's shorter side and
    u is evenly spaced, so that their cells span the frame.
    """
    a = torch.as_tensor(fovea).to(gaze.device, torch.float64).view(-1, 1) * min(frame)

    def axis(at: Tensor, pixels: int, cells: int) -> Tensor:
        first, last = torch.asinh(-at / a), torch.asinh((pixels - at) / a)
        shares = (torch.arange(cells, dtype=torch.float64, device=gaze.device) + 0.5) / cells
        return (at + a * torch.sinh(first + (last - first) * shares)) * (cells / pixels) - 0.5

    columns, rows = (axis(gaze[:, [i]].double(), frame[i], sample[i]) for i in (0, 1))
    shape = len(gaze), sample[1], sample[0]
    return torch.stack([rows[:, :, None].expand(shape), columns[:, None].expand(shape)], dim=-1)
