"""Reading a user's ONNX file, within limits and from its own folder alone."""

import math
from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from pathlib import Path
from typing import NamedTuple, TypeVar

import onnx
import onnx_ir as ir
from google.protobuf.message import DecodeError, Message
from onnx.external_data_helper import uses_external_data
from onnx_ir.passes.common import InlinePass, ShapeInferencePass

from foveate.configs.errors import InputError

MAX_BYTES = 2 << 30
"""The limit on the file, on all its weights together, and on any one tensor that it computes."""
MAX_NODES = 200_000
"""The limit on the nodes, with local functions inlined."""

_Part = TypeVar("_Part", bound=Message)


class OnnxFile(NamedTuple):
    model: ir.Model
    """The model, with its external data loaded and its local functions inlined."""
    shapes: list[tuple[int, ...]]
    """The shape of each input."""
    data_files: list[Path]

    @property
    def output_shapes(self) -> list[tuple[int, ...]] | None:
        """The shape of each output, if the file states them all or ONNX can infer them."""
        shapes = [value.shape for value in self.model.graph.outputs]
        known = [shape.numpy() for shape in shapes if shape is not None and shape.is_static()]
        return known if len(known) == len(shapes) else None


def _parts(message: Message, kind: type[_Part]) -> Iterator[_Part]:
    """Every message of this kind, at any depth: in subgraphs, attributes and functions too."""
    if isinstance(message, kind):
        yield message
    if not isinstance(message, onnx.TensorProto | onnx.ValueInfoProto):
        for field, content in message.ListFields():
            if field.message_type:
                for part in [content] if isinstance(content, Message) else content:
                    yield from _parts(part, kind)


def _check_bytes(size: int, subject: str) -> None:
    if size > MAX_BYTES:
        raise ValueError(f"{subject} {size:,} bytes, past the limit of {MAX_BYTES / 2**30:g} GiB")


def _declared_bytes(tensor: onnx.TensorProto) -> int:
    if min(tensor.dims, default=0) < 0:
        raise ValueError(f"the tensor {tensor.name} has a negative size")
    if tensor.data_type == onnx.TensorProto.STRING:
        return 0
    return math.ceil(math.prod(tensor.dims) * ir.DataType(tensor.data_type).bitwidth / 8)


def _load_external_data(tensor: onnx.TensorProto, folder: Path) -> Path:
    """Reads the data into the tensor, and returns the file that held it."""
    entries: dict[str, str] = {entry.key: entry.value for entry in tensor.external_data}
    location, offset = entries.get("location", ""), int(entries.get("offset", 0))
    subject, path = f"its external data {location!r}", (folder / location).resolve()
    if Path(location).is_absolute() or not path.is_relative_to(folder):
        raise ValueError(f"{subject} lies outside its folder, or is named by an absolute path")
    if not path.is_file():
        raise ValueError(f"{subject} is missing")
    if path.stat().st_nlink > 1:
        raise ValueError(f"{subject} is a hard link, which may lead outside its folder; copy it")
    if not 0 <= offset <= path.stat().st_size - (size := _declared_bytes(tensor)):
        raise ValueError(f"{subject} is truncated: it ends before {tensor.name} does")
    with path.open("rb") as file:
        file.seek(offset)
        tensor.raw_data = file.read(size)
    tensor.ClearField("external_data")
    tensor.ClearField("data_location")
    return path


def _inlined_nodes(proto: onnx.ModelProto) -> int:
    """How many nodes there would be, which a small file of nested functions can make any number."""
    functions = {(each.domain, each.name, each.overload): each for each in proto.functions}

    @cache
    def count(key: tuple[str, str, str] | None) -> int:
        nodes = _parts(functions[key] if key else proto.graph, onnx.NodeProto)
        calls = ((node.domain, node.op_type, node.overload) for node in nodes)
        return sum(1 + count(call) if call in functions else 1 for call in calls)

    try:
        return count(None)
    except RecursionError:
        raise ValueError("a local function calls itself") from None


