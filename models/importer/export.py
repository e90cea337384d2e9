"""From an `nn.Module` to ONNX, by PyTorch's exporter."""

import logging
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, redirect_stderr
from io import StringIO
from typing import Any

import onnx_ir as ir
import torch
from torch import Tensor, nn

from foveate.configs.errors import InputError
from foveate.models.importer.constants import OPSET
from foveate.models.importer.convert import import_model
from foveate.models.importer.imported import ImportedNetwork
from foveate.models.importer.translator import SCOPES_KEY
from foveate.models.lowering.features import tensors_in


class _TensorsOnly(nn.Module):
    """Runs a network, and returns the tensors of whatever nest it gives."""

    def __init__(self, network: nn.Module) -> None:
        super().__init__()
        self.network = network

    def forward(self, *inputs: Tensor) -> Any:
        return tuple(tensors_in(self.network(*inputs)))


@contextmanager
def _quiet() -> Iterator[None]:
    """The exporter talks of its own progress and deprecations, and prints a partial graph when it fails."""
    level = logging.root.manager.disable
    logging.disable(logging.CRITICAL)
    try:
        with warnings.catch_warnings(), redirect_stderr(StringIO()):
            warnings.simplefilter("ignore")
            yield
    finally:
        logging.disable(level)


@contextmanager
def _evaluating(network: nn.Module) -> Iterator[None]:
    modes = {module: module.training for module in network.modules()}
    network.eval()
    try:
        yield
    finally:
        for module, training in modes.items():
            module.training = training


def export_module(network: nn.Module, shapes: Sequence[Sequence[int]], name: str) -> ir.Model:
    """The network in evaluation mode, for float inputs of these shapes. `name` is how messages call it."""
    inputs = tuple(torch.zeros(tuple(shape)) for shape in shapes)
    try:
        # Attention with a bias that needs gradients is traced with other strides than it is then run with.
        with _quiet(), _evaluating(network), torch.no_grad():
            program = torch.onnx.export(
                _TensorsOnly(network).eval(),
                inputs,
                dynamo=True,
                opset_version=OPSET,
                optimize=False,
                verbose=False,
            )
    except torch.onnx.OnnxExporterError as error:
        cause: BaseException = error
        while cause.__cause__:
            cause = cause.__cause__
        sizes = " and ".join("×".join(map(str, shape)) for shape in shapes)
        reason = ": ".join([type(cause).__name__, *str(cause).strip().splitlines()[:1]])
        raise InputError(f"{name} cannot be exported to ONNX for an input of {sizes} ({reason})") from error
    assert program
    # Layers are named as in the network itself, without the wrapper.
    for node in program.model.graph:
        if scopes := node.metadata_props.get(SCOPES_KEY):
            node.metadata_props[SCOPES_KEY] = scopes.replace("'network.", "'").replace("'network'", "''")
    return program.model


def import_module(network: nn.Module, shapes: Sequence[Sequence[int]], name: str) -> ImportedNetwork:
    return import_model(export_module(network, shapes, name), shapes, name)
