"""The memory that a network needs if nothing of it may go to DRAM."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from foveate.hw.compiler.graph.storage import load_graph
from foveate.hw.compiler.numbers.values import Value

_BIAS_BYTES = 4


class Footprint(NamedTuple):
    weight_bytes: int
    """The int8 weights, the int32 biases and the constant tensors."""
    activation_bytes: int
    """The most that the inputs and the tensors still to be read take at any one time."""


def _size_bytes(value: Value) -> int:
    return value.rows * value.channels * value.numbers.type.size


@lru_cache(maxsize=32)
def footprint_of(stored_graph: str) -> Footprint:
    graph = load_graph(stored_graph)
    constants = {value for node in graph.nodes for value in node.inputs if value.data is not None}
    weight_bytes = sum(map(_size_bytes, constants))
    for node in graph.nodes:
        if (weight := getattr(node.operator, "weight", None)) is not None:
            weight_bytes += int(np.size(weight)) + _BIAS_BYTES * node.output.channels
    last_uses = {value: node for node in graph.nodes for value in node.inputs}
    alive, most = set(graph.inputs.values()), 0
    for node in graph.nodes:
        alive.update(node.outputs)
        most = max(most, sum(map(_size_bytes, alive)))
        alive = {
            value
            for value in alive
            if last_uses.get(value, node) is not node or value in graph.outputs.values()
        }
    return Footprint(weight_bytes, most)
