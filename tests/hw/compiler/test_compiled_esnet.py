"""ESNet's graph and its compiled programs, held to the oracle's forward pass."""

import re
from dataclasses import replace
from functools import cache
from itertools import pairwise

import numpy as np
import pytest
from oracle.frame import ESNet, ESNetSettings, run_frame
from oracle.seeded import GazeShape, PlanShape, SeededWeights
from programs import Frames, for_compiler, random_esnet, small_config

from foveate.configs import load_config
from foveate.hw.compiler.backend import emit
from foveate.hw.compiler.backend.placement import DoesNotFit
from foveate.hw.compiler.esnet import settings as compiler_settings
from foveate.hw.compiler.esnet.frame import frame_inputs, frame_outputs
from foveate.hw.compiler.esnet.planning import add_planning
from foveate.hw.compiler.esnet.tracking import add_tracking
from foveate.hw.compiler.graph.evaluation import evaluate
from foveate.hw.compiler.graph.graph import GraphBuilder
from foveate.hw.compiler.graph.storage import load_graph, store_graph
from foveate.hw.cost import timing
from foveate.hw.cost.programs import compile_graph
from foveate.hw.isa import instructions as isa
from foveate.hw.isa.machine import Machine, MemoryTiming
from foveate.hw.reference.executor import execute
from foveate.hw.reference.reuse import ReuseReason
from foveate.hw.reference.schedule import SensorLayout

PAPER = load_config("paper")
MACHINE, LAYOUT = Machine.of(PAPER.accelerator), SensorLayout.from_config(PAPER)
VIT = GazeShape((224, 224), 384, 6, 1536, (197, 189, 180, 172, 163, 155, 146, 138), True, 32)
SALIENCY = PlanShape((120, 120), ((3, 1, 4, 96), (3, 3, 96, 96), (3, 9, 96, 96), (1, 1, 96, 1)), False)
TINY_VIT = GazeShape((16, 16), 4, 1, 4, (2,), False, 2)
TINY_SALIENCY = PlanShape((4, 4), ((1, 1, 4, 1),), False)


def seeded(gaze=TINY_VIT, plan=TINY_SALIENCY):
    weights = SeededWeights(np.random.default_rng(0))
    return ESNet(weights.gaze(gaze), weights.saccade(gaze), weights.saliency(plan))


@cache
def blank_graph(shape):
    """The graph of the half of ESNet that has this shape, without weights, as the simulator costs it."""
    b, settings = GraphBuilder(), compiler_settings.ESNetSettings()
    if isinstance(shape, GazeShape):
        network = for_compiler(seeded(gaze=shape), shape.eye)
        add_tracking(b, network.gaze, network.saccade, settings)
    else:
        add_planning(b, for_compiler(seeded(plan=shape), TINY_VIT.eye).saliency, shape.sample, settings)
    return load_graph(store_graph(b.graph())[0])


def plan_of(shape, machine, *, reused=False):
    """The work of a half of ESNet. GT-ViT keeps the shape's counts of tokens."""
    program = compile_graph(blank_graph(shape), machine, MemoryTiming(100, 1280)).program
    survivors = shape.tokens[1:] if isinstance(shape, GazeShape) else ()
    return timing.plan(program.instructions, machine, timing.RuntimeDecisions(survivors, reused=reused))


