"""The labelled photos that a segmenter is trained on, and how its weights record them."""

import hashlib
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from foveate.analysis.interface.paths import Paths, as_paths
from foveate.configs.errors import InputError
from foveate.formats.datasets import Dataset, Entry, read_dataset
from foveate.formats.datasets.coco import BoxLabeller
from foveate.models.loading.stored import WEIGHTS_FILE


def photo_mark(entry: Entry) -> str:
    """The hash by which a weights file records a photo that it was trained on, from its name and its size in
    bytes.
    """
    return hashlib.sha256(repr((entry.path.name, entry.path.stat().st_size)).encode()).hexdigest()[:12]


def inputs_digest(paths: Sequence[Path]) -> str:
    """A hash of the labels and the initial weights.

    In a folder, JPEG photos are left out, since their marks cover them.
    """
    digest = hashlib.sha256()
    for path in paths:
        for file in sorted(path.rglob("*")) if path.is_dir() else [path]:
            if file == path or file.suffix.lower() in (".png", ".json") or file.name == WEIGHTS_FILE:
                with suppress(OSError), file.open("rb") as opened:
                    digest.update(hashlib.file_digest(opened, "sha256").digest())
    return digest.hexdigest()[:16]


def read_datasets(annotations: Paths, images: Paths, label_boxes: BoxLabeller | None = None) -> list[Dataset]:
    files, folders = as_paths(annotations), as_paths(images)
    if not files or len(folders) not in (0, len(files)):
        raise InputError(f"give one --images for each --annotations; got {len(folders)} and {len(files)}")
    return [
        read_dataset(file, folders[index] if folders else None, label_boxes)
        for index, file in enumerate(files)
    ]
