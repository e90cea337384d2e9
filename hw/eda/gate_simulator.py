"""A mapped design as a program that simulates every gate, and counts each net's toggles."""

import shutil
from collections import defaultdict
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from foveate.hw.eda.cells import MAX_INPUTS, WIRE, Cell
from foveate.hw.eda.energy import clock_enables
from foveate.hw.eda.netlist import HIGH, Instance, Netlist
from foveate.hw.eda.srams import SramMacro
from foveate.hw.eda.toolchain import find_tool

Nets = NDArray[np.int64]
_GATE_WORDS = 4 + MAX_INPUTS
_NET_COLUMNS = [0, *range(4, _GATE_WORDS)]
_HEADER = """#include "gates.h"
#define GATE_LEVEL 1
struct Vtop {{
    Gates gates{{R"({folder}/netlist)"}};
    uint8_t clk = 0;
    {members}
    // The outputs are those before the rising edge.
    void eval() {{
        if (clk) return gates.tick();
        {inputs}
        gates.settle();
        {outputs}
    }}
    void final() {{ gates.save(R"({folder}/counts)"); }}
}};
"""


class ModuleActivity(NamedTuple):
    """Counts by a module's own nets, summed over its copies."""

    toggles: Nets
    highs: Nets
    """The cycles in which a clock gate's enable was high. For the constant `HIGH`, that is every cycle."""
    sram_bits: list[tuple[SramMacro, int, int]]
    """Each SRAM, with the bits read from it and written to it."""


class Activity(NamedTuple):
    cycles: int
    modules: dict[str, ModuleActivity]


def _gate(output: int, table: int, inputs: list[int]) -> list[int]:
    return [output, len(inputs), table & 0xFFFFFFFF, table >> 32, *inputs, *[0] * (MAX_INPUTS - len(inputs))]


class _Template:
    """A module's gates, flip-flops and SRAMs on its own nets. A stored bit gets a further net to live in."""

    def __init__(self, netlist: Netlist, cells: Mapping[str, Cell]) -> None:
        self.nets, enables = netlist.nets, clock_enables(netlist, cells)
        self.srams: list[tuple[SramMacro, list[list[int]]]] = []
        self.children: list[Instance] = []
        gates, flops = list[list[int]](), []
        for instance in netlist.instances:
            _, kind, pins = instance
            if macro := SramMacro.named(kind):
                stored = list(range(self.nets, self.nets + macro.width))
                self.nets += macro.width
                gates += [_gate(net, WIRE, [bit]) for net, bit in zip(pins["read_data"], stored, strict=True)]
                self.srams.append((macro, [*(pins[name] for name in macro.inputs), stored]))
            elif kind not in cells:
                self.children.append(instance)
            elif not (cell := cells[kind]).enable:
                inputs = [pins[pin][0] for pin in cell.inputs]
                if cell.clock and cell.data:
                    flops.append([self.nets, pins[cell.data][0], enables.get(pins[cell.clock][0], HIGH)])
                    inputs, self.nets = [self.nets], self.nets + 1
                gates += [
                    _gate(pins[pin][0], table, inputs) for pin, table in cell.outputs.items() if pin in pins
                ]
        self.gates = np.array(gates, np.int64).reshape(-1, _GATE_WORDS)
        self.flops = np.array(flops, np.int64).reshape(-1, 3)


