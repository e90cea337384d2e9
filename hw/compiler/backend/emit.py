"""Turning steps into instructions on blocks of rows and chunks of columns, with their DMA transfers."""

from collections.abc import Callable, Hashable, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from foveate.hw.compiler.backend.blocks import BlockPlanner, transfer_fields
from foveate.hw.compiler.backend.memory_map import MemoryMap
from foveate.hw.compiler.backend.placement import (
    DoesNotFit,
    Placement,
    StepTiling,
)
from foveate.hw.compiler.backend.program import Program
from foveate.hw.compiler.backend.steps import Allocation, Step, View
from foveate.hw.isa import instructions as isa
from foveate.hw.isa.gemm_command import ADDRESS_BITS, TAP_BITS
from foveate.hw.isa.instructions import Buffer, Extent, Type
from foveate.hw.isa.machine import ACCUMULATOR_ROWS, RECORD_BYTES, Machine, ceil_div, round_up
from foveate.hw.isa.numbers import MAX_ROW
from foveate.hw.isa.registers import PAGE_BYTES

MAX_INSTRUCTIONS = 500_000
_MOST_COLUMNS = 1 << 15
"""The SFU counts an instruction's columns in 16 bits."""

Listing = list[tuple[str, isa.Instruction]]
CycleModel = Callable[[Sequence[isa.Instruction]], int]


class Tiling(NamedTuple):
    """The choices that change a program's time, and not its results."""

    reserved_rows: int = ACCUMULATOR_ROWS
    """A tensor stays on chip only if each step still has room to stream this many rows from DRAM."""
    chunk_share: float = 1.0
    """The share of half the weight buffer that a chunk of weights may fill. Smaller chunks arrive sooner."""


class _DoubleBuffer:
    """A buffer of which one half is loaded while the other is in use."""

    def __init__(self, early: Listing) -> None:
        self.held: list[Hashable] = [None, None]
        self.in_use = 1
        self.early = early
        """The group that the next load joins, just after the last instruction that used the buffer."""


def _records(step: Step, first: int, count: int, machine: Machine) -> ArrayLike:
    records, columns = np.zeros((machine.tiles(count), machine.tile_records), isa.PARAMETER), np.arange(count)
    for name, values in step.parameters.items():
        by_column = np.broadcast_to(values, step.instruction.operands.extent.columns)
        records[name][np.divmod(columns, machine.cols)] = by_column[first : first + count]
    return records.view(np.int8)


def _columns(weights: Allocation, first: int, count: int) -> ArrayLike:
    assert weights.content
    return np.reshape(weights.content(), (weights.rows, weights.columns))[:, first : first + count]


