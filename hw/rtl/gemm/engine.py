"""The GEMM engine: tile controller, systolic array and accumulators."""

from typing import Any, Self

from amaranth import Cat, Module, Signal
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out

from foveate.configs.schema import Config
from foveate.hw.isa.gemm_command import ADDRESS_BITS
from foveate.hw.isa.machine import ACCUMULATOR_ROWS
from foveate.hw.rtl.gemm.accumulators import Accumulators, result_layout
from foveate.hw.rtl.gemm.layouts import COMMAND, int8s, int32s
from foveate.hw.rtl.gemm.systolic_array import SystolicArray
from foveate.hw.rtl.gemm.tile_controller import TileController
from foveate.hw.rtl.library import shared

_CYCLE_BITS = 40


class GemmEngine(wiring.Component):
    """The GEMM engine, which runs one `GemmCommand` at a time on a weight-stationary systolic array.

    - `activation_`, `weight_` and `bias_request` carry byte addresses, of any alignment. Each `_response`
      returns the vectors that start there, in order. A read may run past its operand's end, and the rest is
      ignored.
    - `results`: `cols` int32 sums a beat. For each tile of columns come all M rows; lanes past N are 0, and
      `last` marks the final beat.
    - `done`: after the last result, the array's cycles from its first weight in to its last sum out.
      A command with a size of 0 moves no data, and gives 0 at once.

    With buffers of latency L that never stall, `done` comes those cycles and L + 12 after the command; a
    transposed operand adds cols + 1. An M past `accumulator_rows` goes in blocks, each of which loads the
    weights again.
    """

    def __init__(
        self, *, rows: int, cols: int, double_buffer: bool, accumulator_rows: int = ACCUMULATOR_ROWS
    ) -> None:
        self.rows, self.cols, self.double_buffer = rows, cols, double_buffer
        self.accumulator_rows = accumulator_rows
        members = {"command": In(stream.Signature(COMMAND))}
        for name, vector in (
            ("activation", int8s(rows)),
            ("weight", int8s(max(rows, cols))),
            ("bias", int32s(cols)),
        ):
            members[f"{name}_request"] = Out(stream.Signature(ADDRESS_BITS))
            members[f"{name}_response"] = In(stream.Signature(vector))
        members["results"] = Out(stream.Signature(result_layout(cols)))
        super().__init__({**members, "done": Out(stream.Signature(_CYCLE_BITS))})

    @classmethod
    def from_config(cls, config: Config, accumulator_rows: int = ACCUMULATOR_ROWS) -> Self:
        array = config.accelerator
        return cls(
            rows=array.rows,
            cols=array.cols,
            double_buffer=array.double_buffer,
            accumulator_rows=accumulator_rows,
        )

    def elaborate(self, platform: Any) -> Module:
        m, rows, cols, depth = Module(), self.rows, self.cols, self.accumulator_rows
        m.submodules.controller = controller = TileController(rows=rows, cols=cols, block_rows=depth)
        array = SystolicArray(rows=rows, cols=cols, double_buffer=self.double_buffer)
        m.submodules.array = shared(platform, "array", array)
        m.submodules.accumulators = accumulators = Accumulators(
            sum_row=array.sum_row, depth=depth, array_latency=rows + cols
        )
        for name in ("activation", "weight", "bias"):
            port = getattr(controller, f"{name}_buffer")
            wiring.connect(m, port.request, wiring.flipped(getattr(self, f"{name}_request")))
            wiring.connect(m, wiring.flipped(getattr(self, f"{name}_response")), port.response)
        wiring.connect(m, controller.weights, array.weights)
        wiring.connect(m, controller.bias, accumulators.bias)
        wiring.connect(m, array.sums, accumulators.sums)
        wiring.connect(m, accumulators.results, wiring.flipped(self.results))

        finishes = controller.activations.payload.tag.last_k
        allowed = accumulators.has_room | ~finishes
        m.d.comb += [
            array.activations.payload.eq(controller.activations.payload),
            array.activations.valid.eq(controller.activations.valid & allowed),
            controller.activations.ready.eq(array.activations.ready & allowed),
            accumulators.reserve.eq(array.activations.valid & array.activations.ready & finishes),
        ]

        command, busy, counting = Signal(COMMAND, reset_less=True), Signal(), Signal()
        starting = self.command.valid & self.command.ready
        m.d.comb += [self.command.ready.eq(~busy & ~self.done.valid), controller.command.eq(command)]
        offered = self.command.payload
        empty = Cat(offered[size] == 0 for size in ("m", "n", "channels", "taps_x", "taps_y")).any()
        m.d.sync += controller.start.eq(starting & ~empty)
        with m.If(starting):
            m.d.sync += [command.eq(self.command.payload), busy.eq(1), self.done.payload.eq(0)]
            m.d.sync += self.done.valid.eq(empty)
        with m.If(array.sums.valid & array.sums.payload.tag.ends_command):
            m.d.sync += counting.eq(0)
        with m.Elif(counting & ~self.done.valid):
            m.d.sync += self.done.payload.eq(self.done.payload + 1)
        with m.Elif(array.weights.valid & array.weights.ready):
            m.d.sync += counting.eq(1)
        with m.If(self.results.valid & self.results.ready & self.results.payload.last):
            m.d.sync += self.done.valid.eq(1)
        with m.If(self.done.valid & self.done.ready):
            m.d.sync += [self.done.valid.eq(0), busy.eq(0)]
        return m
