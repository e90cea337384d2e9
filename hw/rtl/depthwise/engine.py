"""The depthwise engine's ports and pipeline."""

from typing import Any, Self

from amaranth import Cat, Module, Mux, Signal
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out

from foveate.configs.schema import Config
from foveate.hw.isa.gemm_command import ADDRESS_BITS
from foveate.hw.isa.machine import DEPTHWISE_MACS, MAX_DEPTHWISE_TAPS
from foveate.hw.rtl.depthwise.lane import DepthwiseLane
from foveate.hw.rtl.depthwise.walker import BEAT_TAG, COMMAND, DepthwiseWalker
from foveate.hw.rtl.gemm.accumulators import result_layout
from foveate.hw.rtl.gemm.layouts import int8s, int32s
from foveate.hw.rtl.gemm.reader import Reader
from foveate.hw.rtl.library import shared
from foveate.hw.rtl.sram import Sram


class DepthwiseEngine(wiring.Component):
    """The depthwise engine, which runs one `isa.Depthwise` at a time on `lanes` channels of three MACs.

    - `activation_` and `weight_request` and their responses are as the GEMM engine's.
    - `bias`: one beat for each tile of channels, if the command has a bias.
    - `results`: for each tile of channels come all M outputs, and `last` marks the final beat.

    With T taps, each tile takes T · (3 + M + 2 · lines) cycles. With buffers of latency L, the last result
    comes those cycles and L + 9 after the command. A command with a size of 0 or too many taps is taken,
    moves no data, and raises `refused` until the next.
    """

    def __init__(self, *, lanes: int) -> None:
        self.lanes = lanes
        members = {"command": In(stream.Signature(COMMAND)), "bias": In(stream.Signature(int32s(lanes)))}
        for name in ("activation", "weight"):
            members[f"{name}_request"] = Out(stream.Signature(ADDRESS_BITS))
            members[f"{name}_response"] = In(stream.Signature(int8s(lanes)))
        super().__init__(
            {**members, "results": Out(stream.Signature(result_layout(lanes))), "refused": Out(1)}
        )

    @classmethod
    def from_config(cls, config: Config) -> Self:
        return cls(lanes=config.accelerator.cols)

    def _readers(self, m: Module, walker: DepthwiseWalker) -> tuple[Any, Any]:
        """Builds the streams of pixels and of weights. Each beat passes through both to keep them in step."""
        command, vector = walker.command, int8s(self.lanes)
        m.submodules.pixels = pixels = Reader(vector=vector, tag=data.StructLayout({"inside": 1}))
        m.submodules.weights = weights = Reader(vector=vector, tag=BEAT_TAG)
        beat, waiting = Signal.like(walker.beats.payload, reset_less=True), Signal()
        both_ready = pixels.reads.ready & weights.reads.ready
        m.d.comb += walker.beats.ready.eq(~waiting | both_ready)
        with m.If(walker.beats.ready):
            m.d.sync += waiting.eq(walker.beats.valid)
        with m.If(walker.beats.ready & walker.beats.valid):
            m.d.sync += beat.eq(walker.beats.payload)
        # As unsigned numbers, negative coordinates are past the far edge.
        inside = (beat.x.as_unsigned() < command.input_width) & (beat.y.as_unsigned() < command.input_height)
        loads = beat.tag.loads.any()
        m.d.comb += [pixels.reads.payload.tag.inside.eq(inside), weights.reads.payload.tag.eq(beat.tag)]
        for name, reader, used in (("activation", pixels, inside & ~loads), ("weight", weights, loads)):
            wiring.connect(m, reader.buffer.request, wiring.flipped(getattr(self, f"{name}_request")))
            wiring.connect(m, wiring.flipped(getattr(self, f"{name}_response")), reader.buffer.response)
            m.d.comb += [
                reader.reads.valid.eq(waiting & both_ready),
                reader.reads.payload.address.eq(beat.address),
                reader.reads.payload.count.eq(Mux(used, beat.count, 0)),
            ]
        return pixels.vectors, weights.vectors

    def _take_commands(self, m: Module, walker: DepthwiseWalker) -> Any:
        command, offered, busy = Signal(COMMAND, reset_less=True), self.command.payload, Signal()
        sizes = Cat(offered[name].any() for name in ("m", "n", "output_width", "taps_x", "taps_y"))
        runnable = sizes.all() & (offered.taps_x * offered.taps_y <= MAX_DEPTHWISE_TAPS)
        m.d.comb += [self.command.ready.eq(~busy), walker.command.eq(command)]
        m.d.sync += walker.start.eq(0)
        with m.If(self.command.valid & ~busy):
            m.d.sync += [command.eq(offered), busy.eq(runnable), walker.start.eq(runnable)]
            m.d.sync += self.refused.eq(~runnable)
        with m.If(self.results.valid & self.results.ready & self.results.payload.last):
            m.d.sync += busy.eq(0)
        return command

    def elaborate(self, platform: Any) -> Module:
        m, vector = Module(), int8s(self.lanes)
        m.submodules.walker = walker = DepthwiseWalker(lanes=self.lanes)
        m.submodules.kernel = kernel = Sram(
            width=DEPTHWISE_MACS * vector.size, depth=MAX_DEPTHWISE_TAPS, parts=DEPTHWISE_MACS
        )
        command, (pixels, weights) = self._take_commands(m, walker), self._readers(m, walker)

        # The stages look the weights up, register them, multiply, add, and add the bias. They move together.
        moves, arrives, tag = Signal(), pixels.valid & weights.valid, weights.payload.tag
        fetching, multiplying, adding, summed = (
            Signal(name=name) for name in ("fetching", "multiplying", "adding", "summed")
        )
        tags = [Signal(BEAT_TAG, name=f"tag_{stage}", reset_less=True) for stage in range(4)]
        pixel, result = Signal(vector, reset_less=True), Signal.like(self.results.payload, reset_less=True)
        waiting, by_mac = (
            Signal(vector, reset_less=True),
            Signal(data.ArrayLayout(vector, DEPTHWISE_MACS), reset_less=True),
        )
        free = ~self.results.valid | self.results.ready
        m.d.comb += [
            moves.eq(free & (~summed | ~command.has_bias | self.bias.valid)),
            pixels.ready.eq(moves & arrives),
            weights.ready.eq(moves & arrives),
            kernel.write_enable.eq(Mux(moves & arrives, tag.loads, 0)),
            kernel.write_address.eq(tag.tap),
            kernel.write_data.eq(weights.payload["values"].as_value().replicate(DEPTHWISE_MACS)),
            kernel.read_enable.eq(moves & arrives & ~tag.loads.any()),
            kernel.read_address.eq(tag.tap),
            self.bias.ready.eq(free & summed & command.has_bias & tags[3].ends_tile),
            self.results.payload.eq(result),
        ]
        with m.If(kernel.read_enable):
            padding = command.padding_value.replicate(self.lanes)
            m.d.sync += waiting.eq(Mux(pixels.payload.tag.inside, pixels.payload["values"], padding))
        with m.If(moves & fetching):
            m.d.sync += [pixel.eq(waiting), by_mac.eq(kernel.read_data)]
        with m.If(moves):
            m.d.sync += [fetching.eq(kernel.read_enable), multiplying.eq(fetching), adding.eq(multiplying)]
            m.d.sync += summed.eq(adding & tags[2].emits)
            m.d.sync += [later.eq(earlier) for earlier, later in zip([tag, *tags], tags, strict=False)]
        with m.If(free):
            m.d.sync += [self.results.valid.eq(moves & summed), result.last.eq(tags[3].ends_command)]

        for number in range(self.lanes):
            lane = DepthwiseLane()
            m.submodules[f"lane_{number}"] = shared(platform, "depthwise_lane", lane)
            m.d.comb += [
                lane.maximum.eq(command.maximum),
                lane.multiplies.eq(moves & multiplying),
                lane.adds.eq(moves & adding),
                lane.shifts.eq(tags[2].first_tap),
                lane.pixel.eq(pixel[number]),
                lane.weights.eq(Cat(each[number] for each in by_mac)),
            ]
            with m.If(moves & summed):
                bias = Mux(command.has_bias, self.bias.payload[number], 0)
                m.d.sync += result.sums[number].eq(lane.result + bias)
        return m
