"""Quantising a trained solonet-vit, by way of the compiler."""

import torch

from foveate.hw.compiler.passes.quantize import Quantization, quantize
from foveate.models.importer.export import import_module
from foveate.models.importer.imported import ImportedNetwork
from foveate.models.segmentation.finished.stored import SOLONET_VIT
from foveate.models.segmentation.vit.network import SOLONetViT
from foveate.models.training.segmentation.pool import PhotoPool
from foveate.models.training.segmentation.vit.views import ViewMaker

_CALIBRATION_VIEWS = 128


def quantize_vit(
    network: SOLONetViT, views: ViewMaker, pool: PhotoPool
) -> tuple[ImportedNetwork, Quantization]:
    """The network as the compiler imports it, and its graphs, calibrated on training views of every kind."""
    device = pool.area.device
    with torch.random.fork_rng(devices=[device] if device.type == "cuda" else []):
        torch.manual_seed(0)
        planes = views.draw(pool, _CALIBRATION_VIEWS).planes.cpu().numpy()
    imported = import_module(network.cpu(), [planes[:1].shape], SOLONET_VIT)
    return imported, quantize(imported.graph, (imported.matrices([one[None]]) for one in planes), len(planes))
