"""solonet-vit's weights file, which holds the network as the compiler's graphs, in float and in int8."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from foveate.formats.storage.weights import Arrays, read_weights, write_weights
from foveate.hw.compiler.graph.pair_storage import load_pair, store_pair
from foveate.hw.compiler.passes.quantize import Quantization
from foveate.models.importer.graph_network import GraphNetwork
from foveate.models.importer.imported import ImportedNetwork
from foveate.models.importer.layout import Layout
from foveate.models.loading.stored import arrays_of, blaming_file, load_arrays
from foveate.models.sampling.saliency import SaliencyNetwork
from foveate.models.sampling.sampler import Sampler, Size
from foveate.models.segmentation.planes import ALL_PLANES, input_planes
from foveate.models.segmentation.segmenter import Architecture, Segmenter
from foveate.models.segmentation.solonet import SOLONet

SOLONET_VIT = "solonet-vit"
GRAPHS_KIND = "segmenter-graphs"
_SALIENCY = "saliency/"


def _all_planes(samples: Tensor, grid: Tensor, gaze: Tensor, frame: Size) -> list[Tensor]:
    return [input_planes(samples, grid, gaze, frame)]


def save_graphs(
    path: Path,
    architecture: Architecture,
    imported: ImportedNetwork,
    graphs: Quantization,
    saliency: SaliencyNetwork,
    card: Mapping[str, Any],
) -> None:
    """Stores `graphs`, which were quantised from `imported`."""
    structure, arrays = store_pair(graphs)
    arrays |= {_SALIENCY + name: array for name, array in arrays_of(saliency).items()}
    described = {
        "architecture": architecture.plain(),
        "graphs": structure,
        "layouts": [imported.input_layouts, imported.output_layouts],
    }
    write_weights(path, GRAPHS_KIND, {**card, **described}, arrays)


def _layouts(stored: Mapping[str, Any]) -> dict[str, Layout]:
    return {
        name: Layout(tuple(tuple(map(tuple, loops)) for loops in axes), offset)
        for name, (axes, offset) in stored.items()
    }


def _saliency_network(channels: int, arrays: Arrays) -> SaliencyNetwork:
    with torch.random.fork_rng(devices=[]):
        network = SaliencyNetwork(channels=channels)
    load_arrays(network, {k.removeprefix(_SALIENCY): v for k, v in arrays.items() if k.startswith(_SALIENCY)})
    return network


def load_graphs(name: str, path: Path) -> Segmenter:
    card, arrays = read_weights(path, GRAPHS_KIND)
    with blaming_file(path):
        architecture = Architecture.of(card["architecture"])
        layouts = [_layouts(each) for each in card.pop("layouts")]
        integer, real = (ImportedNetwork(each, *layouts) for each in load_pair(card.pop("graphs"), arrays))
        if [each.shape for each in layouts[0].values()] != [(1, ALL_PLANES, *architecture.sample[::-1])]:
            raise ValueError("its graph takes another size than its card says")
        network = SOLONet(
            sample=architecture.sample,
            saliency=_saliency_network(architecture.saliency_channels, arrays),
            sampler=Sampler(kernel_radius=architecture.kernel_radius),
            segmentation=GraphNetwork(real),
            inputs=_all_planes,
        )
    network.eval().requires_grad_(False)
    return Segmenter(name, architecture, network, card, fixed_grid=True, integer=integer)
