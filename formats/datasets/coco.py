"""COCO and LVIS JSON. pycocotools decodes the polygons and run lengths."""

import json
import math
import warnings
from collections import defaultdict
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from pycocotools import mask as coco_mask

from foveate.configs.errors import InputError
from foveate.configs.fields import MAX_SIDE_PX
from foveate.formats.datasets.entries import Dataset, Entry, Instance

MAX_JSON_BYTES = 2_000_000_000

# COCO's licence ids for CC BY, CC BY-SA and "no known restrictions".
_OPEN_LICENCES = (4, 5, 7)

Record = dict[str, Any]
BoxLabeller = Callable[[Path, tuple[int, int], list[list[float]]], list[Record]]
"""Takes a photo, its size and boxes as [x, y, width, height], and gives each box's mask in run lengths."""


def read_coco(path: Path, images: Path, label_boxes: BoxLabeller | None = None) -> Dataset:
    """An object that has only a box is left out, unless `label_boxes` is there to make its mask."""
    document = _document(path)
    try:
        return _dataset(document, path, images, label_boxes)
    except InputError:
        raise
    except (AttributeError, KeyError, OverflowError, TypeError, ValueError) as error:
        cause = f"lacks {error}" if isinstance(error, KeyError) else f"is malformed: {error}"
        raise InputError(f"{path}: an image, annotation or category {cause}") from None


def _document(path: Path) -> Record:
    try:
        if path.stat().st_size > MAX_JSON_BYTES:
            raise InputError(f"{path}: larger than the limit of {MAX_JSON_BYTES:,} bytes")
        document = json.loads(path.read_bytes())
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None
    except json.JSONDecodeError as error:
        raise InputError(f"{path}:{error.lineno}: not valid JSON: {error.msg}") from None
    except (UnicodeDecodeError, RecursionError):
        raise InputError(f"{path}: not JSON in UTF-8 or UTF-16") from None
    for key in ("images", "annotations", "categories"):
        if not isinstance(document, dict) or not isinstance(document.get(key), list):
            raise InputError(f"{path}: not COCO or LVIS annotations, which have a list of {key}")
    return dict(document)


def _key(value: object) -> str:
    """An id as text, so that 12, 12.0 and "12" are the same."""
    return str(int(value) if isinstance(value, float) and value.is_integer() else value).strip()


def _label(category: Record, path: Path) -> str:
    name = "" if category["name"] is None else str(category["name"]).strip()
    if not name:
        raise InputError(f"{path}: category {category['id']} has no name")
    return name


def _by_id(records: list[Record], what: str, path: Path) -> dict[str, Record]:
    table: dict[str, Record] = {}
    for record in records:
        if table.setdefault(_key(record["id"]), record) != record:
            raise InputError(f"{path}: two {what} have the id {record['id']}")
    return table


def _dataset(document: Record, path: Path, images: Path, label_boxes: BoxLabeller | None) -> Dataset:
    photos = _by_id(document["images"], "images", path)
    labels = {
        key: _label(item, path) for key, item in _by_id(document["categories"], "categories", path).items()
    }
    by_photo: dict[str, list[Record]] = defaultdict(list)
    crowds = boxes = labelled = 0
    for annotation in document["annotations"]:
        for key, table in (("image_id", photos), ("category_id", labels)):
            if _key(annotation[key]) not in table:
                raise InputError(
                    f"{path}: annotation {annotation.get('id')} has the {key} {annotation[key]}, "
                    "which the file does not list"
                )
        if int(annotation.get("iscrowd") or 0):
            crowds += 1
        elif annotation.get("segmentation"):
            by_photo[_key(annotation["image_id"])].append(annotation)
        elif label_boxes and annotation.get("bbox"):
            labelled += 1
            x, y, width, height = map(float, annotation["bbox"])
            # The area that such a file states is often the box's, and not the object's.
            boxed = {**annotation, "bbox": [x, y, width, height], "area": None}
            by_photo[_key(annotation["image_id"])].append(boxed)
        else:
            boxes += 1
    if not by_photo:
        raise InputError(f"{path}: no annotation has a mask of a single object")
    entries, missing = [], []
    for key, annotations in by_photo.items():
        photo, file = photos[key], _photo_path(photos[key], images)
        size = int(photo["width"]), int(photo["height"])
        if not all(1 <= side <= MAX_SIDE_PX for side in size):
            raise InputError(f"{path}: image {key}'s sides must be from 1 to {MAX_SIDE_PX:,}; got {size}")
        if not file.is_file():
            missing.append(file)
            continue
        name = file.relative_to(images).as_posix() if file.is_relative_to(images) else file.name
        make_masks = label_boxes and partial(label_boxes, file, size)
        instances = partial(_instances, annotations, size, labels, path, make_masks)
        is_open = "flickr_url" in photo and photo.get("license") in _OPEN_LICENCES
        entries.append(Entry(name, file, instances, group=name, may_publish=is_open))
    if not entries:
        raise InputError(f"{images}: holds none of the photos of {path}, such as {missing[0].name}")
    counts = {
        "Crowd regions left out": crowds,
        "Annotations without a mask left out": boxes,
        "Boxes whose masks are model-labelled": labelled,
        "Photos that are not in the folder left out": len(missing),
    }
    notes = tuple(f"{text}: {count:,}." for text, count in counts.items() if count)
    return Dataset(path.name, sorted(entries, key=lambda e: e.name), sorted(set(labels.values())), notes)


