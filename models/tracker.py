"""The stored network that `workload.tracker` names, as ESNet's gaze half. Its graph is only timed."""

from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from foveate.configs.errors import InputError, written_shapes
from foveate.formats.storage.weights import read_card
from foveate.hw.compiler.backend.steps import IntegerEpilogue
from foveate.hw.compiler.esnet.settings import PIXELS, ESNetSettings
from foveate.hw.compiler.esnet.tracking import add_tracking, gaze_graph_of
from foveate.hw.compiler.graph.graph import Graph, GraphBuilder
from foveate.hw.compiler.numbers.values import Array, Value
from foveate.hw.compiler.operators.pointwise import Pointwise
from foveate.hw.compiler.operators.products import Resample
from foveate.hw.compiler.operators.weighted import Linear
from foveate.hw.compiler.passes.quantize import quantize
from foveate.models.gaze.estimator import ARRAYS_KIND, FLOAT_KIND, GRAPH_KIND
from foveate.models.gaze.pupil_finder import PUPIL_KIND, load_pupil_finder
from foveate.models.gaze.pupil_net import SIDE_PX
from foveate.models.gaze.saccade import SaccadeRNN
from foveate.models.loading.stored import blaming_file, find_weights
from foveate.models.lowering import seeded
from foveate.models.quantize.saccade import quantize_saccade
from foveate.models.sampling.sampler import Size


class TrackerGraph(NamedTuple):
    name: str
    """The name under which a device profile may have a latency curve for the network."""
    graph: Graph


def _is_onnx(path: Path) -> bool:
    return path.suffix.lower() == ".onnx"


def gt_vit_sizes(tracker: str, eye: Size) -> dict[str, Any] | None:
    """The sizes of the GT-ViT in these weights, or None if the tracker is another network."""
    path = find_weights(tracker)
    if _is_onnx(path):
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


def _onnx_network(path: Path, eye: Size) -> tuple[Graph, Size]:
    """The file's integer graph, and the size of its input. A size that the file leaves free is the eye's."""
    from foveate.formats.onnx_file import read_onnx
    from foveate.models.importer.convert import import_model

    file = read_onnx(path, free_sizes=(1, 1, eye[1], eye[0]))
    if [(len(shape), *shape[:2]) for shape in file.shapes] != [(4, 1, 1)]:
        raise InputError(
            f"{path} must take one grey image of 1×1×H×W, but takes {written_shapes(file.shapes)}"
        )
    imported = import_model(file.model, file.shapes, str(path))
    if (outputs := [layout.shape for layout in imported.output_layouts.values()]) != [(1, 2)]:
        raise InputError(f"{path} must give one yaw and pitch of 1×2, but gives {written_shapes(outputs)}")
    height, width = file.shapes[0][2:]
    return quantize(imported.graph).integer, (width, height)


def _add_timed(b: GraphBuilder, source: Value, *operators: Linear | Resample) -> Value:
    """Adds real-valued operators, in turn, to an integer graph, with blank weights."""
    real = GraphBuilder()
    real.layer, value = b.layer, real.input("input", source.rows, source.channels)
    for operator in operators:
        value = real.add(operator, value)
    real.outputs["output"] = value
    integer = quantize(real.graph()).integer
    narrowed = b.add(Pointwise(IntegerEpilogue()), source, formats=[integer.inputs["input"].numbers])
    return b.include(integer, {"input": narrowed})["output"]


def _averaging(after: int, before: int) -> Array:
    """A matrix with the shape and the row sums of one that scales an image's side."""
    return np.full((after, before), 1 / before, np.float32)


def _calibrated_pupil_net(path: Path) -> tuple[Graph, Value]:
    """pupil-net followed by a wearer's calibration, and its logit of the eye being open."""
    b, network = GraphBuilder(), load_pupil_finder(path).graph
    eye = network.inputs["eye"]
    outputs = b.include(network, {"eye": b.input("eye", eye.rows, eye.channels, eye.numbers)})
    b.layer = "calibration"
    b.outputs["angles"] = _add_timed(b, outputs["centre"], Linear(np.eye(2, dtype=np.float32)))
    return b.graph(), outputs["open"]


def _behind_resize(gaze: Graph, size: Size, eye: Size) -> Graph:
    """A gaze graph that takes `size`, behind the scaling of the eye camera's image to that size."""
    if size == eye:
        return gaze
    b = GraphBuilder()
    b.layer = "resize"
    down, across = Resample(_averaging(size[1], eye[1]), 1), _averaging(size[0], eye[0]).T
    scaled = _add_timed(b, b.input("eye", *eye[::-1], PIXELS), down, Linear(across, network_macs=0))
    b.outputs |= b.include(gaze, {"eye": b.add(Pointwise(IntegerEpilogue()), scaled, formats=[PIXELS])})
    return b.graph()


def with_saccade_step(gaze: Graph) -> Graph:
    """ESNet's gaze half around a gaze network's integer graph, with a seeded saccade detector."""
    b = GraphBuilder()
    with seeded():
        add_tracking(b, gaze, quantize_saccade(SaccadeRNN(), input_limit_deg=1), ESNetSettings())
    return b.graph()


def load_tracker_graph(tracker: str, eye: Size) -> TrackerGraph:
    """ESNet's gaze half around an ONNX file or pupil-net's weights, for an eye camera of the size `eye`."""
    path, outputs = find_weights(tracker), {}
    if _is_onnx(path):
        name, (network, size) = path.stem, _onnx_network(path, eye)
    else:
        name, size = "pupil-net", (SIDE_PX, SIDE_PX)
        network, outputs["open"] = _calibrated_pupil_net(path)
    graph = with_saccade_step(_behind_resize(gaze_graph_of(network, size), size, eye))
    return TrackerGraph(name, replace(graph, outputs={**graph.outputs, **outputs}))
