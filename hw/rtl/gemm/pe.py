"""One processing element."""

from typing import Any

from amaranth import Module, Mux, Signal, signed
from amaranth.lib import data, wiring
from amaranth.lib.wiring import In, Out

EASTWARD = data.StructLayout({"activation": signed(8), "load": 1, "swap": 1})
"""The activation and the control bits that each PE passes to the next in its row."""


class ProcessingElement(wiring.Component):
    """One multiply-accumulate cell of the systolic array, with a latency of one cycle.

    `sum_out` is `sum_in` + activation × weight, and `east` repeats `west`.

    With `load`, the weight from above shifts in, and the old one moves on down. With `double_buffer` it
    shifts through a second register, which comes into use with the activation that carries `swap`.

    Without `awake`, the sum and `east` hold, so that their clock can stop.
    """

    def __init__(self, *, sum_bits: int, double_buffer: bool) -> None:
        self.double_buffer = double_buffer
        super().__init__(
            {
                "awake": In(1),
                "west": In(EASTWARD),
                "east": Out(EASTWARD),
                "weight_in": In(signed(8)),
                "weight_out": Out(signed(8)),
                "sum_in": In(signed(sum_bits)),
                "sum_out": Out(signed(sum_bits)),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        loaded, total = Signal(signed(8), reset_less=True), Signal.like(self.sum_out, reset_less=True)
        passed = Signal(EASTWARD, reset_less=True)
        weight = loaded
        if self.double_buffer:
            active = Signal(signed(8), reset_less=True)
            weight = Mux(self.west.swap, loaded, active)
            with m.If(self.west.swap):
                m.d.sync += active.eq(loaded)
        with m.If(self.west.load):
            m.d.sync += loaded.eq(self.weight_in)
        with m.If(self.awake):
            m.d.sync += [total.eq(self.sum_in + self.west.activation * weight), passed.eq(self.west)]
        m.d.comb += [self.east.eq(passed), self.weight_out.eq(loaded), self.sum_out.eq(total)]
        return m
