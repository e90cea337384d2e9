"""The weight-stationary systolic array."""

from typing import Any

from amaranth import Module, Signal, Value, signed
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out

from foveate.hw.rtl.gemm.layouts import ROW_TAG, int8s
from foveate.hw.rtl.gemm.pe import ProcessingElement
from foveate.hw.rtl.library import shared


def row_of(values: data.ArrayLayout) -> data.StructLayout:
    """The layout of one row into or out of the array. `last` marks a tile's last row."""
    return data.StructLayout({"values": values, "last": 1, "tag": ROW_TAG})


def _delayed(m: Module, value: Any, cycles: int, name: str, moves: Any, *, reset: bool = False) -> Any:
    for stage in range(cycles):
        register = Signal(Value.cast(value).shape(), name=f"{name}_{stage}", reset_less=not reset)
        with m.If(moves):
            m.d.sync += register.eq(value)
        value = register
    return value


def _lingering(m: Module, event: Any, cycles: int, name: str) -> Signal:
    """A register that is high for so many cycles after the last `event`, and after a reset."""
    high, left = Signal(name=name, init=1), Signal(range(cycles), name=f"{name}_left", init=cycles - 1)
    m.d.sync += high.eq(event | (left != 0))
    with m.If(event):
        m.d.sync += left.eq(cycles - 1)
    with m.Elif(left != 0):
        m.d.sync += left.eq(left - 1)
    return high


class SystolicArray(wiring.Component):
    """The systolic array, which multiplies rows of activations by a rows×cols tile of weights.

    - `weights`: a tile is `rows` beats, and beat k goes with lane k of the activations.
    - `activations`: the tile's rows, up to one marked `last`.
    - `sums`: each row's result, rows + cols cycles after it was taken. The mesh never stalls, so neither may
      this stream; an idle input travels through as a bubble.

    A tile of M rows takes 2·rows + cols + M − 2 cycles. With `double_buffer`, the next tile's weights load
    from the cycle in which this one's first row enters, so tiles follow every max(M, rows) cycles.
    """

    def __init__(self, *, rows: int, cols: int, double_buffer: bool) -> None:
        if min(rows, cols) < 1:
            raise ValueError(f"an array needs at least one row and one column, but has {rows}×{cols}")
        self.rows, self.cols, self.double_buffer = rows, cols, double_buffer
        # The largest sum is rows × (−128)².
        self.sum_bits = (rows * 128 * 128).bit_length() + 1
        self.sum_row = row_of(data.ArrayLayout(signed(self.sum_bits), cols))
        super().__init__(
            {
                "weights": In(stream.Signature(int8s(cols))),
                "activations": In(stream.Signature(row_of(int8s(rows)))),
                "sums": Out(stream.Signature(self.sum_row, always_ready=True)),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m, rows, cols = Module(), self.rows, self.cols
        loading = self.weights.valid & self.weights.ready
        entering = self.activations.valid & self.activations.ready
        beat, loaded, in_tile = Signal(range(rows)), Signal(), Signal()
        starting = entering & ~in_tile

        m.d.comb += self.activations.ready.eq(in_tile | loaded)
        if self.double_buffer:
            m.d.comb += self.weights.ready.eq(~loaded | starting)
        else:
            draining = Signal(range(rows + cols))
            m.d.comb += self.weights.ready.eq(~loaded & ~in_tile & (draining == 0))
            with m.If(entering):
                m.d.sync += draining.eq(rows + cols - 2)
            with m.Elif(draining != 0):
                m.d.sync += draining.eq(draining - 1)
        with m.If(entering):
            m.d.sync += in_tile.eq(~self.activations.payload.last)
        with m.If(starting):
            m.d.sync += loaded.eq(0)
        with m.If(loading & (beat == rows - 1)):
            m.d.sync += [beat.eq(0), loaded.eq(1)]
        with m.Elif(loading):
            m.d.sync += beat.eq(beat + 1)

        # The mesh's clock runs until the last thing that entered has left, and the weights' skew likewise.
        awake, shifting = (
            _lingering(m, entering | loading, rows + cols, "awake"),
            _lingering(m, loading, cols, "shifting"),
        )
        moves = awake | entering

        weights = [
            _delayed(m, self.weights.payload[c], c + 1, f"weight_skew_{c}", shifting | loading)
            for c in range(cols)
        ]
        sums: list[Any] = [0] * cols
        swap = starting
        for r in range(rows):
            # The first beat of weights sinks to the bottom row. Row r joins the shift only from beat r, which
            # is just as the last tile's swap has passed it.
            activation = _delayed(
                m, self.activations.payload["values"][rows - 1 - r], r + 1, f"input_skew_{r}", moves
            )
            load = _delayed(m, loading & (beat >= r) if r else loading, 1, f"load_{r}", 1)
            swap = _delayed(m, swap, 1, f"swap_{r}", 1)
            west = None
            for c in range(cols):
                pe = ProcessingElement(sum_bits=self.sum_bits, double_buffer=self.double_buffer)
                m.submodules[f"pe_{r}_{c}"] = shared(platform, "pe", pe)
                if west is None:
                    m.d.comb += [
                        pe.west.activation.eq(activation),
                        pe.west.load.eq(load),
                        pe.west.swap.eq(swap),
                    ]
                else:
                    m.d.comb += pe.west.eq(west)
                m.d.comb += [pe.awake.eq(awake), pe.weight_in.eq(weights[c]), pe.sum_in.eq(sums[c])]
                west, weights[c], sums[c] = pe.east, pe.weight_out, pe.sum_out

        result, latency = self.sums.payload, rows + cols
        for c in range(cols):
            m.d.comb += result["values"][c].eq(_delayed(m, sums[c], cols - 1 - c, f"output_skew_{c}", awake))
        m.d.comb += [
            self.sums.valid.eq(_delayed(m, entering, latency, "valid", 1, reset=True)),
            result.last.eq(_delayed(m, self.activations.payload.last, latency, "last", moves)),
            result.tag.eq(_delayed(m, self.activations.payload.tag, latency, "tag", moves)),
        ]
        return m