class GateSimulator:
    """Builds `main`, a C++ program that was written for Verilator's `Vtop`, on the netlists' gates.

    All is kept in `folder`. Registers and SRAMs start as zeros.
    """

    def __init__(
        self, folder: Path, netlists: Mapping[str, Netlist], top: str, cells: Mapping[str, Cell], main: Path
    ) -> None:
        self._folder, self._netlists, self._count = folder, netlists, HIGH + 1
        self._templates = {name: _Template(netlist, cells) for name, netlist in netlists.items()}
        self._gates, self._flops = list[Nets](), list[Nets]()
        self._srams: list[tuple[str, SramMacro, list[Nets]]] = []
        self._copies: dict[str, list[Nets]] = defaultdict(list)
        inputs, outputs = netlists[top].inputs, netlists[top].outputs
        given = {port: self._fresh(len(nets)) for port, nets in inputs.items() if port != "clk"}
        driven = {port: self._fresh(len(nets)) for port, nets in given.items()}
        for port, nets in given.items():
            self._join(driven[port], nets)
        numbers = self._place(top, driven)
        self._write([*given.values(), *(numbers[nets] for nets in outputs.values())])
        self.program = self._compile(main, {port: inputs[port] for port in given}, outputs)

    def _fresh(self, count: int) -> Nets:
        self._count += count
        return np.arange(self._count - count, self._count)

    def _join(self, targets: Nets, sources: Nets) -> None:
        gates = np.tile(_gate(0, WIRE, [0]), (len(targets), 1))
        gates[:, 0], gates[:, 4] = targets, sources
        self._gates.append(gates)

    def _place(self, name: str, inputs: Mapping[str, Nets]) -> Nets:
        """Adds a copy of a module, and returns the numbers that its nets have in the whole."""
        template, netlist = self._templates[name], self._netlists[name]
        numbers = self._fresh(template.nets)
        numbers[: HIGH + 1] = range(HIGH + 1)
        for port, nets in inputs.items():
            numbers[netlist.inputs[port]] = nets
        gates = template.gates.copy()
        gates[:, _NET_COLUMNS] = numbers[gates[:, _NET_COLUMNS]]
        self._gates.append(gates)
        self._flops.append(numbers[template.flops])
        self._srams += [(name, macro, [numbers[nets] for nets in pins]) for macro, pins in template.srams]
        self._copies[name].append(numbers[: netlist.nets])
        for _, kind, pins in template.children:
            child = self._netlists[kind]
            inner = self._place(kind, {port: numbers[pins[port]] for port in child.inputs})
            for port in child.outputs.keys() & pins.keys():
                self._join(numbers[pins[port]], inner[child.outputs[port]])
        return numbers

    def _write(self, ports: list[Nets]) -> None:
        def listed(*lists: Nets) -> list[Nets]:
            return [part for nets in lists for part in (np.array([nets.size]), nets.ravel())]

        flops = np.concatenate(self._flops)
        words = [
            np.array([self._count]),
            *listed(np.concatenate(self._gates), flops, np.unique([HIGH, *flops[:, 2]])),
            np.array([len(self._srams)]),
            *listed(*(nets for _, _, pins in self._srams for nets in pins)),
            np.array([len(ports)]),
            *listed(*ports),
        ]
        np.concatenate(words).astype("<u4").tofile(self._folder / "netlist")

    def _compile(self, main: Path, inputs: Mapping[str, list[int]], outputs: Mapping[str, list[int]]) -> Path:
        # Verilator spells the "__" in a port's name "___05F".
        ports = {port.replace("__", "___05F"): len(nets) for port, nets in {**inputs, **outputs}.items()}
        members = [
            f"uint64_t {port}{{}};" if width <= 64 else f"std::array<uint32_t, {-(-width // 32)}> {port}{{}};"
            for port, width in ports.items()
        ]
        moves = [
            f"gates.{'set' if number < len(inputs) else 'get'}({number}, &{port});"
            for number, port in enumerate(ports)
        ]
        header = _HEADER.format(
            folder=self._folder,
            members=" ".join(members),
            inputs=" ".join(moves[: len(inputs)]),
            outputs=" ".join(moves[len(inputs) :]),
        )
        (self._folder / "Vtop.h").write_text(header, encoding="utf-8")
        shutil.copy(Path(__file__).with_name("gates.h"), self._folder)
        shutil.copy(main, self._folder / "main.cpp")
        verilator = find_tool("verilator")
        # Verilator's own makefile knows which C++ compiler came with it.
        root = verilator.run(["--getenv", "VERILATOR_ROOT"], self._folder).strip()
        rule = "gates:\n\t$(CXX) -std=c++17 -O3 -o gates main.cpp\n"
        (self._folder / "Makefile").write_text(
            f"include {root}/include/verilated.mk\n{rule}", encoding="utf-8"
        )
        verilator.run(["-s", "--always-make", "gates"], self._folder, program="make")
        return self._folder / "gates"

    def activity(self) -> Activity:
        """The counts of the program's last run."""
        words = np.fromfile(self._folder / "counts", "<u8").astype(np.int64)
        toggles, highs, bits = np.split(words[1:], [self._count, 2 * self._count])
        accesses = list(zip(self._srams, bits.reshape(-1, 2).tolist(), strict=True))
        modules = {
            name: ModuleActivity(
                toggles[np.array(copies)].sum(axis=0),
                highs[np.array(copies)].sum(axis=0),
                [(macro, read, written) for (owner, macro, _), (read, written) in accesses if owner == name],
            )
            for name, copies in self._copies.items()
        }
        return Activity(int(words[0]), modules)
