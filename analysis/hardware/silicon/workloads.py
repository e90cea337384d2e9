"""The two short programs on which the gates' activity is counted."""

import re
from typing import NamedTuple

import numpy as np

from foveate.analysis.hardware.frames import inputs_of
from foveate.configs.load import load_config
from foveate.formats.storage.weights import read_weights
from foveate.hw.compiler.backend.steps import ImageWindow, IntegerEpilogue
from foveate.hw.compiler.esnet.settings import BYTES, WORDS
from foveate.hw.compiler.graph.evaluation import evaluate, evaluate_nodes
from foveate.hw.compiler.graph.graph import Graph, GraphBuilder
from foveate.hw.compiler.numbers.rounding import IntegerLayer
from foveate.hw.compiler.numbers.values import Array
from foveate.hw.compiler.operators.weighted import Convolution, Linear
from foveate.hw.isa.machine import Machine, round_up
from foveate.hw.isa.numbers import Activation
from foveate.hw.reference.sfu import Scale
from foveate.models.gaze.estimator import ARRAYS_KIND
from foveate.models.gaze.int8_arrays import ArrayReader, graph_of_arrays
from foveate.models.loading.stored import find_weights

_SIDE = 8
_TOKENS = _SIDE**2
_BLOCK = "blocks.0"
DESCRIPTION = (
    f"LayerNorm, the first layer of the MLP and GELU, from the shipped GT-ViT's first block, on {_TOKENS} "
    "tokens of a rendered eye"
)


class Workload(NamedTuple):
    graph: Graph
    inputs: dict[str, Array]


def _real_tokens(arrays: dict[str, Array]) -> Array:
    """Some of the tokens that enter the first block's MLP."""
    config = load_config("trained")
    ((eye, *_),) = inputs_of(config, (), (), 1, 0)
    graph = graph_of_arrays(arrays, config.eye_camera.sensor.pixels)
    tokens = next(
        alive[node.inputs[0]] for node, alive in evaluate_nodes(graph, {"eye": eye}) if node.layer == "0.mlp"
    )
    return tokens[:: len(tokens) // _TOKENS][:_TOKENS]


def workloads(machine: Machine) -> tuple[Workload, Workload]:
    """A dense layer, and a 3×3 depthwise one with seeded weights on that layer's results.

    The dense layer has 1.5 columns for each PE, so that it takes about as long on any array.
    """
    stored = read_weights(find_weights("gt-vit-int8"), ARRAYS_KIND).arrays
    arrays = {name: array for name, array in stored.items() if not re.match(r"blocks\.[1-9]", name)}
    reader, tokens = ArrayReader(arrays), _real_tokens(arrays)
    columns = slice(round_up(max(3 * machine.rows * machine.cols // 2, 2 * machine.cols), machine.cols))
    gain = Scale(*(np.asarray(part)[columns] for part in reader.scale(f"{_BLOCK}.hidden_gain")))
    offset = arrays[f"{_BLOCK}.hidden_offset"][columns]
    layer = Linear.of(
        reader.layer(f"{_BLOCK}.fc1", columns),
        IntegerEpilogue(activation=Activation.GELU, gain=gain, offset=offset),
    )
    b = reader.b
    b.outputs["y"] = b.add(
        layer, reader.normed(f"{_BLOCK}.norm2", b.input("x", len(tokens), tokens.shape[1], WORDS))
    )
    dense = Workload(b.graph(), {"x": tokens})

    image, b = evaluate(*dense)["y"][:, : 2 * machine.cols], GraphBuilder()
    kernel = np.random.default_rng(0).normal(0, 40, (3, 3, 1, image.shape[1])).clip(-127, 127).astype(np.int8)
    weights = IntegerLayer(
        kernel, np.zeros(image.shape[1], np.int32), Scale.nearest(np.full(image.shape[1], 1 / 128))
    )
    window = ImageWindow((_SIDE, _SIDE), (_SIDE, _SIDE), (3, 3), padding=(1, 1))
    b.outputs["y"] = b.add(
        Convolution.of(weights, window=window), b.input("x", len(image), image.shape[1], BYTES)
    )
    return dense, Workload(b.graph(), {"x": image})
