"""Each unit's cell area and longest path on a cell library, before layout, by Yosys and OpenSTA.

Usage: rtl_timing.py LIBERTY [UNIT...]. SRAMs are black boxes, whose ports are timed as registers.
"""

import gzip
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from foveate.configs import load_config
from foveate.hw.eda.design import SRAM_FILE
from foveate.hw.eda.toolchain import find_tool
from foveate.hw.rtl.units import UNITS, make_unit, unit_named
from foveate.hw.rtl.verilog import to_design

TARGET_NS = 1 / 0.489
"""1 GHz at 22 nm on a 45 nm library, by Stillmaker and Baas (2017)."""

# One word stands for the array, so that paths start and end at an SRAM's ports and its area stays out.
SRAM_SHELL = """
(* keep_hierarchy *) module foveate_sram #(parameter WIDTH = 8, DEPTH = 2, ADDRESS_WIDTH = 1) (
  input clk, read_enable, write_enable, input [ADDRESS_WIDTH-1:0] read_address, write_address,
  input [WIDTH-1:0] write_data, output reg [WIDTH-1:0] read_data);
  (* keep *) reg [2*ADDRESS_WIDTH+1:0] control;
  always @(posedge clk) begin
    control <= {read_enable, write_enable, read_address, write_address};
    read_data <= write_data;
  end
endmodule
"""
MAPPING = "strash;dch;map,-G,250;topo;buffer,-p,-N,12;upsize;dnsize"
TIMING = """
read_liberty cells.lib
read_verilog netlist.v
link_design {top}
create_clock -name clk -period {period} [get_ports clk]
set_input_delay 0 -clock clk [delete_from_list [all_inputs] [get_ports clk]]
set_output_delay 0 -clock clk [all_outputs]
report_checks -path_delay max -digits 3
exit
"""


def measure(unit, liberty, folder):
    design = to_design(unit, make_unit(unit, load_config()))
    files = design.write(folder)
    (folder / SRAM_FILE).write_text(SRAM_SHELL)
    (folder / "cells.lib").write_bytes(liberty)
    (folder / "abc.constr").write_text("set_driving_cell BUF_X2\nset_load 2\n")
    # A module with many copies is mapped once; all else is flattened, so that large nets get their buffers.
    text = design.files[f"{design.top}.v"]
    copies = [
        name
        for name in set(re.findall(rf"^module ({design.top}_\w+)", text, re.M))
        if text.count(f" {name} ") > 3
    ]
    script = [
        f"read_verilog {' '.join(files)}",
        *(f"setattr -mod -set keep_hierarchy 1 {name}" for name in copies),
        f"synth -top {design.top} -flatten -booth -noabc",
        "dfflibmap -liberty cells.lib",
        f"abc -liberty cells.lib -constr abc.constr -script +{MAPPING}",
        "splitnets",
        "opt_clean -purge",
        "tee -o area.txt stat -liberty cells.lib",
        "rename -wire -suffix _reg t:*DFF*",
        "write_verilog -noattr -noexpr -simple-lhs netlist.v",
    ]
    (folder / "synth.ys").write_text("\n".join(script))
    find_tool("yosys").run(["-q", "synth.ys"], folder)
    netlist = folder / "netlist.v"
    netlist.write_text(re.sub(r"\b(wire|input|output) signed\b", r"\1", netlist.read_text()))
    (folder / "timing.tcl").write_text(TIMING.format(top=design.top, period=TARGET_NS))
    report = subprocess.run(
        ["sta", "-no_splash", "timing.tcl"], cwd=folder, capture_output=True, text=True
    ).stdout
    slack = re.search(r"(-?[\d.]+)\s+slack", report)
    if not slack:
        sys.exit(report)
    area_um2 = float(re.findall(r"Chip area for .*: ([\d.]+)", (folder / "area.txt").read_text())[-1])
    ends = re.findall(r"^(?:Start|End)point: (\S+)", report, re.M)
    return area_um2 / 1e6, TARGET_NS - float(slack[1]), " to ".join(ends)


def main():
    if len(sys.argv) < 2 or not shutil.which("sta"):
        sys.exit(f"{__doc__}It needs OpenSTA, such as Debian's opensta.")
    path, missed = Path(sys.argv[1]), False
    liberty = gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()
    for unit in list(map(unit_named, sys.argv[2:])) or UNITS:
        with tempfile.TemporaryDirectory() as name:
            area_mm2, path_ns, ends = measure(unit, liberty, Path(name))
        missed |= path_ns > TARGET_NS
        print(f"{unit:18} {area_mm2:7.4f} mm²  {path_ns:.2f} ns of {TARGET_NS:.2f}  {ends}", flush=True)
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())
