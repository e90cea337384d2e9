"""What the simulator needs to know of a frame and its networks, as plain data."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from foveate.hw.graph import Graph

Task = Literal["gaze", "saliency", "segment_sample", "segment_frame"]


@dataclass(frozen=True, eq=False)
class IndexMap:
    """The frame pixel that each sample reads. It hashes by identity, so that reads of it can be cached."""

    pixels: NDArray[np.int32]
    """height × width × (row, column)."""


@dataclass(frozen=True)
class Workload:
    index_map: IndexMap
    graphs: Mapping[Task, Graph]
