"""One shared module, mapped to a cell library by Yosys."""

from pathlib import Path

from foveate.formats.liberty import Liberty
from foveate.hw.eda.modules import SharedModule, split_verilog
from foveate.hw.eda.netlist import Netlist
from foveate.hw.eda.opensta import LIBERTY_FILE
from foveate.hw.eda.srams import with_macros
from foveate.hw.eda.toolchain import find_tool

FOR_AREA = ("strash", "&get -n", "&dch", "&nf -R 0", "&put", "topo", "buffer -p -N 12")
FOR_SPEED = ("strash", "dch", "map -G 250", "topo", "buffer -p -N 12", "upsize", "dnsize")
_CONSTRAINTS_FILE = "abc.constr"
_LEAST_GATED = 4
"""A clock gate takes about as much as two flip-flops, so fewer than these keep a multiplexer instead."""
# A register that has both an enable and a reset is clocked by either, so that it can be gated too.
_GATING = f"""
    dfflegalize -cell $_DFF_P_ 01 -cell $_DFFE_PP_ 01
    opt_merge
    clockgate -liberty {LIBERTY_FILE} -min_net_size {_LEAST_GATED}
"""


def write_library(folder: Path, library: Liberty) -> None:
    """Writes the cell library and ABC's constraints to `folder`.

    ABC buffers a net that a register or a port drives only if it is told of a driving cell.
    """
    (folder / LIBERTY_FILE).write_bytes(library.text)
    (folder / _CONSTRAINTS_FILE).write_text(
        f"set_driving_cell {library.buffer}\nset_load 2\n", encoding="utf-8"
    )


def map_module(
    folder: Path, module: SharedModule, children: list[SharedModule], steps: tuple[str, ...], *, gating: bool
) -> Netlist:
    """Maps one module to the cell library in `folder`. Its shared modules and SRAMs stay as they are."""
    name = module.name
    boxes = [split_verilog(child.text)[child.name] for child in children]
    files = {
        f"{name}.v": with_macros(module.text),
        f"{name}.boxes.v": "".join([*boxes, *(macro.black_box() for macro in set(module.srams))]),
        f"{name}.abc": "\n".join(steps),
        f"{name}.ys": f"""
            read_verilog -lib {name}.boxes.v
            read_verilog {name}.v
            synth -top {name} -flatten -booth -noabc
            {_GATING * gating}
            dfflegalize -cell $_DFF_P_ 01
            splitnets
            rename -wire -suffix _reg t:$_DFF_P_
            dfflibmap -liberty {LIBERTY_FILE}
            abc -liberty {LIBERTY_FILE} -constr {_CONSTRAINTS_FILE} -script {name}.abc
            opt_clean -purge
            write_json {name}.json
        """,
    }
    for file, text in files.items():
        (folder / file).write_text(text, encoding="utf-8")
    find_tool("yosys").run(["-q", f"{name}.ys"], folder)
    return Netlist.from_yosys((folder / f"{name}.json").read_text(encoding="utf-8"), name)
