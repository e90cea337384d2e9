"""The SRAMs as macros: one for each size, with a Liberty cell that gives its access time."""

import re
from collections.abc import Callable, Iterable
from typing import NamedTuple

from foveate.hw.eda.design import SRAM_MODULE

_INSTANCE = re.compile(
    rf"{SRAM_MODULE} #\([^;]*?\.DEPTH\(32'd(\d+)\),\s*\.PARTS\(32'd(\d+)\),\s*\.WIDTH\(32'd(\d+)\)\s*\)"
)
_SETUP_NS = 0.05
"""The time by which an input must lead the clock, which is assumed to be about a flip-flop's at 45 nm."""
_PIN_PF = 0.002


class SramMacro(NamedTuple):
    depth: int
    parts: int
    width: int

    @classmethod
    def named(cls, name: str) -> "SramMacro | None":
        found = re.fullmatch(rf"{SRAM_MODULE}_(\d+)_(\d+)_(\d+)", name)
        return cls(*map(int, found.groups())) if found else None

    @property
    def name(self) -> str:
        return "_".join([SRAM_MODULE, *map(str, self)])

    @property
    def kib(self) -> float:
        return self.depth * self.width / 8192

    @property
    def inputs(self) -> dict[str, int]:
        """The width of each input but the clock."""
        address = max(1, (self.depth - 1).bit_length())
        return {
            "read_enable": 1,
            "read_address": address,
            "write_enable": self.parts,
            "write_address": address,
            "write_data": self.width,
        }

    def black_box(self) -> str:
        inputs = "".join(f"input [{width - 1}:0] {name}, " for name, width in self.inputs.items())
        return f"module {self.name}(input clk, {inputs}output [{self.width - 1}:0] read_data);\nendmodule\n"


def srams_in(text: str) -> list[SramMacro]:
    return [SramMacro(*map(int, sizes)) for sizes in _INSTANCE.findall(text)]


def with_macros(text: str) -> str:
    """The Verilog, with each SRAM an instance of its size's macro."""
    return _INSTANCE.sub(lambda found: SramMacro(*map(int, found.groups())).name, text)


def _pin(name: str, width: int, direction: str, timing: str, tables: dict[str, float]) -> str:
    values = " ".join(f'{table} (scalar) {{ values ("{ns:.4f}"); }}' for table, ns in tables.items())
    head = f"pin ({name}) {{" if width == 1 else f"bus ({name}) {{ bus_type : bits{width};"
    return (
        f"{head} direction : {direction}; capacitance : {_PIN_PF};\n"
        f'timing () {{ related_pin : "clk"; timing_type : {timing}; {values} }} }}'
    )


def macro_library(macros: Iterable[SramMacro], access_ns: Callable[[SramMacro], float]) -> str:
    widths, cells = set[int](), []
    setup = dict.fromkeys(("rise_constraint", "fall_constraint"), _SETUP_NS)
    for macro in sorted(set(macros)):
        widths |= set(macro.inputs.values())
        access = dict.fromkeys(("cell_rise", "cell_fall"), access_ns(macro))
        access |= dict.fromkeys(("rise_transition", "fall_transition"), 0.02)
        cells += [
            f"cell ({macro.name}) {{ pin (clk) {{ direction : input; clock : true; }}",
            *(_pin(name, width, "input", "setup_rising", setup) for name, width in macro.inputs.items()),
            _pin("read_data", macro.width, "output", "rising_edge", access) + " }",
        ]
    types = [
        f"type (bits{width}) {{ base_type : array; data_type : bit; bit_width : {width}; "
        f"bit_from : {width - 1}; bit_to : 0; }}"
        for width in sorted(widths)
    ]
    thresholds = [
        f"{name}_threshold_pct_{edge} : {percent};"
        for name, percent in (("input", 50), ("output", 50), ("slew_lower", 30), ("slew_upper", 70))
        for edge in ("rise", "fall")
    ]
    head = 'library (srams) { delay_model : table_lookup; time_unit : "1ns"; capacitive_load_unit (1, pf);'
    return "\n".join([head, *thresholds, *types, *cells, "}\n"])
