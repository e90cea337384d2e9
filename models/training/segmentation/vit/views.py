"""Training views for solonet-vit, in equal shares for each way in which a readout may sample a frame."""

import math
from collections.abc import Callable
from typing import NamedTuple

import torch
from torch import Tensor

from foveate.models.sampling.gaze_map import gaze_map
from foveate.models.sampling.gaze_warp import gaze_warp
from foveate.models.sampling.saliency import SaliencyNetwork
from foveate.models.sampling.sampler import Sampler, frame_positions, sample_bilinear, uniform_grid
from foveate.models.segmentation.planes import input_planes
from foveate.models.segmentation.vit.architecture import ViTArchitecture
from foveate.models.training.segmentation.collage import Collage
from foveate.models.training.segmentation.loss import partly_prior
from foveate.models.training.segmentation.pool import PhotoPool

FRAME = (640, 640)
SAMPLINGS = 4
"""The gaze-centred warp, a window with a binned view, saliency and uniform samples."""
_FOVEAS = (0.015, 0.06)
_NOISY_SHARE = 0.3
_MOST_GAZE_SIGMA = 0.014
"""The largest σ of a noisy gaze along one axis, over the frame's side. At 90° its mean error is 1.6°."""
_WINDOWS = (0.08, 0.3)
_BINNED_SIDES = (48, 110)


class Views(NamedTuple):
    """What the network is shown, and what it should answer, for N objects."""

    planes: Tensor
    grid: Tensor
    truth: Tensor
    label: Tensor


def _uniform(frames: Collage, low: float, high: float) -> Tensor:
    return low + (high - low) * torch.rand(frames.count, device=frames.gaze.device)


def noisy_gaze(frames: Collage) -> Tensor:
    """The frames' gaze, with a tracker's error on some."""
    sigma = _uniform(frames, 0, _MOST_GAZE_SIGMA * min(FRAME)) * (_uniform(frames, 0, 1) < _NOISY_SHARE)
    return (frames.gaze + sigma[:, None] * torch.randn_like(frames.gaze)).clamp(0, min(FRAME))


class ViewMaker:
    """Draws views from torch's generator. `saliency` is the trained network that some are sampled by."""

    def __init__(self, architecture: ViTArchitecture, saliency: SaliencyNetwork) -> None:
        self._sample, self._saliency = architecture.sample, saliency
        self._sampler = Sampler(kernel_radius=architecture.kernel_radius)

    @torch.no_grad()
    def draw(self, pool: PhotoPool, count: int) -> Views:
        """`count` is a multiple of `SAMPLINGS`."""
        samplings = self._warped, self._windowed, self._by_saliency, self._uniform
        parts = [self._views(Collage(pool, count // SAMPLINGS, FRAME), each) for each in samplings]
        return Views(*map(torch.cat, zip(*parts, strict=True)))

    @staticmethod
    def _views(frames: Collage, sampling: Callable[[Collage, Tensor], tuple[Tensor, Tensor]]) -> Views:
        gaze = noisy_gaze(frames)
        grid, samples = sampling(frames, gaze)
        return Views(input_planes(samples, grid, gaze, FRAME), grid.float(), frames.truth(grid), frames.label)

    def _cells(self, frames: Collage) -> Tensor:
        return uniform_grid(self._sample, device=frames.gaze.device).expand(frames.count, -1, -1, -1)

    def _warped(self, frames: Collage, gaze: Tensor) -> tuple[Tensor, Tensor]:
        fovea = _uniform(frames, *map(math.log, _FOVEAS)).exp()
        grid = gaze_warp(gaze, frame=FRAME, sample=self._sample, fovea=fovea)
        return grid, frames.nearest(grid)

    def _windowed(self, frames: Collage, gaze: Tensor) -> tuple[Tensor, Tensor]:
        """A window in full detail and a binned view of the rest, both resampled onto the gaze warp."""
        grid, sharp = self._warped(frames, gaze)
        side = int(torch.randint(*_BINNED_SIDES, ()))
        binned = sample_bilinear(frames.average((side, side)), grid)
        y, x = frame_positions(grid, FRAME)
        reach = torch.maximum((x - gaze[:, 0, None, None]).abs(), (y - gaze[:, 1, None, None]).abs())
        inside = reach < _uniform(frames, *_WINDOWS)[:, None, None] * min(FRAME) / 2
        return grid, torch.where(inside[:, None], sharp, binned)

    def _by_saliency(self, frames: Collage, gaze: Tensor) -> tuple[Tensor, Tensor]:
        cells = self._cells(frames)
        saliency = self._saliency(frames.nearest(cells), gaze_map(gaze, cells, FRAME))
        grid = self._sampler(partly_prior(saliency, gaze, FRAME))
        return grid, frames.nearest(grid)

    def _uniform(self, frames: Collage, gaze: Tensor) -> tuple[Tensor, Tensor]:
        cells = self._cells(frames)
        return cells, frames.average(self._sample) if torch.rand(()) < 0.5 else frames.nearest(cells)