def _written(shape: Iterable[object]) -> str:
    return "×".join(str(size) if size is not None else "?" for size in shape)


def _input_shape(source: ir.Value, given: Sequence[int] | None, free_sizes: Sequence[int]) -> tuple[int, ...]:
    if source.shape is None:
        if given is None and not free_sizes:
            raise ValueError(f"its input {source.name} has no shape; give one with --input")
        return tuple(free_sizes if given is None else given)
    declared = [size if isinstance(size, int) else size.value for size in source.shape]
    fixed = [size if isinstance(size, int) and size > 0 else None for size in declared]
    subject = f"its input {source.name} is {_written(declared)}"
    if given is None:
        if None in fixed and not free_sizes:
            raise ValueError(f"{subject}, which has a free dimension; give its shape with --input")
        return tuple(size or (free_sizes[at] if at < len(free_sizes) else 1) for at, size in enumerate(fixed))
    if len(given) != len(fixed) or any(
        size not in (None, new) for size, new in zip(fixed, given, strict=True)
    ):
        raise ValueError(f"{subject}, so it cannot take --input {_written(given)}")
    return tuple(given)


def _fix_shapes(
    model: ir.Model, given: Sequence[Sequence[int]], free_sizes: Sequence[int]
) -> list[tuple[int, ...]]:
    """Gives the inputs their shapes, and checks the size of every tensor whose shape then follows."""
    sources = [value for value in model.graph.inputs if value.const_value is None]
    if given and len(given) != len(sources):
        names = ", ".join(str(source.name) for source in sources)
        raise ValueError(f"give --input once for each of its inputs ({names}); got {len(given)}")
    shapes = [
        _input_shape(source, given[at] if given else None, free_sizes) for at, source in enumerate(sources)
    ]
    for source, shape in zip(sources, shapes, strict=True):
        source.shape = ir.Shape(shape)
    inferred = ShapeInferencePass(check_type=False, strict_mode=False)(model).model
    for value in (*sources, *(output for node in inferred.graph for output in node.outputs)):
        if value.shape is not None and value.shape.is_static():
            _check_bytes(4 * math.prod(value.shape.numpy()), f"in float32, its tensor {value.name} takes")
    return shapes


def _read(path: Path, shapes: Sequence[Sequence[int]], free_sizes: Sequence[int]) -> OnnxFile:
    _check_bytes(path.stat().st_size, "the file has")
    if not path.is_file():
        raise ValueError("not a file")
    proto = onnx.load_model_from_string(path.read_bytes())
    # The operator sets are stored after the graph, so a file that is cut between two fields lacks them.
    if not (proto.graph.output and proto.opset_import):
        raise DecodeError
    tensors = list(_parts(proto, onnx.TensorProto))
    _check_bytes(sum(map(_declared_bytes, tensors)), "its weights have")
    if (nodes := _inlined_nodes(proto)) > MAX_NODES:
        raise ValueError(f"it has {nodes:,} nodes, past the limit of {MAX_NODES:,}")
    folder = path.parent.resolve()
    data_files = {_load_external_data(tensor, folder) for tensor in tensors if uses_external_data(tensor)}
    model = InlinePass()(ir.serde.deserialize_model(proto)).model
    return OnnxFile(model, _fix_shapes(model, shapes, free_sizes), sorted(data_files))


def read_onnx(
    path: Path, shapes: Sequence[Sequence[int]] = (), *, free_sizes: Sequence[int] = ()
) -> OnnxFile:
    """`shapes` are those of all the inputs, in order. They may be left out if the file fixes them.

    Without them, an axis that the file leaves free gets the size at its position in `free_sizes`, or 1.
    """
    try:
        return _read(path, shapes, free_sizes)
    except OSError as error:
        raise InputError(f"{error.filename or path}: {error.strerror}") from None
    except DecodeError:
        raise InputError(f"{path}: the file is truncated, damaged or not an ONNX model") from None
    except (ValueError, TypeError, RuntimeError) as error:
        raise InputError(f"{path}: {' '.join(str(error).split())[:300]}") from error
