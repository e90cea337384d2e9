"""A network as the compiler's graph, with the shapes of its own inputs and outputs."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from foveate.configs.errors import InputError
from foveate.hw.compiler.graph.graph import Graph
from foveate.hw.compiler.numbers.values import Array
from foveate.models.importer.layout import Layout


class ImportedNetwork(NamedTuple):
    """A graph, and how the file's inputs and outputs lie in its matrices."""

    graph: Graph
    input_layouts: Mapping[str, Layout]
    output_layouts: Mapping[str, Layout]

    def matrices(self, inputs: Sequence[Array]) -> dict[str, Array]:
        """The graph's inputs, for arrays of the file's shapes."""
        matrices = {}
        for (name, layout), array in zip(self.input_layouts.items(), inputs, strict=True):
            if array.shape != layout.shape:
                raise InputError(f"the input {name} must have the shape {layout.shape}, not {array.shape}")
            stored = array.transpose(layout.stored_order())
            matrices[name] = stored.reshape(self.graph.inputs[name].shape[:2]).astype(np.float32)
        return matrices

    def tensors(self, outputs: Mapping[str, Array]) -> list[Array]:
        """The graph's outputs in the file's shapes."""
        return [layout.read(outputs[name]) for name, layout in self.output_layouts.items()]
