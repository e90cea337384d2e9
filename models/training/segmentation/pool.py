"""Labelled photos held on the training device, flat, so that a batch can read any pixel of any of them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, Self

import numpy as np
import torch
from PIL import Image
from torch import Tensor

from foveate.configs.errors import InputError
from foveate.formats.datasets import Entry
from foveate.formats.images.photo import Letterbox
from foveate.models.sampling.sampler import Size

POOL_PHOTOS = 3000
"""The photos in memory at once. A larger set is drawn from anew every `_POOL_OBJECTS` training objects."""
_POOL_OBJECTS = 50_000
POINTS = 64
"""The gaze points that are kept for each object."""
# An object is drawn in proportion to its class's count to this power, so that people do not swamp the rest.
_BALANCE = -0.35


@dataclass(frozen=True)
class PhotoPool:
    """Training photos and their objects, each photo scaled to fit the frame.

    All fields but `pixels` and `masks` have a row for each object.
    """

    pixels: Tensor
    """Every photo's pixels as int32, each holding R, G and B in its first three bytes."""
    masks: Tensor
    """Each object's mask, cut to its box."""
    photo: Tensor
    """Where the object's photo starts in `pixels`, and the photo's width and height."""
    box: Tensor
    """Where the object's mask starts in `masks`, and the box's x, y, width and height."""
    points: Tensor
    """Gaze points, POINTS × (x, y), at the centres of random pixels of the object."""
    area: Tensor
    label: Tensor
    """The class's number, counted from 1. It is 0 if the network has no class of that name."""
    chance: Tensor

    @classmethod
    def of(
        cls,
        entries: Sequence[Entry],
        classes: Sequence[str],
        *,
        frame: Size,
        min_area: float,
        device: torch.device,
    ) -> Self | None:
        """Reads the photos into a pool, or returns None if no object is large enough."""
        rng, numbers = np.random.default_rng(0), {name: number + 1 for number, name in enumerate(classes)}
        pixels, masks, rows = [], [], list[tuple[Any, ...]]()
        pixel_count = mask_count = 0
        for entry in entries:
            photo, instances = entry.read(min_area)
            size, known = Letterbox(photo.size, frame).size, len(rows)
            for instance in instances:
                mask = np.asarray(Image.fromarray(instance.mask).resize(size, Image.Resampling.NEAREST))
                y, x = mask.nonzero()
                if not len(y):
                    continue
                cut, chosen = (
                    mask[y.min() : y.max() + 1, x.min() : x.max() + 1],
                    rng.integers(len(y), size=POINTS),
                )
                box = mask_count, x.min(), y.min(), cut.shape[1], cut.shape[0]
                points = np.stack([x[chosen], y[chosen]], axis=1).astype(np.float32) + 0.5
                rows.append(
                    ((pixel_count, *size), box, points, np.float32(len(y)), numbers.get(instance.label, 0))
                )
                masks.append(cut.ravel().copy())
                mask_count += cut.size
            if len(rows) > known:
                fitted = photo.resize(size, Image.Resampling.LANCZOS).convert("RGBA")
                pixels.append(np.asarray(fitted).view(np.int32).ravel())
                pixel_count += len(pixels[-1])
        if not rows:
            return None
        photos, boxes, places, areas, labels = (
            torch.from_numpy(np.array(c)) for c in zip(*rows, strict=True)
        )
        chance = torch.bincount(labels)[labels].float() ** _BALANCE
        flat = (torch.from_numpy(np.concatenate(parts)) for parts in (pixels, masks))
        return cls(*(tensor.to(device) for tensor in (*flat, photos, boxes, places, areas, labels, chance)))

    def draw(self, count: int) -> Tensor:
        """The indices of `count` random objects, with rare classes favoured."""
        return torch.multinomial(self.chance, count, replacement=True)


def pools(
    entries: Sequence[Entry],
    classes: Sequence[str],
    *,
    frame: Size,
    min_area: float,
    seed: int,
    device: torch.device,
) -> Callable[[int], PhotoPool]:
    """A function that gives the pool of photos to draw from, once so many objects have been drawn."""

    @lru_cache(maxsize=1)
    def pool(number: int) -> PhotoPool:
        drawn = np.sort(np.random.default_rng([seed, number]).permutation(len(entries))[:POOL_PHOTOS])
        chosen = [entries[index] for index in drawn]
        loaded = PhotoPool.of(chosen, classes, frame=frame, min_area=min_area, device=device)
        if loaded is None:
            raise InputError(f"the training photos have no object of at least {min_area} px²")
        return loaded

    return lambda objects: pool(objects // _POOL_OBJECTS if len(entries) > POOL_PHOTOS else 0)
