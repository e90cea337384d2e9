"""A training run's scores on the photos that it left out."""

import zlib
from collections.abc import Sequence
from typing import Any

from foveate.analysis.interface.progress import advancing, progress
from foveate.analysis.networks.segmentation.finders import ObjectFinder
from foveate.configs.errors import InputError
from foveate.formats.datasets import Entry
from foveate.models.training.segmentation.scores import summarise

_MIN_AREA = 256


def check_hold_out(share: float) -> None:
    if not 0 <= share < 1:
        raise InputError(f"hold-out must be at least 0 and under 1; got {share:g}")


def is_held_out(entry: Entry, share: float) -> bool:
    return zlib.crc32(entry.group.encode(errors="replace")) < share * 2**32


def held_out_scores(finder: ObjectFinder, entries: Sequence[Entry]) -> dict[str, Any]:
    with progress("Scoring the held-out photos", len(entries)) as advance:
        scores = [
            score for *_, score in finder.scored(advancing(entries, advance), min_area=_MIN_AREA, seed=0)
        ]
    return {"photos": len(entries), "min_area": _MIN_AREA, **summarise(scores)}
