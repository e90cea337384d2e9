"""The DMA's address generator, which cuts a transfer's rows at aligned boundaries."""

from typing import Any

from amaranth import Cat, Module, Mux, Signal
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out

from foveate.hw.isa.gemm_command import ADDRESS_BITS
from foveate.hw.isa.machine import RECORD_BYTES
from foveate.hw.isa.registers import PAGE_BYTES
from foveate.hw.rtl.top.layouts import EXTENT

PAGE_BITS = PAGE_BYTES.bit_length() - 1
PAGES = ADDRESS_BITS - PAGE_BITS
FETCH = 3
"""The `place` of a transfer that fetches an instruction. The lower values are those of `isa.Buffer`."""
TRANSFER = data.StructLayout(
    {
        **dict.fromkeys(("memory", "memory_pitch", "address", "pitch"), ADDRESS_BITS),
        "rows": EXTENT["rows"].shape,
        "size": EXTENT["columns"].shape,
        "place": 2,
        "store": 1,
    }
)


class Chunker(wiring.Component):
    """An address generator that cuts a transfer's rows at each multiple of `boundary` in memory.

    With `narrow`, it cuts at each multiple of `RECORD_BYTES` instead.

    From the cycle after `start` it gives one of `chunks` a cycle. `transfer` must hold until the last.

    It stops, with `outside`, at the first chunk that is not within `pages`. Chunkers of any boundary up to a
    page so stop at the same byte, and no burst is left unfinished.
    """

    def __init__(self, *, boundary: int) -> None:
        self.boundary = boundary
        chunk = {
            "memory": ADDRESS_BITS,
            "address": ADDRESS_BITS,
            "size": range(boundary + 1),
            "ends_burst": 1,
        }
        super().__init__(
            {
                "start": In(1),
                "transfer": In(TRANSFER),
                "narrow": In(1),
                "pages": In(PAGES),
                "chunks": Out(stream.Signature(data.StructLayout(chunk))),
                "walking": Out(1),
                "outside": Out(1),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m, transfer, chunk = Module(), self.transfer, self.chunks.payload
        memory, row_memory, address, row_address = (
            Signal(ADDRESS_BITS, name=name, reset_less=True)
            for name in ("memory", "row_memory", "address", "row_address")
        )
        rows, left = Signal.like(transfer.rows, reset_less=True), Signal.like(transfer.size, reset_less=True)
        bits, least = self.boundary.bit_length() - 1, RECORD_BYTES.bit_length() - 1
        within = Cat(memory[:least], *(bit | self.narrow for bit in memory[least:bits]))
        room = (self.boundary - within)[: bits + 1]
        ends_row = left <= room
        m.d.comb += [
            self.outside.eq(self.walking & (memory[PAGE_BITS:] >= self.pages)),
            self.chunks.valid.eq(self.walking & ~self.outside),
            chunk.memory.eq(memory),
            chunk.address.eq(address),
            chunk.size.eq(Mux(ends_row, left, room)),
            chunk.ends_burst.eq(ends_row | (memory[:PAGE_BITS] + room)[PAGE_BITS]),
        ]

        def enter_row(far: Any, near: Any) -> None:
            m.d.sync += [memory.eq(far), row_memory.eq(far), address.eq(near), row_address.eq(near)]
            m.d.sync += left.eq(transfer.size)

        with m.If(self.start):
            m.d.sync += [self.walking.eq(1), rows.eq(transfer.rows)]
            enter_row(transfer.memory, transfer.address)
        with m.Elif(self.outside):
            m.d.sync += self.walking.eq(0)
        with m.Elif(self.walking & self.chunks.ready & ends_row):
            m.d.sync += [self.walking.eq(rows != 1), rows.eq(rows - 1)]
            enter_row(row_memory + transfer.memory_pitch, row_address + transfer.pitch)
        with m.Elif(self.walking & self.chunks.ready):
            m.d.sync += [memory.eq(memory + room), address.eq(address + room), left.eq(left - room)]
        return m
