"""Whatever a backbone returns, as one feature map."""

import math
from collections.abc import Iterator, Mapping

import torch
from torch import Tensor
from torch.nn import functional as F

# Class, distillation and register tokens come before the patches.
_MOST_EXTRA_TOKENS = 8


def tensors_in(value: object) -> Iterator[Tensor]:
    """The tensors in any nest of lists, tuples and mappings."""
    if isinstance(value, Tensor):
        yield value
    elif isinstance(value, list | tuple):
        for item in value:
            yield from tensors_in(item)
    elif isinstance(value, Mapping):
        yield from tensors_in(list(value.values()))


def merge_features(output: object, image: Tensor) -> Tensor:
    """Brings every tensor in `output` to the finest resolution among them, and stacks their channels."""
    maps = [_as_map(tensor, image) for tensor in tensors_in(output)]
    if not maps:
        raise ValueError(f"a backbone must return tensors, but returned {type(output).__name__}")
    size = max((features.shape[2:] for features in maps), key=math.prod)
    return torch.cat([resize(features, (size[0], size[1])) for features in maps], dim=1)


def resize(features: Tensor, shape: tuple[int, int]) -> Tensor:
    """Bilinear resizing to (height, width)."""
    if features.shape[2:] in (shape, (1, 1)):
        return features.expand(-1, -1, *shape)
    resized: Tensor = F.interpolate(features, size=shape, mode="bilinear", align_corners=False)
    return resized


def _as_map(tensor: Tensor, image: Tensor) -> Tensor:
    if tensor.ndim not in (2, 3, 4) or len(tensor) != len(image) or not tensor.numel():
        raise ValueError(f"a backbone must return N×C×H×W, N×T×C or N×C, but returned {tuple(tensor.shape)}")
    tensor = tensor if tensor.is_floating_point() else tensor.to(image.dtype)
    if tensor.ndim == 4:
        return tensor
    if tensor.ndim == 3:
        grid = _patch_grid(tensor.shape[1], image.shape[2], image.shape[3])
        if grid is not None:
            return tensor[:, -math.prod(grid) :].mT.reshape(len(tensor), -1, *grid)
        tensor = tensor.mean(dim=1)
    return tensor[:, :, None, None]


def _patch_grid(tokens: int, height: int, width: int) -> tuple[int, int] | None:
    """The rows and columns of square patches that account for the most of `tokens`, if any do."""
    grids = [
        (rounded(height / patch), rounded(width / patch))
        for patch in range(1, min(height, width) + 1)
        for rounded in (math.floor, math.ceil)
    ]
    fitting = [grid for grid in grids if 0 <= tokens - math.prod(grid) <= _MOST_EXTRA_TOKENS]
    return max(fitting, key=math.prod, default=None)
