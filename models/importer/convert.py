"""From an ONNX model to the float graph, or to one refusal that names every operator that is missing."""

from collections.abc import Sequence
from dataclasses import replace

import onnx_ir as ir
from onnx_ir.passes.common import InlinePass

from foveate.configs.errors import InputError
from foveate.hw.compiler.operators.pointwise import Pointwise
from foveate.hw.compiler.pipeline import simplify
from foveate.models.importer.imported import ImportedNetwork
from foveate.models.importer.layout import Layout
from foveate.models.importer.missing import refusal
from foveate.models.importer.tensor import Tensor
from foveate.models.importer.translator import Translator


def _add_inputs(
    translator: Translator, model: ir.Model, shapes: Sequence[Sequence[int]], name: str
) -> dict[str, Layout]:
    sources = [value for value in model.graph.inputs if value.const_value is None]
    if len(sources) != len(shapes):
        raise InputError(f"{name} needs a shape for each of its {len(sources)} inputs, and got {len(shapes)}")
    layouts = {}
    for source, shape in zip(sources, shapes, strict=True):
        has_other_rank = source.shape is not None and source.shape.rank() != len(shape)
        if has_other_rank or any(size < 1 for size in shape):
            raise InputError(f"{name}: the input {source.name} of {source.shape} cannot take {tuple(shape)}")
        layouts[source.name or ""] = translator.add_input(source, shape).layout
    return layouts


def _add_outputs(translator: Translator, model: ir.Model) -> dict[str, Layout]:
    """Adds the outputs that depend on the inputs. Each gets a name and a value of its own."""
    builder, layouts = translator.builder, {}
    for output in model.graph.outputs:
        result = translator.read(output)
        for tensor in result if isinstance(result, list) else [result]:
            if not isinstance(tensor, Tensor):
                continue
            name, whole = output.name or "", tensor.on_whole_value()
            while name in builder.inputs or name in builder.outputs:
                name += "'"
            is_taken = whole.value in (*builder.inputs.values(), *builder.outputs.values())
            builder.outputs[name] = builder.add(Pointwise(), whole.value) if is_taken else whole.value
            layouts[name] = whole.layout
    return layouts


def import_model(model: ir.Model, shapes: Sequence[Sequence[int]], name: str) -> ImportedNetwork:
    """The simplified float graph, for inputs of these shapes. `name` is how messages call the network."""
    translator = Translator(model.opset_imports.get("", 1))
    input_layouts = _add_inputs(translator, model, shapes, name)
    try:
        if model.functions:
            InlinePass()(model)
        for node in model.graph:
            translator.translate(node)
        output_layouts = _add_outputs(translator, model)
    except Exception as error:  # A malformed node can make a rule fail in any way.
        place = f": {translator.operator} in {translator.builder.layer}" if translator.operator else ""
        raise InputError(f"{name}{place} cannot be imported: {error}") from error
    if missing := translator.missing_operators():
        raise refusal(name, missing)
    if not output_layouts:
        raise InputError(f"{name} has no output that depends on its inputs")
    graph = replace(translator.builder.graph(), given_ranges=translator.given_ranges)
    return ImportedNetwork(simplify(graph), input_layouts, output_layouts)
