"""Runs a program on the integer reference, with the buffers byte for byte as the RTL holds them."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from foveate.hw.isa import instructions as isa
from foveate.hw.isa.gemm_command import ADDRESS_BITS
from foveate.hw.isa.instructions import Buffer, IndexOp, Operand, ScaleSource, Type, VectorOp
from foveate.hw.isa.machine import DEPTHWISE_MACS, RECORD_BYTES, Machine
from foveate.hw.isa.numbers import Combine
from foveate.hw.reference import index_map, reuse, sfu, tokens
from foveate.hw.reference.gemm import Integers, gemm
from foveate.hw.reference.schedule import Read, SensorLayout, read_schedule
from foveate.hw.reference.sfu import Scale

Bytes = NDArray[np.uint8]

_MIXER = np.uint64(0x9E3779B97F4A7C15)


class RuntimeDecisions(NamedTuple):
    """The decisions that depend on a program's data and change its running time."""

    survivors: tuple[int, ...] = ()
    """The number of tokens that each `Select` kept."""
    reused: bool = False


class Execution(NamedTuple):
    decisions: RuntimeDecisions
    memory: Bytes
    reads: list[Read]
    checksums: list[int]
    """For each instruction, the checksum of the bytes that it wrote and of their addresses."""


def checksum(addresses: Integers, values: Bytes) -> int:
    """A checksum of bytes and their addresses, in any order. The RTL's harness computes the same."""
    mixed = (addresses.astype(np.uint64) + np.uint64(1)) * _MIXER
    return int(((mixed ^ mixed >> np.uint64(32)) * (values.astype(np.uint64) + np.uint64(1))).sum())


def _rows(space: Bytes, operand: Operand, rows: int, columns: int) -> NDArray[Any]:
    strides = operand.pitch, operand.type.size
    return np.ndarray((rows, columns), operand.type.dtype, space.data, operand.address, strides)


