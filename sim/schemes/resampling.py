"""The image that the segmenter gets: a readout's reads, as the sensor delivers them, on its grid."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from foveate.configs.schema import SensorConfig
from foveate.sim.core.workload import IndexMap
from foveate.sim.schemes.readout import Pixels, Read, Samples, Window
from foveate.sim.sensor.signal import deliver, deliver_binned

Image = NDArray[np.uint8]


def _from_window(
    frame: Image, read: Window, points: Pixels, sensor: SensorConfig, droop: float, seed: int
) -> Image:
    """The values at N×2 points. A binned window is interpolated between its bins' centres."""
    from scipy.ndimage import map_coordinates

    if read.binning == 1:
        return deliver(frame, IndexMap(points[None]), sensor, droop_percent=droop, seed=seed).reshape(-1, 3)
    bins = deliver_binned(frame, *read[1:], sensor, droop_percent=droop, seed=seed)
    places = (points - read.corner[::-1] - read.binning // 2).T / read.binning
    return np.stack(
        [map_coordinates(each, places, order=1, mode="nearest") for each in bins.transpose(2, 0, 1)], 1
    )


def _distance_to(read: Read, points: Pixels) -> tuple[NDArray[np.float64], Pixels]:
    """Each point's distance from the read, and the read's pixel that is nearest to it."""
    from scipy.spatial import KDTree

    if isinstance(read, Samples):
        pixels = read.pixels.reshape(-1, 2)
        nearest = pixels[KDTree(pixels).query(points)[1]]
    else:
        first = np.array(read.corner[::-1])
        nearest = points.clip(first, first + read.size[::-1] - 1)
    return np.hypot(*(nearest - points).T), nearest


def samples_on_grid(
    frame: Image,
    reads: Sequence[Read],
    grid: Pixels,
    sensor: SensorConfig,
    *,
    droop_percent: float,
    seed: int,
) -> Image:
    """Each sample comes from the last read that covers it, or else from the nearest pixel that was read."""
    last, points = reads[-1], grid.reshape(-1, 2)
    is_whole_frame = isinstance(last, Window) and last[1:] == ((0, 0), frame.shape[1::-1], 1)
    if is_whole_frame or (isinstance(last, Samples) and np.array_equal(last.pixels, grid)):
        return deliver(frame, IndexMap(grid), sensor, droop_percent=droop_percent, seed=seed)
    newest_first = list(reversed(reads))
    distances, nearest = zip(*(_distance_to(read, points) for read in newest_first), strict=True)
    chosen, values = np.argmin(distances, axis=0), np.zeros((len(points), 3), np.uint8)
    for number, read in enumerate(newest_first):
        if (mine := chosen == number).any():
            window = read if isinstance(read, Window) else Window(read.name, (0, 0), (1, 1))
            values[mine] = _from_window(
                frame, window, nearest[number][mine], sensor, droop_percent, seed + number
            )
    return values.reshape(*grid.shape[:2], 3)
