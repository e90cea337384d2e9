"""An instruction's operands, as streams of int32 lanes."""

from typing import Any

from amaranth import Cat, Module, Mux, Signal
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out

from foveate.hw.isa import instructions as isa
from foveate.hw.isa.gemm_command import ADDRESS_BITS
from foveate.hw.isa.instructions import IndexOp, ScaleSource, Type, VectorOp
from foveate.hw.isa.machine import Machine
from foveate.hw.isa.numbers import Combine
from foveate.hw.rtl.gemm.layouts import int32s
from foveate.hw.rtl.sfu.layouts import SCALE
from foveate.hw.rtl.top.layouts import JOB, is_a, operands_of, read_port, wire, write_of
from foveate.hw.rtl.top.row_table import RowTable
from foveate.hw.rtl.top.walker import MatrixWalker


def operand_streams(lanes: int) -> wiring.Signature:
    """The streams of both operands and of the results, as a controller sees them.

    A controller must keep its handshake signals low outside its own instructions.
    """
    vector = stream.Signature(
        data.StructLayout({"values": int32s(lanes), "size": range(4 * lanes + 1), "last": 1})
    )
    return wiring.Signature(
        {
            "first": In(vector),
            "second": In(vector),
            "results": Out(stream.Signature(int32s(lanes), always_ready=True)),
        }
    )


