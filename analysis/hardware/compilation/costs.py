"""A compiled network's cycles, traffic and energy, in total and layer by layer."""

from collections import Counter, defaultdict
from typing import Any, NamedTuple

from foveate.configs.schema import Config
from foveate.hw.compiler.backend.program import Program
from foveate.hw.compiler.graph.graph import Graph
from foveate.hw.cost import timing
from foveate.hw.cost.accelerator import energy_pj
from foveate.hw.cost.layers import counts_by_layer, cycles_by_layer
from foveate.hw.cost.programs import compile_graph
from foveate.hw.isa.machine import BEAT_FRACTION, Machine, MemoryTiming

_PJ_PER_MJ = 1e9


class NetworkCosts(NamedTuple):
    program: Program
    totals: dict[str, Any]
    layers: list[dict[str, Any]]
    roofline: dict[str, float]
    """The array's peak MACs and DRAM's peak bytes in one cycle."""


def _figures(config: Config, macs: int, cycles: int, busy: int, counts: Counter[str]) -> dict[str, Any]:
    array, dram_bytes = config.accelerator, counts["memory_bytes"]
    dram_pj = dram_bytes * config.dram.pj_per_byte
    return {
        "macs": macs,
        "cycles": cycles,
        "utilization": macs / (array.rows * array.cols * max(cycles, 1)),
        "stall_cycles": cycles - busy,
        "dram_bytes": dram_bytes,
        "energy_mj": (energy_pj(cycles, counts, array, config.costs.accelerator, array.node_nm) + dram_pj)
        / _PJ_PER_MJ,
        "dram_energy_mj": dram_pj / _PJ_PER_MJ,
    }


def network_costs(graph: Graph, config: Config) -> NetworkCosts:
    """Compiles an integer graph. `macs` are the network's own, with none of the program's padding."""
    array = config.accelerator
    memory = MemoryTiming.of(config.dram, array.clock_mhz)
    program, plan, _ = compile_graph(graph, Machine.of(array), memory)
    issues = timing.issue_times(plan.works, memory, None)
    cycles, counts = cycles_by_layer(program, plan, issues), counts_by_layer(program, plan)
    macs: Counter[str] = Counter()
    operators: dict[str, dict[str, None]] = defaultdict(dict)
    for node in graph.nodes:
        macs[node.layer] += node.operator.macs(node)
        operators[node.layer][type(node.operator).__name__] = None
    layers = [
        {"layer": name, "operators": " ".join(operators[name])}
        | _figures(config, macs[name], cycles[name], counts[name]["busy_cycles"], counts[name])
        for name in dict.fromkeys([*cycles, *counts])
    ]
    totals = _figures(config, graph.macs, issues[-1] + 1, timing.busy_cycles(plan.works, None), plan.counts)
    bus = Machine.of(array).bus
    roofline = {
        "macs_per_cycle": array.rows * array.cols,
        "dram_bytes_per_cycle": bus * BEAT_FRACTION / memory.beat(bus),
    }
    return NetworkCosts(program, totals, layers, roofline)
