"""The buffer of each column's bias, scale, gain and offset."""

from typing import Any

from amaranth import Cat, Module, Signal
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out

from foveate.hw.isa import instructions as isa
from foveate.hw.isa.machine import RECORD_BYTES, Machine
from foveate.hw.isa.numbers import SHIFT_BITS
from foveate.hw.rtl.gemm.layouts import int32s
from foveate.hw.rtl.sfu.layouts import CHANNEL
from foveate.hw.rtl.sram import Sram
from foveate.hw.rtl.top.layouts import layout_of, write_of

_RECORD = data.StructLayout({name: 8 * int(kind[-1]) for name, kind in isa.PARAMETER})


class ParameterBuffer(wiring.Component):
    """The buffer of each column's bias, scale, gain and offset.

    A `write` is one whole record. After `start`, `bias` and `channels` give tile after tile of columns, from
    tile `first` on.

    `refused` rises after a write that is not exactly one record of the buffer, and `outside` after a tile
    past its end is taken.
    """

    def __init__(self, machine: Machine) -> None:
        self.machine = machine
        super().__init__(
            {
                "write": In(write_of(machine.bus)),
                "start": In(1),
                "first": In(layout_of(isa.PointwiseArguments)["parameters"].shape),
                "bias": Out(stream.Signature(int32s(machine.cols))),
                "channels": Out(stream.Signature(data.ArrayLayout(CHANNEL, machine.cols))),
                "outside": Out(1),
                "refused": Out(1),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m, machine, write = Module(), self.machine, self.write
        record, low = _RECORD(write.bytes[: _RECORD.size]), RECORD_BYTES.bit_length() - 1
        high = low + machine.tile_records.bit_length() - 1
        lane, tile = write.address[low:high], write.address[high:]
        fits = (tile < machine.parameter_tiles) & (write.address[:low] == 0) & (write.size == RECORD_BYTES)
        channel = Cat(
            record.scale_multiplier,
            record.scale_shift[:SHIFT_BITS],
            record.gain_multiplier,
            record.gain_shift[:SHIFT_BITS],
            record.offset,
        )
        faults = []
        for name, part in (("bias", record.bias), ("channels", channel)):
            port, cols = getattr(self, name), machine.cols
            following, moves = Signal(len(self.first) + 1, name=f"next_{name}"), ~port.valid | port.ready
            # Each column has an SRAM of its own, since one for all is too slow for the sum that follows.
            srams = [Sram(width=len(part), depth=machine.parameter_tiles) for _ in range(cols)]
            for column, sram in enumerate(srams):
                m.submodules[f"{name}{column}"] = sram
                m.d.comb += [
                    sram.write_enable.eq(write.valid & fits & (lane == column)),
                    sram.write_address.eq(tile),
                    sram.write_data.eq(part),
                    sram.read_enable.eq(moves),
                    sram.read_address.eq(following),
                ]
            m.d.comb += port.payload.eq(Cat(sram.read_data for sram in srams))
            with m.If(self.start):
                m.d.sync += [following.eq(self.first), port.valid.eq(0)]
            with m.Elif(moves):
                m.d.sync += [following.eq(following + 1), port.valid.eq(1)]
            faults.append(port.valid & port.ready & (following > machine.parameter_tiles))
        m.d.sync += [self.outside.eq(Cat(faults).any()), self.refused.eq(write.valid & ~fits)]
        return m
