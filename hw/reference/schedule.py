"""The sensor's read schedule for an index map: in which round each ADC converts which pixel."""

from collections import Counter
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike

from foveate.configs.errors import InputError
from foveate.configs.schema import Config


@dataclass(frozen=True, kw_only=True)
class SensorLayout:
    """How the frame's pixels are wired to the ADCs. Sizes are (width, height)."""

    frame: tuple[int, int]
    sub_array: tuple[int, int] = (2, 2)
    sub_groups: int = 4
    columns_per_adc: int = 1
    addressing: str = "per-adc"
    color: str = "mono"
    step: int = 1
    """The factor by which the frame is binned or skipped."""

    def __post_init__(self) -> None:
        if self.addressing not in ("per-adc", "row"):
            raise InputError(f"addressing must be per-adc or row; got {self.addressing!r}")
        if self.color not in ("mono", "bayer", "rgb"):
            raise InputError(f"color must be mono, bayer or rgb; got {self.color!r}")
        if min(*self.sub_array, self.sub_groups, self.columns_per_adc, self.step) < 1:
            raise InputError(f"sub_array, sub_groups, columns_per_adc and step must be positive; got {self}")
        if min(self.frame) < self.block:
            raise InputError(f"a {self.color} frame's sides must be at least {self.block}; got {self.frame}")

    @classmethod
    def from_config(cls, config: Config) -> Self:
        sensor, frame = config.sensor, config.workload.frame
        return cls(
            frame=frame,
            sub_array=sensor.sub_array,
            sub_groups=sensor.adc.sub_groups,
            columns_per_adc=sensor.adc.columns_per_adc,
            addressing=sensor.addressing,
            color=sensor.color,
            step=sensor.step(frame),
        )

    @property
    def block(self) -> int:
        """The side of the square of pixels that a sample reads."""
        return 2 if self.color == "bayer" else 1

    @property
    def slots_per_round(self) -> int:
        return 3 if self.color == "rgb" else 1

    @property
    def adc_span(self) -> int:
        """The columns of the pixel array that one ADC serves."""
        return self.sub_array[0] * self.columns_per_adc

    def on_array(self, at: int) -> int:
        """A frame row's or column's place on the pixel array. Whole blocks are skipped."""
        return at // self.block * self.block * self.step + at % self.block

    def sub_array_row(self, row: int) -> int:
        return self.on_array(row) // self.sub_array[1]

    def adc_column(self, column: int) -> int:
        return self.on_array(column) // self.adc_span

    @property
    def block_rows(self) -> int:
        return -(-self.frame[1] // self.block)

    @cached_property
    def adcs(self) -> tuple[int, int]:
        """The numbers of sub-groups and of ADC columns, up to the last that the frame reaches."""
        groups = 0
        for row in range(self.frame[1]):
            if (groups := max(groups, self.sub_array_row(row) % self.sub_groups + 1)) == self.sub_groups:
                break
        return groups, self.adc_column(self.frame[0] - 1) + 1


class Read(NamedTuple):
    """One conversion: in `round`, the ADC of `sub_group` in ADC column `column` converts `pixel`.

    `pixel` is a (row, column).
    """

    round: int
    sub_group: int
    column: int
    pixel: tuple[int, int]


class ConversionSchedule(NamedTuple):
    reads: list[Read]
    slots: int


def _selected(samples: ArrayLike, layout: SensorLayout) -> list[tuple[int, int]]:
    """The pixels that the samples read, each once.

    They are sorted by row, and within a row by block row and then in the samples' order.
    """
    pairs = np.asarray(samples).reshape(-1, 2)
    width, height = layout.frame
    if ((pairs < 0) | (pairs >= (height, width))).any():
        raise InputError(f"the index map reads outside the {width}×{height} frame")
    block = layout.block
    # The last block of an odd side starts early, and overlaps the one before.
    corners = np.minimum(pairs // block * block, (height - block, width - block))
    pixels = dict.fromkeys(
        (top + down, left + across)
        for top, left in sorted(corners.tolist(), key=lambda corner: corner[0])
        for down, across in np.ndindex(block, block)
    )
    return sorted(pixels, key=lambda pixel: pixel[0])


def read_schedule(samples: ArrayLike, layout: SensorLayout) -> ConversionSchedule:
    """The reads for (row, column) samples, in the order in which the sensor controller emits them.

    Each pixel takes its ADC's first free round. With `row` addressing that is no earlier than the round in
    which its sub-group is done with the rows of sub-arrays above.
    """
    free: Counter[tuple[int, int]] = Counter()
    finish: Counter[int] = Counter()
    opens: dict[int, int] = {}
    reads = []
    for row, column in _selected(samples, layout):
        sub_array_row, adc_column = layout.sub_array_row(row), layout.adc_column(column)
        group = sub_array_row % layout.sub_groups
        earliest = opens.setdefault(sub_array_row, finish[group]) if layout.addressing == "row" else 0
        taken = max(free[group, adc_column], earliest)
        free[group, adc_column] = taken + 1
        finish[group] = max(finish[group], taken + 1)
        reads.append(Read(taken, group, adc_column, (row, column)))
    return ConversionSchedule(reads, max(finish.values(), default=0) * layout.slots_per_round)
