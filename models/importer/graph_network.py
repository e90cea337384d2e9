"""The compiler's graph of a network, in float or in integers, as a module that tensors run through."""

from collections.abc import Mapping

import numpy as np
import torch
from torch import Tensor, nn

from foveate.hw.compiler.graph.evaluation import Executor, evaluate, evaluate_real
from foveate.hw.compiler.numbers.values import Array
from foveate.models.importer.imported import ImportedNetwork


class GraphNetwork(nn.Module):
    """Runs a graph on the CPU, once for each item of a batch."""

    def __init__(self, imported: ImportedNetwork, executor: Executor = evaluate) -> None:
        super().__init__()
        self.imported, self._executor = imported, executor

    def forward(self, *inputs: Tensor) -> tuple[Tensor, ...]:
        items = zip(*(each.cpu().numpy()[:, None] for each in inputs), strict=True)
        results = [self.imported.tensors(self._run(self.imported.matrices(item))) for item in items]
        return tuple(
            torch.tensor(np.concatenate(parts), dtype=torch.float32, device=inputs[0].device)
            for parts in zip(*results, strict=True)
        )

    def _run(self, inputs: Mapping[str, Array]) -> dict[str, Array]:
        graph = self.imported.graph
        if graph.nodes[-1].output.format is None:
            return evaluate(graph, inputs)
        return evaluate_real(graph, inputs, self._executor)
