"""The count of toggles and the energy, each against a case that is known by other means."""

import re
import shutil
import subprocess
from collections import Counter

import numpy as np
import pytest
from pytest import approx

from foveate.formats.liberty import read_liberty
from foveate.hw.eda import mapping, opensta
from foveate.hw.eda.cells import WIRE, truth_table
from foveate.hw.eda.design import VerilogDesign
from foveate.hw.eda.energy import clock_enables
from foveate.hw.eda.gate_simulator import GateSimulator
from foveate.hw.eda.modules import SharedModule, copies_under, modules_of
from foveate.hw.eda.netlist import HIGH, Instance, Netlist
from foveate.hw.eda.srams import SramMacro
from foveate.hw.eda.synthesis import Flow, cells_of
from foveate.hw.eda.toolchain import find_tool
from foveate.hw.eda.verilator import build
from foveate.hw.rtl.gemm.systolic_array import SystolicArray
from foveate.hw.rtl.verilog import to_design

needs_opensta = pytest.mark.skipif(not shutil.which("sta"), reason="needs OpenSTA")
MAIN = """
#include <cstdio>
#include "Vtop.h"
int main() {
    Vtop top;
    for (int cycle = 0; %s; ++cycle) {
        top.clk = 0;
        top.eval();
        %s;
        top.clk = 1;
        top.eval();
    }
    top.final();
}
"""


@pytest.fixture(params=["nangate45_typ"])
def library(request, shared, lasting_cache):
    return read_liberty(shared / f"data/cells/{request.param}.lib.gz")


def mapped(folder, library, name, text, *, gating):
    mapping.write_library(folder, library)
    return mapping.map_module(
        folder, SharedModule(name, text, Counter()), [], mapping.FOR_SPEED, gating=gating
    )


def write_main(folder, reading, writing):
    (folder / "bench.cpp").write_text(MAIN % (reading, writing))
    return folder / "bench.cpp"


def output_of(program, given):
    return np.frombuffer(
        subprocess.run([program], input=given.tobytes(), capture_output=True).stdout, np.uint8
    )


@pytest.mark.parametrize(
    ("function", "rows"),
    [
        ("!(A & B)", "11101110"),
        ("A B' + C", "01001111"),
        ("A * B ^ C", "00010100"),
        ("((A | B) & !C) | 0", "01110000"),
        ("(A+B)'(C)", "00001000"),
    ],
)
def test_a_liberty_function(function, rows):
    table = truth_table(function, {"A": 0xAA, "B": 0xCC, "C": 0xF0})
    assert f"{table & 0xFF:08b}"[::-1] == rows
    assert WIRE & 0xFF == 0xAA


@pytest.mark.parametrize("library", ["nangate45_typ", "sky130hd_tt"], indirect=True)
def test_the_toggles_of_a_known_signal_of_200_bits_are_exact(library, tmp_path):
    text = """module t(input clk, input [200:0] given, output reg [199:0] kept);
        always @(posedge clk) if (given[200]) kept <= given[199:0];
    endmodule"""
    netlist, cycles = mapped(tmp_path, library, "t", text, gating=True), 600
    # Bit n changes every n + 1 cycles, but no seventh bit does. The register skips every third cycle.
    bits = np.zeros((cycles, 224), np.uint8)
    bits[:, :200] = np.arange(cycles)[:, None] // np.arange(1, 201) % 2 * (np.arange(200) % 7 > 0)
    bits[:, 200] = np.arange(cycles) % 3 > 0
    kept = np.zeros((cycles, 200), np.uint8)
    for cycle in range(1, cycles):
        kept[cycle] = bits[cycle - 1, :200] if bits[cycle - 1, 200] else kept[cycle - 1]
    main = write_main(tmp_path, "fread(&top.given, 28, 1, stdin)", "fwrite(&top.kept, 25, 1, stdout)")
    cells = cells_of(library, netlist)
    gates = GateSimulator(tmp_path, {"t": netlist}, "t", cells, main)
    shown = output_of(gates.program, np.packbits(bits, axis=1, bitorder="little"))
    assert np.array_equal(np.unpackbits(shown, bitorder="little").reshape(kept.shape), kept)
    activity = gates.activity()
    toggles, highs, _ = activity.modules["t"]
    for nets, signal in ((netlist.inputs["given"][:200], bits[:, :200]), (netlist.outputs["kept"], kept)):
        assert toggles[nets].tolist() == np.count_nonzero(np.diff(signal, axis=0), axis=0).tolist()
    (enable,) = clock_enables(netlist, cells).values()
    assert (activity.cycles, highs[HIGH], highs[enable]) == (600, 600, 400)


def test_a_second_design_in_a_folder_is_the_one_that_runs(library, tmp_path):
    for size in (1, 12):
        bits = f"[{8 * size - 1}:0]"
        text = f"module t(input clk, input {bits} a, output {bits} y); assign y = ~a; endmodule"
        netlist = mapped(tmp_path, library, "t", text, gating=False)
        main = write_main(tmp_path, f"fread(&top.a, {size}, 1, stdin)", f"fwrite(&top.y, {size}, 1, stdout)")
        gates = GateSimulator(tmp_path, {"t": netlist}, "t", cells_of(library, netlist), main)
        given = np.arange(24, dtype=np.uint8)
        assert np.array_equal(output_of(gates.program, given), ~given)


