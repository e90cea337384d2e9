"""A unit as Verilog."""

import os
from pathlib import Path

from amaranth.lib import wiring

from foveate.hw.eda.design import SRAM_FILE, SRAM_MODULE, Design
from foveate.hw.rtl.library import Library, ports_of


def to_design(name: str, unit: wiring.Component) -> Design:
    # The Yosys that comes with Amaranth writes the same text on every machine.
    os.environ.setdefault("AMARANTH_USE_YOSYS", "builtin")
    top = f"foveate_{name}"
    library = Library(top)
    library.add(top, unit)
    text = "\n".join(reversed(library.modules.values()))
    files = {f"{top}.v": text}
    if f"{SRAM_MODULE} #(" in text:
        files[SRAM_FILE] = Path(__file__).with_name(SRAM_FILE).read_text(encoding="utf-8")
    return Design(top, files, ("clk", "rst", *(port for _, port, _ in ports_of(unit))))
