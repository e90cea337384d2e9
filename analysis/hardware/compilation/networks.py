"""From a network's name or file to its graph. The graphs of timm's and torchvision's networks are cached."""

import json
import math
import re
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from importlib.metadata import version
from numbers import Integral
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from safetensors import SafetensorError
from safetensors.numpy import load, save

from foveate.analysis.interface.progress import progress
from foveate.configs.errors import InputError
from foveate.formats.images.preparation import PhotoPreparation
from foveate.formats.storage.cache import DiskCache
from foveate.formats.storage.digests import code_digest
from foveate.hw.compiler.graph.graph import Graph
from foveate.hw.compiler.graph.storage import load_graph, store_graph
from foveate.hw.compiler.numbers.values import Array
from foveate.hw.compiler.passes.quantize import quantize
from foveate.models.importer.layout import Layout

if TYPE_CHECKING:
    from foveate.models.importer.imported import ImportedNetwork

MAX_INPUT_VALUES = 1 << 26
_LIBRARIES = ("timm:", "torchvision:")
_CARD = "card"

InputShapes = str | Sequence[int] | Sequence[str | Sequence[int]]
"""One shape or several, each as numbers or as text such as `1x3x224x224`."""
_Shapes = Sequence[tuple[int, ...]]


class NetworkGraph(NamedTuple):
    """A network's graph, with what is known of its weights and inputs."""

    graph: Graph
    weights: str
    """Where the weights come from: `pretrained`, `seeded`, `factory` or `file`."""
    input_layouts: Mapping[str, Layout]
    output_layouts: Mapping[str, Layout]
    preparation: PhotoPreparation
    files: Sequence[Path] = ()
    """The user's files that it was read from."""

    @property
    def imported(self) -> "ImportedNetwork":
        from foveate.models.importer.imported import ImportedNetwork

        return ImportedNetwork(self.graph, self.input_layouts, self.output_layouts)


def _parse_shape(given: Any) -> tuple[int, ...]:
    text = given if isinstance(given, str) else "x".join(map(str, given))
    sizes = [size.strip() for size in re.split("[xX×,]", text)]
    if not all(re.fullmatch("[1-9][0-9]{0,17}", size) for size in sizes):
        raise InputError(f"--input must be positive sizes such as 1x3x224x224; got {text!r}")
    if math.prod(shape := tuple(map(int, sizes))) > MAX_INPUT_VALUES:
        raise InputError(f"--input {text} is past the limit of {MAX_INPUT_VALUES:,} values")
    return shape


def parse_shapes(given: InputShapes) -> list[tuple[int, ...]]:
    is_one = isinstance(given, str) or any(isinstance(each, Integral) for each in given)
    return [_parse_shape(given)] if is_one else [_parse_shape(each) for each in given]


def _from_file(path: Path, shapes: _Shapes) -> NetworkGraph:
    from foveate.formats.onnx_file import read_onnx
    from foveate.models.importer.convert import import_model

    file = read_onnx(path, shapes)
    try:
        graph, *layouts = import_model(file.model, file.shapes, str(path))
    except InputError:
        raise
    # A malformed node can fail anywhere in its rule, or in onnxruntime, whose errors share no base class.
    except Exception as error:
        cause = f"{type(error).__name__}: {' '.join(str(error).split())[:300]}"
        raise InputError(f"{path} cannot be imported ({cause})") from error
    return NetworkGraph(graph, "file", layouts[0], layouts[1], PhotoPreparation(), [path, *file.data_files])


def _from_module(name: str, shapes: _Shapes) -> NetworkGraph:
    from foveate.models.importer.export import import_module
    from foveate.models.loading.named_network import build_network
    from foveate.models.lowering import seeded

    with seeded():
        named = build_network(name, shapes)
    graph, inputs, outputs = import_module(named.module, shapes or [named.usual_shape], name)
    return NetworkGraph(graph, named.weights, inputs, outputs, named.preparation)


def _encode(network: NetworkGraph, *, with_weights: bool) -> bytes:
    structure, arrays = store_graph(network.graph)
    card = np.frombuffer(json.dumps(network._asdict() | {"graph": structure}).encode(), np.uint8)
    return save({_CARD: card} | {name: np.ascontiguousarray(arrays[name]) for name in arrays if with_weights})


def _decode(content: bytes) -> NetworkGraph:
    arrays: dict[str, Array] = load(content)
    card = json.loads(arrays.pop(_CARD).tobytes())
    inputs, outputs = (
        {
            name: Layout(tuple(tuple(map(tuple, loops)) for loops in axes), offset)
            for name, (axes, offset) in card[side].items()
        }
        for side in ("input_layouts", "output_layouts")
    )
    graph = load_graph(card["graph"], arrays or None)
    return NetworkGraph(graph, card["weights"], inputs, outputs, PhotoPreparation(*card["preparation"]))


def _cached(key: object, build: Callable[[], NetworkGraph], *, with_weights: bool) -> NetworkGraph:
    libraries = [version(name) for name in ("torch", "torchvision", "timm", "onnxscript")]
    cache, key = DiskCache("networks"), (key, with_weights, libraries, code_digest(__name__))
    with suppress(SafetensorError, ValueError, KeyError):
        return _decode(cache.get(key) or b"")
    cache.put(key, content := _encode(build(), with_weights=with_weights))
    # The first run then computes with the very arrays that later ones do.
    return _decode(content)


def load_network_graph(network: str | Path, shapes: _Shapes, *, with_weights: bool) -> NetworkGraph:
    """The float graph if `with_weights`, and else an integer graph with blank weights, which can be timed."""
    name = str(network)
    is_file = isinstance(network, Path) or name.lower().endswith(".onnx")
    if not is_file and ":" not in name:
        raise InputError(
            f"{name!r} is not an .onnx file, timm:NAME, torchvision:NAME or package.module:factory"
        )

    def build() -> NetworkGraph:
        with progress("Importing the network", total=None):
            real = _from_file(Path(name).expanduser(), shapes) if is_file else _from_module(name, shapes)
            return real if with_weights else real._replace(graph=quantize(real.graph).integer)

    if not is_file and name.startswith(_LIBRARIES):
        return _cached((name, list(shapes)), build, with_weights=with_weights)
    return build()
