"""Quantising a gaze network, by way of the compiler."""

from collections.abc import Callable, Iterator

import numpy as np
from numpy.typing import NDArray
from torch import nn

from foveate.hw.compiler.esnet.tracking import gaze_graph_of
from foveate.hw.compiler.graph.graph import Graph
from foveate.hw.compiler.numbers.values import Array
from foveate.hw.compiler.passes.quantize import quantize
from foveate.models.gaze.own_tracker import check_gaze_outputs
from foveate.models.sampling.sampler import Size


def quantize_gaze(
    network: nn.Module,
    eye: Size,
    eyes: NDArray[np.uint8] | None = None,
    *,
    name: str = "gt-vit",
    on_eye: Callable[[], None] = lambda: None,
) -> Graph:
    """The network's integer graph, calibrated on `eyes`, N×H×W. Without them it can only be timed.

    A GT-ViT's thresholds must be calibrated.
    """
    from foveate.models.importer.export import import_module

    imported = import_module(network, [(1, 1, eye[1], eye[0])], name)
    check_gaze_outputs(name, (layout.shape for layout in imported.output_layouts.values()))
    images = [] if eyes is None else list(eyes)

    def samples() -> Iterator[dict[str, Array]]:
        for image in images:
            yield imported.matrices([image[None, None] / 255])
            on_eye()

    return gaze_graph_of(quantize(imported.graph, samples(), len(images)).integer, eye)
