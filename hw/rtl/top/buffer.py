"""A banked buffer that is read and written at any byte."""

from typing import Any

from amaranth import Array, Cat, Const, Module, Signal, Value
from amaranth.lib import data, wiring
from amaranth.lib.wiring import In, Out

from foveate.hw.isa.machine import READ_LATENCY, Banks
from foveate.hw.rtl.sram import Sram
from foveate.hw.rtl.top.layouts import read_port, rotated, wire, write_of


def _log2(value: int) -> int:
    return value.bit_length() - 1


class BankedBuffer(wiring.Component):
    """An on-chip buffer of banked SRAMs, which is read and written at any byte address.

    Consecutive words lie in different SRAMs, called ways, so an access may span up to a line: one word of
    each way.

    Each of `reads` gives a response a cycle, `READ_LATENCY` cycles after the request: decode, SRAM, bank
    select, rotation. `load` is the DMA's write port, and a buffer with two read ports also has `write`, for
    results. Either's bytes are in place two cycles later.

    `outside` rises after a read or a `write` past the end, and `refused` after such a `load`. `conflict`
    rises after a read of a bank that the other port has read since `clear`, or after two writes to one SRAM
    at once.
    """

    def __init__(self, *, banks: Banks, ports: int, beat_bytes: int) -> None:
        self.banks = banks
        self._place = data.StructLayout(
            {"line": _log2(banks.bank // banks.line), "bank": range(len(banks.sizes)), "used": 1}
        )
        super().__init__(
            {
                "reads": In(read_port(banks.line)).array(ports),
                "load": In(write_of(beat_bytes)),
                **({"write": In(write_of(banks.line))} if ports > 1 else {}),
                "clear": In(1),
                "outside": Out(1),
                "refused": Out(1),
                "conflict": Out(1),
            }
        )

    def _decode(self, m: Module, access: Any, name: str) -> tuple[Any, Value]:
        """The bank and line that an access uses in each way, and whether it runs past the end."""
        banks, places = self.banks, Signal(data.ArrayLayout(self._place, self.banks.ways), name=name)
        word_bits, line_bits = _log2(banks.word), _log2(banks.line)
        first, line = access.address[word_bits:line_bits], access.address[line_bits:]
        reach = wire(m, f"{name}_reach", access.address[:word_bits] + access.size)
        for way in range(banks.ways):
            place = places[way]
            wraps = way < first if way < banks.ways - 1 else 0
            m.d.comb += Cat(place.line, place.bank).eq(line + wraps)
            m.d.comb += place.used.eq((way - first)[: len(first)].shift_left(word_bits) < reach)
        return places, access.address + access.size > banks.capacity

    def _read(self, m: Module, number: int, srams: list[list[Sram]]) -> tuple[Value, Value]:
        """Builds a read port. Returns the banks that it reads in this cycle, and whether it overruns."""
        request, response = self.reads[number].request, self.reads[number].response
        valid = [request.valid, *(Signal(name=f"valid{number}_{stage}") for stage in range(READ_LATENCY))]
        free = [response.ready]
        for stage in reversed(valid[1:]):
            free.insert(0, wire(m, f"free_{stage.name}", free[0] | ~stage))
        m.d.comb += [request.ready.eq(free[0]), response.valid.eq(valid[-1])]

        def passed(stage: int, name: str, value: Any) -> Any:
            register = Signal(value.shape(), name=f"{name}{number}_{stage}", reset_less=True)
            with m.If(free[stage] & valid[stage]):
                m.d.sync += register.eq(value)
            return register

        asked, offset = Cat(request.payload.size, request.payload.tag), request.payload.address
        offset = offset[: _log2(self.banks.line)]
        for stage in range(READ_LATENCY):
            asked = passed(stage, "asked", asked)
            offset = passed(stage, "offset", offset) if stage < READ_LATENCY - 1 else offset
            with m.If(free[stage]):
                m.d.sync += valid[stage + 1].eq(valid[stage])
        places, outside = self._decode(m, request.payload, f"decoded{number}")
        places, words = passed(0, "places", places), []
        for way, column in enumerate(srams):
            place = places[way]
            for bank, sram in enumerate(column):
                with m.If(valid[1] & free[1] & place.used & (place.bank == bank)):
                    m.d.comb += [sram.read_enable.eq(1), sram.read_address.eq(place.line)]
            words.append(Array(sram.read_data for sram in column)[passed(1, f"bank{way}_", place.bank)])
        line = passed(3, "bytes", rotated(m, f"turned{number}", passed(2, "line", Cat(words)), offset))
        m.d.comb += response.payload.eq(Cat(line, asked))
        touched = Cat(
            valid[1] & Cat(place.used & (place.bank == bank) for place in places).any()
            for bank in range(len(self.banks.sizes))
        )
        return touched, request.valid & outside

    def _write(self, m: Module, name: str, srams: list[list[Sram]], span: int) -> tuple[Value, Value]:
        """Drives the SRAMs for a write port of up to `span` bytes, in place of any earlier port.

        Returns which SRAMs it writes in this cycle, and whether it has asked past the end.
        """
        write, word, line = getattr(self, name), self.banks.word, self.banks.line
        decoded, outside = self._decode(m, write, f"{name}_decoded")
        places = Signal.like(decoded, name=f"{name}_places", reset_less=True)
        mask, octets = (
            Signal(line, name=f"{name}_mask"),
            Signal(8 * span, name=f"{name}_bytes", reset_less=True),
        )
        wanted = wire(m, f"{name}_wanted", ~(Const(-1, line) << write.size)[:line])
        m.d.sync += [mask.eq(0), *(place.used.eq(0) for place in places)]
        given = Cat(write.bytes, Const(0, 8 * span - len(write.bytes)))
        turned = rotated(m, f"{name}_turned", given, write.address[: _log2(span)], left=True)
        with m.If(write.valid):
            m.d.sync += [places.eq(decoded), octets.eq(turned)]
        with m.If(write.valid & ~outside):
            m.d.sync += mask.eq((Cat(wanted, wanted) << write.address[: _log2(line)])[line : 2 * line])
        written = []
        for way, column in enumerate(srams):
            place, part = places[way], octets.word_select(way % (span // word), 8 * word)
            for bank, sram in enumerate(column):
                written.append(wire(m, f"{name}_to_{bank}_{way}", place.used & (place.bank == bank)))
                with m.If(written[-1]):
                    m.d.comb += sram.write_enable.eq(mask.word_select(way, word))
                with m.If(written[-1] if name == "write" else 1):
                    m.d.comb += [sram.write_address.eq(place.line), sram.write_data.eq(part)]
        return Cat(written), write.valid & outside

    def elaborate(self, platform: Any) -> Module:
        m, banks = Module(), self.banks
        srams = [
            [Sram(width=8 * banks.word, depth=size // banks.line, parts=banks.word) for size in banks.sizes]
            for _ in range(banks.ways)
        ]
        for way, column in enumerate(srams):
            for bank, sram in enumerate(column):
                m.submodules[f"bank{bank}_way{way}"] = sram
        touched, outside = zip(*(self._read(m, port, srams) for port in range(len(self.reads))), strict=True)
        loaded, refused = self._write(m, "load", srams, banks.word)
        m.d.sync += [self.outside.eq(Cat(outside).any()), self.refused.eq(refused)]
        if len(touched) > 1:
            written, past_end = self._write(m, "write", srams, banks.line)
            collided = Signal()
            m.d.sync += [
                self.outside.eq(Cat(*outside, past_end).any()),
                collided.eq((loaded & written).any()),
            ]
            used = [Signal.like(each, name=f"used{port}") for port, each in enumerate(touched)]
            m.d.sync += [so_far.eq(so_far | now) for so_far, now in zip(used, touched, strict=True)]
            with m.If(self.clear):
                m.d.sync += [so_far.eq(0) for so_far in used]
            m.d.comb += self.conflict.eq((used[0] & used[1]).any() | collided)
        return m
