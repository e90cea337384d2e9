"""The accelerator's time, energy, area and idle power, from its counts and the config's constants."""

from dataclasses import dataclass
from functools import lru_cache

from foveate.configs.schema import AcceleratorConfig, AcceleratorCosts, DramConfig
from foveate.hw.cycles import graph_counts
from foveate.hw.graph import Graph
from foveate.hw.technology import sram


@dataclass(frozen=True)
class GraphCost:
    latency_ms: float
    energy_pj: float
    """On chip. DRAM's own energy is counted where its transfers are simulated."""
    dram_bytes: int


@lru_cache(maxsize=1024)
def graph_cost(
    graph: Graph, array: AcceleratorConfig, dram: DramConfig, costs: AcceleratorCosts
) -> GraphCost:
    counts = graph_counts(graph, array, dram)
    weights, activations = sram(array.weight_kib), sram(array.activation_kib)
    energy_pj = (
        counts.macs * costs.mac_pj
        + counts.sfu_elements * costs.sfu_pj
        + counts.weight_read_bytes * weights.read_pj_per_byte
        + counts.weight_write_bytes * weights.write_pj_per_byte
        + counts.activation_read_bytes * activations.read_pj_per_byte
        + counts.activation_write_bytes * activations.write_pj_per_byte
    )
    return GraphCost(counts.cycles / array.clock_mhz / 1e3, energy_pj, counts.dram_bytes)


def area_by_unit_mm2(array: AcceleratorConfig, costs: AcceleratorCosts) -> dict[str, float]:
    return {
        "buffers": sram(array.weight_kib).area_mm2 + sram(array.activation_kib).area_mm2,
        "array": array.rows * array.cols * costs.pe_area_um2 / 1e6,
        "sfu": array.cols * costs.sfu_lane_area_um2 / 1e6,
        "control": costs.control_area_mm2,
    }


def idle_mw(array: AcceleratorConfig, costs: AcceleratorCosts) -> float:
    clocked_uw = array.rows * array.cols * costs.pe_idle_uw_per_ghz * array.clock_mhz / 1e3
    return clocked_uw / 1e3 + sram(array.weight_kib).leakage_mw + sram(array.activation_kib).leakage_mw
