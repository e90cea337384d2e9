"""Operator graphs on disk, by a hash of what made them. Any entry may be deleted at any time."""

import hashlib
from collections.abc import Callable
from contextlib import suppress

from foveate.analysis.code_digest import networks_digest
from foveate.configs.errors import InputError
from foveate.formats.cache import cache_folder
from foveate.formats.output import staged
from foveate.hw.graph import Graph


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
