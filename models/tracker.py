"""The stored network that `workload.tracker` names, as ESNet's gaze half."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from foveate.configs.errors import InputError, written_shapes
from foveate.configs.schema import Config
from foveate.formats.storage.weights import read_card
from foveate.hw.compiler.esnet.settings import PIXELS, ESNetSettings
from foveate.hw.compiler.esnet.tracking import add_tracking, converted, gaze_graph_of
from foveate.hw.compiler.graph.graph import Graph, GraphBuilder
from foveate.hw.compiler.numbers.values import Array, Value
from foveate.hw.compiler.operators.products import Resample
from foveate.hw.compiler.operators.weighted import Linear
from foveate.hw.compiler.passes.quantize import quantize
from foveate.models.gaze.estimator import ARRAYS_KIND, FLOAT_KIND, GRAPH_KIND
from foveate.models.gaze.own_tracker import import_tracker
from foveate.models.gaze.pupil_finder import PUPIL_KIND, load_pupil_finder
from foveate.models.gaze.pupil_net import SIDE_PX
from foveate.models.gaze.saccade import SaccadeRNN
from foveate.models.loading.stored import blaming_file, find_weights, is_onnx
from foveate.models.lowering import seeded
from foveate.models.lowering.pooling import window_means
from foveate.models.quantize.saccade import quantize_saccade
from foveate.models.sampling.sampler import Size

GT_VIT = "gt-vit"
_NOMINAL_GAIN_DEG = (-45, 45)
"""The yaw and pitch of a pupil at the image's right and lower edges, assumed in place of a wearer's own."""


class TrackerGraph(NamedTuple):
    name: str
    """The name under which a device profile may have a latency curve for the network."""
    graph: Graph


def gt_vit_sizes(tracker: str, eye: Size) -> dict[str, Any] | None:
    """The sizes of the GT-ViT in these weights, or None if the tracker is another network."""
    path = find_weights(tracker)
    if is_onnx(path):
        return None
    card = read_card(path, PUPIL_KIND, FLOAT_KIND, ARRAYS_KIND, GRAPH_KIND)
    if card["kind"] == PUPIL_KIND:
        return None
    with blaming_file(path):
        stored = card["architecture"]
        if tuple(stored["eye"]) != eye:
            raise InputError(
                f"{tracker} takes a {written_shapes([stored['eye']])} eye image, "
                f"but eye_camera.sensor.pixels is {written_shapes([eye])}"
            )
        return {key: stored[key] for key in ("depth", "heads", "width", "prune_fraction")}


def has_gt_vit_weights(config: Config) -> bool:
    """Whether `workload.gaze_weights` are of the gaze network that the config costs, on its eye camera."""
    workload, costed = config.workload, dict(config.workload.gt_vit)
    path = find_weights(workload.gaze_weights)
    with blaming_file(path):
        stored = read_card(path, FLOAT_KIND, ARRAYS_KIND, GRAPH_KIND)["architecture"]
        same_sizes = costed == {key: stored[key] for key in costed}
        return (
            workload.gaze_network == GT_VIT
            and same_sizes
            and tuple(stored["eye"]) == config.eye_camera.sensor.pixels
        )


def _onnx_network(path: Path, eye: Size, eyes: Sequence[Array]) -> tuple[Graph, Size]:
    imported, size = import_tracker(path, eye)
    down, across = _averaging(eye, size)
    samples = [imported.matrices([(down @ each @ across)[None, None] / 255]) for each in eyes]
    return quantize(imported.graph, samples, len(samples)).integer, size


def _add_rounded(b: GraphBuilder, source: Value, extremes: Array, *operators: Linear | Resample) -> Value:
    """Adds real-valued operators, in turn, to an integer graph. `extremes` are the ends of their input."""
    real = GraphBuilder()
    real.layer, value = b.layer, real.input("input", source.rows, source.channels)
    for operator in operators:
        value = real.add(operator, value)
    real.outputs["output"] = value
    samples = [{"input": np.full((source.rows, source.channels), each, np.float32)} for each in extremes]
    integer = quantize(real.graph(), samples, len(samples)).integer
    return b.include(integer, {"input": converted(b, source, integer.inputs["input"].numbers)})["output"]


def _averaging(before: Size, after: Size) -> tuple[Array, Array]:
    """The matrices that scale an image, when it is multiplied by the first on its left and the second on its
    right.
    """
    return window_means(before[1], after[1]).numpy(), window_means(before[0], after[0]).numpy().T


def _calibrated_pupil_net(path: Path) -> tuple[Graph, Value]:
    """pupil-net followed by a nominal calibration, and its logit of the eye being open."""
    b, network = GraphBuilder(), load_pupil_finder(path).graph
    eye = network.inputs["eye"]
    outputs = b.include(network, {"eye": b.input("eye", eye.rows, eye.channels, eye.numbers)})
    b.layer = "calibration"
    calibration = Linear(np.diag(_NOMINAL_GAIN_DEG).astype(np.float32))
    b.outputs["angles"] = _add_rounded(b, outputs["centre"], np.array([-1, 1]), calibration)
    return b.graph(), outputs["open"]


def _behind_resize(gaze: Graph, size: Size, eye: Size) -> Graph:
    """A gaze graph that takes `size`, behind the scaling of the eye camera's image to that size."""
    if size == eye:
        return gaze
    b, (down, across) = GraphBuilder(), _averaging(eye, size)
    b.layer = "resize"
    image = b.input("eye", *eye[::-1], PIXELS)
    scaled = _add_rounded(b, image, np.array([0, 1]), Resample(down, 1), Linear(across, network_macs=0))
    b.outputs |= b.include(gaze, {"eye": converted(b, scaled, PIXELS)})
    return b.graph()


def with_saccade_step(gaze: Graph) -> Graph:
    """ESNet's gaze half around a gaze network's integer graph, with a seeded saccade detector."""
    b = GraphBuilder()
    with seeded():
        add_tracking(b, gaze, quantize_saccade(SaccadeRNN(), input_limit_deg=1), ESNetSettings())
    return b.graph()


def load_tracker_graph(tracker: str, eye: Size, eyes: Sequence[Array] = ()) -> TrackerGraph:
    """The gaze graph of an ONNX file or pupil-net's weights, for an eye camera of the size `eye`.

    An ONNX file is calibrated on `eyes`, and without them its graph can only be timed.
    """
    path, outputs = find_weights(tracker), {}
    if is_onnx(path):
        name, (network, size) = path.stem, _onnx_network(path, eye, eyes)
    else:
        name, size = "pupil-net", (SIDE_PX, SIDE_PX)
        network, outputs["open"] = _calibrated_pupil_net(path)
    graph = _behind_resize(gaze_graph_of(network, size), size, eye)
    return TrackerGraph(name, replace(graph, outputs={**graph.outputs, **outputs}))
