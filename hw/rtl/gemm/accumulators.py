"""The int32 accumulators."""

from typing import Any

from amaranth import Module, Mux, Signal
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out

from foveate.hw.rtl.gemm.layouts import ROW_TAG, int32s
from foveate.hw.rtl.gemm.result_queue import ResultQueue
from foveate.hw.rtl.sram import Sram


def result_layout(cols: int) -> data.StructLayout:
    return data.StructLayout({"sums": int32s(cols), "last": 1})


class Accumulators(wiring.Component):
    """The accumulators, which add up the array's `sums` over the tiles of K and then add the `bias`.

    They hold up to `depth` rows. One beat of `bias` serves a whole tile of columns. A row of the last K tile
    is in `results` 5 cycles after it arrives, at a row a cycle. The array cannot stall, so each such row must
    `reserve` a place in a queue before it enters the array, which it may while `has_room`. Sums wrap at 32
    bits.
    """

    LATENCY = 5

    def __init__(self, *, sum_row: data.StructLayout, depth: int, array_latency: int) -> None:
        self.cols, self.depth = sum_row["values"].shape.length, depth
        self._places = array_latency + self.LATENCY
        super().__init__(
            {
                "sums": In(stream.Signature(sum_row, always_ready=True)),
                "bias": In(stream.Signature(int32s(self.cols))),
                "results": Out(stream.Signature(result_layout(self.cols))),
                "reserve": In(1),
                "has_room": Out(1),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m, vector = Module(), int32s(self.cols)
        finished = data.StructLayout({"sums": vector, "tag": ROW_TAG})
        m.submodules.partial = partial = Sram(width=vector.size, depth=self.depth)
        m.submodules.queue = queue = ResultQueue(layout=finished, places=self._places)
        m.d.comb += [queue.reserve.eq(self.reserve), self.has_room.eq(queue.has_room)]

        arriving, row = self.sums.payload, Signal.like(partial.read_address)
        m.d.comb += [
            partial.read_enable.eq(self.sums.valid & ~arriving.tag.first_k),
            partial.read_address.eq(row),
        ]
        with m.If(self.sums.valid):
            m.d.sync += row.eq(Mux(arriving.last, 0, row + 1))

        adding, forwards = Signal(), Signal(reset_less=True)
        addend, total = Signal.like(arriving, reset_less=True), Signal(finished, reset_less=True)
        for lane in range(self.cols):
            # Only in a one-row array can a row come round again in the very next cycle.
            before = Mux(forwards, total.sums[lane], vector(partial.read_data)[lane])
            m.d.comb += vector(partial.write_data)[lane].eq(
                Mux(addend.tag.first_k, 0, before) + addend["values"][lane]
            )
        m.d.comb += [partial.write_enable.eq(adding & ~addend.tag.last_k), queue.inputs.payload.eq(total)]
        m.d.sync += [
            adding.eq(self.sums.valid),
            forwards.eq(adding & (partial.write_address == row)),
            partial.write_address.eq(row),
            queue.inputs.valid.eq(adding & addend.tag.last_k),
        ]
        with m.If(self.sums.valid):
            m.d.sync += addend.eq(arriving)
        with m.If(adding & (addend.tag.last_k | (partial.write_address == row))):
            m.d.sync += [total.sums.eq(partial.write_data), total.tag.eq(addend.tag)]

        head, result = queue.outputs.payload, Signal.like(self.results.payload, reset_less=True)
        free = ~self.results.valid | self.results.ready
        m.d.comb += [
            queue.outputs.ready.eq(free & self.bias.valid),
            self.bias.ready.eq(free & queue.outputs.valid & head.tag.ends_columns),
            self.results.payload.eq(result),
        ]
        with m.If(free):
            m.d.sync += self.results.valid.eq(queue.outputs.valid & self.bias.valid)
        with m.If(free & queue.outputs.valid):
            m.d.sync += result.last.eq(head.tag.ends_command)
            m.d.sync += [
                result.sums[lane].eq(head.sums[lane] + self.bias.payload[lane]) for lane in range(self.cols)
            ]
        return m
