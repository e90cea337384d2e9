"""Any segmenter in int8, bit for bit as the accelerator computes it."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import product

import torch
from torch import Tensor

from foveate.formats.images.photo import Letterbox, read_photo, sample_photo_paths
from foveate.hw.compiler.graph.evaluation import Executor, evaluate
from foveate.hw.compiler.passes.quantize import quantize
from foveate.models.importer.graph_network import GraphNetwork
from foveate.models.importer.imported import ImportedNetwork
from foveate.models.lowering.pooling import SeparablePooling
from foveate.models.sampling.gaze_warp import gaze_warp
from foveate.models.sampling.sampler import sample_nearest, uniform_grid
from foveate.models.segmentation.inference import unit_image
from foveate.models.segmentation.segmenter import Segmenter
from foveate.models.segmentation.solonet import SOLONet

_GAZES = ((0.5, 0.5), (0.1, 0.25), (0.9, 0.75), (0.35, 0.9), (0.65, 0.1))
"""The calibration's gaze points, as shares of the frame's sides."""


def _calibration_inputs(segmenter: Segmenter) -> Iterator[list[Tensor]]:
    frame, sample = segmenter.architecture.frame, segmenter.architecture.sample
    photos = map(read_photo, sample_photo_paths())
    images = [unit_image(Letterbox(photo.size, frame).render(photo)) for photo in photos]
    for image, shares in product(images, _GAZES):
        gaze = torch.tensor([shares]) * torch.tensor(frame)
        for grid in (gaze_warp(gaze, frame=frame, sample=sample), uniform_grid(sample)):
            yield segmenter.network.inputs(sample_nearest(image, grid), grid, gaze, frame)


def float_graph_of(segmenter: Segmenter) -> ImportedNetwork:
    """The segmentation network as the compiler takes it."""
    from foveate.models.importer.export import import_module

    if isinstance(network := segmenter.network.segmentation, GraphNetwork):
        return network.imported
    shapes = [each.shape for each in next(_calibration_inputs(segmenter))]
    with SeparablePooling():
        return import_module(network, shapes, segmenter.name)


def _calibrated(segmenter: Segmenter) -> ImportedNetwork:
    imported = float_graph_of(segmenter)
    samples = [imported.matrices([each.numpy() for each in one]) for one in _calibration_inputs(segmenter)]
    return imported._replace(graph=quantize(imported.graph, samples, len(samples)).integer)


def calibration_notes(segmenter: Segmenter) -> list[str]:
    """A note on where the ranges of `in_int8` come from, if that is not the segmenter's own training."""
    if segmenter.integer:
        return []
    return [
        f"{segmenter.name} is rounded to int8 with ranges from {len(sample_photo_paths())} sample photos."
    ]


def in_int8(segmenter: Segmenter, executor: Executor = evaluate) -> Segmenter:
    """The same segmenter, whose segmentation network `executor` runs in integers, on its own grid."""
    real = segmenter.network
    network = SOLONet(
        sample=real.sample,
        saliency=real.saliency,
        sampler=real.sampler,
        segmentation=GraphNetwork(segmenter.integer or _calibrated(segmenter), executor),
        inputs=real.inputs,
        gaze_guided=real.gaze_guided,
    )
    return replace(segmenter, network=network.eval(), fixed_grid=True)
