"""The loss of SOLONet and its baselines on one batch."""

import math
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional as F

from foveate.hw.reference.index_map import MAX_SALIENCY
from foveate.models.loading.devices import mixed_precision
from foveate.models.sampling.gaze_map import gaze_map
from foveate.models.sampling.sampler import Size, uniform_grid
from foveate.models.segmentation.solonet import SOLONet
from foveate.models.training.segmentation.collage import Collage

_ENTROPY_WEIGHT = 2.0
_CLASS_WEIGHT = 0.05
_SALIENCY_WEIGHT = 10.0
_PRIOR_SHARE = 0.12
"""The share of a batch sampled by the gaze-centred prior, so that the weights serve such designs too."""
_BUMP_WIDTH = 0.07
_ZOOM_POWER = 0.5
_AREA_POWER = 0.5
"""The loss weights each sample by its area in the frame, raised to this power. IoU uses 1, the paper 0."""


class ZoomRule(NamedTuple):
    """How much the saliency network is taught to magnify an object, by the object's size."""

    unit_side: float = 0.3
    """An object whose side is this share of the frame's would get no zoom."""
    least: float = 1.1
    most: float = 2.5


_MILD_ZOOM = ZoomRule()


def segmentation_loss(network: SOLONet, batch: Collage) -> Tensor:
    """Dice and cross-entropy of the mask over the frame's area, the class, and the saliency's target."""
    cells = uniform_grid(network.sample, device=batch.gaze.device)
    saliency, loss = None, torch.zeros((), device=cells.device)
    with mixed_precision(cells.device):
        if network.saliency is not None:
            saliency = network.salient(batch.nearest(cells), batch.gaze, batch.size)
            loss = saliency_loss(saliency, batch, batch.gaze, network.sampler.kernel_radius)
            if network.gaze_guided:
                saliency = partly_prior(saliency, batch.gaze, batch.size)
        result = network(batch, batch.gaze, saliency=saliency)
    class_loss = F.cross_entropy(result.class_logits, batch.label, label_smoothing=0.1)
    return (
        loss
        + mask_loss(result.mask_logits, batch.truth(result.grid), result.grid)
        + _CLASS_WEIGHT * class_loss
    )


def mask_loss(logits: Tensor, truth: Tensor, grid: Tensor, area_power: float = _AREA_POWER) -> Tensor:
    """Dice and cross-entropy of N×1×h×w logits on `grid`, with each sample weighted by its area."""
    mask, area = logits.sigmoid(), _cell_areas(grid.detach()) ** area_power
    both, either = ((values * area).sum(dim=(1, 2, 3)) for values in (mask * truth, mask + truth))
    dice = 1 - (2 * both + 0.1) / (either + 0.1)
    # Dice alone stops pulling on the parts that the network is sure it can leave out.
    entropy = _ENTROPY_WEIGHT * F.binary_cross_entropy_with_logits(logits, truth, weight=area)
    total: Tensor = dice.mean() + entropy
    return total


def saliency_loss(
    saliency: Tensor, batch: Collage, gaze: Tensor, kernel_radius: int, rule: ZoomRule = _MILD_ZOOM
) -> Tensor:
    """The saliency's distance from a bump at the gaze that magnifies a small object more than a large one.

    A narrow bump of mass m, on a floor whose mass under the kernel is M, magnifies by about 1 + m/M.
    """
    sample = saliency.shape[3], saliency.shape[2]
    side = (batch.area / (batch.size[0] * batch.size[1])).sqrt()
    zoom = ((rule.unit_side / side) ** _ZOOM_POWER).clamp(rule.least, rule.most)
    bump = gaze_map(gaze, uniform_grid(sample, device=gaze.device), batch.size, _BUMP_WIDTH)
    floor_mass = math.pi * kernel_radius**2 / (4 * math.log(2))
    bump_mass = 2 * math.log(2) * math.pi * (_BUMP_WIDTH * min(sample)) ** 2
    wanted = (1 + (zoom - 1)[:, None, None, None] * floor_mass / bump_mass * bump).clamp(max=MAX_SALIENCY)
    return _SALIENCY_WEIGHT * F.mse_loss(saliency.log(), wanted.log())


def partly_prior(saliency: Tensor, gaze: Tensor, frame: Size) -> Tensor:
    """Replaces the saliency of a random few frames with a gaze-centred prior."""
    cells = uniform_grid((saliency.shape[3], saliency.shape[2]), device=gaze.device)
    share, peak = torch.rand(2, len(gaze), 1, 1, 1, device=gaze.device)
    prior = (1 + 8 * peak * gaze_map(gaze, cells, frame, 0.18)).round()
    return torch.where(share < _PRIOR_SHARE, prior, saliency)


def _cell_areas(grid: Tensor) -> Tensor:
    """The part of the frame that each sample stands for, in uniform cells, N×1×h×w."""
    down, across = torch.gradient(grid.float(), dim=(1, 2))
    return (down[..., 0] * across[..., 1] - down[..., 1] * across[..., 0]).abs()[:, None]
