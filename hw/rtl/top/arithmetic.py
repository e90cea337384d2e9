"""Drives the GEMM engine, the depthwise engine, the SFU and the token selector."""

from typing import Any

from amaranth import Cat, Const, Module, Mux, Signal
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out

from foveate.hw.isa import instructions as isa
from foveate.hw.isa.instructions import Type, VectorOp
from foveate.hw.isa.machine import Machine
from foveate.hw.rtl.depthwise.engine import DepthwiseEngine
from foveate.hw.rtl.gemm import GemmEngine
from foveate.hw.rtl.library import shared
from foveate.hw.rtl.sfu import Sfu
from foveate.hw.rtl.sfu.layouts import SCALE
from foveate.hw.rtl.token_selector import TokenSelector
from foveate.hw.rtl.top.layouts import JOB, TOKENS, is_a, operands_of, read_port, write_of
from foveate.hw.rtl.top.operands import operand_streams
from foveate.hw.rtl.top.parameters import ParameterBuffer


class ComputeController(wiring.Component):
    """The core's arithmetic units, and the controller that runs their instructions.

    It runs `SetTokens`, `Gemm`, `Depthwise`, `Vector`, `StartTokenScores` and `Select`. `done` marks the last
    cycle of those that do not end by filling their target. The engines read `activations`, and their weights
    from `weights` or `stationary`, which is the activation buffer too.
    """

    def __init__(self, machine: Machine) -> None:
        self.machine, line = machine, machine.activations.line
        super().__init__(
            {
                "start": In(1),
                "settled": In(1),
                "job": In(JOB),
                "operands": Out(operand_streams(machine.cols)),
                "activations": Out(read_port(line)),
                "stationary": Out(read_port(line)),
                "weights": Out(read_port(machine.weights.line)),
                "parameter": In(write_of(machine.bus)),
                "rows_written": Out(stream.Signature(SCALE, always_ready=True)),
                "row_scales": In(stream.Signature(SCALE)),
                "tokens": Out(TOKENS),
                "array_cycles": Out(32),
                "done": Out(1),
                "refused": Out(1),
                "outside": Out(1),
                "parameter_refused": Out(1),
            }
        )

    def _command(self, m: Module, engine: Any, kind: type, *fields: str) -> Any:
        """Offers the job to an engine if it is of that `kind`, and returns the command's payload."""
        job, given, command = self.job, self.job.body[kind.__name__], engine.command.payload
        m.d.comb += [command[name].eq(given.window[name]) for name in isa.Window._fields]
        m.d.comb += [
            command[name].eq(given[name]) for name in ("weights", "weight_pitch", "has_bias", *fields)
        ]
        m.d.comb += [
            engine.command.valid.eq(self.start & is_a(job, kind)),
            command.m.eq(job.rows),
            command.n.eq(job.columns),
            command.origin.eq(given.operands.first.address),
            command.output_step_y.eq(given.operands.first.pitch),
        ]
        return command

    def _drive_engines(
        self, m: Module, engine: GemmEngine, depthwise: DepthwiseEngine, parameters: ParameterBuffer
    ) -> Any:
        """Wires both engines to the job and the buffers, and returns the active one's stream of results."""
        gemm, by_channel = self.job.body.Gemm, Signal()
        # The engines first read some cycles after the start, so the choice has time to pass a register.
        m.d.sync += by_channel.eq(is_a(self.job, isa.Depthwise))
        self._command(m, depthwise, isa.Depthwise, "maximum")
        command = self._command(m, engine, isa.Gemm, "transposed")
        m.d.comb += [
            command.channels.eq(Mux(gemm.token_depth, self.tokens, gemm.depth)),
            engine.bias_request.ready.eq(1),
            engine.done.ready.eq(1),
            parameters.bias.ready.eq(engine.bias_response.ready | depthwise.bias.ready),
        ]
        for bias in (engine.bias_response, depthwise.bias):
            m.d.comb += [bias.valid.eq(parameters.bias.valid), bias.payload.eq(parameters.bias.payload)]
        with m.If(engine.done.valid):
            m.d.sync += self.array_cycles.eq(self.array_cycles + engine.done.payload)
        for unit, name, port, chosen in (
            (engine, "activation", self.activations, ~by_channel),
            (engine, "weight", self.stationary, ~by_channel & gemm.from_activations),
            (engine, "weight", self.weights, ~by_channel & ~gemm.from_activations),
            (depthwise, "activation", self.activations, by_channel),
            (depthwise, "weight", self.weights, by_channel),
        ):
            request, response = getattr(unit, f"{name}_request"), getattr(unit, f"{name}_response")
            with m.If(chosen):
                m.d.comb += port.request.payload.eq(Cat(request.payload, Const(len(response.payload))))
                m.d.comb += [port.request.valid.eq(request.valid), request.ready.eq(port.request.ready)]
                m.d.comb += [response.valid.eq(port.response.valid), port.response.ready.eq(response.ready)]
                m.d.comb += response.payload.eq(port.response.payload.bytes)
        results = stream.Signature(engine.results.payload.shape()).create(path=("sums",))
        m.d.comb += [
            results.valid.eq(engine.results.valid | depthwise.results.valid),
            results.payload.eq(Mux(by_channel, depthwise.results.payload, engine.results.payload)),
            engine.results.ready.eq(results.ready),
            depthwise.results.ready.eq(results.ready),
        ]
        return results

    def _drive_sfu(self, m: Module, sfu: Sfu, sums: Any) -> None:
        job, vector, command, streams = self.job, self.job.body.Vector, sfu.command.payload, self.operands
        multiplies, kind = is_a(job, isa.Gemm, isa.Depthwise), operands_of(job).target.type
        takes_sfu = (multiplies & (kind != Type.INT32)) | is_a(job, isa.Vector)
        operator = Mux(multiplies, VectorOp.POINTWISE, vector.operator)
        # The first values come some cycles after the start, so their way has time to pass a register.
        from_engine, bypassed = Signal(reset_less=True), Signal(reset_less=True)
        m.d.sync += [from_engine.eq(multiplies), bypassed.eq(multiplies & (kind == Type.INT32))]
        copied = [name for name in isa.PointwiseArguments._fields if name not in ("spread", "parameters")]
        m.d.comb += [command[name].eq(vector.finish[name]) for name in copied]
        m.d.comb += [
            sfu.command.valid.eq(self.start & takes_sfu),
            command.operator.eq(operator),
            command.rows.eq(job.rows),
            command.columns.eq(Mux(job.columns[len(command.columns) :].any(), 0, job.columns)),
            command.wide.eq((kind == Type.INT16) | (kind == Type.INT32)),
            command.epsilon.eq(vector.epsilon),
            sfu.values.valid.eq(Mux(from_engine, sums.valid, streams.first.valid)),
            sfu.values.payload.eq(Mux(from_engine, sums.payload.sums, streams.first.payload["values"])),
            sums.ready.eq(bypassed | sfu.values.ready),
            streams.first.ready.eq(sfu.values.ready & ~from_engine),
            sfu.others.valid.eq(streams.second.valid),
            sfu.others.payload.eq(Cat(value[:16] for value in streams.second.payload["values"])),
            streams.second.ready.eq(sfu.others.ready),
            sfu.results.ready.eq(1),
            sfu.probabilities.ready.eq(1),
            sfu.normalizers.ready.eq(1),
            self.rows_written.valid.eq(sfu.normalizers.valid),
            self.rows_written.payload.eq(sfu.normalizers.payload),
            streams.results.valid.eq(sfu.results.valid | (bypassed & sums.valid)),
        ]
        wiring.connect(m, wiring.flipped(self.row_scales), sfu.row_scales)
        for lane, (whole, finished) in enumerate(zip(sums.payload.sums, sfu.results.payload, strict=True)):
            m.d.comb += streams.results.payload[lane].eq(Mux(bypassed, whole, finished))

    def _drive_selector(self, m: Module, selector: TokenSelector, sfu: Sfu) -> None:
        job, attend, results = self.job, self.job.body.StartTokenScores, self.operands.results
        opens, listing = Signal(), self.settled & is_a(job, isa.Select)
        rows = Signal.like(selector.command.payload.rows, reset_less=True)
        m.d.sync += [
            opens.eq(self.start & is_a(job, isa.StartTokenScores)),
            rows.eq(attend.heads * self.tokens),
        ]
        m.d.comb += [
            selector.command.valid.eq(opens),
            selector.command.payload.tokens.eq(self.tokens),
            selector.command.payload.rows.eq(rows),
            selector.command.payload.threshold.eq(attend.threshold),
            selector.attention.valid.eq(sfu.probabilities.valid & job.body.Vector.scored),
            selector.attention.payload.eq(sfu.probabilities.payload),
            selector.survivors.ready.eq(listing),
            selector.count.ready.eq(listing),
            self.done.eq(opens),
        ]
        source = selector.survivors.payload.source
        with m.If(listing & selector.survivors.valid):
            m.d.comb += [results.valid.eq(1), results.payload[0].eq(source)]
            m.d.comb += [self.rows_written.valid.eq(1), self.rows_written.payload.eq(source)]
        with m.If(listing & selector.count.valid):
            m.d.comb += [results.valid.eq(1), results.payload[0].eq(-1), self.done.eq(1)]
            m.d.sync += self.tokens.eq(selector.count.payload)
        with m.If(self.start & is_a(job, isa.SetTokens)):
            m.d.comb += self.done.eq(1)
            m.d.sync += self.tokens.eq(job.body.SetTokens.tokens)

    def elaborate(self, platform: Any) -> Module:
        m, machine = Module(), self.machine
        engine = GemmEngine(rows=machine.rows, cols=machine.cols, double_buffer=machine.double_buffer)
        depthwise, sfu = DepthwiseEngine(lanes=machine.cols), Sfu(lanes=machine.cols)
        selector = TokenSelector(
            lanes=machine.cols, max_tokens=isa.MAX_TOKENS, max_rows=isa.MAX_TOKENS * isa.MAX_HEADS
        )
        units = {"gemm_engine": engine, "depthwise_engine": depthwise, "sfu": sfu, "token_selector": selector}
        for name, unit in units.items():
            m.submodules[name] = shared(platform, name, unit)
        m.submodules.parameters = parameters = ParameterBuffer(machine)
        wiring.connect(m, parameters.channels, sfu.channels)
        m.d.comb += [
            parameters.write.eq(self.parameter),
            parameters.start.eq(self.start),
            parameters.first.eq(self.job.body.Gemm.finish.parameters),
            self.refused.eq(sfu.refused | depthwise.refused),
            self.outside.eq(parameters.outside),
            self.parameter_refused.eq(parameters.refused),
        ]
        self._drive_sfu(m, sfu, self._drive_engines(m, engine, depthwise, parameters))
        self._drive_selector(m, selector, sfu)
        return m
