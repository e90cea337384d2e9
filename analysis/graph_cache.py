"""Operator graphs on disk, by a hash of what made them. Any entry may be deleted at any time."""

import hashlib
import os
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from importlib.metadata import version
from importlib.resources import files
from pathlib import Path

from platformdirs import user_cache_path

from foveate.configs.errors import InputError
from foveate.formats.output import staged
from foveate.hw.graph import Graph


def cache_folder() -> Path:
    return Path(os.environ.get("FOVEATE_CACHE") or user_cache_path("foveate"))


@cache
def _code_digest() -> str:
    """Changes whenever the code that builds or lowers the networks does."""
    digest = hashlib.sha256()
    for library in ("torch", "torchvision", "timm", "transformers"):
        digest.update(version(library).encode())
    sources = sorted(Path(str(files("foveate.models"))).rglob("*.py"))
    for path in [*sources, Path(str(files("foveate.hw"))) / "graph.py"]:
        digest.update(path.read_bytes())
    return digest.hexdigest()


def cached_graph(description: str, build: Callable[[], Graph]) -> Graph:
    folder = cache_folder() / "graphs"
    name = hashlib.sha256(f"{_code_digest()} {description}".encode()).hexdigest() + ".json"
    with suppress(OSError, ValueError, TypeError, IndexError):
        return Graph.from_json((folder / name).read_text(encoding="utf-8"))
    graph = build()
    # A cache that cannot be written only costs time.
    with suppress(OSError, InputError), staged(folder) as scratch:
        (scratch / name).write_text(graph.to_json(), encoding="utf-8")
    return graph
