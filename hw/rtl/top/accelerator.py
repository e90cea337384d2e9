"""The top level."""

from typing import Any, Self

from amaranth import Module, Mux, Signal
from amaranth.lib import wiring
from amaranth.lib.wiring import Out

from foveate.configs.schema import Config
from foveate.hw.isa.machine import Machine
from foveate.hw.isa.registers import Status
from foveate.hw.rtl.library import shared
from foveate.hw.rtl.sensor import SensorController
from foveate.hw.rtl.top.bus.axi import AXI4_LITE, axi4
from foveate.hw.rtl.top.bus.chunker import FETCH
from foveate.hw.rtl.top.bus.control import ControlRegisters
from foveate.hw.rtl.top.bus.dma import Dma
from foveate.hw.rtl.top.core import Core
from foveate.hw.rtl.top.layouts import write_of
from foveate.hw.rtl.top.sequencer import Sequencer


class Accelerator(wiring.Component):
    """The accelerator's top level, which runs a program of `hw.isa` from a start to an interrupt on `irq`.

    `s_axil_*` is the AXI4-Lite port of `hw.isa.registers`, `m_axi_*` the AXI4 master to the memory, and
    `reads` the schedule for the sensor. The `trace_*` ports may be left open: they show each instruction's
    issue, its launch on the core, and each write to a buffer.
    """

    def __init__(self, machine: Machine, sensor: SensorController) -> None:
        self.machine, self._sensor = machine, sensor
        members = {f"m_axi_{name}": member for name, member in axi4(machine.bus).members.items()}
        members |= {f"s_axil_{name}": member.flip() for name, member in AXI4_LITE.members.items()}
        members |= {"irq": Out(1), "reads": sensor.signature.members["reads"]}
        members |= {"trace_issued": Out(1), "trace_launched": Out(1)}
        for channel, size in (("load", machine.bus), ("result", machine.activations.line)):
            members |= {f"trace_{channel}_{name}": Out(field.shape) for name, field in write_of(size)}
        super().__init__(members)

    @classmethod
    def from_config(cls, config: Config) -> Self:
        return cls(Machine.of(config.accelerator), SensorController.from_config(config))

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        m.submodules.registers = registers = ControlRegisters()
        m.submodules.sequencer = sequencer = Sequencer(beat_bytes=self.machine.bus)
        dma = Dma(line=self.machine.activations.line, beat_bytes=self.machine.bus)
        core = Core(self.machine, self._sensor)
        m.submodules.dma = shared(platform, "dma", dma, reset=sequencer.resets_dma)
        m.submodules.core = shared(platform, "core", core, reset=sequencer.resets_core)
        for prefix, bus in (("m_axi", dma.bus), ("s_axil", registers.bus)):
            for name, member in bus.signature.members.items():
                inner, outer = getattr(bus, name), getattr(self, f"{prefix}_{name}")
                m.d.comb += outer.eq(inner) if member.flow == Out else inner.eq(outer)
        wiring.connect(m, dma.stored, core.stored)
        wiring.connect(m, core.reads, wiring.flipped(self.reads))

        cycles, beats, report = Signal(32), Signal(32), registers.report
        with m.If(registers.start):
            m.d.sync += [cycles.eq(0), beats.eq(0)]
        with m.Elif(sequencer.status == Status.RUNNING):
            m.d.sync += [cycles.eq(cycles + 1), beats.eq(beats + dma.beat)]
        m.d.comb += [
            report[name].eq(getattr(core, name)) for name in ("array_cycles", "tokens", "reused", "slots")
        ]
        m.d.comb += [
            report.status.eq(sequencer.status),
            report.instruction.eq(sequencer.number),
            report.cycles.eq(cycles),
            report.memory_beats.eq(beats),
            registers.ended.eq(sequencer.ended),
            self.irq.eq(registers.interrupt),
            dma.base.eq(registers.base),
            dma.pages.eq(registers.pages),
            dma.start.eq(sequencer.moves),
            dma.transfer.eq(sequencer.transfer),
            core.job.eq(sequencer.job),
            core.launch.eq(sequencer.launches),
            core.loaded.eq(dma.loaded),
            core.place.eq(sequencer.transfer.place),
            sequencer.start.eq(registers.start),
            sequencer.watchdog.eq(registers.watchdog),
            sequencer.progress.eq(dma.beat | core.progress),
            sequencer.dma_busy.eq(dma.busy),
            sequencer.dma_fault.eq(
                Mux(
                    dma.bus_error,
                    Status.BUS_ERROR,
                    Mux(dma.outside | core.load_refused, Status.BAD_ADDRESS, 0),
                )
            ),
            sequencer.loaded.eq(dma.loaded),
            sequencer.core_busy.eq(core.busy),
            sequencer.port_free.eq(core.port_free),
            sequencer.core_fault.eq(core.fault),
            sequencer.tokens.eq(core.tokens),
            sequencer.reused.eq(core.reused),
            self.trace_issued.eq(sequencer.issued),
            self.trace_launched.eq(sequencer.launches),
        ]
        for channel, write in (("load", dma.loaded), ("result", core.written)):
            m.d.comb += [
                getattr(self, f"trace_{channel}_{name}").eq(write[name]) for name, _ in write.shape()
            ]
        with m.If(sequencer.transfer.place == FETCH):
            m.d.comb += self.trace_load_valid.eq(0)
        return m