class _Emitter:
    def __init__(self, placement: Placement, chunk_share: float) -> None:
        self.machine = machine = placement.machine
        self.placement, self.chunk_share = placement, chunk_share
        self.groups: list[Listing] = [[]]
        self.halves = {
            buffer: _DoubleBuffer(self.groups[0]) for buffer in (Buffer.WEIGHTS, Buffer.PARAMETERS)
        }
        self.memory = MemoryMap(placement.lives)
        self.chunks: dict[tuple[Step | Allocation, int, int], View] = {}
        self.half_bytes = (machine.weights.capacity - machine.word) // 2
        self.half_tiles = machine.parameter_tiles // 2

    def put(self, step: Step, instruction: isa.Instruction) -> None:
        if len(self.groups) > MAX_INSTRUCTIONS:
            raise DoesNotFit(
                f"{step.layer} takes the program past {MAX_INSTRUCTIONS:,} instructions on these buffers",
                "weight_kib",
                "activation_kib",
            )
        self.groups.append([(step.layer, instruction)])

    def packed(
        self, key: tuple[Step | Allocation, int, int], size: int, content: Callable[[], ArrayLike]
    ) -> View:
        """A chunk of weights or parameters. It lies in memory on its own, so that it loads in whole beats."""
        if key not in self.chunks:
            self.chunks[key] = View(
                Allocation("", 1, size, Type.INT8, external=True, content=content), 0, size, 1, size
            )
        return self.chunks[key]

    def preload(self, step: Step, buffer: Buffer, view: View, half_size: int) -> int:
        """Loads the view into the idle half unless it is already held, and returns its half's number."""
        halves = self.halves[buffer]
        if view not in halves.held:
            halves.held[1 - halves.in_use] = view
            fields = transfer_fields(
                self.memory, view, Extent(view.rows), (1 - halves.in_use) * half_size, view.row_bytes
            )
            halves.early.append((step.layer, isa.Load(*fields, buffer, overlap=True)))
        halves.in_use = halves.held.index(view)
        return halves.in_use

    def chunk_columns(self, step: Step) -> int:
        columns = step.group.outputs if step.group else step.instruction.operands.extent.columns
        cols = self.machine.cols
        most = self.half_tiles * cols if step.parameters else _MOST_COLUMNS
        if step.weights:
            fitting = self.half_bytes // step.weights.rows
            most = min(most, fitting, max(int(self.chunk_share * fitting), cols))
        if not most:
            raise DoesNotFit(
                f"{step.layer} does not fit in accelerator.weight_kib = {self.machine.weight_kib}",
                "weight_kib",
            )
        if columns <= most:
            return int(columns)
        if most < cols:
            return 1 << most.bit_length() - 1
        return round_up(ceil_div(columns, ceil_div(columns, most // cols * cols)), cols)

    def chunk(self, step: Step, instruction: Any, first: int, count: int) -> None:
        """Emits the instruction for `count` of its columns, and the loads of their weights."""
        operands, machine, used = instruction.operands, self.machine, []
        moved = {"target": operands.target}
        if isinstance(instruction, isa.Vector):
            moved["first"] = operands.first
        if not (instruction.finish.spread or getattr(instruction, "from_activations", False)):
            moved["second"] = operands.second
        shifted = {role: at._replace(address=at.address + first * at.type.size) for role, at in moved.items()}
        if step.group or isinstance(instruction, isa.Depthwise):
            skipped = first // step.group.outputs * step.group.inputs if step.group else first
            shifted["first"] = operands.first._replace(
                address=(operands.first.address + skipped) % 2**ADDRESS_BITS
            )
        changes: dict[str, Any] = {
            "operands": operands._replace(extent=operands.extent._replace(columns=count), **shifted)
        }
        if step.weights:
            content = partial(_columns, step.weights, first, count)
            view = self.packed((step.weights, first, count), step.weights.rows * count, content)
            half = self.preload(step, Buffer.WEIGHTS, view, self.half_bytes)
            changes |= {"weights": half * self.half_bytes, "weight_pitch": count}
            used.append(Buffer.WEIGHTS)
        elif isinstance(instruction, isa.Gemm):
            address, pitch, _ = operands.second
            changes |= {
                "weights": address + first * (pitch if instruction.transposed else 1),
                "weight_pitch": pitch,
            }
        if step.parameters:
            tile_bytes = machine.tile_records * RECORD_BYTES
            size, content = machine.tiles(count) * tile_bytes, partial(_records, step, first, count, machine)
            view = self.packed((step, first, count), size, content)
            half = self.preload(step, Buffer.PARAMETERS, view, self.half_tiles * tile_bytes)
            changes["finish"] = instruction.finish._replace(parameters=half * self.half_tiles)
            used.append(Buffer.PARAMETERS)
        self.put(step, instruction._replace(**changes))
        for buffer in used:
            self.halves[buffer].early = self.groups[-1]

    def work(self, step: Step, instruction: Any, last_store: isa.Store | None) -> None:
        """Emits a block's instructions. `last_store`, of the previous block, overlaps the first of them."""
        if isinstance(instruction, isa.Gemm | isa.Depthwise | isa.Vector):
            columns, width = instruction.operands.extent.columns, self.chunk_columns(step)
            run = step.group.outputs if step.group else columns
            for start in range(0, columns, run):
                for first in range(start, start + run, width):
                    self.chunk(step, instruction, first, min(width, start + run - first))
                    if last_store and not first:
                        self.put(step, last_store)
        else:
            self.put(step, instruction)

    def blocks(self, step: Step, tiling: StepTiling) -> None:
        blocks, last_store = BlockPlanner(step, tiling, self.placement, self.memory).blocks(), None
        for block, following in zip(blocks, [*blocks[1:], None], strict=True):
            for load in block.loads:
                if not load.overlap:
                    self.put(step, load)
            self.work(step, block.instruction, last_store)
            for load in following.loads if following else ():
                if load.overlap:
                    self.put(step, load)
            last_store = block.store if block.store and block.store.overlap else None
            if block.store and not last_store:
                self.put(step, block.store)

    def control(self, step: Step) -> None:
        self.put(step, step.instruction)
        if isinstance(step.instruction, isa.End):
            # A frame that ends here loads nothing for what follows.
            for halves in self.halves.values():
                halves.early = self.groups[-1]

    @property
    def listing(self) -> Listing:
        return [line for group in self.groups for line in group]


def _fastest(step: Step, choices: list[StepTiling], emitter: _Emitter, cycles_of: CycleModel) -> StepTiling:
    def cycles_alone(choice: StepTiling) -> int:
        trial = _Emitter(emitter.placement, emitter.chunk_share)
        trial.blocks(step, choice)
        tokens = isa.SetTokens(min(step.rows, isa.MAX_TOKENS))
        return cycles_of([tokens, *(instruction for _, instruction in trial.listing), isa.End()])

    return min(choices, key=cycles_alone) if len(choices) > 1 else choices[0]


def _check_sizes(step: Step) -> None:
    instruction = step.instruction
    by_row = isinstance(instruction, isa.Vector) and instruction.operator is not isa.VectorOp.POINTWISE
    if by_row and instruction.operands.extent.columns > MAX_ROW:
        raise DoesNotFit(f"{step.layer} has rows of more than the SFU's {MAX_ROW:,} values")
    if step.convolution and max(max(pair) for pair in step.convolution[2:]) >= 2**TAP_BITS:
        raise DoesNotFit(f"{step.layer} has a kernel, stride, dilation or padding of over {2**TAP_BITS - 1}")
    if isinstance(instruction, isa.StartTokenScores) and instruction.heads > isa.MAX_HEADS:
        raise DoesNotFit(f"{step.layer} has more than the token selector's {isa.MAX_HEADS} heads")


def emit(steps: Sequence[Step], machine: Machine, tiling: Tiling, cycles_of: CycleModel) -> Program:
    """Builds the program, with each step cut into the blocks that `cycles_of` finds fastest.

    Raises `DoesNotFit`, which names the layer and the limit.
    """
    for step in steps:
        _check_sizes(step)
    placement = Placement(steps, machine, tiling.reserved_rows)
    emitter = _Emitter(placement, tiling.chunk_share)
    for at, step in enumerate(steps):
        if step.views:
            emitter.blocks(step, _fastest(step, placement.choices(at), emitter, cycles_of))
        else:
            emitter.control(step)
        emitter.memory.release(at)
    listing = [*emitter.listing, (steps[-1].layer, isa.End())]
    code = len(listing) * isa.INSTRUCTION_BYTES
    instructions = tuple(
        each._replace(memory=each.memory + code) if isinstance(each, isa.Load | isa.Store) else each
        for _, each in listing
    )
    addresses = {tensor: code + address for tensor, address in emitter.memory.addresses.items()}
    size = round_up(code + emitter.memory.size, PAGE_BYTES)
    if size >= 2**ADDRESS_BITS:
        raise DoesNotFit(
            f"the program needs {size / 2**30:.1f} GiB of memory, and the accelerator addresses 4"
        )
    return Program(instructions, tuple(layer for layer, _ in listing), addresses, size)
