"""A trained network on what a sensor delivers, whatever its size. Arrays in, and arrays out."""

import math
from typing import Any, NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn import functional as F

from foveate.hw.compiler.esnet.planning import salient
from foveate.hw.reference.index_map import index_map as reference_index_map
from foveate.models.sampling.sampler import Sampler, Size, index_map
from foveate.models.segmentation.segmenter import Segmenter

Point = tuple[float, float]

_MOST_EXACT_PX = 2048
"""The reverse sampler takes about 60 bytes a pixel, so a longer side is reached by resizing."""


class Prediction(NamedTuple):
    """The mask and the class of the object looked at."""

    probability: NDArray[np.float32]
    """The probability that each pixel of the frame is in the mask."""
    label: str
    confidence: float
    """The probability of the label."""


def unit_image(pixels: NDArray[np.uint8]) -> Tensor:
    """Converts H×W×3 bytes to 1×3×H×W in 0..1."""
    return torch.tensor(pixels).permute(2, 0, 1)[None] / 255


def grid_of(places: Tensor, frame: Size) -> Tensor:
    """The sampler's grid whose samples lie at these N×h×w×(y, x) in the frame's pixels."""
    return places * places.new_tensor([places.shape[1] / frame[1], places.shape[2] / frame[0]]) - 0.5


def _resized(maps: Tensor, size: Size) -> Tensor:
    if maps.shape[2:] == size[::-1]:
        return maps
    resized: Tensor = F.interpolate(maps, size[::-1], mode="bilinear", antialias=True)
    return resized


def _trained_size(segmenter: Segmenter, frame: Size) -> Size:
    """The size that has as many samples as the network was trained on, in the frame's proportions."""
    trained = segmenter.architecture
    stretch = math.sqrt(frame[0] / frame[1] * trained.frame[1] / trained.frame[0])
    return max(2, round(trained.sample[0] * stretch)), max(2, round(trained.sample[1] / stretch))


@torch.no_grad()
def trained_index_map(
    segmenter: Segmenter, preview: NDArray[np.uint8], gaze: Point, *, frame: Size, sampler: Sampler
) -> NDArray[np.int32]:
    """The (row, column) that each sample reads, h×w×2, for a preview of h×w×3."""
    resized_preview = _resized(unit_image(preview), _trained_size(segmenter, frame))
    saliency = segmenter.network.salient(resized_preview, torch.tensor([gaze]), frame)
    grid = sampler(_resized(saliency, (preview.shape[1], preview.shape[0])).round())
    return index_map(grid, frame)[0].numpy().astype(np.int32)


def integer_index_map(
    segmenter: Segmenter, preview: NDArray[np.uint8], gaze: Point, *, frame: Size, sampler: Sampler
) -> NDArray[np.int32]:
    """`trained_index_map` as the accelerator computes it."""
    saliency = salient(segmenter.integer_saliency, preview, (round(gaze[0]), round(gaze[1])), frame=frame)
    pixels = reference_index_map(
        saliency, frame=frame, kernel_radius=sampler.kernel_radius, separable=sampler.separable
    )
    return pixels.astype(np.int32)


@torch.no_grad()
def predict(
    segmenter: Segmenter,
    samples: NDArray[np.uint8],
    pixels: NDArray[np.integer[Any]],
    gaze: Point,
    *,
    frame: Size,
) -> Prediction:
    """Segments the object looked at.

    `samples`, h×w×3, were read at `pixels`, h×w×(row, column), and are resized to the network's size.
    """
    size = segmenter.architecture.sample if segmenter.fixed_grid else _trained_size(segmenter, frame)
    places = _resized(torch.tensor(pixels).permute(2, 0, 1)[None] + 0.5, size).movedim(1, -1)
    grid = grid_of(places, frame)
    result = segmenter.network.segment(_resized(unit_image(samples), size), grid, torch.tensor([gaze]), frame)
    probability = result.frame_mask((min(frame[0], _MOST_EXACT_PX), min(frame[1], _MOST_EXACT_PX)))
    return Prediction(_resized(probability, frame)[0, 0].numpy(), *segmenter.classify(result.class_logits)[0])
