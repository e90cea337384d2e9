"""Training SOLONet and its baselines."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from safetensors import SafetensorError
from safetensors.torch import load_file
from torch import Tensor, nn

from foveate.configs.errors import InputError
from foveate.formats.datasets import Entry
from foveate.formats.storage.weights import has_card
from foveate.models.loading.stored import blaming_file, find_weights
from foveate.models.quantize.saliency import channel_ranges
from foveate.models.sampling.gaze_map import gaze_map
from foveate.models.sampling.saliency import SaliencyNetwork
from foveate.models.sampling.sampler import Size, uniform_grid
from foveate.models.segmentation.backbones import BuiltInBackbone
from foveate.models.segmentation.segmenter import Architecture, Segmenter, load_segmenter
from foveate.models.segmentation.solonet import SOLONet
from foveate.models.training.loop import TrainingRun, fit
from foveate.models.training.segmentation.collage import Collage
from foveate.models.training.segmentation.loss import segmentation_loss
from foveate.models.training.segmentation.pool import PhotoPool, pools

LEARNING_RATE = 2e-3
_LEAST_AREA = 100
_CALIBRATION_FRAMES = 128
_USUAL_SIZE = 0.15
_WEIGHT_DECAY = 0.05
# The sigmoids then start near the saliency's floor and the mask's background.
SALIENCY_BIAS, MASK_BIAS = -4.5, -2.0


class TrainingOutcome(NamedTuple):
    """What training gives besides the weights."""

    losses: list[float]
    saliency_ranges: list[list[float]] | None
    """The range of each channel of the saliency network, which its quantisation needs."""


def earlier_run(initial: str, architecture: Architecture) -> Segmenter | None:
    """The weights that `initial` names, if Foveate trained them."""
    if initial in ("pretrained", "random"):
        return None
    try:
        path = find_weights(initial)
    except InputError:
        return None
    if not has_card(path):
        return None
    earlier = load_segmenter(path, trusted_backbone=architecture.backbone)
    if earlier.architecture.backbone != architecture.backbone:
        raise InputError(f"{initial} is on {earlier.architecture.backbone}, not on {architecture.backbone}")
    return earlier


def initial_network(architecture: Architecture, *, initial: str | Segmenter, seed: int) -> SOLONet:
    """The network that training starts from.

    `initial` is `pretrained`, `random`, a safetensors file of the backbone, or an earlier run.
    """
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(seed)
        network = architecture.build(pretrained=initial == "pretrained")
    nn.init.constant_(network.segmentation.get_parameter("mask_head.output.bias"), MASK_BIAS)
    if network.saliency is not None:
        nn.init.constant_(network.saliency.layers[-2].get_parameter("bias"), SALIENCY_BIAS)
    if isinstance(initial, Segmenter):
        _continue_from(initial, network, architecture)
    elif initial not in ("pretrained", "random"):
        _load_backbone(network.segmentation.get_submodule("backbone"), Path(initial))
    return network


def _continue_from(earlier: Segmenter, network: SOLONet, architecture: Architecture) -> None:
    """Copies an earlier run's weights.

    The class head stays new if the classes differ, and the saliency network if the method or its width does.
    """
    previous, new_prefixes = earlier.architecture, []
    if previous.classes != architecture.classes:
        new_prefixes.append("segmentation.class_head.")
    if (previous.method, previous.saliency_channels) != (architecture.method, architecture.saliency_channels):
        new_prefixes.append("saliency.")
    inherited = {
        name: value
        for name, value in earlier.network.state_dict().items()
        if not name.startswith(tuple(new_prefixes))
    }
    with blaming_file(Path(earlier.name)):
        network.load_state_dict(network.state_dict() | inherited)


def _load_backbone(backbone: nn.Module, path: Path) -> None:
    module = backbone.network if isinstance(backbone, BuiltInBackbone) else backbone
    try:
        missing = module.load_state_dict(load_file(path), strict=False).missing_keys
    except (OSError, RuntimeError, SafetensorError) as error:
        cause = " ".join(str(error).split())[:200]
        raise InputError(
            f"{path}: --initial must be pretrained, random, an earlier run or a safetensors file: {cause}"
        ) from None
    if missing:
        raise InputError(f"{path}: lacks {missing[0]}, and {len(missing) - 1} more of the backbone's weights")


def train(
    network: SOLONet,
    architecture: Architecture,
    entries: Sequence[Entry],
    *,
    batch: int,
    learning_rate: float,
    device: torch.device,
    run: TrainingRun,
) -> TrainingOutcome:
    """Trains the network in place.

    `learning_rate` is the new layers'; the backbone's is in proportion to the size of its weights.
    """
    pool_at = pools(
        entries,
        architecture.classes,
        frame=architecture.frame,
        min_area=_LEAST_AREA,
        seed=run.seed,
        device=device,
    )
    network.to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]

    def loss_at(step: int) -> Tensor:
        return segmentation_loss(network, Collage(pool_at(step * batch), batch, architecture.frame))

    segmentation = network.segmentation
    pretrained = [value for value in segmentation.get_submodule("backbone").parameters() if value.ndim > 1]
    # Adam's steps ignore a weight's size, which differs tenfold between published backbones.
    size = float(torch.cat([value.detach().flatten() for value in pretrained]).std()) if pretrained else 0
    others = [value for value in segmentation.parameters() if not any(value is old for old in pretrained)]
    saliency = list(network.saliency.parameters()) if network.saliency else []
    groups = [
        {"params": values, "lr": learning_rate * factor, "weight_decay": _WEIGHT_DECAY}
        for values, factor in ((pretrained, size / _USUAL_SIZE), (others, 1.0), (saliency, 1.0))
        if values
    ]
    losses = fit(network, groups, loss_at, run)
    network.to(memory_format=torch.contiguous_format)
    if network.saliency is None:
        return TrainingOutcome(losses, None)
    pool = pool_at((run.steps - 1) * batch)
    ranges = saliency_ranges(
        network.saliency, pool, architecture.frame, network.sample, gaze_guided=network.gaze_guided
    )
    return TrainingOutcome(losses, ranges)


def saliency_ranges(
    network: SaliencyNetwork, pool: PhotoPool, frame: Size, sample: Size, *, gaze_guided: bool = True
) -> list[list[float]]:
    """The range of each of the network's channels on training frames, which its quantisation needs."""
    device = pool.area.device
    with torch.random.fork_rng(devices=[device] if device.type == "cuda" else []):
        torch.manual_seed(0)
        frames, cells = Collage(pool, _CALIBRATION_FRAMES, frame), uniform_grid(sample, device=device)
        previews = frames.nearest(cells)
    ranges = channel_ranges(network, previews, gaze_map(frames.gaze, cells, frame) * gaze_guided)
    if not np.isfinite(np.concatenate(ranges)).all():
        raise InputError("the saliency network's values are not finite; lower the learning rate")
    return ranges
