"""Reading vectors from a buffer of any latency."""

from typing import Any

from amaranth import Module, Mux, Signal
from amaranth.lib import data, stream, wiring
from amaranth.lib.fifo import SyncFIFO
from amaranth.lib.wiring import In, Out

from foveate.hw.isa.gemm_command import ADDRESS_BITS

MAX_BUFFER_LATENCY = 5
"""The most cycles from a request to its response at which a read still goes out in every cycle."""


def buffer_port(vector: data.ArrayLayout) -> wiring.Signature:
    """A buffer's read port: byte addresses go out, and the vectors that start there come back in order."""
    return wiring.Signature(
        {"request": Out(stream.Signature(ADDRESS_BITS)), "response": In(stream.Signature(vector))}
    )


class Reader(wiring.Component):
    """A pipelined reader of vectors from a buffer.

    Its latency is the buffer's plus 2 cycles, at a vector a cycle. For each of `reads`, `vectors` gives the
    `count` elements at its `address`, padded with zeros, and its `tag`. A count of 0 never reaches the
    buffer.
    """

    def __init__(self, *, vector: data.ArrayLayout, tag: Any = 0) -> None:
        self._pending = data.StructLayout({"count": range(vector.length + 1), "tag": tag})
        super().__init__(
            {
                "reads": In(
                    stream.Signature(data.StructLayout({"address": ADDRESS_BITS, **self._pending.members}))
                ),
                "buffer": Out(buffer_port(vector)),
                "vectors": Out(stream.Signature(data.StructLayout({"values": vector, "tag": tag}))),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        m.submodules.pending = pending = SyncFIFO(width=self._pending.size, depth=MAX_BUFFER_LATENCY + 2)
        read, request, response = self.reads.payload, self.buffer.request, self.buffer.response
        newest, oldest = self._pending(pending.w_data), self._pending(pending.r_data)

        address, can_ask = Signal(ADDRESS_BITS, reset_less=True), ~request.valid | request.ready
        m.d.comb += [
            self.reads.ready.eq(can_ask & pending.w_rdy),
            pending.w_en.eq(self.reads.valid & can_ask),
            newest.count.eq(read.count),
            newest.tag.eq(read.tag),
            request.payload.eq(address),
        ]
        with m.If(can_ask):
            m.d.sync += request.valid.eq(self.reads.valid & pending.w_rdy & (read.count != 0))
        with m.If(pending.w_en):
            m.d.sync += address.eq(read.address)

        vector, free = (
            Signal.like(self.vectors.payload, reset_less=True),
            ~self.vectors.valid | self.vectors.ready,
        )
        complete = pending.r_rdy & (response.valid | (oldest.count == 0))
        m.d.comb += [
            pending.r_en.eq(free & complete),
            response.ready.eq(free & pending.r_rdy & (oldest.count != 0)),
            self.vectors.payload.eq(vector),
        ]
        with m.If(free):
            m.d.sync += self.vectors.valid.eq(complete)
        with m.If(pending.r_en):
            m.d.sync += vector.tag.eq(oldest.tag)
            m.d.sync += [
                vector["values"][i].eq(Mux(i < oldest.count, value, 0))
                for i, value in enumerate(response.payload)
            ]
        return m
