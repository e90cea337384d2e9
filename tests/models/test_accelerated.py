import pytest
import torch
from torch.nn import functional as F

from foveate.models.lowering.pooling import SeparablePooling


@pytest.mark.parametrize("size", [(11, 7), (12, 5), (30, 21), (6, 10), 1])
def test_separable_pooling_is_pytorchs(size):
    image = torch.rand(1, 3, 24, 20, generator=torch.Generator().manual_seed(0))
    with SeparablePooling():
        pooled = F.adaptive_avg_pool2d(image, size)
    torch.testing.assert_close(pooled, F.adaptive_avg_pool2d(image, size))
