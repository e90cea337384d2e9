"""Buffers for nets that drive many SRAMs or shared modules, whose loads ABC cannot see."""

from collections import defaultdict
from collections.abc import Mapping
from itertools import count

from foveate.hw.eda.cells import Cell
from foveate.hw.eda.netlist import HIGH, Instance, Netlist
from foveate.hw.eda.srams import SramMacro

_MOST_LOADS = 6


def buffered(netlist: Netlist, children: Mapping[str, Netlist], kind: str, buffer: Cell) -> Netlist:
    """The netlist with a tree of the library's buffer `kind` on each such net."""
    instances = [
        each._replace(pins={pin: list(nets) for pin, nets in each.pins.items()}) for each in netlist.instances
    ]
    loads = defaultdict[int, list[tuple[list[int], int]]](list)
    for _, inner, pins in instances:
        box = SramMacro.named(inner) or children.get(inner)
        for pin in (pin for pin in (box.inputs if box else ()) if pin != "clk"):
            for bit, net in enumerate(pins[pin]):
                loads[net].append((pins[pin], bit))
    (given,), (taken,), fresh = buffer.inputs, buffer.outputs, count(netlist.nets)
    for net, ends in loads.items():
        while len(ends) > _MOST_LOADS and net > HIGH:
            groups, ends = [ends[at : at + _MOST_LOADS] for at in range(0, len(ends), _MOST_LOADS)], []
            for group, driven in zip(groups, fresh, strict=False):
                for nets, bit in group:
                    nets[bit] = driven
                instances.append(Instance(f"b{driven}", kind, {given: [net], taken: [driven]}))
                ends.append((instances[-1].pins[given], 0))
    return netlist._replace(instances=instances)
