"""The cases on which segmentation is scored: an object of a photo in the frame, and a seeded gaze on it."""

import zlib
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from foveate.formats.datasets import Entry, Instance
from foveate.formats.images.photo import Letterbox

SIZES = {"small": 32**2, "medium": 96**2, "large": float("inf")}
"""COCO's size classes, each with the area in px² that its objects stay under."""


class GazedObject(NamedTuple):
    """A labelled object and a gaze point on it."""

    instance: Instance
    gaze: tuple[float, float]
    """The gaze's (x, y), in the frame's pixels."""


class EvaluationPhoto(NamedTuple):
    """A photo fitted into the frame, with the objects to score in it."""

    entry: Entry
    fit: Letterbox
    frame: NDArray[np.uint8]
    cases: list[GazedObject]


def seeded_gaze(name: str, instance: Instance, seed: int) -> tuple[float, float]:
    """A gaze at the centre of a random pixel of the object. It does not depend on what else is scored."""
    rng = np.random.default_rng([seed, zlib.crc32(f"{name}/{instance.id}".encode(errors="replace"))])
    row, column = divmod(int(rng.choice(np.flatnonzero(instance.mask))), instance.mask.shape[1])
    return column + 0.5, row + 0.5


def object_seed(name: str, instance: Instance, seed: int) -> int:
    """The seed of an object's noise and gaze error. Designs share it, so that they differ less by chance."""
    return zlib.crc32(f"{name}/{instance.id}".encode(errors="replace"), seed)


def photos_of(
    entries: Iterable[Entry],
    frame: tuple[int, int],
    *,
    min_area: float,
    seed: int,
    field: tuple[int, int] | None = None,
) -> Iterator[EvaluationPhoto]:
    """Fits each photo into the frame, and puts a seeded gaze on each object of at least `min_area`."""
    for entry in entries:
        photo, instances = entry.read(min_area)
        fit = Letterbox(photo.size, frame, field)
        cases = [GazedObject(item, fit.to_frame(seeded_gaze(entry.name, item, seed))) for item in instances]
        yield EvaluationPhoto(entry, fit, fit.render(photo), cases)


def size_of(instance: Instance) -> str:
    return next(name for name, bound in SIZES.items() if instance.area < bound)


def on_photo(probability: NDArray[np.float32], fit: Letterbox) -> NDArray[np.bool_]:
    """A mask's probability over the frame, as a mask at the photo's own resolution."""
    inside = fit.cut(Image.fromarray(probability))
    return np.asarray(inside.resize(fit.photo, Image.Resampling.BILINEAR)) > 0.5


def iou(predicted: NDArray[np.bool_], truth: NDArray[np.bool_]) -> float:
    union = np.count_nonzero(predicted | truth)
    return np.count_nonzero(predicted & truth) / union if union else 1.0
