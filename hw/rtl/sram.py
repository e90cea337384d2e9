"""An SRAM, as an instance of the model in `foveate_sram.v`."""

from typing import Any

from amaranth import Array, ClockSignal, Instance, Module, Signal
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from foveate.hw.eda.design import SRAM_MODULE
from foveate.hw.isa.machine import MACRO_KIB


class Sram(wiring.Component):
    """An SRAM with one read port and one write port.

    `read_data` follows `read_enable` by one cycle, and holds until the next read. The contents start unknown,
    and so is a read of the address that is being written. `write_enable` has a bit for each of `parts`.

    One of over `MACRO_KIB` is built from several macros, of which an access wakes only one.
    """

    def __init__(self, *, width: int, depth: int, parts: int = 1) -> None:
        if min(width, depth) < 1:
            raise ValueError(f"an SRAM's width and depth must be positive, but are {width} and {depth}")
        self.width, self.depth = width, depth
        address = max(1, (depth - 1).bit_length())
        super().__init__(
            {
                "read_enable": In(1),
                "read_address": In(address),
                "read_data": Out(width),
                "write_enable": In(parts),
                "write_address": In(address),
                "write_data": In(width),
            }
        )

    def _from_macros(self, bits: int) -> Module:
        """Each macro takes the lowest `bits` of an address."""
        m, parts = Module(), len(self.write_enable)
        macros = [
            Sram(width=self.width, depth=min(1 << bits, self.depth - first), parts=parts)
            for first in range(0, self.depth, 1 << bits)
        ]
        for number, macro in enumerate(macros):
            m.submodules[f"macro{number}"] = macro
            m.d.comb += [
                macro.read_enable.eq(self.read_enable & (self.read_address[bits:] == number)),
                macro.read_address.eq(self.read_address),
                macro.write_enable.eq(
                    self.write_enable & (self.write_address[bits:] == number).replicate(parts)
                ),
                macro.write_address.eq(self.write_address),
                macro.write_data.eq(self.write_data),
            ]
        chosen = Signal(range(len(macros)), reset_less=True)
        with m.If(self.read_enable):
            m.d.sync += chosen.eq(self.read_address[bits:])
        m.d.comb += self.read_data.eq(Array(macro.read_data for macro in macros)[chosen])
        return m

    def elaborate(self, platform: Any) -> Instance | Module:
        if self.depth > (most := max(2, MACRO_KIB * 8192 // self.width)):
            return self._from_macros(most.bit_length() - 1)
        ports = [
            ("i" if port.flow == In else "o", name, getattr(self, name))
            for name, port in self.signature.members.items()
        ]
        sizes = {"WIDTH": self.width, "DEPTH": self.depth, "ADDRESS_WIDTH": len(self.read_address)}
        sizes["PARTS"] = len(self.write_enable)
        return Instance(
            SRAM_MODULE, *(("p", *size) for size in sizes.items()), ("i", "clk", ClockSignal()), *ports
        )
