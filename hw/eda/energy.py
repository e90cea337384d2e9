"""A module's energy, as a weight on each net's toggles and on each clock gate's open cycles."""

from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from foveate.hw.eda.cells import Cell
from foveate.hw.eda.netlist import HIGH, Instance, Netlist
from foveate.hw.eda.opensta import cell_energies


class NetEnergies(NamedTuple):
    toggle_pj: list[float]
    """By net, the energy of one toggle."""
    enabled_pj: list[float]
    """By net, the energy of the flip-flops that are clocked in each cycle in which it is high.

    The flip-flops with no clock gate are under the constant net `HIGH`.
    """
    gates_pj: float
    """The energy that the clock gates take in every cycle."""
    leakage_mw: float


def clock_enables(netlist: Netlist, cells: Mapping[str, Cell]) -> dict[int, int]:
    """For each gated clock's net, the net that enables it."""
    return {
        pins[output][0]: pins[enable][0]
        for _, kind, pins in netlist.instances
        if kind in cells and (enable := cells[kind].enable)
        for output in cells[kind].outputs
    }


def _own_cells(netlist: Netlist, cells: Mapping[str, Cell]) -> Netlist:
    """The library cells alone, all on the one clock, with a port for each net that leaves or enters them.

    OpenSTA gives no power to logic that a black box drives.
    """
    clock = netlist.inputs.get("clk") or [netlist.nets]
    instances = [
        Instance(name, kind, pins | {pin: clock} if (pin := cells[kind].clock) else pins)
        for name, kind, pins in netlist.instances
        if kind in cells
    ]
    read, driven = set[int](), {*range(HIGH + 1), *clock}
    for _, kind, pins in instances:
        for pin, (net,) in pins.items():
            (read if pin in cells[kind].inputs else driven).add(net)
    ports = {f"p{net}": [net] for net in sorted(read - driven)}
    boxes = [each.pins for each in netlist.instances if each.kind not in cells]
    shown = {net for pins in (netlist.outputs, *boxes) for nets in pins.values() for net in nets}
    outputs = {f"p{net}": [net] for net in sorted(shown & driven - {*range(HIGH + 1), *clock})}
    return Netlist(netlist.name, {"clk": clock, **ports}, outputs, instances)


def net_energies(folder: Path, netlist: Netlist, cells: Mapping[str, Cell], supply_v: float) -> NetEnergies:
    """A cell's energy goes with its outputs' toggles. A load that is driven from outside counts here too."""
    own, enables = _own_cells(netlist, cells), clock_enables(netlist, cells)
    energies, foreign = cell_energies(folder, own), {net for (net,) in own.inputs.values()}
    toggle_pj, enabled_pj, gates_pj = [0.0] * netlist.nets, [0.0] * netlist.nets, 0.0
    for name, kind, pins in netlist.instances:
        if (cell := cells.get(kind)) is None:
            continue
        for pin, pf in cell.inputs.items():
            if pin != cell.clock and pins[pin][0] in foreign:
                toggle_pj[pins[pin][0]] += pf * supply_v**2 / 2
        moving = [cell.enable] if cell.enable else [pin for pin in cell.outputs if pin in pins]
        for pin in moving:
            toggle_pj[pins[pin][0]] += energies[name].toggle_pj / len(moving)
        if cell.clock:
            clock_pj = energies[name].clock_pj + cell.inputs[cell.clock] * supply_v**2
            if cell.enable:
                gates_pj += clock_pj
            else:
                enabled_pj[enables.get(pins[cell.clock][0], HIGH)] += clock_pj
    return NetEnergies(toggle_pj, enabled_pj, gates_pj, sum(each.leakage_mw for each in energies.values()))
