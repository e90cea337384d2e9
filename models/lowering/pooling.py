"""Average pooling with uneven windows, as matrix products."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F
from torch.overrides import TorchFunctionMode


class SeparablePooling(TorchFunctionMode):
    """Computes an adaptive average pool with uneven windows as one matrix product along each side.

    PyTorch would export it as a gather of every window, for which the importer needs gigabytes.
    """

    def __torch_function__(
        self, func: Callable[..., Any], types: Any, args: Sequence[Any] = (), kwargs: Any = None
    ) -> Any:
        result = func(*args, **(kwargs or {}))
        if func is not F.adaptive_avg_pool2d:
            return result
        sides = list(zip(args[0].shape[-2:], result.shape[-2:], strict=True))
        if not any(before % after for before, after in sides):
            return result
        down, across = (window_means(*side) for side in sides)
        return down @ args[0] @ across.T


def window_means(before: int, after: int) -> Tensor:
    """The `after`×`before` matrix that averages each of an adaptive pool's windows."""
    places, windows = np.arange(before), np.arange(after)[:, None]
    inside = (places >= windows * before // after) & (places * after < (windows + 1) * before)
    return torch.tensor(inside / inside.sum(axis=1, keepdims=True), dtype=torch.float32)
