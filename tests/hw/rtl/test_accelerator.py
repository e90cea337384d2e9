"""Random programs on the RTL: each byte as the integer reference has it, and each cycle as the model does."""

from functools import cache

import numpy as np
import pytest
from programs import RawProgram, image_of, random_esnet, small_config
from random_graphs import covering_networks

from foveate.hw.compiler.backend.emit import Tiling, emit
from foveate.hw.compiler.graph.evaluation import evaluate
from foveate.hw.compiler.pipeline import select
from foveate.hw.cost import timing
from foveate.hw.isa.instructions import Buffer, Load, Store
from foveate.hw.isa.machine import Machine, MemoryTiming
from foveate.hw.isa.registers import Register, Status
from foveate.hw.reference.executor import execute
from foveate.hw.reference.schedule import SensorLayout
from foveate.hw.rtl.top.harness import AcceleratorHarness

pytestmark = pytest.mark.usefixtures("lasting_cache")

BAYER_ROWS = (("sensor.color", "bayer"), ("sensor.addressing", "row"))
TEXTBOOK = (("accelerator.double_buffer", False),)


@pytest.fixture(
    params=[
        pytest.param((3, 6, ()), id="3x6"),
        *(
            pytest.param(case, marks=pytest.mark.full, id=f"{case[0]}x{case[1]}")
            for case in [(16, 16, ()), (8, 32, BAYER_ROWS), (33, 2, ()), (4, 4, TEXTBOOK), (1, 1, ())]
        ),
    ]
)
def chip(request):
    return built_chip(*request.param)


@cache
def built_chip(rows, cols, keys):
    return Chip(small_config(rows, cols, **dict(keys)))


class Chip:
    def __init__(self, config):
        self.config, self.harness = config, AcceleratorHarness(config)
        self.machine, self.layout = Machine.of(config.accelerator), SensorLayout.from_config(config)

    def check(self, instructions, memory, dram, seed):
        """Returns the memory that the RTL leaves."""
        found, expected = (
            self.harness.run(memory, dram),
            execute(instructions, memory, self.machine, self.layout),
        )
        assert found.registers[Register.STATUS] == Status.DONE, seed
        assert (found.checksums, found.reads) == (expected.checksums, expected.reads), seed
        assert np.array_equal(found.memory, expected.memory), seed
        works = timing.plan(instructions, self.machine, expected.decisions).works
        issues = timing.issue_times(works, dram, self.layout)
        assert (found.issues, found.registers[Register.CYCLES]) == (issues, issues[-1] + 1), seed
        return found.memory


def random_dram(rng):
    return MemoryTiming(int(rng.choice([0, 1, 7, 100])), int(rng.choice([1024, 1280, 3000, 20_000])))


def test_values_and_cycles_on_100_programs(chip):
    for seed in range(100):
        rng = np.random.default_rng(seed)
        if seed % 4:
            instructions = RawProgram(rng, chip.machine).made(20)
            memory = image_of(instructions, rng)
        else:
            frames = random_esnet(rng, chip.config)
            instructions, memory = frames.program.instructions, frames.memory()
            if seed % 3 == 0:
                memory = frames.memory(1, execute(instructions, memory, chip.machine, chip.layout).memory)
        chip.check(instructions, memory, random_dram(rng), seed)


def is_overlapped_activation(instruction):
    return (
        getattr(instruction, "overlap", False)
        and getattr(instruction, "buffer", Buffer.ACTIVATIONS) is Buffer.ACTIVATIONS
    )


def test_values_and_cycles_on_random_graphs(chip):
    overlapped = []
    for seed in range(10):
        rng = np.random.default_rng(seed)
        for network in covering_networks(rng):
            dram = MemoryTiming(int(rng.choice([0, 7, 30])), int(rng.choice([1024, 1280])))
            # With little kept on chip and random times, every way of cutting a step comes up.
            steps, tiling = select(network.integer, chip.machine), Tiling(int(rng.choice([1, 10_000])))
            program = emit(steps, chip.machine, tiling, lambda _, rng=rng: rng.integers(9))
            overlapped += [type(each) for each in program.instructions if is_overlapped_activation(each)]
            memory = program.with_inputs(program.memory(), network.inputs)
            found = program.named(chip.check(program.instructions, memory, dram, seed))
            for name, expected in evaluate(network.integer, network.inputs).items():
                assert np.array_equal(found[name][: len(expected)], expected), (seed, name)
    assert set(overlapped) == {Load, Store}
