"""Paths and the energy of cells, by OpenSTA. There is no layout, so wires have the library's default load."""

import re
import shutil
import subprocess
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from foveate.hw.eda.netlist import Netlist
from foveate.hw.eda.toolchain import ToolError

LIBERTY_FILE = "cells.lib"
PERIOD_NS = 10.0
_CONSTRAINTS = f"""set_cmd_units -time ns
create_clock -name clk -period {PERIOD_NS} [get_ports clk]
set_input_delay 0 -clock clk [delete_from_list [all_inputs] [get_ports clk]]
set_output_delay 0 -clock clk [all_outputs]
"""
_EACH_CELL = """set_power_activity -global -activity {}
foreach cell [get_cells *] {{
    puts "cell [get_full_name $cell] [sta::instance_power $cell [sta::cmd_corner]]"
}}
"""
_ENDPOINTS = 1_000_000


class CellEnergy(NamedTuple):
    clock_pj: float
    """The energy inside the cell in a cycle in which only its clock moves."""
    toggle_pj: float
    """The further energy, inside it and in its load, of a cycle in which all its other pins toggle."""
    leakage_mw: float


def opensta_version() -> str:
    if not shutil.which("sta"):
        raise ToolError("timing and power need OpenSTA's `sta` on PATH; on Debian: apt-get install opensta")
    return subprocess.run(["sta", "-version"], capture_output=True, text=True).stdout.strip()


def report(folder: Path, netlists: Iterable[Netlist], commands: str, macros: str = "") -> str:
    """What `commands` print of the last of `netlists`. `macros` is the text of a further Liberty file."""
    *_, top = netlists = list(netlists)
    files = {
        f"{top.name}.sta.v": "".join(netlist.verilog() for netlist in netlists),
        f"{top.name}.lib": macros,
        f"{top.name}.tcl": f"read_liberty {LIBERTY_FILE}\n"
        + f"read_liberty {top.name}.lib\n" * bool(macros)
        + f"read_verilog {top.name}.sta.v\nlink_design {top.name}\n{_CONSTRAINTS}{commands}\nexit\n",
    }
    for name, text in files.items():
        (folder / name).write_text(text, encoding="utf-8")
    # Its search is recursive.
    command = ["sh", "-c", f"ulimit -s $(ulimit -H -s); exec sta -no_splash -no_init {top.name}.tcl"]
    done = subprocess.run(
        command, cwd=folder, stdin=subprocess.DEVNULL, capture_output=True, text=True, errors="replace"
    )
    text = done.stdout + done.stderr
    if done.returncode or re.search(r"^Error|black box", text, re.MULTILINE):
        raise ToolError(f"OpenSTA failed on {top.name}:\n" + "\n".join(text.splitlines()[-10:]))
    return text


def path_lengths(folder: Path, netlists: Iterable[Netlist], macros: str = "") -> dict[str, float]:
    """The longest path in ns to each register, SRAM, clock gate and output of the last of `netlists`."""
    text = report(folder, netlists, f"report_checks -format end -group_count {_ENDPOINTS} -digits 3", macros)
    ends = re.findall(r"^(\S+) \(\S+\)\s+\S+\s+\S+\s+(-?[\d.]+) \((?:MET|VIOLATED)\)", text, re.MULTILINE)
    if not ends:
        raise ToolError("OpenSTA found no path:\n" + "\n".join(text.splitlines()[-10:]))
    return {end: round(PERIOD_NS - float(slack), 3) for end, slack in ends}


def cell_energies(folder: Path, netlist: Netlist) -> dict[str, CellEnergy]:
    """Each cell's energy, by its name. The netlist must have only library cells."""
    text = report(folder, [netlist], _EACH_CELL.format(0) + _EACH_CELL.format(1))
    rows = re.findall(r"^cell (\S+) (\S+) (\S+) (\S+) ", text, re.MULTILINE)
    if len(rows) != 2 * len(netlist.instances):
        raise ToolError(f"OpenSTA gave no power for {netlist.name}:\n" + "\n".join(text.splitlines()[-10:]))
    pj_per_w, half = PERIOD_NS * 1e3, len(rows) // 2
    return {
        name: CellEnergy(
            float(still) * pj_per_w,
            (float(inside) + float(load) - float(still) - float(still_load)) * pj_per_w,
            float(leakage) * 1e3,
        )
        for (name, still, still_load, leakage), (_, inside, load, _) in zip(
            rows[:half], rows[half:], strict=True
        )
    }
