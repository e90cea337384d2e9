"""An integer graph and its float graph in little more than the first one's space.

The float graph's linear layers give up their own weights for the rounded ones, and keep only the step of each
column. Its other layers, and all the values that flow through it, stay as they were.
"""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from foveate.hw.compiler.graph.storage import load_graph, store_graph
from foveate.hw.compiler.numbers.values import Array
from foveate.hw.compiler.operators.base import Node
from foveate.hw.compiler.operators.epilogue import SIGNS, Epilogue
from foveate.hw.compiler.operators.weighted import Linear
from foveate.hw.compiler.passes.quantize import Quantization


def _unscaled_weights(node: Node) -> Array:
    """An integer layer's weights for real inputs, in units of each column's step."""
    assert isinstance(node.operator, Linear)
    step = np.broadcast_to(node.inputs[0].numbers.step, len(node.operator.weight))
    return np.asarray(node.operator.weight / step[:, None].astype(np.float32))


def _with_rounded_weights(real: Node, integer: Node) -> tuple[Node, Array]:
    """The float node that computes what the integer one does before it rounds, and its columns' steps."""
    layer, rounded = real.operator, integer.operator
    assert isinstance(layer, Linear) and isinstance(rounded, Linear) and isinstance(layer.epilogue, Epilogue)
    source, *others = (value.numbers for value in integer.inputs)
    folded = layer.weight * layer.epilogue.scale * np.reshape(source.step, (-1, 1))
    whole = rounded.weight.astype(np.float64)
    steps = (folded * whole).sum(axis=0) / np.maximum((whole * whole).sum(axis=0), 1)
    shift = steps * (np.broadcast_to(source.zero, len(whole)) @ whole + rounded.bias)
    if layer.epilogue.combine in SIGNS:
        shift += SIGNS[layer.epilogue.combine] * others[0].zero * others[0].step
    # A column whose weights are all 0 has no step to find, and is only its bias.
    shift = np.where(whole.any(axis=0), shift, layer.epilogue.shift).astype(np.float32)
    epilogue = layer.epilogue._replace(scale=1.0, shift=shift)
    steps = steps.astype(np.float32)
    shared = replace(layer, weight=_unscaled_weights(integer) * steps, epilogue=epilogue)
    return real._replace(operator=shared), steps


def store_pair(graphs: Quantization) -> tuple[dict[str, Any], dict[str, Array]]:
    """The graphs' structure as JSON data, and their arrays."""
    nodes, steps_of = list(graphs.real.nodes), dict[int, tuple[int, Array]]()
    for at, (real, integer) in enumerate(zip(graphs.real.nodes, graphs.integer.nodes, strict=True)):
        if type(real.operator) is Linear:
            nodes[at], steps = _with_rounded_weights(real, integer)
            steps_of[id(vars(nodes[at].operator)["weight"])] = at, steps
    integer_text, integer_arrays = store_graph(graphs.integer)
    real_text, real_arrays = store_graph(graphs.real.with_nodes(nodes))
    shared = {name: steps_of[id(array)] for name, array in real_arrays.items() if id(array) in steps_of}
    real_arrays |= {name: steps for name, (_, steps) in shared.items()}
    structure = {
        "integer": integer_text,
        "real": real_text,
        "shared": {name: at for name, (at, _) in shared.items()},
    }
    return structure, {
        f"{side}/{name}": array
        for side, arrays in (("integer", integer_arrays), ("real", real_arrays))
        for name, array in arrays.items()
    }


def load_pair(structure: Mapping[str, Any], arrays: Mapping[str, Array]) -> Quantization:
    integer_arrays, real_arrays = (
        {name.removeprefix(side): array for name, array in arrays.items() if name.startswith(side)}
        for side in ("integer/", "real/")
    )
    integer = load_graph(structure["integer"], integer_arrays)
    for name, at in structure["shared"].items():
        real_arrays[name] = _unscaled_weights(integer.nodes[at]) * real_arrays[name]
    return Quantization(integer, load_graph(structure["real"], real_arrays))
