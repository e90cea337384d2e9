"""The token selector."""

from typing import Any, Self

from amaranth import Cat, Module, Mux, Signal
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out

from foveate.configs.schema import Config
from foveate.hw.reference.tokens import PATCH
from foveate.hw.rtl.sram import Sram

_PROBABILITY_BITS = 16


class TokenSelector(wiring.Component):
    """The token selector, which sums attention by column and lists the tokens that reach a threshold.

    - `command`: `tokens`; `rows` of attention, which is heads × queries; and the `threshold`.
    - `attention`: row after row, in ⌈tokens / lanes⌉ beats of unsigned 16-bit lanes, with 1.0 = 2¹⁵.
      Lanes past `tokens` are ignored.
    - `survivors`: a beat for each token that is kept, in order: its `source` row, and its `target` row among
      the survivors. As target ≤ source, moving the rows in this order compacts them in place. Token 0, the
      class token, is always kept.
    - `count`: how many were kept, after the last of them has been taken. It is 0, and no attention is
      taken, if `tokens` or `rows` is 0 or past its maximum.

    It takes a beat of attention a cycle, and then examines a token a cycle. With b beats a row, `count`
    comes rows·b + tokens + b + 3 cycles after the command. No sum can overflow.
    """

    def __init__(self, *, lanes: int, max_tokens: int, max_rows: int) -> None:
        if min(lanes, max_tokens, max_rows) < 1:
            raise ValueError("the token selector's lanes, tokens and rows must be positive")
        self.lanes, self.max_tokens, self.max_rows = lanes, max_tokens, max_rows
        self._sum_bits = _PROBABILITY_BITS + (max_rows - 1).bit_length()
        token = range(max_tokens + 1)
        command = data.StructLayout(
            {"tokens": token, "rows": range(max_rows + 1), "threshold": self._sum_bits}
        )
        super().__init__(
            {
                "command": In(stream.Signature(command)),
                "attention": In(stream.Signature(data.ArrayLayout(_PROBABILITY_BITS, lanes))),
                "survivors": Out(stream.Signature(data.StructLayout({"source": token, "target": token}))),
                "count": Out(stream.Signature(token)),
            }
        )

    @classmethod
    def from_config(cls, config: Config) -> Self:
        width, height = config.eye_camera.sensor.pixels
        tokens = 1 + -(-width // PATCH) * -(-height // PATCH)
        return cls(
            lanes=config.accelerator.cols, max_tokens=tokens, max_rows=tokens * config.workload.gt_vit.heads
        )

    def elaborate(self, platform: Any) -> Module:
        m, lanes = Module(), self.lanes
        vector = data.ArrayLayout(self._sum_bits, lanes)
        m.submodules.sums = sums = Sram(width=vector.size, depth=-(-self.max_tokens // lanes))
        command = Signal.like(self.command.payload, reset_less=True)
        word = Signal.like(sums.read_address, reset_less=True)
        left = Signal.like(command.tokens, reset_less=True)
        """Tokens of this row, or of the scan, that are still to come."""
        first_row = Signal(reset_less=True)
        stored = vector(sums.read_data)

        # A beat reads its sums, and a cycle later writes them back. A row of one beat needs the last write.
        adding, starts, forwards = Signal(), Signal(reset_less=True), Signal(reset_less=True)
        addends = Signal.like(self.attention.payload, reset_less=True)
        written = Signal(vector, reset_less=True)
        previous = [Mux(starts, 0, Mux(forwards, written[lane], stored[lane])) for lane in range(lanes)]
        m.d.comb += [
            sums.read_address.eq(word),
            sums.write_enable.eq(adding),
            sums.write_data.eq(
                Cat((old + new)[: self._sum_bits] for old, new in zip(previous, addends, strict=True))
            ),
        ]
        m.d.sync += [
            adding.eq(self.attention.valid & self.attention.ready),
            starts.eq(first_row),
            forwards.eq(adding & (sums.write_address == word)),
            sums.write_address.eq(word),
        ]
        with m.If(self.attention.valid):
            m.d.sync += addends.eq(self.attention.payload)
        with m.If(adding):
            m.d.sync += written.eq(sums.write_data)

        lane = Signal(range(lanes), reset_less=True)
        token, kept = (Signal.like(command.tokens, name=name, reset_less=True) for name in ("token", "kept"))
        m.d.comb += self.count.payload.eq(kept)
        with m.If(self.survivors.ready):
            m.d.sync += self.survivors.valid.eq(0)

        with m.FSM():
            with m.State("idle"):
                m.d.comb += self.command.ready.eq(1)
                m.d.sync += [command.eq(self.command.payload), left.eq(self.command.payload.tokens)]
                m.d.sync += [word.eq(0), first_row.eq(1), token.eq(0), kept.eq(0)]
                offered = self.command.payload
                fits = (offered.tokens - 1).as_unsigned() < self.max_tokens
                with m.If(self.command.valid & fits & ((offered.rows - 1).as_unsigned() < self.max_rows)):
                    m.next = "sum"
                with m.Elif(self.command.valid):
                    m.next = "report"
            with m.State("sum"):
                m.d.comb += [self.attention.ready.eq(1), sums.read_enable.eq(self.attention.valid)]
                with m.If(self.attention.valid & (left > lanes)):
                    m.d.sync += [word.eq(word + 1), left.eq(left - lanes)]
                with m.Elif(self.attention.valid):
                    m.d.sync += [word.eq(0), left.eq(command.tokens), first_row.eq(0)]
                    m.d.sync += command.rows.eq(command.rows - 1)
                    with m.If(command.rows <= 1):
                        m.next = "settle"
            with m.State("settle"):
                m.next = "fetch"
            with m.State("fetch"):
                m.d.comb += sums.read_enable.eq(1)
                m.d.sync += [word.eq(word + 1), lane.eq(0)]
                m.next = "scan"
            with m.State("scan"), m.If(~self.survivors.valid | self.survivors.ready):
                keep = (stored[lane] >= command.threshold) | (token == 0)
                m.d.sync += [self.survivors.payload.source.eq(token), self.survivors.payload.target.eq(kept)]
                m.d.sync += [self.survivors.valid.eq(keep), kept.eq(kept + keep)]
                m.d.sync += [token.eq(token + 1), lane.eq(lane + 1), left.eq(left - 1)]
                with m.If(left <= 1):
                    m.next = "drain"
                with m.Elif(lane == lanes - 1):
                    m.next = "fetch"
            with m.State("drain"), m.If(~self.survivors.valid | self.survivors.ready):
                m.next = "report"
            with m.State("report"):
                m.d.comb += self.count.valid.eq(1)
                with m.If(self.count.ready):
                    m.next = "idle"
        return m
