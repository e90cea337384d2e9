"""The input pre-processor."""

from typing import Any, Self

from amaranth import Module, Mux, Signal, signed
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out

from foveate.configs.schema import Config
from foveate.hw.reference.reuse import ReuseReason

_CHANNELS = 3
_POINT = data.StructLayout({"x": signed(16), "y": signed(16)})
_DISTANCE_BITS = 33


class Preprocessor(wiring.Component):
    """The pre-processor, which decides whether a frame is segmented or the last mask is reused.

    - `command`: the count of `values` in a preview; `gaze` and `last_gaze` in whole pixels; the `saccade`
      flag; and α and β as the `difference_limit` and `distance_limit` of `foveate.hw.reference.reuse.limits`.
    - `preview`, `last_preview`: unsigned bytes, ⌈values / lanes⌉ beats each. Lanes past the end are ignored.
    - `decision`: `run`, its `reason`, the sum of absolute `difference`s and the gaze's `distance_squared`.

    It takes a pair of beats a cycle, through an adder tree with a register at each level. The decision comes
    beats + ⌈log₂ lanes⌉ + 4 cycles after the command. Nothing can overflow.
    """

    def __init__(self, *, lanes: int, max_values: int) -> None:
        if min(lanes, max_values) < 1:
            raise ValueError("the pre-processor's lanes and values must be positive")
        self.lanes, self.max_values = lanes, max_values
        difference = max_values.bit_length() + 8
        command = {"values": range(max_values + 1), "gaze": _POINT, "last_gaze": _POINT, "saccade": 1}
        command |= {"difference_limit": difference, "distance_limit": _DISTANCE_BITS}
        decision = {
            "run": 1,
            "reason": range(len(ReuseReason)),
            "difference": difference,
            "distance_squared": _DISTANCE_BITS,
        }
        super().__init__(
            {
                "command": In(stream.Signature(data.StructLayout(command))),
                "preview": In(stream.Signature(data.ArrayLayout(8, lanes))),
                "last_preview": In(stream.Signature(data.ArrayLayout(8, lanes))),
                "decision": Out(stream.Signature(data.StructLayout(decision))),
            }
        )

    @classmethod
    def from_config(cls, config: Config) -> Self:
        width, height = config.workload.sample
        return cls(lanes=config.accelerator.cols, max_values=width * height * _CHANNELS)

    def elaborate(self, platform: Any) -> Module:
        m, decision = Module(), self.decision.payload
        command = Signal.like(self.command.payload, reset_less=True)
        left = command["values"]

        def registered(value: Any, name: str, shape: Any = None) -> Signal:
            register = Signal(shape or value.shape(), name=name, reset_less=True)
            with m.If(~self.command.ready & ~self.decision.valid):
                m.d.sync += register.eq(value)
            return register

        def gap(a: Any, b: Any) -> Any:
            return Mux(a > b, a - b, b - a)

        taking = Signal()
        pairs = enumerate(zip(self.preview.payload, self.last_preview.payload, strict=True))
        level = [registered(Mux(lane < left, gap(*pair), 0), f"gap_{lane}", 8) for lane, pair in pairs]
        depth = 1
        while len(level) > 1:
            halves = [sum(level[i + 1 : i + 2], level[i]) for i in range(0, len(level), 2)]
            level, depth = [registered(half, f"tree_{depth}_{i}") for i, half in enumerate(halves)], depth + 1
        in_tree = Signal(depth)
        m.d.sync += in_tree.eq(in_tree << 1 | taking)
        with m.If(in_tree[-1] & ~self.decision.valid):
            m.d.sync += decision.difference.eq(decision.difference + level[0])

        # The command holds still, and this takes less time than the shortest preview.
        gaps = [
            registered(gap(command.gaze[axis], command.last_gaze[axis]), f"move_{axis}", 16) for axis in "xy"
        ]
        squares = [registered(each * each, f"{each.name}_squared") for each in gaps]
        m.d.comb += decision.distance_squared.eq(registered(squares[0] + squares[1], "distance"))

        with m.FSM():
            with m.State("idle"):
                m.d.comb += self.command.ready.eq(1)
                m.d.sync += [command.eq(self.command.payload), decision.difference.eq(0)]
                with m.If(self.command.valid):
                    m.next = "compare"
            with m.State("compare"):
                # An empty preview passes as one beat with no lanes, which gives the distance its time.
                with m.If(left != 0):
                    m.d.comb += self.preview.ready.eq(self.last_preview.valid)
                    m.d.comb += self.last_preview.ready.eq(self.preview.valid)
                m.d.comb += taking.eq((self.preview.valid & self.last_preview.valid) | (left == 0))
                with m.If(taking):
                    m.d.sync += left.eq(left - self.lanes)
                    with m.If(left <= self.lanes):
                        m.next = "drain"
            with m.State("drain"), m.If(in_tree == 0):
                m.next = "decide"
            with m.State("decide"):
                m.next = "report"
                with m.If((command.difference_limit == 0) & (command.distance_limit == 0)):
                    m.d.sync += decision.reason.eq(ReuseReason.REUSE_OFF)
                with m.Elif(decision.difference > command.difference_limit):
                    m.d.sync += decision.reason.eq(ReuseReason.VIEW_CHANGED)
                with m.Elif(command.saccade):
                    m.d.sync += decision.reason.eq(ReuseReason.SACCADE)
                with m.Elif(decision.distance_squared > command.distance_limit):
                    m.d.sync += decision.reason.eq(ReuseReason.GAZE_MOVED)
                with m.Else():
                    m.d.sync += decision.reason.eq(ReuseReason.STEADY)
            with m.State("report"):
                m.d.comb += self.decision.valid.eq(1)
                with m.If(self.decision.ready):
                    m.next = "idle"
        m.d.comb += decision.run.eq(
            (decision.reason != ReuseReason.SACCADE) & (decision.reason != ReuseReason.STEADY)
        )
        return m