@needs_opensta
def test_logic_behind_a_black_box_takes_the_energy_that_it_takes_behind_a_port(library, shared, tmp_path):
    flow = Flow(tmp_path, library)
    find_tool("yosys").run(
        ["-p", f"read_verilog {shared / 'cases/blackbox.v'}; write_json all.json"], tmp_path
    )
    boxed, ported = (
        sum(flow.measured(Netlist.from_yosys((tmp_path / "all.json").read_text(), name)).energies.toggle_pj)
        for name in "bc"
    )
    # OpenSTA gives the three inverters 0.0082 pJ, and the first one's 1.7 fF are charged to 1.1 V too.
    assert boxed == ported == approx(0.0082 + 0.0017 * 1.1**2 / 2, rel=0.02)


@needs_opensta
def test_an_srams_access_time_is_in_the_paths_from_it(library, tmp_path):
    macro, inverter = SramMacro(2, 1, 1), Instance("u", "INV_X1", {"A": [4], "ZN": [5]})
    pins = {"clk": [2], "read_data": [4], **{name: [3] for name in macro.inputs}}
    netlist = Netlist("t", {"clk": [2], "a": [3]}, {"y": [5]}, [Instance("m", macro.name, pins), inverter])
    fast, slow = (
        Flow(tmp_path, library).path_lengths([netlist], lambda _, ns=ns: ns)["y"] for ns in (0.2, 1.5)
    )
    assert (fast, slow) == approx((0.21, 1.51), abs=0.01)


@pytest.mark.full
@needs_opensta
def test_the_flow_is_within_15_percent_of_a_flat_simulation_with_no_black_box(library, tmp_path):
    """The reference is flattened by Yosys, simulated by Verilator, and costed pin by pin by OpenSTA."""
    design, cycles = to_design("array", SystolicArray(rows=4, cols=4, double_buffer=True)), 2000
    rng = np.random.default_rng(0)
    given = np.ones((cycles, 3), "<u8")
    given[:, 0] = np.arange(cycles) == 0
    given[:, 1:] = rng.normal(0, 30, (cycles, 2, 4)).clip(-127, 127).astype(np.int8).view("<u4")[..., 0]
    given[:, 2] |= (np.arange(cycles) % 32 == 0).astype("<u8") << np.uint64(32)
    reading = (
        "[&] { uint64_t words[3]; if (!fread(words, 24, 1, stdin)) return false; top.rst = words[0]; "
        "top.weights___05Fvalid = top.activations___05Fvalid = 1; top.weights___05Fpayload = words[1]; "
        "top.activations___05Fpayload = words[2]; return true; }()"
    )
    modules = modules_of(design)
    synthesis = Flow(tmp_path, library).synthesise(
        modules, design.top, period_ns=2, for_area=[f"{design.top}_pe"], gating=False
    )
    gates = GateSimulator(
        tmp_path, synthesis.netlists, design.top, synthesis.cells, write_main(tmp_path, reading, "")
    )
    output_of(gates.program, given)
    flow_pj = 0
    for name, counts in gates.activity().modules.items():
        weights = synthesis.modules[name].energies
        flow_pj += (
            np.dot(weights.toggle_pj, counts.toggles) + np.dot(weights.enabled_pj, counts.highs)
        ) / cycles
    assert copies_under(modules, design.top).total() == 17

    (tmp_path / "whole.v").write_text("".join(each.verilog() for each in synthesis.netlists.values()))
    script = f"""read_liberty -lib {opensta.LIBERTY_FILE}; read_verilog whole.v; hierarchy -top {design.top}
        flatten; opt_clean -purge; write_json flat.json; design -reset
        read_liberty -ignore_miss_func {opensta.LIBERTY_FILE}; write_verilog cells.v"""
    find_tool("yosys").run(["-p", script.replace("\n", ";")], tmp_path)
    flat = Netlist.from_yosys((tmp_path / "flat.json").read_text(), design.top)
    watched = flat._replace(outputs={"nets": list(range(flat.nets))})
    files = {"flat.v": watched.verilog(), "cells.v": (tmp_path / "cells.v").read_text()}
    main = write_main(tmp_path, reading, "fwrite(&top.nets, sizeof top.nets, 1, stdout)")
    program = build(VerilogDesign(design.top, files, ()), main, flags=["-Wno-fatal", "-Wno-lint"], optimise=0)
    values = np.unpackbits(output_of(program, given).reshape(cycles, -1), axis=1, bitorder="little")
    rates, duties = np.count_nonzero(np.diff(values, axis=0), axis=0) / cycles, values.mean(axis=0)
    annotations = [
        f"sta::set_power_pin_activity [get_pins {name}/{pin}] {rates[net]} {duties[net]}"
        for name, _, pins in flat.instances
        for pin, (net,) in pins.items()
        if [net] != flat.inputs["clk"]
    ]
    said = opensta.report(tmp_path, [flat], "\n".join([*annotations, "report_power -digits 6"]))
    inside_w, load_w = map(float, re.search(r"^Total +(\S+) +(\S+)", said, re.MULTILINE).groups())
    assert flow_pj == approx((inside_w + load_w) * opensta.PERIOD_NS * 1e3, rel=0.15)
