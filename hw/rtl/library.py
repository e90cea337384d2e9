"""One Verilog module for all copies of a component, where Amaranth would write one for each."""

import re
from typing import Any

from amaranth import ClockDomain, ClockSignal, Const, Fragment, Instance, ResetInserter, ResetSignal, Value
from amaranth.back import verilog
from amaranth.hdl._ir import PortDirection
from amaranth.lib import wiring

# Silicon has no initial values, so without them a bench also shows that the reset is enough.
_INITIAL_VALUE = re.compile(r"^( *reg (?!\\\$auto\$verilog_backend)[^=;]*?) = \d+'[bdh]\w+;", re.MULTILINE)
_ZEROED_MEMORY = re.compile(r"^ *initial begin\n( *\S+ ?\[\d+\] = \d+'h0+;\n)+ *end\n", re.MULTILINE)
# Yosys declares a signal of no bits, though it never uses it, with a range that means two.
_EMPTY_WIRE = re.compile(r"^ *wire \[-1:0\] [^;]*;\n", re.MULTILINE)


def allow_unused(component: wiring.Component) -> wiring.Component:
    """Stops Amaranth's warning if the component is never elaborated."""
    component._MustUse__used = True
    return component


def ports_of(component: wiring.Component) -> list[tuple[str, str, Value]]:
    """The direction, name and signal of each port but the clock and the reset."""
    return [
        ("i" if member.flow == wiring.In else "o", "__".join(map(str, path)), Value.cast(value))
        for path, member, value in component.signature.flatten(component)
        if not isinstance(Value.cast(value), Const)
    ]


class ModuleLibrary:
    """The Verilog modules of one unit. It is given to `elaborate` as the platform.

    With `sources`, each operator has an attribute that gives its line in the Amaranth source.
    """

    def __init__(self, prefix: str, *, sources: bool = False) -> None:
        self.prefix, self._sources = prefix, sources
        self.modules: dict[str, str] = {}
        self._ports: dict[str, list[tuple[str, str, int]]] = {}

    def add(self, module: str, component: wiring.Component) -> None:
        ports = [(direction, name, len(signal)) for direction, name, signal in ports_of(component)]
        if module not in self._ports:
            self._ports[module] = ports
            self.modules[module] = self._convert(module, component)
        elif self._ports[module] != ports:
            raise ValueError(f"two different components are shared as {module}")

    def _convert(self, module: str, component: wiring.Component) -> str:
        fragment = Fragment.get(component, self)
        # Every module gets a clock and a reset, whether or not it has a register.
        domain = ClockDomain("sync")
        fragment.add_domains(domain)
        directions = {"i": PortDirection.Input, "o": PortDirection.Output}
        ports = {name: (signal, directions[direction]) for direction, name, signal in ports_of(component)}
        ports = {"clk": (domain.clk, directions["i"]), "rst": (domain.rst, directions["i"])} | ports
        text, _ = verilog.convert_fragment(
            fragment, ports, module, emit_src=self._sources, strip_internal_attrs=not self._sources
        )
        return _INITIAL_VALUE.sub(r"\1;", _ZEROED_MEMORY.sub("", _EMPTY_WIRE.sub("", text)))


def shared(platform: Any, name: str, component: wiring.Component, *, reset: Value | None = None) -> Any:
    """The submodule to add in place of `component`, so that all its copies share one Verilog module.

    Components of one name must be alike. `reset` resets the component as the domain's own reset does.
    """
    if not isinstance(platform, ModuleLibrary):
        return component if reset is None else ResetInserter(reset)(component)
    module = f"{platform.prefix}_{name}"
    platform.add(module, allow_unused(component))
    resets = ResetSignal() if reset is None else ResetSignal() | reset
    return Instance(module, ("i", "clk", ClockSignal()), ("i", "rst", resets), *ports_of(component))
