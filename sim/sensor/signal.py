"""The image that the sensor delivers: shot noise, droop, read noise and quantisation."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from foveate.configs.schema import Config, SensorConfig
from foveate.sim.core.workload import IndexMap
from foveate.sim.sensor.motion import motion_px

_GAMMA = 2.2
_LIGHT = (np.arange(256) / 255) ** _GAMMA
_USUAL_PIXEL_UM = 3.0
"""The pixel that the config's signal and full well are given for."""
_LUMA = (0.2126, 0.7152, 0.0722)


class SensorTiming(NamedTuple):
    """What a frame's simulated timing does to its image."""

    droop_percent: float = 0.0
    shear_px: int = 0
    """How far the scene moves sideways between the first row and the last."""

    @classmethod
    def of(cls, config: Config, droop_percent: float, skew_ms: float) -> "SensorTiming":
        """The droop is rounded to a whole percent, so that designs that differ slightly share an image."""
        return cls(round(droop_percent), motion_px(config, skew_ms))


def droop_percent(sensor: SensorConfig, hold_ms: float) -> float:
    """The share of its signal that a pixel loses while it is held in the analog buffers."""
    remaining: float = (1 - sensor.noise.droop_percent_per_ms / 100) ** hold_ms
    return 100 * (1 - remaining)


def deliver(
    frame: NDArray[np.uint8],
    index_map: IndexMap,
    sensor: SensorConfig,
    *,
    droop_percent: float,
    seed: int = 0,
) -> NDArray[np.uint8]:
    """The index map's samples as the sensor delivers them, in an image of height × width × 3."""
    height, width, _ = frame.shape
    rows, columns = index_map.pixels[..., 0].astype(np.int64), index_map.pixels[..., 1]
    # A pixel that is sampled twice is converted once, so both samples have the same noise.
    addresses, sample_of = np.unique(rows * width + columns, return_inverse=True)
    light = _LIGHT[frame.reshape(-1, 3)[addresses]]
    codes = _digitised(light, sensor, _summed_pixels(sensor, (width, height)), droop_percent, seed)
    return codes[sample_of.reshape(rows.shape)]


def deliver_binned(
    frame: NDArray[np.uint8],
    corner: tuple[int, int],
    size: tuple[int, int],
    binning: int,
    sensor: SensorConfig,
    *,
    droop_percent: float,
    seed: int = 0,
) -> NDArray[np.uint8]:
    """A rectangle's bins as the sensor delivers them. A bin's charge is summed, and so read once."""
    (x, y), (width, height) = corner, size
    lines = _LIGHT[frame[y : y + height, x : x + width]].reshape(-1, binning, width, 3).mean(axis=1)
    light = lines.reshape(-1, binning, 3).mean(axis=1)
    of_one_colour = binning**2 / (4 if sensor.color == "bayer" else 1)
    summed = _summed_pixels(sensor, (frame.shape[1], frame.shape[0])) * of_one_colour
    return _digitised(light, sensor, summed, droop_percent, seed).reshape(height // binning, -1, 3)


def _summed_pixels(sensor: SensorConfig, frame: tuple[int, int]) -> int:
    """The array's pixels in one pixel of the frame."""
    return sensor.step(frame) ** 2 if sensor.frame_mode == "bin" else 1


def _digitised(
    light: NDArray[np.float64], sensor: SensorConfig, pixels: float, droop_percent: float, seed: int
) -> NDArray[np.uint8]:
    """N×3 bytes, for N×3 linear light on so many pixels each.

    The gain puts white, or a full well if that is less, at the ADC's top code.
    """
    noise, rng = sensor.noise, np.random.default_rng(seed)
    if sensor.color == "mono" and (sensor.channels or 1) < 3:
        light = (light @ _LUMA)[:, None]
    area = pixels * (sensor.pixel_um / _USUAL_PIXEL_UM) ** 2
    white_e, well_e = noise.white_e_per_ms * sensor.exposure_ms * area, noise.full_well_e * area
    # Far past the full well every draw saturates, and NumPy refuses a huge mean.
    mean_e = np.minimum(light * white_e, min(2 * well_e + 100, 1e18))
    electrons = np.minimum(rng.poisson(mean_e), well_e) * (1 - droop_percent / 100)
    electrons = electrons + rng.normal(0, noise.read_e, electrons.shape)
    top_code = 2**sensor.adc.bits - 1
    codes = np.clip(np.rint(electrons / max(min(white_e, well_e), 1) * top_code), 0, top_code)
    encoded = np.rint((codes / top_code) ** (1 / _GAMMA) * 255).astype(np.uint8)
    return np.broadcast_to(encoded, (len(encoded), 3)).copy()
