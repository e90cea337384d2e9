"""The accelerator's core: the compute units and their buffers."""

from typing import Any

from amaranth import Cat, Module, Mux, Signal
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from foveate.hw.cost.durations import SETTLING_CYCLES
from foveate.hw.isa import instructions as isa
from foveate.hw.isa.machine import Machine
from foveate.hw.isa.numbers import Combine
from foveate.hw.isa.registers import Status
from foveate.hw.rtl.library import shared
from foveate.hw.rtl.sensor import SensorController
from foveate.hw.rtl.top.arithmetic import ComputeController
from foveate.hw.rtl.top.buffer import BankedBuffer
from foveate.hw.rtl.top.layouts import JOB, TOKENS, is_a, read_port, share_port, write_of
from foveate.hw.rtl.top.operands import OperandStreamer
from foveate.hw.rtl.top.planning import ReadoutController


class Core(wiring.Component):
    """The compute units and their buffers, which run one instruction, the `job`, at a time.

    A job lasts from `launch` until `busy` falls, which takes the time that `hw.cost.durations` gives.

    The DMA writes `loaded` to the buffer named by `place`, and reads `stored`. It may read during a job only
    while `port_free` is high, as it shares the second operand's port. `written` shows each write of a result.
    """

    def __init__(self, machine: Machine, sensor: SensorController) -> None:
        self.machine, self._sensor, line = machine, sensor, machine.activations.line
        super().__init__(
            {
                "job": In(JOB),
                "launch": In(1),
                "busy": Out(1),
                "fault": Out(range(len(Status))),
                "load_refused": Out(1),
                "progress": Out(1),
                "loaded": In(write_of(machine.bus)),
                "place": In(2),
                "stored": In(read_port(line)),
                "port_free": Out(1),
                "reads": sensor.signature.members["reads"],
                "written": Out(write_of(line)),
                "tokens": Out(TOKENS),
                "reused": Out(1),
                "slots": Out(32),
                "array_cycles": Out(32),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m, machine = Module(), self.machine
        activations, weights = (
            BankedBuffer(banks=machine.activations, ports=2, beat_bytes=machine.bus),
            BankedBuffer(banks=machine.weights, ports=1, beat_bytes=machine.bus),
        )
        m.submodules.activations = shared(platform, "activation_buffer", activations)
        m.submodules.weights = shared(platform, "weight_buffer", weights)
        m.submodules.operands = operands = OperandStreamer(machine)
        m.submodules.arithmetic = arithmetic = ComputeController(machine)
        m.submodules.planning = planning = ReadoutController(lanes=machine.cols, sensor=self._sensor)

        job, start, age = Signal(JOB, reset_less=True), Signal(), Signal(range(SETTLING_CYCLES + 1))
        settled = self.busy & (age == SETTLING_CYCLES)
        m.d.sync += start.eq(self.launch)
        with m.If(self.launch):
            m.d.sync += [job.eq(self.job), self.busy.eq(1), age.eq(0)]
        with m.Elif(operands.filled | arithmetic.done | planning.done):
            m.d.sync += self.busy.eq(0)
        with m.Elif(self.busy & ~settled):
            m.d.sync += age.eq(age + 1)
        for part in (operands, arithmetic, planning):
            m.d.comb += [part.job.eq(job), part.start.eq(start)]
        controllers: list[Any] = [arithmetic, planning]
        for number, controller in enumerate(controllers):
            wiring.connect(m, controller.operands, operands.controllers[number])
            m.d.comb += controller.settled.eq(settled)
        wiring.connect(m, arithmetic.rows_written, operands.rows_written)
        wiring.connect(m, operands.row_scales, arithmetic.row_scales)
        wiring.connect(m, arithmetic.weights, weights.reads[0])
        wiring.connect(m, planning.reads, wiring.flipped(self.reads))

        second = read_port(machine.activations.line).create()
        share_port(m, activations.reads[0], operands.reads[0], arithmetic.activations)
        share_port(m, second, operands.reads[1], arithmetic.stationary)
        share_port(m, activations.reads[1], second, self.stored)
        gemm = job.body.Gemm
        reads_once = (gemm.finish.combine == Combine.NONE) & ~(is_a(job, isa.Gemm) & gemm.from_activations)
        m.d.sync += self.port_free.eq(is_a(job, isa.Gemm, isa.Depthwise, isa.Vector) & reads_once)
        writes = activations.load, weights.load, arithmetic.parameter
        for buffer, write in zip(isa.Buffer, writes, strict=True):
            m.d.comb += [write[name].eq(self.loaded[name]) for name in ("address", "size", "bytes")]
            m.d.comb += write.valid.eq(self.loaded.valid & (self.place == buffer))
        m.d.comb += activations.write.eq(operands.write)

        parts = activations, weights, operands, arithmetic
        outside = Cat(part.outside for part in parts).any()
        refused = Mux(arithmetic.refused | planning.refused, Status.BAD_OPERAND, 0)
        moved = [port.response.valid & port.response.ready for port in (*activations.reads, *weights.reads)]
        m.d.sync += self.progress.eq(
            Cat(*moved, operands.write.valid, self.reads.valid & self.reads.ready).any()
        )
        m.d.comb += [
            self.fault.eq(
                Mux(outside, Status.BAD_ADDRESS, Mux(activations.conflict, Status.BANK_CONFLICT, refused))
            ),
            self.load_refused.eq(activations.refused | weights.refused | arithmetic.parameter_refused),
            activations.clear.eq(~self.busy),
            planning.busy.eq(self.busy),
            self.written.eq(operands.write),
            self.tokens.eq(arithmetic.tokens),
            self.array_cycles.eq(arithmetic.array_cycles),
            self.reused.eq(planning.reused),
            self.slots.eq(planning.slots),
        ]
        return m
