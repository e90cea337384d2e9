"""The SFU's pipeline, which has no handshakes of its own."""

from typing import Any

from amaranth import Cat, Module, Mux, Signal, Value, unsigned
from amaranth.lib import data, wiring
from amaranth.lib.wiring import In, Out

from foveate.hw.isa.instructions import ScaleSource, VectorOp
from foveate.hw.isa.numbers import MAX_ROW
from foveate.hw.reference.sfu import EXP_FRACTION, INNER_FRACTION, PROBABILITY_FRACTION
from foveate.hw.rtl.library import shared
from foveate.hw.rtl.sfu.channel_store import ChannelStore
from foveate.hw.rtl.sfu.inverse import Inverse
from foveate.hw.rtl.sfu.lane import MODE, POWER_BITS, Lane
from foveate.hw.rtl.sfu.layouts import CHANNEL, COMMAND, SCALE, SUM, TAG, VALUE
from foveate.hw.rtl.sfu.reduce import RowReduce
from foveate.hw.rtl.sfu.row_buffer import RowBuffer
from foveate.hw.rtl.sfu.stages import Stages
from foveate.hw.rtl.sfu.statistics import RowStatistics
from foveate.hw.rtl.sfu.weights import SoftmaxWeights

_FINISH = data.StructLayout({"gain": SCALE, "offset": VALUE})


def _with_fraction(scale: Any, fraction: int) -> Value:
    """`scale` · 2^fraction."""
    return Cat(scale.multiplier, (scale.shift - fraction)[: len(scale.shift)])


