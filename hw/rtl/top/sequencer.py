"""Fetches instructions, and hands each to the DMA or to the core."""

from typing import Any

from amaranth import Cat, Module, Mux, Signal
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from foveate.hw.isa import instructions as isa
from foveate.hw.isa.registers import Status
from foveate.hw.rtl.top.bus.chunker import FETCH, TRANSFER
from foveate.hw.rtl.top.layouts import INSTRUCTION, JOB, TOKENS, is_a, operands_of, write_of

_STATUS = range(len(Status))


class Sequencer(wiring.Component):
    """The sequencer, which fetches instructions and hands each to the DMA or to the core.

    While the core is at work, it fetches the next instruction, and runs it if it is a transfer marked
    `overlap`.

    A fault, given as its status, ends the program once the DMA has finished its bursts, and resets the core.
    So does a time of `watchdog` cycles without `progress`, which resets the DMA too.
    """

    def __init__(self, *, beat_bytes: int) -> None:
        super().__init__(
            {
                "start": In(1),
                "watchdog": In(32),
                "progress": In(1),
                "status": Out(_STATUS),
                "number": Out(32),
                "ended": Out(1),
                "issued": Out(1),
                "transfer": Out(TRANSFER),
                "moves": Out(1),
                "dma_busy": In(1),
                "dma_fault": In(_STATUS),
                "loaded": In(write_of(beat_bytes)),
                "job": Out(JOB),
                "launches": Out(1),
                "core_busy": In(1),
                "port_free": In(1),
                "core_fault": In(_STATUS),
                "tokens": In(TOKENS),
                "reused": In(1),
                "resets_core": Out(1),
                "resets_dma": Out(1),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m, job, transfer = Module(), self.job, self.transfer
        fetched = Signal(8 * isa.INSTRUCTION_BYTES, reset_less=True)
        with m.If(self.loaded.valid & (transfer.place == FETCH)):
            m.d.sync += fetched.eq(Cat(fetched[len(self.loaded.bytes) :], self.loaded.bytes))
        instruction = INSTRUCTION(fetched[: INSTRUCTION.size])
        extent, load = operands_of(instruction).extent, instruction.body.Load
        rows, columns = Signal.like(job.rows, reset_less=True), Signal.like(job.columns, reset_less=True)
        m.d.comb += job.eq(Cat(instruction, rows, columns))
        is_transfer, is_load = is_a(instruction, isa.Load, isa.Store), is_a(instruction, isa.Load)
        overlaps = Mux(is_load, load.overlap, is_transfer & instruction.body.Store.overlap & self.port_free)
        known = is_a(instruction, *isa.OPCODES) & ~(is_load & (load.buffer == FETCH))

        fault, launched, quiet = Signal(_STATUS), Signal.like(self.number), Signal.like(self.watchdog)
        current, faulty = Signal.like(self.number), Signal.like(self.number)
        running = self.status == Status.RUNNING
        timed_out, was_busy = Signal(), Signal()
        m.d.sync += quiet.eq(Mux(running & ~self.progress, quiet + 1, 0))
        m.d.sync += [
            timed_out.eq(running & (timed_out | (quiet > self.watchdog))),
            was_busy.eq(self.core_busy),
        ]
        m.d.comb += self.number.eq(Mux(fault != 0, faulty, current))
        with m.If(running & (fault == 0) & ~self.resets_core):
            m.d.sync += faulty.eq(Mux(was_busy & (self.dma_fault == 0), launched, current))
            m.d.sync += fault.eq(Mux(self.dma_fault != 0, self.dma_fault, self.core_fault))

        def fetch(number: Any) -> None:
            m.d.sync += [current.eq(number), transfer.memory.eq(number * isa.INSTRUCTION_BYTES)]
            m.d.sync += [transfer.rows.eq(1), transfer.size.eq(isa.INSTRUCTION_BYTES)]
            m.d.sync += [transfer.place.eq(FETCH), transfer.store.eq(0)]
            m.next = "FETCH"

        def end(status: Any) -> None:
            m.d.comb += self.ended.eq(1)
            m.d.sync += self.status.eq(status)
            m.next = "IDLE"

        m.d.sync += [self.resets_core.eq(0), self.resets_dma.eq(0)]
        with m.FSM():
            with m.State("IDLE"), m.If(self.start):
                m.d.sync += [self.status.eq(Status.RUNNING), self.resets_core.eq(1), fault.eq(0)]
                fetch(0)
            with m.State("FETCH"):
                m.d.comb += self.moves.eq(1)
                m.next = "FETCHING"
            with m.State("FETCHING"), m.If(~self.dma_busy | timed_out):
                m.next = "WAIT"
            with m.State("WAIT"), m.If(~self.core_busy | overlaps | (fault != 0) | timed_out):
                m.next = "RESOLVE"
            with m.State("RESOLVE"):
                left = self.tokens - extent.first_row
                m.d.sync += rows.eq(
                    Mux(extent.token_rows & (left < extent.rows), Mux(left < 0, 0, left), extent.rows)
                )
                m.d.sync += columns.eq(Mux(extent.token_columns, self.tokens, extent.columns))
                m.next = "ISSUE"
            with m.State("ISSUE"):
                with m.If((fault != 0) | timed_out | ~known):
                    with m.If((fault == 0) & ~timed_out):
                        m.d.sync += faulty.eq(current)
                    status = Mux(fault != 0, fault, Mux(timed_out, Status.TIMEOUT, Status.BAD_OPCODE))
                    m.d.sync += [self.resets_core.eq(1), self.resets_dma.eq(1), fault.eq(status)]
                    end(status)
                with m.Else():
                    m.d.comb += self.issued.eq(1)
                    with m.If(is_a(instruction, isa.End) & (self.reused | ~instruction.body.End.if_reused)):
                        end(Status.DONE)
                    with m.Elif(
                        is_a(instruction, isa.End)
                        | ((is_transfer | is_a(instruction, *isa.SIZED)) & ((rows == 0) | (columns == 0)))
                    ):
                        fetch(current + 1)
                    with m.Elif(is_transfer):
                        m.d.sync += [transfer[name].eq(load[name]) for name in isa.Store._fields[1:-1]]
                        m.d.sync += [transfer.rows.eq(rows), transfer.size.eq(columns)]
                        m.d.sync += [transfer.place.eq(load.buffer), transfer.store.eq(~is_load)]
                        m.next = "MOVE"
                    with m.Else():
                        m.d.comb += self.launches.eq(1)
                        m.d.sync += launched.eq(current)
                        fetch(current + 1)
            with m.State("MOVE"):
                m.d.comb += self.moves.eq(1)
                m.next = "MOVING"
            with m.State("MOVING"):
                with m.If(timed_out):
                    m.next = "ISSUE"
                with m.Elif(~self.dma_busy):
                    fetch(current + 1)
        return m
