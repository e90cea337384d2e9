"""From the Gaussian sums to the sensor's reads: the index unit and the sensor controller."""

from foveate.hw.rtl.sensor.controller import SensorController
from foveate.hw.rtl.sensor.index_unit import IndexUnit

__all__ = ["IndexUnit", "SensorController"]
