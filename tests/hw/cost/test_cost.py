import pytest
from pytest import approx

from foveate.configs import load_config
from foveate.hw.compiler.graph.graph import GraphBuilder
from foveate.hw.compiler.graph.storage import store_graph
from foveate.hw.compiler.numbers.values import blank
from foveate.hw.compiler.operators.weighted import Linear
from foveate.hw.compiler.passes.quantize import quantize
from foveate.hw.cost.accelerator import area_by_unit_mm2, graph_cost, idle_mw
from foveate.hw.cost.operator_trace import AcceleratedNetwork


def one_layer():
    b = GraphBuilder()
    b.outputs["y"] = b.add(Linear(blank((16, 16))), b.input("x", 16, 16))
    return AcceleratedNetwork(store_graph(quantize(b.graph()).integer)[0])


def design(clock_mhz=500):
    costs = {"mac_pj": 0.15, "sfu_pj": 0.5, "pe_clock_pj": 0.01, "sfu_lane_clock_pj": 0.1, "control_pj": 3}
    costs |= {"pe_active_pj": 0.02, "column_pj": 0.3, "buffer_byte_pj": 0.04, "max_mhz": 10_000}
    costs |= {"pe_area_um2": 194.3, "sfu_lane_area_um2": 5000, "word_area_um2": 500, "control_area_mm2": 0.05}
    return load_config(
        "paper", {"accelerator": {"weight_kib": 256, "clock_mhz": clock_mhz}, "costs.accelerator": costs}
    )


# The program loads weights, parameters and inputs, 16 beats each, multiplies, stores 32 beats, and ends.
# An access takes the latency and its beats but one. An instruction's issue is an access of 8 beats and 8
# cycles more, a load adds 5 and the store 8. The product takes 99 cycles, under the store's fetch.
@pytest.mark.parametrize(
    ("clock_mhz", "cycles"),
    [
        # 50 cycles of latency and a beat a cycle. The product outlasts the 62 cycles of the fetch.
        (500, 6 * (50 + 7 + 8) + 3 * (50 + 15 + 5) + (99 - 62) + (50 + 31 + 8)),
        # 200 cycles of latency and 2.5 for a beat. The fetch hides the product.
        (2000, 6 * (200 + 18 + 8) + 3 * (200 + 38 + 5) + (200 + 78 + 8)),
    ],
)
def test_the_time_and_energy_of_one_layer(clock_mhz, cycles):
    config = design(clock_mhz)
    cost = graph_cost(one_layer(), config.accelerator, config.dram, config.costs.accelerator)
    assert (cost.latency_ms, cost.dram_bytes) == (approx(cycles / clock_mhz / 1e3), 6 * 128 + 3 * 256 + 512)
    # A buffer's access is 16 bytes: weights and parameters take 32 of each kind, and the activations 48.
    clocked_pj = cycles * (256 * 0.01 + 16 * 0.1 + 3)
    # The array works for 2 · 16 + 16 + 16 − 2 cycles.
    logic_pj = 62 * (256 * 0.02 + 16 * 0.3) + 4096 * 0.15 + 256 * 0.5 + 16 * 2 * (32 + 48) * 0.04
    # Logic this fast gets the least supply, 0.5 V, at which an inverter takes 0.07303 fJ for 0.24351.
    assert cost.energy_pj - 32 * (17.8 + 15.3) - 48 * (51.1 + 46.2) == approx(
        (clocked_pj + logic_pj) * 0.07303 / 0.24351, rel=1e-4
    )


def test_area_and_idle_power():
    config = design()
    assert area_by_unit_mm2(config.accelerator, config.costs.accelerator) == approx(
        # The buffers are 8 and 64 macros of 32 KiB, with words of 16 bytes.
        {"buffers": 72 * 0.0303 + 0.008, "array": 256 * 194.3e-6, "sfu": 0.08, "control": 0.05}
    )
    assert idle_mw(config.accelerator, config.costs.accelerator) == approx(0.256 + 0.036 + 0.277)
