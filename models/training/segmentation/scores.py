"""Scoring masks against labelled objects, at the photo's own resolution."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from foveate.models.training.bootstrap import mean_interval
from foveate.models.training.segmentation.instances import (
    SIZES,
    EvaluationPhoto,
    GazedObject,
    iou,
    size_of,
)


class ObjectScore(NamedTuple):
    """How well one object was segmented and classified: a row of `instances.csv`."""

    photo: str
    group: str
    object: str
    label: str
    area: float
    size: str
    gaze_x: float
    gaze_y: float
    """The gaze is in the frame's pixels."""
    predicted: str
    b_iou: float
    c_iou: float | None
    """`b_iou` if the class is right, and else 0. None where the weights do not know the class."""


class FoundObject(NamedTuple):
    """What a segmenter finds at a gaze."""

    mask: NDArray[np.bool_]
    """The mask, at the photo's own size."""
    label: str
    seen: NDArray[np.uint8]
    """The h×w×3 image that the network saw."""


def score_object(
    photo: EvaluationPhoto, case: GazedObject, found: FoundObject, known: Sequence[str]
) -> ObjectScore:
    """`known` are the classes that the segmenter can name."""
    item, overlap, predicted = case.instance, iou(found.mask, case.instance.mask), found.label
    classed = overlap * (predicted == item.label) if item.label in known else None
    return ObjectScore(
        photo.entry.name,
        photo.entry.group,
        item.id,
        item.label,
        item.area,
        size_of(item),
        *case.gaze,
        predicted,
        overlap,
        classed,
    )


def summarise(scores: Sequence[ObjectScore]) -> dict[str, Any]:
    """Means over the objects, in all and by size. Each 95% interval is a bootstrap over whole photos."""

    def means(some: Sequence[ObjectScore]) -> dict[str, Any]:
        classed = [score for score in some if score.c_iou is not None]
        return {
            "instances": len(some),
            **_mean("b_iou", [score.b_iou for score in some], some),
            "classified_instances": len(classed),
            **_mean("c_iou", [score.c_iou or 0.0 for score in classed], classed),
        }

    return {
        **means(scores),
        "by_size": {size: means([s for s in scores if s.size == size]) for size in SIZES},
    }


def lead(ours: Sequence[ObjectScore], theirs: Sequence[ObjectScore]) -> dict[str, Any]:
    """By how much our b-IoU exceeds theirs on the same objects, in all and by size."""
    pairs = [(one, one.b_iou - other.b_iou) for one, other in zip(ours, theirs, strict=True)]
    chosen = {size: [pair for pair in pairs if size in ("all", pair[0].size)] for size in ("all", *SIZES)}
    return {size: _mean("b_iou", [p[1] for p in some], [p[0] for p in some]) for size, some in chosen.items()}


def _mean(name: str, values: Sequence[float], scores: Sequence[ObjectScore]) -> dict[str, Any]:
    groups = [score.group for score in scores]
    return {
        name: float(np.mean(values)) if values else None,
        f"{name}_interval": mean_interval(values, groups) if len(set(groups)) > 1 else None,
    }