class OperandStreamer(wiring.Component):
    """The streamer of operands and results between the activation buffer and one of two `controllers`.

    It reads the job's operands in the order in which the job's unit takes them.

    A vector comes 5 cycles after `start`, or 7 if it is gathered, and then one a cycle. `filled` marks the
    result that completes the target.
    """

    def __init__(self, machine: Machine) -> None:
        self.lanes, line = machine.cols, machine.activations.line
        super().__init__(
            {
                "start": In(1),
                "job": In(JOB),
                "reads": Out(read_port(line)).array(2),
                "write": Out(write_of(line)),
                "controllers": In(operand_streams(self.lanes)).array(2),
                "rows_written": In(stream.Signature(SCALE, always_ready=True)),
                "row_scales": Out(stream.Signature(SCALE)),
                "filled": Out(1),
                "outside": Out(1),
            }
        )

    def _plan(self, m: Module, first: MatrixWalker, second: MatrixWalker, target: MatrixWalker) -> Any:
        """Sets up the walk over each operand, and returns whether the operator is pointwise."""
        job, operands = self.job, operands_of(self.job)
        finish, index, indexes = job.body.Gemm.finish, job.body.Index, is_a(job, isa.Index)
        sums_leave = is_a(job, isa.Gemm, isa.Depthwise) & (operands.target.type == Type.INT32)
        by_column = is_a(job, isa.Gemm, isa.Depthwise) | (
            is_a(job, isa.Vector) & (job.body.Vector.operator == VectorOp.POINTWISE)
        )
        pointwise = by_column & ~sums_leave
        splits, compares = (indexes & (index.op == op) for op in (IndexOp.SPLIT, IndexOp.MAXIMA))
        locates = indexes & ~splits & ~compares
        for walker, name in ((first, "first"), (second, "second"), (target, "target")):
            m.d.comb += [
                walker.start.eq(self.start),
                walker.walk.operand.eq(operands[name]),
                walker.walk.rows.eq(job.rows),
                walker.walk.columns.eq(job.columns),
                walker.walk.by_row.eq(~by_column & ~compares),
            ]
        for walk in (first.walk, second.walk):
            m.d.comb += [
                walk.single.eq(is_a(job, isa.StartReuseCheck, isa.Samples)),
                walk.step.eq(index.step),
            ]
            m.d.comb += walk.last_block.eq(
                Mux(indexes & ~compares, Mux(index.op == IndexOp.LOCATE_LINE, 1, 3), 0)
            )
        pairs = is_a(job, isa.Compare, isa.Samples)
        m.d.comb += [
            first.used.eq(is_a(job, isa.Vector, isa.StartReuseCheck, isa.Index) | pairs),
            second.used.eq((pointwise & (finish.combine != Combine.NONE)) | pairs | locates),
            second.walk.still.eq(pointwise & finish.spread),
            target.used.eq(is_a(job, isa.Gemm, isa.Depthwise, isa.Vector, isa.Select, isa.Decide, isa.Index)),
            target.walk.single.eq(is_a(job, isa.Select, isa.Decide) | locates),
            target.walk.last_block.eq(Mux(splits, 3, 0)),
            target.walk.step.eq(index.target_step),
            target.walk.rows.eq(Mux(compares, 1, job.rows)),
        ]
        return pointwise

    def _unpack(self, m: Module, name: str, response: Any, walker: MatrixWalker) -> None:
        """The lanes are 0 if the job has no such operand, so the port's other users toggle no idle unit."""
        octets, kind, lanes = response.payload.bytes, walker.walk.operand.type, list[Any]()
        # The first vector comes some cycles after the start, so the type has time to pass a register.
        is_byte, is_half, is_whole, is_signed, still = flags = Signal(5, name=f"{name}_type", reset_less=True)
        wider = [kind == Type.INT16, kind == Type.INT32]
        sizes = Mux(walker.used, Cat(~Cat(wider).any(), *wider), 0)
        m.d.sync += flags.eq(Cat(sizes, kind == Type.INT8, walker.walk.still))
        for lane in range(self.lanes):
            byte, half, whole = (octets.word_select(lane, bits).as_signed() for bits in (8, 16, 32))
            narrow = Cat(byte, byte[-1] & is_signed).as_signed()
            value = Mux(is_whole, whole, 0) | Mux(is_half, half, 0) | Mux(is_byte, narrow, 0)
            lanes.append(Signal(32, name=f"{name}_{lane}"))
            m.d.comb += lanes[-1].eq(Mux(still, lanes[0], value) if lane and name == "second" else value)
        values = Cat(lanes)
        streams = [getattr(controller, name) for controller in self.controllers]
        m.d.comb += response.ready.eq(Cat(each.ready for each in streams).any())
        for each in streams:
            m.d.comb += [each.valid.eq(response.valid), each.payload["values"].eq(values)]
            m.d.comb += [
                each.payload.size.eq(response.payload.size),
                each.payload.last.eq(response.payload.tag),
            ]

    def elaborate(self, platform: Any) -> Module:
        m, job = Module(), self.job
        first, second, target = (MatrixWalker(lanes=self.lanes) for _ in range(3))
        m.submodules.first, m.submodules.second, m.submodules.target = first, second, target
        m.submodules.table = table = RowTable(lanes=self.lanes)
        pointwise = self._plan(m, first, second, target)
        for name, walker, port in (("first", first, self.reads[0]), ("second", second, self.reads[1])):
            m.d.comb += [
                port.request.valid.eq(walker.places.valid),
                walker.places.ready.eq(port.request.ready),
            ]
            place, request = walker.places.payload, port.request.payload
            m.d.comb += [
                request.address.eq(place.address),
                request.size.eq(place.size),
                request.tag.eq(place.last),
            ]
            self._unpack(m, name, port.response, walker)

        gathers, entries = is_a(job, isa.Vector) & job.body.Vector.gathered, table.entries
        m.d.comb += [
            first.walk.operand.pitch.eq(Mux(gathers, 0, operands_of(job).first.pitch)),
            table.start.eq(self.start),
            table.job.eq(job),
            table.reads.eq(gathers | (pointwise & (job.body.Gemm.finish.scale_source == ScaleSource.ROW))),
            table.by_row.eq(first.walk.by_row),
            table.written.valid.eq(self.rows_written.valid),
            table.written.payload.eq(self.rows_written.payload),
            self.row_scales.valid.eq(entries.valid),
            self.row_scales.payload.eq(entries.payload),
            entries.ready.eq(self.row_scales.ready),
            self.outside.eq(table.outside),
        ]
        request, found, row_start = self.reads[0].request, Signal(), Signal(ADDRESS_BITS, reset_less=True)
        with m.If(gathers):
            m.d.comb += [
                entries.ready.eq(~found | request.ready),
                request.valid.eq(found),
                request.payload.address.eq(first.places.payload.address + row_start),
                first.places.ready.eq(found & request.ready),
            ]
            with m.If(entries.ready):
                row = entries.payload.as_value()[: (isa.MAX_TOKENS - 1).bit_length()]
                m.d.sync += [found.eq(entries.valid), row_start.eq(row * operands_of(job).first.pitch)]

        one, other = (controller.results for controller in self.controllers)
        results, place = (
            int32s(self.lanes)(wire(m, "results", Mux(one.valid, one.payload, other.payload))),
            target.places.payload,
        )
        narrow, half = (Cat(value[:bits] for value in results) for bits in (8, 16))
        kind = target.walk.operand.type
        m.d.comb += [
            target.places.ready.eq(one.valid | other.valid),
            self.write.valid.eq(target.places.valid & target.places.ready),
            self.write.address.eq(place.address),
            self.write.size.eq(place.size),
            self.write.bytes.eq(Mux(kind == Type.INT32, results, Mux(kind == Type.INT16, half, narrow))),
            self.filled.eq(self.write.valid & place.last),
        ]
        return m