class _Executor:
    def __init__(self, machine: Machine, layout: SensorLayout, memory: Bytes) -> None:
        self.machine, self.layout, self.memory = machine, layout, memory.copy()
        records = machine.parameter_tiles * machine.tile_records
        sizes = machine.activations.capacity, machine.weights.capacity, records * RECORD_BYTES
        self.buffers = {name: np.zeros(size, np.uint8) for name, size in zip(Buffer, sizes, strict=True)}
        self.activations = self.buffers[Buffer.ACTIVATIONS]
        self.table = np.zeros((2, isa.MAX_TOKENS), np.int64)
        """The row table. An entry is a softmax normalizer's multiplier and shift, or a survivor's row."""
        self.tokens, self.reused, self.written = 0, False, 0
        self.survivors: list[int] = []
        self.reads: list[Read] = []
        self.fed: dict[type, list[Any]] = {}
        """The instruction that started each unit and then the unit's inputs, by instruction type."""

    def write(self, space: Bytes, target: Operand, values: ArrayLike) -> None:
        matrix = np.ascontiguousarray(np.atleast_2d(values).astype(target.type.dtype))
        _rows(space, target, *matrix.shape)[...] = matrix
        octets = matrix.view(np.uint8)
        places = target.address + np.arange(len(octets))[:, None] * target.pitch + np.arange(octets.shape[1])
        self.written = (self.written + checksum(places, octets)) % 2**64

    def read(self, operand: Operand, rows: int, columns: int) -> NDArray[np.int64]:
        return _rows(self.activations, operand, rows, columns).astype(np.int64)

    def run(self, given: isa.Instruction) -> None:
        extent = isa.extent_of(given)
        rows, columns = extent.resolved(self.tokens) if extent else (1, 1)
        if not (rows and columns):
            return
        match given:
            case isa.SetTokens():
                self.tokens = given.tokens
            case isa.Load() | isa.Store():
                far = self.memory, Operand(given.memory, given.memory_pitch)
                buffer = given.buffer if isinstance(given, isa.Load) else Buffer.ACTIVATIONS
                near = self.buffers[buffer], Operand(given.address, given.pitch)
                source, target = (far, near) if isinstance(given, isa.Load) else (near, far)
                self.write(*target, _rows(*source, rows, columns))
            case isa.StartTokenScores() | isa.Schedule():
                self.fed[type(given)] = [given]
            case isa.StartReuseCheck():
                self.fed[isa.StartReuseCheck] = [
                    (given, self.read(given.operands.first, 1, len(isa.REUSE_INPUTS))[0])
                ]
            case isa.Compare() | isa.Samples():
                self.feed(given, rows, columns)
            case isa.Index():
                self.index(given, rows, columns)
            case isa.Gemm():
                self.write(self.activations, given.operands.target, self.gemm(given, rows, columns))
            case isa.Depthwise():
                self.write(self.activations, given.operands.target, self.depthwise(given, rows, columns))
            case isa.Vector():
                self.write(self.activations, given.operands.target, self.vector(given, rows, columns))
            case isa.Select():
                self.write(self.activations, given.operands.target, [*self.select(), -1])
            case isa.Decide():
                self.write(self.activations, given.operands.target, self.decide())

    def parameters(self, finish: isa.PointwiseArguments, columns: int) -> NDArray[Any]:
        records = self.buffers[Buffer.PARAMETERS].view(isa.PARAMETER).reshape(-1, self.machine.tile_records)
        return records[finish.parameters :, : self.machine.cols].ravel()[:columns]

    def gain(self, finish: isa.PointwiseArguments, columns: int) -> tuple[Scale, ArrayLike]:
        if not finish.channel_gain:
            return Scale(*finish.gain), finish.offset
        records = self.parameters(finish, columns)
        return Scale(records["gain_multiplier"], records["gain_shift"]), records["offset"]

    def pointwise(self, given: isa.Gemm | isa.Depthwise | isa.Vector, values: Integers) -> Integers:
        finish, (rows, columns), first_row = given.finish, values.shape, given.operands.extent.first_row
        scale = Scale(*finish.scale)
        if finish.scale_source is ScaleSource.CHANNEL:
            records = self.parameters(finish, columns)
            scale = Scale(records["scale_multiplier"], records["scale_shift"])
        elif finish.scale_source is ScaleSource.ROW:
            scale = Scale(*self.table[:, first_row : first_row + rows, None])
        has_other = finish.combine is not Combine.NONE
        gain, offset = self.gain(finish, columns)
        return sfu.pointwise(
            values.astype(np.int16) if finish.combine is Combine.MULTIPLY else values,
            scale,
            combine=finish.combine,
            other=self.read(given.operands.second, rows, 1 if finish.spread else columns) if has_other else 0,
            other_shift=finish.other_shift,
            activation=finish.activation,
            gain=gain,
            offset=offset,
            bits=8 * given.operands.target.type.size,
        )

    def patches(self, window: isa.Window, first: Operand, rows: int, depth: int, shift: int = 0) -> Integers:
        """The bytes under each output's taps, rows × taps × depth, read `shift` strides further right."""
        down, across = np.divmod(np.arange(rows), window.output_width)
        across += shift
        corners = first.address + down * first.pitch + across * window.output_step_x
        channels = np.lib.stride_tricks.sliding_window_view(self.activations.view(np.int8), depth)
        patches = np.full((rows, window.taps_y, window.taps_x, depth), window.padding_value, np.int8)
        for tap_y, tap_x in np.ndindex(window.taps_y, window.taps_x):
            y = down * window.stride_y - window.padding_y + tap_y * window.dilation_y
            x = across * window.stride_x - window.padding_x + tap_x * window.dilation_x
            inside = (y >= 0) & (y < window.input_height) & (x >= 0) & (x < window.input_width)
            places = corners[inside] + tap_y * window.tap_step_y + tap_x * window.tap_step_x
            patches[inside, tap_y, tap_x] = channels[places % 2**ADDRESS_BITS]
        return patches.reshape(rows, -1, depth)

    def finished(self, given: isa.Gemm | isa.Depthwise, sums: Integers) -> Integers:
        if given.has_bias:
            sums = (sums + self.parameters(given.finish, sums.shape[1])["bias"]).astype(np.int32)
        return sums if given.operands.target.type is Type.INT32 else self.pointwise(given, sums)

    def gemm(self, given: isa.Gemm, rows: int, columns: int) -> Integers:
        depth = self.tokens if given.token_depth else given.depth
        patches = self.patches(given.window, given.operands.first, rows, depth).reshape(rows, -1)
        space = self.activations if given.from_activations else self.buffers[Buffer.WEIGHTS]
        stored = Operand(given.weights, given.weight_pitch)
        if given.transposed:
            weights = _rows(space, stored, columns, patches.shape[1]).T
        else:
            weights = _rows(space, stored, patches.shape[1], columns)
        return self.finished(given, gemm(patches, weights))

    def depthwise(self, given: isa.Depthwise, rows: int, columns: int) -> Integers:
        window, first = given.window, given.operands.first
        pixels = np.stack(
            [self.patches(window, first, rows, columns, j) for j in range(DEPTHWISE_MACS)], axis=2
        )
        pixels = pixels.reshape(rows, -1, columns)
        stored = Operand(given.weights, given.weight_pitch)
        weights = _rows(self.buffers[Buffer.WEIGHTS], stored, pixels.shape[1], columns)
        if given.maximum:
            return self.finished(given, pixels.max(axis=1, where=weights != 0, initial=-128).astype(np.int32))
        return self.finished(given, np.einsum("rtc,tc->rc", pixels, weights, dtype=np.int32))

    def vector(self, given: isa.Vector, rows: int, columns: int) -> Integers:
        extent, first, _, target = given.operands
        entries = slice(extent.first_row, extent.first_row + rows)
        if given.gathered:
            sources = self.table[0, entries]
            values = self.read(first, sources.max() + 1, columns)[sources]
        else:
            values = self.read(first, rows, columns)
        if given.operator is VectorOp.POINTWISE:
            return self.pointwise(given, values)
        if given.operator is VectorOp.LAYER_NORM:
            gain, offset = self.gain(given.finish, columns)
            return sfu.layer_norm(values, gain, offset, epsilon=given.epsilon, bits=8 * target.type.size)
        result = sfu.softmax(values, Scale(*given.finish.scale))
        self.table[:, entries] = np.asarray(result.normalizers).reshape(2, rows)
        if given.scored:
            self.fed[isa.StartTokenScores].append(result.probabilities)
        return result.weights

    def select(self) -> Integers:
        opened, *attention = self.fed.pop(isa.StartTokenScores)
        kept = tokens.surviving(tokens.importance(np.vstack(attention)), opened.threshold)
        self.tokens = len(kept)
        self.table[0, : self.tokens], self.table[1, : self.tokens] = kept, 0
        self.survivors.append(self.tokens)
        return kept

    def feed(self, given: isa.Compare | isa.Samples, rows: int, columns: int) -> None:
        pairs = np.column_stack([self.read(each, rows, columns).ravel() for each in given.operands[1:3]])
        if isinstance(given, isa.Compare):
            self.fed[isa.StartReuseCheck].append(pairs)
            return
        self.fed[isa.Schedule].append(pairs)
        opened, *blocks = self.fed[isa.Schedule]
        if sum(map(len, blocks)) == 2 * opened.samples:
            self.reads += read_schedule(np.vstack(blocks)[opened.samples :], self.layout).reads

    def decide(self) -> list[int]:
        (opened, record), *pairs = self.fed.pop(isa.StartReuseCheck)
        preview, last_preview = np.vstack(pairs).T
        decided = reuse.decision_record(
            record, preview, last_preview, opened.difference_limit, opened.distance_limit
        )
        self.reused = decided[0] in (reuse.ReuseReason.SACCADE, reuse.ReuseReason.STEADY)
        return decided

    def index(self, given: isa.Index, rows: int, columns: int) -> None:
        _, first, second, target = given.operands

        def blocks(operand: Operand) -> Integers:
            starts = (operand.address + block * given.step for block in range(given.op.products))
            return np.stack([self.read(operand._replace(address=at), rows, columns) for at in starts])

        if given.op is IndexOp.MAXIMA:
            self.write(self.activations, target, index_map.maxima(blocks(first)[0]))
        elif given.op is IndexOp.SPLIT:
            digits = index_map.split(blocks(first).swapaxes(0, 1))
            for block in range(digits.shape[1]):
                place = target._replace(address=target.address + block * given.target_step)
                self.write(self.activations, place, digits[:, block])
        else:
            scale = index_map.PixelMapping(given.half_stride, given.gain, given.shift, given.last_pixel)
            pixels = index_map.locate(
                blocks(first),
                blocks(second),
                scale,
                axis=int(not given.down),
                skipped=given.skipped * given.down,
            )
            self.write(self.activations, target, pixels)


def execute(
    instructions: Sequence[isa.Instruction], memory: Bytes, machine: Machine, layout: SensorLayout
) -> Execution:
    """Runs a program on a copy of `memory`, with buffers that start as zeros.

    The program must be valid, because the RTL's error statuses are not modelled.
    """
    executor, checksums = _Executor(machine, layout, memory), []
    for instruction in instructions:
        executor.written = 0
        executor.run(instruction)
        checksums.append(executor.written)
        if isinstance(instruction, isa.End) and (executor.reused or not instruction.if_reused):
            break
    decisions = RuntimeDecisions(tuple(executor.survivors), executor.reused)
    return Execution(decisions, executor.memory, executor.reads, checksums)