class Datapath(wiring.Component):
    """The SFU's pipeline: the lanes, and the row statistics and buffers of softmax and LayerNorm.

    It takes a beat with each `go`. In the next cycle `step` is high, and every stage moves one step.

    A command's beats enter without gaps, so each stage sees its operands at a step that is fixed in advance.
    A row waits in a buffer while it is measured, with the rows after it following close behind.
    `result_tag` describes `results` and `probabilities`. `command` holds from `clear` to the final result.
    """

    def __init__(self, *, lanes: int) -> None:
        self.lanes = lanes
        super().__init__(
            {
                "command": In(COMMAND),
                "edge_lanes": In(lanes),
                "clear": In(1),
                "go": In(1),
                "tag": In(TAG),
                "values": In(data.ArrayLayout(SUM, lanes)),
                "others": In(data.ArrayLayout(VALUE, lanes)),
                "row_scale": In(SCALE),
                "has_channels": In(1),
                "channels": In(data.ArrayLayout(CHANNEL, lanes)),
                "step": Out(1),
                "result_tag": Out(TAG),
                "results": Out(data.ArrayLayout(VALUE, lanes)),
                "probabilities": Out(data.ArrayLayout(VALUE.width, lanes)),
                "has_normalizer": Out(1),
                "normalizer": Out(SCALE),
            }
        )

    def _live(self, tag: Any) -> Value:
        return Mux(tag.edge, self.edge_lanes, (1 << self.lanes) - 1)

    def elaborate(self, platform: Any) -> Module:
        m, count, command = Module(), self.lanes, self.command
        stages = Stages(m, self.step)
        row_beats = -(-MAX_ROW // count)
        ring_depth = row_beats + count.bit_length() + Inverse.LATENCY + 8

        m.submodules.statistics = statistics = RowStatistics(lanes=count)
        m.submodules.rows = rows = RowBuffer(vector=data.ArrayLayout(VALUE, count), depth=ring_depth)
        m.submodules.inverse = inverse = Inverse()
        m.submodules.total = total = RowReduce(lanes=count, shape=unsigned(POWER_BITS))
        m.submodules.powers = powers = RowBuffer(vector=data.ArrayLayout(POWER_BITS, count), depth=ring_depth)
        m.submodules.weights = weights = SoftmaxWeights(lanes=count)
        m.submodules.scales = scales = ChannelStore(
            vector=data.ArrayLayout(SCALE, count), depth=Lane.SCALE_STEP + 2
        )
        m.submodules.finishes = finishes = ChannelStore(
            vector=data.ArrayLayout(_FINISH, count), depth=max(row_beats, Lane.GAIN_STEP + 2)
        )
        parts = (statistics, rows, inverse, total, powers, weights, scales, finishes)
        m.d.comb += [part.step.eq(self.step) for part in parts]

        # The first step comes a cycle after the command at the earliest, so it can be decoded in registers.
        mode = Signal(MODE, reset_less=True)
        by_row, softmax = mode.by_row, mode.softmax
        is_softmax = command.operator == VectorOp.SOFTMAX
        m.d.sync += [
            by_row.eq(command.operator != VectorOp.POINTWISE),
            softmax.eq(is_softmax),
            mode.factor.eq(Mux(is_softmax, 1, command.columns)),
            mode.combine.eq(command.combine),
            mode.other_shift.eq(command.other_shift),
            mode.activation.eq(command.activation),
            mode.wide.eq(command.wide),
        ]

        # Step 0. The step that reads these registers always follows at once.
        tag, values, others, row_scale = (
            Signal(port.shape(), name=f"entered_{index}", reset_less=True)
            for index, port in enumerate((self.tag, self.values, self.others, self.row_scale))
        )
        m.d.sync += self.step.eq(self.go)
        with m.If(self.go):
            m.d.sync += [tag.eq(self.tag), row_scale.eq(self.row_scale)]
            m.d.sync += [values.eq(self.values), others.eq(self.others)]
        for store in (scales, finishes):
            m.d.comb += [store.clear.eq(self.clear), store.by_row.eq(by_row)]
            m.d.comb += store.write.eq(self.has_channels)
        m.d.comb += scales.written.eq(Cat(channel.scale for channel in self.channels))
        m.d.comb += finishes.written.eq(Cat(Cat(channel.gain, channel.offset) for channel in self.channels))

        # A row is measured, and then replayed so as to meet its centre and its scale in the lanes.
        for part in (statistics, rows):
            m.d.comb += part.tag.eq(Mux(by_row, tag, 0))
            m.d.comb += part.values.eq(Cat(value[: VALUE.width] for value in values))
        wait = Inverse.LATENCY - Lane.SCALE_STEP - RowBuffer.LATENCY
        m.d.comb += [
            statistics.softmax.eq(softmax),
            statistics.length.eq(mode.factor),
            statistics.epsilon.eq(command.epsilon),
            statistics.live.eq(self._live(tag)),
            inverse.root.eq(~softmax),
            inverse.value.eq(Mux(softmax, total.result, statistics.spread)),
            rows.start.eq(stages.delay("measured", statistics.done, wait, reset=True)),
        ]
        centre = stages.delay("centre", statistics.centre, Inverse.LATENCY)
        row_scale = stages.delay("row_scale", row_scale, Lane.SCALE_STEP)
        scale = Signal(SCALE)
        with m.If(by_row & ~softmax):
            m.d.comb += scale.eq(_with_fraction(inverse.result, INNER_FRACTION))
        with m.Else():
            m.d.comb += scale.eq(Mux(command.scale_source == ScaleSource.ROW, row_scale, command.scale))

        tags = [TAG(Mux(by_row, rows.replayed_tag, tag))]
        for step in range(1, Lane.GAIN_STEP + 1):
            tags.append(stages.register(f"tag_{step}", tags[-1], reset=True))
        m.d.comb += [scales.tag.eq(tags[Lane.SCALE_STEP - 1]), finishes.tag.eq(tags[Lane.GAIN_STEP - 1])]

        # Softmax's powers wait likewise for the reciprocal of their sum.
        summed = stages.delay("summed", total.done, Inverse.LATENCY - RowBuffer.LATENCY, reset=True)
        m.d.comb += [
            total.tag.eq(Mux(softmax, tags[-1], 0)),
            total.live.eq(self._live(tags[-1])),
            powers.tag.eq(total.tag),
            powers.values.eq(total.values),
            powers.start.eq(summed),
            weights.tag.eq(powers.replayed_tag),
            weights.powers.eq(powers.replayed),
            self.has_normalizer.eq(stages.delay("inverted", summed, RowBuffer.LATENCY, reset=True)),
            self.normalizer.eq(_with_fraction(inverse.result, EXP_FRACTION)),
        ]
        reciprocal = _with_fraction(inverse.result, PROBABILITY_FRACTION)
        gain = stages.wire("gain", Mux(softmax, reciprocal, command.gain))
        last_tag = Mux(softmax, powers.replayed_tag, tags[-1])
        m.d.comb += self.result_tag.eq(
            stages.delay("last", last_tag, Lane.LATENCY - Lane.GAIN_STEP, reset=True)
        )

        for index, live in enumerate(stages.wire("live", self._live(self.result_tag))):
            lane, own = Lane(), finishes.found[index]
            m.submodules[f"lane_{index}"] = shared(platform, "lane", lane)
            m.d.comb += [
                lane.go.eq(self.go),
                lane.mode.eq(mode),
                lane.value.eq(Mux(by_row, rows.replayed[index], values[index])),
                lane.other.eq(others[index]),
                lane.centre.eq(centre),
                lane.scale.eq(Mux(command.scale_source == ScaleSource.CHANNEL, scales.found[index], scale)),
                total.values[index].eq(lane.power),
                lane.stored_power.eq(powers.replayed[index]),
                lane.gain.eq(Mux(command.channel_gain, own.gain, gain)),
                lane.offset.eq(Mux(command.channel_gain, own.offset, command.offset)),
                self.results[index].eq(Mux(live, Mux(softmax, weights.weights[index], lane.result), 0)),
                self.probabilities[index].eq(Mux(live, lane.result, 0)),
            ]
        return m
