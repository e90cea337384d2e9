"""Operator graphs on disk, by a hash of what made them. Any entry may be deleted at any time."""

import hashlib
import os
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from platformdirs import user_cache_path

from foveate.analysis.code_digest import networks_digest
from foveate.configs.errors import InputError
from foveate.formats.output import staged
from foveate.hw.graph import Graph


def cache_folder() -> Path:
    return Path(os.environ.get("FOVEATE_CACHE") or user_cache_path("foveate"))


def cached_graph(description: str, build: Callable[[], Graph]) -> Graph:
    folder = cache_folder() / "graphs"
    name = hashlib.sha256(f"{networks_digest()} {description}".encode()).hexdigest() + ".json"
    with suppress(OSError, ValueError, TypeError, IndexError):
        return Graph.from_json((folder / name).read_text(encoding="utf-8"))
    graph = build()
    # A cache that cannot be written only costs time.
    with suppress(OSError, InputError), staged(folder) as scratch:
        (scratch / name).write_text(graph.to_json(), encoding="utf-8")
    return graph