def cycles(plan, latency=100, beat_cost=1280):
    return timing.issue_times(plan.works, MemoryTiming(latency, beat_cost), LAYOUT)[-1] + 1


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize(
    ("rows", "cols", "weight_kib", "activation_kib"),
    [(16, 16, 512, 2048), (4, 4, 2, 8), (5, 15, 1, 12), (1, 1, 6, 6)],
)
def test_the_graph_and_its_program_give_the_oracles_outputs_frame_after_frame(
    rows, cols, weight_kib, activation_kib, seed
):
    config = small_config(
        rows, cols, **{"accelerator.weight_kib": weight_kib, "accelerator.activation_kib": activation_kib}
    )
    machine, layout = Machine.of(config.accelerator), SensorLayout.from_config(config)
    frames = random_esnet(np.random.default_rng([seed, rows]), config, separable=bool(seed % 2))
    left, state, named, reused = None, None, {}, []
    for number, inputs in enumerate(frames.inputs):
        ran = execute(frames.program.instructions, frames.memory(number, left), machine, layout)
        outcome = run_frame(frames.network, frames.settings, *inputs, state)
        expected, reads = frames.expected(outcome, layout)
        named |= evaluate(frames.graph, named | frame_inputs(*inputs))
        assert frame_outputs(named) == expected
        assert (frames.outputs_in(ran.memory), ran.reads) == (expected, reads)
        left, state = ran.memory, outcome.memory
        reused.append(ran.decisions.reused)
    assert reused == [False, True, False]


@pytest.mark.parametrize(("saccades", "reason"), [(True, ReuseReason.SACCADE), (False, ReuseReason.STEADY)])
def test_a_saccade_counts_only_if_the_settings_say_so(saccades, reason):
    config = small_config(4, 4)
    network, settings, *_, inputs = random_esnet(np.random.default_rng(0), config, tiny=True)
    always = network.saccade._replace(head=network.saccade.head._replace(bias=np.array([10**6])))
    frames = Frames.compiled(
        network._replace(saccade=always), settings._replace(saccades=saccades), config, inputs
    )
    machine, layout, memory = (
        Machine.of(config.accelerator),
        SensorLayout.from_config(config),
        frames.memory(),
    )
    for _ in range(2):
        memory = execute(frames.program.instructions, memory, machine, layout).memory
    outputs = frames.outputs_in(memory)
    assert (outputs.saccade, outputs.reuse[0]) == (True, reason)


def test_a_shape_alone_gives_the_time_of_the_real_program():
    config = load_config("paper", {"accelerator.weight_kib": 4, "accelerator.activation_kib": 16})
    rng, machine = np.random.default_rng(0), Machine.of(config.accelerator)
    gaze = GazeShape((80, 64), 48, 2, 96, (21,) * 3, True, 8)
    plan = PlanShape((20, 18), ((3, 1, 4, 12), (3, 9, 12, 12), (1, 1, 12, 1)), False)
    inputs = rng.integers(0, 256, (64, 80)), rng.integers(0, 256, (18, 20, 3))
    frames = Frames.compiled(
        seeded(gaze, plan), ESNetSettings((960, 960), 90, 7, False, 0.1, 9), config, [inputs]
    )
    program = frames.program
    decisions = execute(program.instructions, frames.memory(), machine, LAYOUT).decisions
    assert decisions.survivors[-1] < 21
    whole = timing.plan(program.instructions, machine, decisions)
    halves = [plan_of(shape, machine) for shape in (gaze._replace(tokens=(21, *decisions.survivors)), plan)]
    assert sum(half.counts["macs"] for half in halves) == whole.counts["macs"]
    # Apart, the first half has an end of its own to fetch.
    assert 0 < sum(map(cycles, halves)) - cycles(whole) < 500


def test_the_macs_are_the_networks():
    blocks = zip(VIT.tokens, (*VIT.tokens[1:], VIT.tokens[-1]), strict=True)
    by_hand = sum(4 * t * 384**2 + 2 * t * t * 384 + 8 * kept * 384**2 for t, kept in blocks)
    plan = plan_of(VIT, MACHINE)
    assert plan.counts["macs"] == by_hand + 196 * 256 * 384 + 384 * 2 + 32 * (2 + 32 + 1)
    assert plan.counts["macs"] / 256 / cycles(plan) > 0.85


