"""Proving a component's properties for all time, with Yosys and ABC's property-directed reachability."""

import re
import tempfile
from collections import defaultdict
from pathlib import Path

from foveate.hw.eda.design import SRAM_FILE
from foveate.hw.eda.toolchain import find_tool
from foveate.hw.rtl.library import ports_of

PROPERTIES = Path(__file__).with_name("properties")
LONGEST_S = 60
_TO_AIGER = """
    hierarchy -check -top proof; proc; flatten; opt_clean; memory; async2sync; chformal -lower
    setundef -undriven -anyseq; opt -fast -keepdc; techmap; opt -fast -keepdc; dffunmap
    setundef -anyseq; formalff -clk2ff -ff2anyinit; aigmap; opt_clean; write_aiger -zinit proof.aig
"""


def _channels(ports):
    """The valid, the ready and the other ports of each stream and each AXI channel."""
    groups = defaultdict(dict)
    for name in ports:
        if found := re.fullmatch(r"(bus__(?:a[rw]|[rwb]))(\w+)|(\w+__)(valid|ready|payload)", name):
            groups[found[1] or found[3]][found[2] or found[4]] = name
    return [
        (group.pop("valid"), group.pop("ready"), list(group.values()))
        for group in groups.values()
        if {"valid", "ready"} <= group.keys()
    ]


def _harness(component, top, properties, handshakes):
    """A module that leaves the component's inputs free, after one cycle of reset.

    It assumes that each stream into the component is steady. With `handshakes`, it asserts so of each out.
    """
    ports = {name: (way, len(signal)) for way, name, signal in ports_of(component)}
    lines = ["module proof(input clk);", "reg rst = 1;", "always @(posedge clk) rst <= 0;"]
    lines += [
        f"wire [{width - 1}:0] {name}{' = $anyseq' * (way == 'i')};" for name, (way, width) in ports.items()
    ]
    lines.append(f"{top} unit({', '.join(f'.{name}({name})' for name in ('clk', 'rst', *ports))});")
    for valid, ready, payloads in _channels(ports):
        payload, is_input = "{" + ", ".join(payloads) + "}", ports[valid][0] == "i"
        if is_input or handshakes:
            lines += [
                f"wire {valid}_holds;",
                f"steady #($bits({payload})) {valid}_steady"
                f"(clk, rst, {valid}, {ready}, {payload}, {valid}_holds);",
                f"always @* {'assume' if is_input else 'assert'} ({valid}_holds);",
            ]
    return "\n".join([*lines, properties, "endmodule\n"])


def holds(component, design, properties="", *, handshakes=True, real_srams=False):
    """Whether the properties hold, in every cycle and from any contents of the registers and SRAMs."""
    yosys = find_tool("yosys")
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        files = [file for file in design.write(folder) if real_srams or file != SRAM_FILE]
        (folder / "proof.v").write_text(_harness(component, design.top, properties, handshakes))
        checkers = [PROPERTIES / "checkers.v", *[PROPERTIES / "any_sram.v"] * (not real_srams), "proof.v"]
        reads = [f'read_verilog -formal -sv "{file}"' for file in (*files, *checkers)]
        (folder / "proof.ys").write_text("\n".join([*reads, _TO_AIGER]))
        yosys.run(["-q", "proof.ys"], folder)
        script = f"read proof.aig; fold; strash; orpos; scleanup; dc2; pdr -T {LONGEST_S}"
        said = yosys.run(["-c", script], folder, program="yosys-abc")
    if "Property proved" not in said and "was asserted in frame" not in said:
        raise RuntimeError(f"ABC came to no verdict:\n{said}")
    return "Property proved" in said


def bus_has_no_path_through(design):
    """Whether a register lies on every path from the AXI bus's inputs to its outputs, as AMBA demands."""
    with tempfile.TemporaryDirectory() as name:
        files = " ".join(design.write(Path(name)))
        cone = "select -count i:bus__* %co*:-$dff o:bus__* %i"
        said = find_tool("yosys").run(["-p", f"read_verilog {files}; proc; flatten; {cone}"], Path(name))
    return "\n0 objects." in said
