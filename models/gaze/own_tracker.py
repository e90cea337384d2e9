"""A user's own gaze network, from an ONNX file or a factory. It gives yaw and pitch in degrees."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import nn

from foveate.configs.draft import is_factory
from foveate.configs.errors import InputError, written_shapes
from foveate.models.gaze.estimator import GazeEstimate, eye_stack
from foveate.models.importer.graph_network import GraphNetwork
from foveate.models.importer.imported import ImportedNetwork
from foveate.models.loading.stored import find_weights, is_onnx
from foveate.models.loading.user_network import blaming_network, load_network
from foveate.models.lowering.execute import seeded
from foveate.models.lowering.features import tensors_in
from foveate.models.sampling.sampler import Size

_USUAL_EYE = (224, 224)


def check_gaze_outputs(name: object, shapes: Iterable[Sequence[int]]) -> None:
    if (outputs := [tuple(shape) for shape in shapes]) != [(1, 2)]:
        raise InputError(f"{name} must give one yaw and pitch of 1×2, but gives {written_shapes(outputs)}")


def import_tracker(path: Path, eye: Size) -> tuple[ImportedNetwork, Size]:
    """An ONNX file's float graph, and the size of its input. A size that it leaves free is the eye's."""
    from foveate.formats.onnx_file import read_onnx
    from foveate.models.importer.convert import import_model

    file = read_onnx(path, free_sizes=(1, 1, eye[1], eye[0]))
    if [(len(shape), *shape[:2]) for shape in file.shapes] != [(4, 1, 1)]:
        raise InputError(
            f"{path} must take one grey image of 1×1×H×W, but takes {written_shapes(file.shapes)}"
        )
    if file.output_shapes:
        check_gaze_outputs(path, file.output_shapes)
    imported = import_model(file.model, file.shapes, str(path))
    check_gaze_outputs(path, (layout.shape for layout in imported.output_layouts.values()))
    height, width = file.shapes[0][2:]
    return imported, (width, height)


class OwnTracker:
    """A `GazeEstimator` that runs a user's network in float, and prunes nothing."""

    def __init__(self, network: nn.Module, eye: Size) -> None:
        self._network, self.eye, self.card = network.eval(), eye, dict[str, Any]()

    @torch.no_grad()
    def __call__(self, eyes: NDArray[np.uint8], *, prune: bool = True) -> GazeEstimate:
        images = torch.tensor(eye_stack(eyes, self.eye))[:, None, None] / 255
        angles = torch.cat([next(tensors_in(self._network(image))) for image in images])
        return GazeEstimate(angles.double().numpy(), np.zeros(len(angles)))


def open_own_tracker(name: str | Path) -> OwnTracker | None:
    """The tracker, or None if `name` names weights of Foveate's. One that fixes no size takes 224×224."""
    if isinstance(name, str) and is_factory(name):
        with seeded():
            network = load_network(name, key="weights").eval()
        shape = (1, 1, *_USUAL_EYE[::-1])
        failure = f"must take one grey image of {written_shapes([shape])}, but fails on it"
        with blaming_network("weights", name, failure), torch.no_grad():
            check_gaze_outputs(name, (each.shape for each in tensors_in(network(torch.zeros(shape)))))
        return OwnTracker(network, _USUAL_EYE)
    if not is_onnx(path := find_weights(name)):
        return None
    imported, eye = import_tracker(path, _USUAL_EYE)
    return OwnTracker(GraphNetwork(imported), eye)
