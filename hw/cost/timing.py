"""The cycle model of a program. `plan` finds each instruction's work, and `issue_times` adds the waits."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from enum import Enum, auto
from typing import NamedTuple

from foveate.hw.cost import durations
from foveate.hw.isa import instructions as isa
from foveate.hw.isa.instructions import ScaleSource, Type, VectorOp
from foveate.hw.isa.machine import (
    ACCUMULATOR_ROWS,
    BEAT_FRACTION,
    DEPTHWISE_MACS,
    RECORD_BYTES,
    Machine,
    MemoryTiming,
    ceil_div,
)
from foveate.hw.isa.numbers import Combine
from foveate.hw.reference.executor import RuntimeDecisions
from foveate.hw.reference.schedule import SensorLayout

# The fixed cycles of the sequencer's and the DMA's state machines, beyond the memory's latency and beats.
_FETCH_CYCLES, _DECODE_CYCLES, _LOAD_CYCLES, _STORE_CYCLES = 5, 2, 5, 8
_UNITS = {
    isa.Gemm: "gemm_engine",
    isa.Depthwise: "depthwise_engine",
    isa.Vector: "sfu",
    isa.StartTokenScores: "token_selector",
    isa.Select: "token_selector",
    isa.StartReuseCheck: "preprocessor",
    isa.Compare: "preprocessor",
    isa.Decide: "preprocessor",
    isa.Index: "index_unit",
    isa.Schedule: "sensor_controller",
    isa.Samples: "sensor_controller",
    isa.Load: "dma",
    isa.Store: "dma",
}


class WorkKind(Enum):
    NOTHING = auto()
    CORE = auto()
    LOAD = auto()
    STORE = auto()


class InstructionWork(NamedTuple):
    kind: WorkKind
    unit: str
    amount: int = 0
    """The core's cycles, or a transfer's beats."""
    sensor: tuple[int, int] | None = None
    """The `samples` and `passes` of `sensor_wait`, if the sensor controller then works on alone."""
    overlaps: bool = False
    """Whether it is a transfer that does not wait for the core."""
    bus: int = RECORD_BYTES
    """The bytes in a beat of the instruction's own fetch."""
    beat_bytes: int = RECORD_BYTES
    """The bytes in a beat of its transfer."""


class WorkPlan(NamedTuple):
    works: list[InstructionWork]
    """The work of each instruction that is reached."""
    by_instruction: list[dict[str, int]]
    counts: Counter[str]
    """The totals.

    They are `macs`, `array_cycles`, `sfu_elements`, `depthwise_macs`, `memory_beats`, `memory_bytes`, and
    each buffer's `_read_bytes` and `_write_bytes`.
    """


def _beats(address: int, pitch: int, rows: int, size: int, beat: int) -> int:
    """The beats of `beat` bytes in a transfer. The rows' alignment repeats every `beat` rows."""
    return sum(
        ceil_div((address + row * pitch) % beat + size, beat) * ceil_div(rows - row, beat)
        for row in range(min(rows, beat))
    )


