"""Which sub-array and ADC serve each pixel of the frame."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from foveate.configs.schema import CameraSensorConfig, SensorConfig

Indices = NDArray[np.int64]


@dataclass(frozen=True)
class Geometry:
    """A frame on the pixel array. Its corner is on the corner of sub-group 0's first sub-array."""

    frame: tuple[int, int]
    sub_array: tuple[int, int] = (2, 2)
    sub_groups: int = 4
    columns_per_adc: int = 1
    addressing: str = "per-adc"
    color: str = "mono"
    step: int = 1
    """The pitch of the frame's pixels on the array: more than 1 when the frame is binned or skipped."""

    @classmethod
    def of(cls, sensor: CameraSensorConfig, frame: tuple[int, int]) -> Self:
        addressing, step = "row", 1
        if isinstance(sensor, SensorConfig):
            addressing, step = sensor.addressing, sensor.step(frame)
        adc = sensor.adc
        return cls(
            frame, sensor.sub_array, adc.sub_groups, adc.columns_per_adc, addressing, sensor.color, step
        )

    @property
    def block(self) -> int:
        """The side of the square of pixels that one sample reads."""
        return 2 if self.color == "bayer" else 1

    @property
    def conversions_per_pixel(self) -> int:
        return 3 if self.color == "rgb" else 1

    def _on_array(self, at: Indices) -> Indices:
        # A Bayer sensor skips whole quads, so that the colour pattern survives.
        return at if self.step == 1 else at * self.step - at % self.block * (self.step - 1)

    def sub_array_row(self, rows: Indices) -> Indices:
        return self._on_array(rows) // self.sub_array[1]

    def adc_column(self, columns: Indices) -> Indices:
        return self._on_array(columns) // (self.sub_array[0] * self.columns_per_adc)

    def block_start(self, at: Indices, axis: int) -> Indices:
        """The first row (axis 1) or column (axis 0) of the block that a sample reads."""
        return (at - at % self.block).clip(max=self.frame[axis] - self.block)

    @property
    def adc_columns(self) -> int:
        """The count of ADC columns that serve the frame."""
        return int(self.adc_column(np.array([self.frame[0] - 1]))[0]) + 1
