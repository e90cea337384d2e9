"""Photos with labelled objects: COCO or LVIS JSON, ADE20K and DAVIS."""

from pathlib import Path

from foveate.configs.errors import InputError
from foveate.formats.datasets.ade20k import is_ade20k, read_ade20k
from foveate.formats.datasets.coco import BoxLabeller, read_coco
from foveate.formats.datasets.davis import read_davis
from foveate.formats.datasets.entries import Dataset, Entry, Instance

__all__ = ["Dataset", "Entry", "Instance", "read_dataset"]


def read_dataset(
    annotations: Path, images: Path | None = None, label_boxes: BoxLabeller | None = None
) -> Dataset:
    """A JSON file is COCO or LVIS. A folder with `*_seg.png` is ADE20K, and any other has DAVIS's layout."""
    if images is not None and not images.is_dir():
        raise InputError(f"{images}: there is no such folder of images")
    if annotations.is_dir():
        return (read_ade20k if is_ade20k(annotations) else read_davis)(annotations, images)
    if images is None and annotations.exists():
        raise InputError(f"{annotations}: give the folder of its photos with --images")
    return read_coco(annotations, images or Path(), label_boxes)
