"""The sizes that follow from a config, on which the compiler, the cycle model and the RTL agree."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

from foveate.configs.schema import AcceleratorConfig, DramConfig
from foveate.hw.isa.numbers import MAX_ROW

MAX_SIDE, MAX_KIB = 64, 65_536
"""The largest side of an array, and the largest buffer, that RTL is generated for."""
RECORD_BYTES = 16
"""The size of a record in the parameter buffer, which is also the narrowest beat on the memory bus."""
MAX_BUS_BYTES = 64
MACRO_KIB = 32
"""The largest SRAM macro. A larger one is too slow for the clock."""
ACCUMULATOR_ROWS = 256
READ_LATENCY = 4
"""Cycles from a request to the weight or activation buffer to its data."""
ACTIVATION_WAYS, WEIGHT_WAYS = 4, 2
BEAT_FRACTION = 1024
DEPTHWISE_MACS = 3
"""The multipliers that the depthwise engine has for each channel."""
MAX_DEPTHWISE_TAPS = 64


def ceil_div(a: int, b: int) -> int:
    return -(-a // b)


def round_up(value: int, step: int) -> int:
    return ceil_div(value, step) * step


def _power_of_two_over(value: int) -> int:
    return 1 << (value - 1).bit_length()


@dataclass(frozen=True)
class Banks:
    """The geometry of a banked buffer, in bytes.

    A line is one word from each way, and a bank has an SRAM for each way.
    """

    word: int
    ways: int
    kib: int

    @cached_property
    def line(self) -> int:
        return self.word * self.ways

    @cached_property
    def capacity(self) -> int:
        return round_up(self.kib * 1024, self.line)

    @cached_property
    def bank(self) -> int:
        """A bank's bytes: the largest power of two that gives four banks or more, and at least a line.

        The last bank may be shorter.
        """
        return max(self.line, 1 << (self.capacity // 4).bit_length() - 1)

    @property
    def sizes(self) -> list[int]:
        return [min(self.bank, self.capacity - start) for start in range(0, self.capacity, self.bank)]


@dataclass(frozen=True, kw_only=True)
class Machine:
    """The sizes of one accelerator: its systolic array and its buffers."""

    rows: int
    cols: int
    double_buffer: bool
    weight_kib: int
    activation_kib: int

    @classmethod
    def of(cls, array: AcceleratorConfig) -> Self:
        return cls(
            rows=array.rows,
            cols=array.cols,
            double_buffer=array.double_buffer,
            weight_kib=array.weight_kib,
            activation_kib=array.activation_kib,
        )

    @cached_property
    def word(self) -> int:
        """The bytes in a buffer's word, chosen so that a line holds any vector.

        This relies on int32 vectors starting a whole number of vectors after a word's start.
        """
        word = _power_of_two_over(max(RECORD_BYTES, self.rows, self.cols))
        return 2 * word if 3 * word < 4 * self.cols < 4 * word else word

    @cached_property
    def bus(self) -> int:
        """The bytes in a beat of the DMA, which grows with the array so as to keep it fed."""
        return min(self.word, MAX_BUS_BYTES)

    @cached_property
    def activations(self) -> Banks:
        return Banks(self.word, ACTIVATION_WAYS, self.activation_kib)

    @cached_property
    def weights(self) -> Banks:
        return Banks(self.word, WEIGHT_WAYS, self.weight_kib)

    @cached_property
    def tile_records(self) -> int:
        """The records that a tile of columns takes in the parameter buffer, the spare ones included."""
        return _power_of_two_over(self.cols)

    @cached_property
    def parameter_tiles(self) -> int:
        """The tiles that the parameter buffer holds, which is room for two of the longest rows."""
        return 2 * ceil_div(MAX_ROW, self.cols)

    def rtl_limit(self, *, buffers: bool = True) -> str | None:
        """The limit that keeps RTL from being generated for this machine, if there is one."""
        for key in ("rows", "cols"):
            if (side := getattr(self, key)) > MAX_SIDE:
                return f"for RTL, accelerator.{key} must be from 1 to {MAX_SIDE}; got {side}"
        for key in ("weight_kib", "activation_kib") if buffers else ():
            if (kib := getattr(self, key)) > MAX_KIB:
                return f"for RTL, accelerator.{key} must be at most {MAX_KIB:,}; got {kib:,}"
        return None

    def tiles(self, columns: int) -> int:
        return ceil_div(columns, self.cols)


@dataclass(frozen=True)
class MemoryTiming:
    """A memory of fixed latency, in the accelerator's cycles."""

    latency: int
    beat_cost: int
    """The memory's time for `RECORD_BYTES`, in 1/`BEAT_FRACTION` of a cycle."""

    @classmethod
    def of(cls, dram: DramConfig, clock_mhz: float) -> Self:
        ghz = clock_mhz / 1e3
        cost = round(RECORD_BYTES * ghz / dram.gbytes_per_s * BEAT_FRACTION)
        return cls(round(dram.latency_ns * ghz), max(BEAT_FRACTION * RECORD_BYTES // MAX_BUS_BYTES, cost))

    def beat(self, size_bytes: int) -> int:
        """The time of a beat of this size, in the same unit. The bus moves at most a beat a cycle."""
        return max(BEAT_FRACTION, self.beat_cost * size_bytes // RECORD_BYTES)
