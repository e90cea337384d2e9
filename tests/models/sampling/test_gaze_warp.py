import math

import pytest
import torch

from foveate.models.sampling.gaze_warp import gaze_warp
from foveate.models.sampling.sampler import frame_positions, uniform_grid
from foveate.models.segmentation.planes import input_planes


def test_two_samples_a_side_by_hand():
    # With a = 10 px and the gaze in the middle of 200 px, u runs over ±asinh(10). The samples are halfway.
    grid = gaze_warp(torch.tensor([[100.0, 50.0]]), frame=(200, 100), sample=(2, 2), fovea=0.1)
    y, x = frame_positions(grid, (200, 100))
    across, down = (10 * math.sinh(math.asinh(reach) / 2) for reach in (10, 5))
    assert x[0, 0].tolist() == pytest.approx([100 - across, 100 + across])
    assert y[0, :, 0].tolist() == pytest.approx([50 - down, 50 + down])


def test_a_huge_fovea_samples_uniformly():
    grid = gaze_warp(torch.tensor([[3.0, 90.0]]), frame=(200, 100), sample=(8, 5), fovea=1e4)
    torch.testing.assert_close(grid, uniform_grid((8, 5)), atol=1e-4, rtol=0)


def test_the_fourth_plane_is_a_gaussian_of_a_twentieth_of_the_shorter_side():
    grid, gaze = uniform_grid((40, 20)), torch.tensor([[52.5, 27.5]])
    planes = input_planes(torch.zeros(1, 3, 20, 40), grid, gaze, (200, 100))
    assert planes[0, 3, 5, 10:13].tolist() == pytest.approx([1, math.exp(-0.5), math.exp(-2)], rel=1e-4)
