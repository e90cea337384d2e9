"""Proving a component's properties for all time, by induction or else by property-directed reachability."""

import re
import tempfile
from collections import defaultdict
from pathlib import Path

from foveate.hw.eda.design import SRAM_FILE
from foveate.hw.eda.toolchain import find_tool
from foveate.hw.rtl.library import ports_of

PROPERTIES = Path(__file__).with_name("properties")
_ENGINES = (
    ("bmc3 -F {depth}", None, "was asserted in frame"),
    ("ind -F 4 -C 200000", "Networks are equivalent", None),
    ("dc2; pdr -T 120", "Property proved", "was asserted in frame"),
)
"""ABC's commands in the order in which they are tried, with what each says of a proof and of a refutation.

The first is the base case of the second.
"""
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


def _harness(component, top, properties, handshakes, tied):
    """A module that leaves the component's inputs free, after one cycle of reset.

    It assumes that each stream into the component is steady. With `handshakes`, it asserts so of each out.
    """
    ports = {name: (way, len(signal)) for way, name, signal in ports_of(component)}
    lines = ["module proof(input clk);", "reg rst = 1;", "always @(posedge clk) rst <= 0;"]
    lines += [
        f"wire [{width - 1}:0] {name}{' = $anyseq' * (way == 'i')};" for name, (way, width) in ports.items()
    ]
    joined = (f".{name}({1 if name == tied else name})" for name in ("clk", "rst", *ports))
    lines.append(f"{top} unit({', '.join(joined)});")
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


def holds(component, design, properties="", *, handshakes=True, real_srams=False, tied=None, depth=5):
    """Whether the properties hold, in every cycle and from any contents of the registers and SRAMs.

    The input that `tied` names is stuck at 1 inside the component, as a fault. The search for a refutation
    goes `depth` cycles deep before a proof is tried. If the solver gives up, the answer is None.
    """
    yosys = find_tool("yosys")
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        files = [file for file in design.write(folder) if real_srams or file != SRAM_FILE]
        (folder / "proof.v").write_text(_harness(component, design.top, properties, handshakes, tied))
        checkers = [PROPERTIES / "checkers.v", *[PROPERTIES / "any_sram.v"] * (not real_srams), "proof.v"]
        reads = [f'read_verilog -formal -sv "{file}"' for file in (*files, *checkers)]
        (folder / "proof.ys").write_text("\n".join([*reads, _TO_AIGER]))
        yosys.run(["-q", "proof.ys"], folder)
        for engine, proof, refutation in _ENGINES:
            said = yosys.run(
                [
                    "-c",
                    f"read proof.aig; fold; strash; orpos; scleanup; addflop; {engine.format(depth=depth)}",
                ],
                folder,
                program="yosys-abc",
            )
            if found := [words for words in (proof, refutation) if words and words in said]:
                return found == [proof]
    return None


def bus_has_no_path_through(design, *, registers=True):
    """Whether a register lies on every path from the AXI bus's inputs to its outputs, as AMBA demands.

    Without `registers`, each of them is taken as a wire, as a fault.
    """
    with tempfile.TemporaryDirectory() as name:
        files = " ".join(design.write(Path(name)))
        cone = f"select -count i:bus__* %co*{':-$dff' * registers} o:bus__* %i"
        said = find_tool("yosys").run(["-p", f"read_verilog {files}; proc; flatten; {cone}"], Path(name))
    return "\n0 objects." in said
