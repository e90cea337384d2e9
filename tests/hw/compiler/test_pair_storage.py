import json

import numpy as np
import torch
from torch import nn

from foveate.hw.compiler.graph.evaluation import evaluate, evaluate_real
from foveate.hw.compiler.graph.pair_storage import load_pair, store_pair
from foveate.hw.compiler.passes.quantize import quantize
from foveate.models.importer.export import import_module


class Residual(nn.Module):
    def __init__(self):
        super().__init__()
        self.first, self.second, self.last = nn.Linear(256, 256), nn.Linear(256, 256), nn.Linear(256, 8)

    def forward(self, rows):
        return self.last(rows + self.second(self.first(rows).relu()))


def test_both_graphs_come_back_from_one_copy_of_the_weights():
    torch.manual_seed(0)
    network, rows = Residual(), np.random.default_rng(0).uniform(2, 4, (5, 1, 90, 256)).astype(np.float32)
    imported = import_module(network, [(1, 90, 256)], "residual")
    *samples, unseen = (imported.matrices([each]) for each in rows)
    graphs = quantize(imported.graph, samples, len(samples))
    structure, arrays = store_pair(graphs)
    assert sum(array.nbytes for array in arrays.values()) < 1.6 * 2 * 256 * 256
    integer, real = load_pair(json.loads(json.dumps(structure)), arrays)
    (before,), (after,) = (evaluate_real(each, unseen).values() for each in (graphs.integer, integer))
    assert np.array_equal(before, after)
    expected = network(torch.tensor(rows[-1]))[0].detach().numpy()
    (found,) = evaluate(real, unseen).values()
    assert (
        np.abs(found - expected).mean() < np.abs(after - expected).mean() < 0.05 * expected.std(axis=0).mean()
    )
