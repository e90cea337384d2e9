"""Masks for objects that have only a box, drawn by SAM 2.1. They are model-labelled."""

import json
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from pycocotools import mask as coco_mask

from foveate.formats.images.photo import read_photo
from foveate.formats.storage.cache import DiskCache
from foveate.formats.storage.digests import files_digest
from foveate.models.segmentation.sam import Sam

_SIDE_PX = 512
"""Half of SAM's own size, which takes a fifth of the time."""


class SamBoxLabeller:
    """A `BoxLabeller` that keeps its masks in the cache, so that an interrupted run loses none."""

    def __init__(self, model: str) -> None:
        self._model, self._cache = model, DiskCache("box-masks")

    @cached_property
    def _sam(self) -> Sam:
        return Sam(self._model, side_px=_SIDE_PX)

    def __call__(self, path: Path, size: tuple[int, int], boxes: list[list[float]]) -> list[dict[str, Any]]:
        key = self._model, _SIDE_PX, files_digest([path]), size, boxes
        if cached := self._cache.get(key):
            return list(json.loads(cached))
        photo = read_photo(path)
        photo = photo if photo.size == size else read_photo(path, upright=False)
        masks = self._sam.masks_of_boxes(photo, boxes)
        codes = [coco_mask.encode(np.asfortranarray(mask, dtype=np.uint8)) for mask in masks]
        plain = [{"size": code["size"], "counts": code["counts"].decode()} for code in codes]
        self._cache.put(key, json.dumps(plain).encode())
        return plain
