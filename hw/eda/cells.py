"""What a library's cells do: their truth tables, and which are flip-flops and clock gates."""

import re
from typing import NamedTuple

from foveate.formats.liberty import Group, Liberty
from foveate.hw.eda.toolchain import ToolError

MAX_INPUTS = 6
_ALL = (1 << (1 << MAX_INPUTS)) - 1
_VARIABLES = [sum((row >> bit & 1) << row for row in range(1 << MAX_INPUTS)) for bit in range(MAX_INPUTS)]
WIRE = _VARIABLES[0]
"""The truth table that passes its one input on."""


class Cell(NamedTuple):
    inputs: dict[str, float]
    """Each input pin's capacitance in pF."""
    outputs: dict[str, int]
    """Each output's truth table, over the inputs in their order or else over a flip-flop's state."""
    clock: str | None = None
    data: str | None = None
    """The pin that a flip-flop stores."""
    enable: str | None = None
    """The pin that lets a clock gate's clock through."""


def truth_table(function: str, values: dict[str, int]) -> int:
    """The table of a Liberty function, given those of its names. NOT binds first, then ^, AND and OR."""
    tokens = [*re.findall(r"[\w\[\]]+|\S", function), ")"]

    def took(*signs: str) -> bool:
        return tokens[0] in signs and bool(tokens.pop(0))

    def operand() -> int:
        if took("!"):
            return operand() ^ _ALL
        value = either() if took("(") else (values | {"0": 0, "1": _ALL})[tokens.pop(0)]
        while took("'"):
            value ^= _ALL
        return value

    def differing() -> int:
        value = operand()
        return value ^ differing() if took("^") else value

    def both() -> int:
        value = differing()
        return value & both() if took("&", "*") or tokens[0] not in ("+", "|", ")") else value

    def either() -> int:
        value = both()
        if took("+", "|"):
            return value | either()
        took(")")
        return value

    return either()


def _pin_with(cell: Group, attribute: str) -> str | None:
    return next((pin.name for pin in cell.each("pin") if pin.attributes.get(attribute) == "true"), None)


def cell_named(library: Liberty, name: str) -> Cell:
    group = library.cells[name]
    pins = {pin.name: pin.attributes for pin in group.each("pin")}
    inputs = {
        pin: float(each.get("capacitance", 0)) * library.unit_pf
        for pin, each in pins.items()
        if each.get("direction") == "input"
    }
    functions = {pin: each.get("function") for pin, each in pins.items() if each.get("direction") == "output"}
    if enable := _pin_with(group, "clock_gate_enable_pin"):
        return Cell(
            inputs, dict.fromkeys(functions, 0), _pin_with(group, "clock_gate_clock_pin"), None, enable
        )
    values, clock, data = dict(zip(inputs, _VARIABLES, strict=False)), None, None
    for flop in group.each("ff"):
        values = dict(zip(re.findall(r"\w+", flop.name), (WIRE, WIRE ^ _ALL), strict=False))
        clock, data = (flop.attributes.get(key, "").strip("() ") for key in ("clocked_on", "next_state"))
    if len(inputs) > MAX_INPUTS or None in functions.values() or (clock and {clock, data} != set(inputs)):
        raise ToolError(f"{name} is neither a plain D flip-flop nor a gate of up to {MAX_INPUTS} inputs")
    return Cell(inputs, {pin: truth_table(str(each), values) for pin, each in functions.items()}, clock, data)