class _Planner:
    def __init__(self, machine: Machine, decisions: RuntimeDecisions) -> None:
        self.machine, self.survivors = machine, iter(decisions.survivors)
        self.tokens = self.samples = self.fed = 0
        self.port_is_free = False
        self.counts: dict[str, int] = {}
        """The counts of the latest instruction's work."""

    def work(self, given: isa.Instruction) -> InstructionWork:
        extent, unit = isa.extent_of(given), _UNITS.get(type(given), "sequencer")
        rows, columns = extent.resolved(self.tokens) if extent else (1, 1)
        self.counts = defaultdict(
            int, memory_beats=isa.INSTRUCTION_BYTES // self.machine.bus, memory_bytes=isa.INSTRUCTION_BYTES
        )
        if isinstance(given, isa.Load | isa.Store):
            overlaps = given.overlap and (isinstance(given, isa.Load) or self.port_is_free)
            moved = (
                self.transfer(given, rows, columns)
                if rows and columns
                else InstructionWork(WorkKind.NOTHING, unit)
            )
            return moved._replace(overlaps=overlaps)
        if isinstance(given, isa.End) or not (rows and columns):
            return InstructionWork(WorkKind.NOTHING, unit)
        self.port_is_free = isa.leaves_port_free(given)
        if isinstance(given, isa.Schedule):
            self.samples, self.fed = given.samples, 0
            return InstructionWork(WorkKind.CORE, unit, 0, (self.samples, 0))
        cycles = self.core_cycles(given, rows, columns)
        if isinstance(given, isa.Samples):
            self.fed += rows * columns
            if self.fed % self.samples == 0:
                return InstructionWork(WorkKind.CORE, unit, cycles, (self.samples, self.fed // self.samples))
        return InstructionWork(WorkKind.CORE, unit, cycles)

    def transfer(self, given: isa.Load | isa.Store, rows: int, size: int) -> InstructionWork:
        is_records = isinstance(given, isa.Load) and given.buffer is isa.Buffer.PARAMETERS
        beat = RECORD_BYTES if is_records else self.machine.bus
        beats = _beats(given.memory, given.memory_pitch, rows, size, beat)
        self.counts["memory_beats"] += beats
        self.counts["memory_bytes"] += beats * beat
        if isinstance(given, isa.Store):
            self.counts["activations_read_bytes"] += rows * size
            return InstructionWork(WorkKind.STORE, "dma", beats, beat_bytes=beat)
        self.counts[f"{given.buffer.name.lower()}_write_bytes"] += rows * size
        return InstructionWork(WorkKind.LOAD, "dma", beats, beat_bytes=beat)

    def core_cycles(self, given: isa.Instruction, rows: int, columns: int) -> int:
        machine, counts, values = self.machine, self.counts, rows * columns
        if isinstance(given, isa.SetTokens):
            self.tokens = given.tokens
            return 1
        if not isinstance(given, isa.SIZED):
            return 2
        _, first, second, target = given.operands
        if isinstance(given, isa.Select):
            before, self.tokens = self.tokens, next(self.survivors)
            return durations.select_duration(machine, before)
        if not isinstance(given, isa.Gemm | isa.Depthwise | isa.Vector):
            blocks = given.op.products if isinstance(given, isa.Index) else 1
            counts["activations_read_bytes"] += values * blocks * (first.type.size + second.type.size)
            return durations.planning_duration(given, machine, rows, columns)
        finish = given.finish
        counts["activations_write_bytes"] += values * target.type.size
        counts["activations_read_bytes"] += values * second.type.size * (finish.combine is not Combine.NONE)
        counts["parameters_read_bytes"] += (
            columns * RECORD_BYTES * (finish.channel_gain or finish.scale_source is ScaleSource.CHANNEL)
        )
        if isinstance(given, isa.Gemm):
            return self.gemm_cycles(given, rows, columns)
        if isinstance(given, isa.Depthwise):
            return self.depthwise_cycles(given, rows, columns)
        counts["activations_read_bytes"] += values * first.type.size
        counts["sfu_elements"] += values * (1 if given.operator is VectorOp.POINTWISE else 2)
        return durations.vector_duration(given, machine, rows, columns)

    def depthwise_cycles(self, given: isa.Depthwise, rows: int, columns: int) -> int:
        kernel = DEPTHWISE_MACS * given.window.taps_x * given.window.taps_y
        self.counts["macs"] = self.counts["depthwise_macs"] = rows * kernel * columns
        self.counts["sfu_elements"] += rows * columns * (given.operands.target.type is not Type.INT32)
        self.counts["activations_read_bytes"] += durations.depthwise_reads(given.window, rows) * columns
        self.counts["weights_read_bytes"] += kernel * columns
        return durations.depthwise_duration(given, self.machine, rows, columns)

    def gemm_cycles(self, given: isa.Gemm, rows: int, columns: int) -> int:
        machine, counts = self.machine, self.counts
        taps, depth = (
            given.window.taps_x * given.window.taps_y,
            self.tokens if given.token_depth else given.depth,
        )
        array = durations.array_cycles(
            machine,
            m=rows,
            k_tiles=taps * ceil_div(depth, machine.rows),
            n_tiles=machine.tiles(columns),
            transposed=given.transposed,
        )
        self.counts["macs"] = rows * taps * depth * columns
        counts["array_cycles"] += array
        counts["sfu_elements"] += rows * columns * (given.operands.target.type is not Type.INT32)
        counts["activations_read_bytes"] += rows * taps * depth * machine.tiles(columns)
        stationary = "activations_read_bytes" if given.from_activations else "weights_read_bytes"
        counts[stationary] += taps * depth * columns * ceil_div(rows, ACCUMULATOR_ROWS)
        return durations.gemm_duration(given, machine, array)


def plan(instructions: Sequence[isa.Instruction], machine: Machine, decisions: RuntimeDecisions) -> WorkPlan:
    planner, works, counts, decided = _Planner(machine, decisions), [], [], False
    total: Counter[str] = Counter()
    for instruction in instructions:
        works.append(planner.work(instruction)._replace(bus=machine.bus))
        counts.append(planner.counts)
        total.update(planner.counts)
        decided |= isinstance(instruction, isa.Decide)
        if isinstance(instruction, isa.End) and (not instruction.if_reused or (decisions.reused and decided)):
            break
    return WorkPlan(works, counts, total)


def core_cycles(work: InstructionWork, layout: SensorLayout | None) -> int:
    if work.sensor is None:
        return work.amount
    if layout is None:
        raise ValueError("a program with a read schedule needs the sensor's layout")
    return work.amount + durations.sensor_wait(layout, *work.sensor)


def busy_cycles(works: Sequence[InstructionWork], layout: SensorLayout | None) -> int:
    """The cycles in which the core is at work. In the rest it waits for memory."""
    return sum(core_cycles(work, layout) for work in works if work.kind is WorkKind.CORE)


def issue_times(
    works: Sequence[InstructionWork], memory: MemoryTiming, layout: SensorLayout | None
) -> list[int]:
    """The cycle in which each instruction is issued. The program takes one more than the last."""

    def access(beats: int, size_bytes: int) -> int:
        return memory.latency + ceil_div((beats - 1) * memory.beat(size_bytes), BEAT_FRACTION)

    bus = works[0].bus if works else RECORD_BYTES
    fetch, times = access(isa.INSTRUCTION_BYTES // bus, bus) + _FETCH_CYCLES, []
    now = core_free = 0
    for work in works:
        now += fetch
        if not work.overlaps:
            now = max(now, core_free)
        now += _DECODE_CYCLES
        times.append(now)
        now += 1
        if work.kind is WorkKind.CORE:
            core_free = now + core_cycles(work, layout)
        elif work.amount:
            now += access(work.amount, work.beat_bytes) + (
                _STORE_CYCLES if work.kind is WorkKind.STORE else _LOAD_CYCLES
            )
    return times