@pytest.mark.parametrize("shape", [VIT, SALIENCY])
def test_less_sram_or_bandwidth_takes_more_cycles(shape):
    by_activations = [
        cycles(plan_of(shape, replace(MACHINE, activation_kib=kib))) for kib in (2048, 512, 128, 64)
    ]
    by_weights = [cycles(plan_of(shape, replace(MACHINE, weight_kib=kib))) for kib in (512, 64, 16)]
    by_bandwidth = [cycles(plan_of(shape, MACHINE), beat_cost=cost) for cost in (1024, 4096, 65536)]
    for found in (by_activations, by_weights, by_bandwidth):
        assert all(faster < slower for faster, slower in pairwise(found))


def test_weights_load_under_the_array():
    plan = plan_of(VIT, MACHINE)
    in_turn = [work._replace(overlaps=False) for work in plan.works]
    weight_beats = 8 * 12 * 384**2 // 16
    assert cycles(plan._replace(works=in_turn)) - cycles(plan) > weight_beats


def test_a_reused_frame_ends_at_the_decision():
    plan = plan_of(SALIENCY, MACHINE, reused=True)
    assert {work.unit for work in plan.works} == {"dma", "sfu", "preprocessor", "sequencer"}
    # The SFU only gathers the decision's record: two gaze points, the saccade's logit and `seen`.
    assert plan.counts["sfu_elements"] == 6
    assert plan.counts["weights_write_bytes"] == 0


@pytest.mark.parametrize(
    ("shape", "sizes", "message"),
    [
        (SALIENCY, {"activation_kib": 32}, "saliency.1 does not fit in accelerator.activation_kib = 32"),
        (
            VIT._replace(tokens=(197,)),
            {"weight_kib": 2},
            "gt_vit.0.mlp does not fit in accelerator.weight_kib = 2",
        ),
        (VIT._replace(heads=128), {}, "more than the token selector's 64 heads"),
    ],
)
def test_what_cannot_run_is_refused_by_name(shape, sizes, message):
    with pytest.raises(DoesNotFit, match=message):
        plan_of(shape, replace(MACHINE, **sizes))


@pytest.mark.parametrize("sizes", [{"eye": (512, 512), "tokens": (1025,)}, {"width": 1025}])
def test_rows_too_long_for_the_sfu_make_no_graph(sizes):
    with pytest.raises(ValueError, match="for the SFU"):
        blank_graph(TINY_VIT._replace(**sizes))


@pytest.mark.parametrize(
    ("shape", "key", "kib"), [(SALIENCY, "activation_kib", 8), (VIT._replace(tokens=(197,)), "weight_kib", 1)]
)
def test_a_refusal_names_the_smallest_buffer_that_fits(shape, key, kib):
    with pytest.raises(DoesNotFit) as refusal:
        plan_of(shape, replace(MACHINE, **{key: kib}))
    least = int(re.search(r"the smallest size that fits is (\d+)", str(refusal.value))[1])
    assert plan_of(shape, replace(MACHINE, **{key: least})).counts["macs"]
    with pytest.raises(DoesNotFit, match=f"{key} = {least - 1};"):
        plan_of(shape, replace(MACHINE, **{key: least - 1}))


def test_a_program_has_a_longest_length(monkeypatch):
    monkeypatch.setattr(emit, "MAX_INSTRUCTIONS", 100)
    with pytest.raises(DoesNotFit, match="past 100 instructions"):
        plan_of(VIT, MACHINE)


def test_the_timeline_by_hand():
    listing = [isa.SetTokens(5), isa.Load(isa.Extent(2, 20), 15, 32, 0, 20), isa.End()]
    plan = timing.plan(listing, MACHINE, timing.RuntimeDecisions())
    assert [work.amount for work in plan.works] == [1, 6, 0]
    # An issue takes 7 cycles, the latency and 7 more beats; a load 5, the latency and its beats but one.
    assert timing.issue_times(plan.works, MemoryTiming(10, 2048), None) == [31, 63, 120]
