"""Random graphs through every stage: each is held to the one before it."""

import numpy as np
import pytest
from random_graphs import KINDS, covering_networks, random_network

from foveate.configs import load_config
from foveate.hw.compiler.backend.emit import Tiling, emit
from foveate.hw.compiler.graph.evaluation import evaluate, evaluate_real
from foveate.hw.compiler.graph.storage import load_graph, store_graph
from foveate.hw.compiler.operators.base import OPERATORS
from foveate.hw.compiler.passes.quantize import quantize
from foveate.hw.compiler.pipeline import select, simplify
from foveate.hw.cost.programs import compile_graph
from foveate.hw.isa.machine import Machine, MemoryTiming
from foveate.hw.reference.executor import execute
from foveate.hw.reference.schedule import SensorLayout

LAYOUT, DRAM = SensorLayout.from_config(load_config("paper")), MemoryTiming(100, 1280)
MACHINES = [
    Machine(rows=rows, cols=cols, double_buffer=True, weight_kib=weight_kib, activation_kib=activation_kib)
    for rows, cols, weight_kib, activation_kib in [
        (16, 16, 512, 2048),
        (4, 4, 2, 8),
        (5, 15, 3, 16),
        (1, 1, 2, 6),
    ]
]


def test_the_random_graphs_have_every_general_operator():
    drawn = {
        type(node.operator)
        for each in covering_networks(np.random.default_rng(0))
        for node in each.drawn.nodes
    }
    general = {
        kind for kind in OPERATORS.values() if kind.__module__.startswith("foveate.hw.compiler.operators")
    }
    assert {kind.__name__ for kind in general - drawn} == {"ReuseDecider", "SampleLocations", "ScheduleReads"}


@pytest.mark.parametrize("seed", range(24))
def test_a_program_gives_its_graphs_integers(seed):
    rng, machine = np.random.default_rng(seed), MACHINES[seed % len(MACHINES)]
    for network in covering_networks(rng):
        tiling = Tiling(int(rng.choice([1, 32, 256])), float(rng.choice([0.25, 1])))
        # Random times make every way of cutting a step come up.
        program = emit(select(network.integer, machine), machine, tiling, lambda _: rng.integers(9))
        memory = program.with_inputs(program.memory(), network.inputs)
        found = program.named(execute(program.instructions, memory, machine, LAYOUT).memory)
        for name, expected in evaluate(network.integer, network.inputs).items():
            assert np.array_equal(found[name][: len(expected)], expected), f"{name} of\n{network.integer}"


@pytest.mark.parametrize("seed", range(8))
def test_the_passes_keep_a_float_graphs_results(seed):
    for network in covering_networks(np.random.default_rng(seed), length=8):
        simplified = evaluate(simplify(network.drawn), network.sample)
        for name, expected in evaluate(network.drawn, network.sample).items():
            np.testing.assert_allclose(
                simplified[name], expected, rtol=1e-3, atol=1e-4 * np.abs(expected).max()
            )


@pytest.mark.parametrize("kind", KINDS)
def test_an_integer_block_is_close_to_its_float_one(kind):
    """A byte of a normal variable is 1% off, and a block rounds a few times."""
    for seed in range(12):
        network = random_network(np.random.default_rng(seed), [kind])
        ((name, expected),) = evaluate(network.drawn, network.sample).items()
        found = evaluate_real(network.integer, network.sample)[name]
        assert np.linalg.norm(found - expected) < 0.06 * np.linalg.norm(expected), seed


@pytest.mark.parametrize("seed", range(4))
def test_a_stored_graph_gives_the_same_results_and_one_without_weights_the_same_work(seed):
    for network in covering_networks(np.random.default_rng(seed)):
        structure, arrays = store_graph(network.integer)
        found = evaluate(load_graph(structure, arrays), network.inputs)
        assert all(np.array_equal(found[k], v) for k, v in evaluate(network.integer, network.inputs).items())
        graphs = network.integer, load_graph(structure), quantize(simplify(network.drawn)).integer
        real, stored, uncalibrated = (compile_graph(each, MACHINES[seed], DRAM).plan for each in graphs)
        assert real == stored == uncalibrated
