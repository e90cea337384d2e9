"""Each shared module's netlist, area and energy, and the longest paths, on a cell library. All are cached."""

import json
import os
from collections.abc import Callable, Container
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from foveate.formats.liberty import Liberty
from foveate.formats.storage.cache import DiskCache
from foveate.formats.storage.digests import code_digest, digest
from foveate.hw.eda import energy, mapping, opensta
from foveate.hw.eda.cells import Cell, cell_named
from foveate.hw.eda.energy import NetEnergies
from foveate.hw.eda.fanout import buffered
from foveate.hw.eda.modules import SharedModule, copies_under
from foveate.hw.eda.netlist import Netlist
from foveate.hw.eda.srams import SramMacro, macro_library
from foveate.hw.eda.toolchain import find_tool

_INPUT_SHARE = 0.07
"""The share of the period that a module which is mapped for area leaves for its inputs to arrive."""


class MappedModule(NamedTuple):
    """One copy of a module, without the shared modules and the SRAMs in it."""

    netlist: Netlist
    area_um2: float
    energies: NetEnergies


class Synthesis(NamedTuple):
    modules: dict[str, MappedModule]
    cells: dict[str, Cell]
    """The library's cells that the netlists use."""

    @property
    def netlists(self) -> dict[str, Netlist]:
        return {name: module.netlist for name, module in self.modules.items()}


def _cached(key: object, work: Callable[[], object]) -> Any:
    """What `work` returns, as JSON gives it back."""
    cache = DiskCache("synthesis")
    with suppress(ValueError):
        return json.loads(cache.get(key) or b"")
    cache.put(key, stored := json.dumps(work()).encode())
    return json.loads(stored)


def cells_of(library: Liberty, *netlists: Netlist) -> dict[str, Cell]:
    kinds = {instance.kind for netlist in netlists for instance in netlist.instances}
    return {kind: cell_named(library, kind) for kind in kinds & library.cells.keys()}


class Flow:
    """Synthesis on one library, with its files in `folder`."""

    def __init__(self, folder: Path, library: Liberty) -> None:
        self._folder, self._library = folder, library
        mapping.write_library(folder, library)
        self._mapper = digest(
            library.text, code_digest(mapping.__name__, within="foveate.hw"), find_tool("yosys").version
        )
        self._meter = digest(
            library.text, code_digest(energy.__name__, within="foveate.hw"), opensta.opensta_version()
        )

    def _netlist(
        self, modules: dict[str, SharedModule], name: str, period_ns: float | None, gating: bool
    ) -> Netlist:
        """With `period_ns`, the module is mapped for area if it then meets that. Else it is for speed."""
        module = modules[name]
        children = [modules[child] for child in module.children]

        def mapped(steps: tuple[str, ...]) -> Netlist:
            key = self._mapper, module.text, steps, gating
            return Netlist.from_list(
                _cached(key, lambda: mapping.map_module(self._folder, module, children, steps, gating=gating))
            )

        if period_ns:
            small = mapped(mapping.FOR_AREA)
            if max(self.path_lengths([small]).values()) <= (1 - _INPUT_SHARE) * period_ns:
                return small
        return mapped(mapping.FOR_SPEED)

    def measured(self, netlist: Netlist) -> MappedModule:
        library, cells = self._library, cells_of(self._library, netlist)
        area = sum(
            float(library.cells[kind].attributes["area"]) for _, kind, _ in netlist.instances if kind in cells
        )
        energies = _cached(
            (self._meter, digest(netlist)),
            lambda: energy.net_energies(self._folder, netlist, cells, library.supply_v),
        )
        return MappedModule(netlist, area, NetEnergies(*energies))

    def synthesise(
        self,
        modules: dict[str, SharedModule],
        top: str,
        *,
        period_ns: float,
        for_area: Container[str] = (),
        gating: bool = True,
        on_module: Callable[[], None] = lambda: None,
    ) -> Synthesis:
        """Maps every module for speed, but for those in `for_area` that meet the period without that."""
        kind, buffer = self._library.buffer, cell_named(self._library, self._library.buffer)

        def work(name: str) -> Netlist:
            netlist = self._netlist(modules, name, period_ns if name in for_area else None, gating)
            on_module()
            return netlist

        # The smallest comes first and alone, so that a library that will not do fails at once.
        smallest, *others = sorted(modules, key=lambda each: len(modules[each].text))
        netlists = {smallest: work(smallest)}
        with ThreadPoolExecutor(os.cpu_count()) as pool:
            netlists |= zip(others[::-1], pool.map(work, others[::-1]), strict=True)
            whole = [
                buffered(netlists[name], netlists, kind, buffer)
                for name in reversed(copies_under(modules, top))
            ]
            mapped = {each.netlist.name: each for each in pool.map(self.measured, whole)}
        return Synthesis(mapped, cells_of(self._library, *whole))

    def path_lengths(
        self, netlists: list[Netlist], access_ns: Callable[[SramMacro], float] = lambda macro: 0.0
    ) -> dict[str, float]:
        """The longest path to each endpoint of the last of `netlists`, with the SRAMs' access time."""
        used = [SramMacro.named(each.kind) for netlist in netlists for each in netlist.instances]
        macros = macro_library(filter(None, used), access_ns) if any(used) else ""
        key = self._meter, digest(netlists), macros
        return dict(_cached(key, lambda: opensta.path_lengths(self._folder, netlists, macros)))
