"""Running a graph in NumPy. On an integer graph this is the reference that programs are held to."""

from collections.abc import Callable, Iterator, Mapping

from foveate.hw.compiler.graph.graph import Graph
from foveate.hw.compiler.numbers.values import Array, Value, blank
from foveate.hw.compiler.operators.base import Node


def evaluate_nodes(graph: Graph, inputs: Mapping[str, Array]) -> Iterator[tuple[Node, Mapping[Value, Array]]]:
    """Runs the nodes in order, and yields each with the live values. State that is not given is 0."""
    alive = {
        value: blank(value.shape[:2]) if name in graph.outputs and name not in inputs else inputs[name]
        for name, value in graph.inputs.items()
    }
    last_uses = {value: node for node in graph.nodes for value in node.inputs}
    for node in graph.nodes:
        alive |= {value: value.data for value in node.inputs if value.data is not None}
        results = node.operator.run(node, *(alive[value] for value in node.inputs))
        alive |= zip(node.outputs, results, strict=True)
        yield node, alive
        if node.operator.ends_run(*results):
            return
        alive = {value: array for value, array in alive.items() if last_uses.get(value, node) is not node}


def evaluate(graph: Graph, inputs: Mapping[str, Array]) -> dict[str, Array]:
    """Runs a graph, and returns its outputs. A run that ends early gives only those computed so far."""
    outputs: dict[str, Array] = {}
    for node, alive in evaluate_nodes(graph, inputs):
        outputs |= {name: alive[value] for name, value in graph.outputs.items() if value in node.outputs}
    return outputs


Executor = Callable[[Graph, Mapping[str, Array]], dict[str, Array]]
"""Runs a graph as `evaluate` does, such as on the RTL."""


def evaluate_real(
    graph: Graph, inputs: Mapping[str, Array], executor: Executor = evaluate
) -> dict[str, Array]:
    """Runs an integer graph from real inputs to real outputs."""
    encoded = {name: graph.inputs[name].numbers.encode(real) for name, real in inputs.items()}
    return {
        name: graph.outputs[name].numbers.decode(found) for name, found in executor(graph, encoded).items()
    }
