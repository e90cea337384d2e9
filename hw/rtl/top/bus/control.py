"""The AXI4-Lite registers."""

from typing import Any

from amaranth import Cat, Const, Module, Mux, Signal
from amaranth.lib import data, wiring
from amaranth.lib.wiring import In, Out

from foveate.hw.isa.registers import DEFAULT_WATCHDOG, Register, Status
from foveate.hw.rtl.top.bus.axi import AXI4_LITE, OKAY, SLAVE_ERROR
from foveate.hw.rtl.top.bus.chunker import PAGE_BITS, PAGES

_SHOWN = ("status", "instruction", "cycles", "array_cycles", "memory_beats", "tokens", "reused", "slots")
REPORT = data.StructLayout(dict.fromkeys(_SHOWN, 32))


class ControlRegisters(wiring.Component):
    """The register file of `hw.isa.registers`, as an AXI4-Lite slave.

    An unknown address, a write to a read-only register, and a write to `BASE`, `PAGES` or `START` while a
    program runs all give SLVERR and change nothing.
    """

    def __init__(self) -> None:
        super().__init__(
            {
                "bus": In(AXI4_LITE),
                "report": In(REPORT),
                "ended": In(1),
                "start": Out(1),
                "base": Out(PAGES),
                "pages": Out(PAGES),
                "watchdog": Out(32, init=DEFAULT_WATCHDOG),
                "interrupt": Out(1),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m, bus = Module(), self.bus
        base = Cat(Const(0, PAGE_BITS), self.base)
        # AMBA allows no path from an input to an output without a register, so a write takes two cycles.
        writes = Signal()
        m.d.sync += writes.eq(bus.awvalid & bus.wvalid & ~bus.bvalid & ~writes)
        enabled = Cat(strobe.replicate(8) for strobe in bus.wstrb)
        given, one = bus.wdata & enabled, bus.wdata[0] & bus.wstrb[0]
        register, idle = bus.awaddr & ~3, self.report.status != Status.RUNNING
        m.d.comb += [bus.awready.eq(writes), bus.wready.eq(writes), bus.arready.eq(~bus.rvalid)]
        m.d.sync += [bus.bvalid.eq(writes | (bus.bvalid & ~bus.bready)), self.start.eq(0)]
        with m.If(writes):
            m.d.sync += bus.bresp.eq(OKAY)
            with m.If((register == Register.START) & idle):
                m.d.sync += [self.start.eq(one), self.interrupt.eq(self.interrupt & ~one)]
            with m.Elif(register == Register.INTERRUPT):
                m.d.sync += self.interrupt.eq(self.interrupt & ~one)
            with m.Elif((register == Register.BASE) & idle):
                m.d.sync += self.base.eq((base & ~enabled | given)[PAGE_BITS:])
            with m.Elif((register == Register.PAGES) & idle):
                m.d.sync += self.pages.eq(self.pages & ~enabled | given)
            with m.Elif(register == Register.WATCHDOG):
                m.d.sync += self.watchdog.eq(self.watchdog & ~enabled | given)
            with m.Else():
                m.d.sync += bus.bresp.eq(SLAVE_ERROR)
        with m.If(self.ended):
            m.d.sync += self.interrupt.eq(1)

        values = {Register[name.upper()]: self.report[name] for name in _SHOWN}
        values |= {Register.START: 0, Register.INTERRUPT: self.interrupt, Register.BASE: base}
        values |= {Register.PAGES: self.pages, Register.WATCHDOG: self.watchdog}
        m.d.sync += bus.rvalid.eq(Mux(bus.rvalid, ~bus.rready, bus.arvalid))
        with m.If(bus.arvalid & bus.arready), m.Switch(bus.araddr[2:]):
            for offset, value in values.items():
                with m.Case(offset >> 2):
                    m.d.sync += [bus.rdata.eq(value), bus.rresp.eq(OKAY)]
            with m.Default():
                m.d.sync += [bus.rdata.eq(0), bus.rresp.eq(SLAVE_ERROR)]
        return m
