"""The DMA engine, which is the accelerator's AXI4 master."""

from typing import Any

from amaranth import Cat, Const, Module, Mux, Signal
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from foveate.hw.isa.instructions import Buffer
from foveate.hw.isa.machine import RECORD_BYTES
from foveate.hw.isa.registers import PAGE_BYTES
from foveate.hw.rtl.top.bus.axi import INCREMENTING, OKAY, axi4
from foveate.hw.rtl.top.bus.chunker import PAGE_BITS, PAGES, TRANSFER, Chunker
from foveate.hw.rtl.top.layouts import read_port, rotated, write_of

_RECORD_BITS = RECORD_BYTES.bit_length() - 1


class Dma(wiring.Component):
    """The DMA engine, which moves rows of bytes, of any alignment at both ends, at a beat a cycle.

    `transfer` holds from `start` until `busy` falls. A load leaves through `loaded`, and a store reads
    `stored`. Addresses run ahead of the data without limit, in bursts that end with a row or a page, so a
    transfer waits for the memory's latency once. After `bus_error` or `outside` it finishes every burst.

    A beat has `beat_bytes`, but a load of parameters takes narrow beats of one record.
    """

    def __init__(self, *, line: int, beat_bytes: int) -> None:
        self.beat_bytes = beat_bytes
        super().__init__(
            {
                "bus": Out(axi4(beat_bytes)),
                "base": In(PAGES),
                "pages": In(PAGES),
                "start": In(1),
                "transfer": In(TRANSFER),
                "busy": Out(1),
                "loaded": Out(write_of(beat_bytes)),
                "stored": Out(read_port(line)),
                "beat": Out(1),
                "bus_error": Out(1),
                "outside": Out(1),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m, bus, store = Module(), self.bus, self.transfer.store
        width, lane_bits = self.beat_bytes, self.beat_bytes.bit_length() - 1
        narrow = ~store & (self.transfer.place == Buffer.PARAMETERS) & (width > RECORD_BYTES)
        m.submodules.bursts = bursts = Chunker(boundary=PAGE_BYTES)
        m.submodules.beats = beats = Chunker(boundary=width)
        for chunker in (bursts, beats):
            m.d.comb += [chunker.start.eq(self.start), chunker.pages.eq(self.pages)]
            m.d.comb += chunker.transfer.eq(self.transfer)

        m.d.comb += beats.narrow.eq(narrow)
        burst = bursts.chunks.payload
        page = burst.memory[PAGE_BITS:]
        sizes = _RECORD_BITS, lane_bits
        within = Mux(narrow, *(Cat(Const(0, bits), burst.memory[bits:PAGE_BITS]) for bits in sizes))
        length = Mux(narrow, *((burst.memory[:bits] + burst.size - 1)[bits:] for bits in sizes))
        for channel, wanted in (("ar", ~store), ("aw", store)):
            m.d.comb += [
                getattr(bus, f"{channel}valid").eq(bursts.chunks.valid & wanted),
                getattr(bus, f"{channel}addr").eq(Cat(within, self.base + page)),
                getattr(bus, f"{channel}len").eq(length),
                getattr(bus, f"{channel}size").eq(Mux(narrow, _RECORD_BITS, lane_bits)),
                getattr(bus, f"{channel}burst").eq(INCREMENTING),
            ]

        beat, request, response = beats.chunks.payload, self.stored.request, self.stored.response
        lane, arrives = beat.memory[:lane_bits], bus.rvalid & bus.rready
        m.d.sync += self.loaded.valid.eq(arrives)
        lowered = rotated(m, "lowered", bus.rdata, lane)
        with m.If(arrives):
            m.d.sync += [self.loaded.address.eq(beat.address), self.loaded.size.eq(beat.size)]
            m.d.sync += self.loaded.bytes.eq(lowered)

        unanswered, sending = Signal(32), Signal()
        first, size = response.payload.tag[:lane_bits], response.payload.size[: lane_bits + 1]
        m.d.sync += sending.eq((self.busy & store) | (bus.wvalid & ~bus.wready))
        m.d.comb += [
            bursts.chunks.ready.eq(Mux(store, bus.awready, bus.arready)),
            beats.chunks.ready.eq(Mux(store, request.ready, bus.rvalid)),
            bus.rready.eq(beats.chunks.valid & ~store),
            request.valid.eq(beats.chunks.valid & store),
            request.payload.address.eq(beat.address),
            request.payload.size.eq(beat.size),
            request.payload.tag.eq(Cat(lane, beat.ends_burst)),
            bus.wvalid.eq(response.valid & sending),
            response.ready.eq(bus.wready & sending),
            bus.wdata.eq(
                rotated(m, "raised", Mux(sending, response.payload.bytes[: 8 * width], 0), first, left=True)
            ),
            bus.wstrb.eq(~(Const(-1, width) << size)[:width] << first),
            bus.wlast.eq(response.payload.tag[lane_bits]),
            bus.bready.eq(1),
            self.busy.eq(bursts.walking | beats.walking | self.loaded.valid | (unanswered != 0)),
        ]
        m.d.sync += [
            unanswered.eq(unanswered + (bus.awvalid & bus.awready) - bus.bvalid),
            self.beat.eq(arrives | (bus.wvalid & bus.wready)),
            self.bus_error.eq((arrives & (bus.rresp != OKAY)) | (bus.bvalid & (bus.bresp != OKAY))),
            self.outside.eq(bursts.outside),
        ]
        return m