def _photo_path(photo: Record, images: Path) -> Path:
    # LVIS 1.0 has no file name, only a URL that ends with COCO's folder and name.
    name = photo.get("file_name") or "/".join(photo["coco_url"].split("/")[-2:])
    given = Path(name.replace("\\", "/"))
    # LVIS 0.5 has COCO 2014's names, which end with COCO 2017's.
    choices = [
        given,
        Path(given.name),
        Path(given.name.rpartition("_")[2] if "COCO_" in name else given.name),
    ]
    return next((images / choice for choice in choices if (images / choice).is_file()), images / given)


def _instances(
    annotations: list[Record],
    size: tuple[int, int],
    labels: dict[str, str],
    path: Path,
    make_masks: Callable[[list[list[float]]], list[Record]] | None,
) -> list[Instance]:
    boxes = [annotation["bbox"] for annotation in annotations if not annotation.get("segmentation")]
    made, instances = iter(make_masks(boxes) if make_masks and boxes else ()), []
    for number, annotation in enumerate(annotations):
        name = str(annotation.get("id", number))
        try:
            mask = _decode(annotation.get("segmentation") or next(made), size)
            area = float(annotation.get("area") or mask.sum())
        except (KeyError, OverflowError, TypeError, ValueError) as error:
            raise InputError(f"{path}: annotation {name} has a mask that cannot be read: {error}") from None
        area = area if math.isfinite(area) else float(mask.sum())
        instances.append(Instance(name, labels[_key(annotation["category_id"])], area, mask))
    return instances


def _decode(segmentation: Any, size: tuple[int, int]) -> NDArray[np.bool_]:
    """A segmentation as a mask. Sizes, counts and corners are checked first, as pycocotools trusts them."""
    width, height = size
    if isinstance(segmentation, dict):
        counts = segmentation["counts"]
        if list(segmentation["size"]) != [height, width]:
            raise ValueError(f"its size is {segmentation['size']}, and the image's is {[height, width]}")
        if isinstance(counts, list) and (sum(counts) != width * height or min(counts) < 0):
            raise ValueError("its run lengths do not add up to the image")
        code = (
            coco_mask.frPyObjects(segmentation, height, width) if isinstance(counts, list) else segmentation
        )
    else:
        rings = segmentation if isinstance(segmentation[0], list) else [segmentation]
        corners = [np.array(ring, dtype=np.float64).reshape(-1, 2) for ring in rings]
        if not all((np.abs(ring) <= 4 * MAX_SIDE_PX).all() for ring in corners):
            raise ValueError("a corner is not a number near the image")
        # pycocotools would read two corners as a box.
        polygons = [ring.ravel().tolist() for ring in corners if len(ring) >= 3]
        if not polygons:
            return np.zeros((height, width), dtype=np.bool_)
        code = coco_mask.merge(coco_mask.frPyObjects(polygons, height, width))
    with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
        mask = np.ascontiguousarray(coco_mask.decode(code), dtype=np.bool_)
    if mask.sum() != coco_mask.area(code):
        raise ValueError("its run lengths do not add up to the image")
    return mask
