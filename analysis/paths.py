"""Arguments that take one path or several."""

from collections.abc import Iterable
from pathlib import Path

Paths = str | Path | Iterable[str | Path]


def listed(given: Paths) -> list[str | Path]:
    return [given] if isinstance(given, str | Path) else list(given)


def as_paths(given: Paths) -> list[Path]:
    return [Path(path) for path in listed(given)]
