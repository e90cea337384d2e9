"""Opening any segmenter by its name, and the ones that a config names."""

import hashlib
from dataclasses import replace
from functools import lru_cache
from pathlib import Path

from foveate.configs.draft import SEGMENTER_KEY, is_factory
from foveate.configs.errors import InputError
from foveate.configs.schema import WorkloadConfig
from foveate.formats.storage.digests import digest, files_digest
from foveate.formats.storage.weights import read_card
from foveate.models.loading.stored import arrays_of, find_weights, is_onnx
from foveate.models.loading.user_network import load_network
from foveate.models.lowering.execute import seeded
from foveate.models.sampling.sampler import Size
from foveate.models.segmentation.finished.int8 import in_int8
from foveate.models.segmentation.finished.own import factory_segmenter, onnx_segmenter
from foveate.models.segmentation.finished.stored import GRAPHS_KIND, load_graphs
from foveate.models.segmentation.segmenter import KIND, Segmenter, load_segmenter


def _names_factory(name: str | Path) -> bool:
    return isinstance(name, str) and is_factory(name)


def open_segmenter(name: str | Path, sample: Size, *, trusted_backbone: str | None = None) -> Segmenter:
    """Opens shipped weights, a weights file, an ONNX file or a `package.module:factory`.

    `sample` is the size of a network that does not fix its own. `load_segmenter` explains the last argument.
    """
    if _names_factory(name):
        return factory_segmenter(str(name), sample)
    path = find_weights(name)
    if is_onnx(path):
        return onnx_segmenter(str(name), path, sample)
    if read_card(path, KIND, GRAPHS_KIND)["kind"] == GRAPHS_KIND:
        return load_graphs(str(name), path)
    return load_segmenter(name, trusted_backbone=trusted_backbone)


def contents_digest(name: str) -> str:
    """A hash of the file of any network, or of the weights that a factory builds."""
    if not is_factory(name):
        return files_digest([find_weights(name)])
    with seeded():
        arrays = arrays_of(load_network(name, key=SEGMENTER_KEY))
    return digest([hashlib.sha256(array.tobytes()).hexdigest() for array in arrays.values()])


@lru_cache(maxsize=4)
def _kept(name: str, _version: object, sample: Size, backbone: str | None, int8: bool) -> Segmenter:
    if int8:
        return in_int8(_kept(name, _version, sample, backbone, False))
    return open_segmenter(name, sample, trusted_backbone=backbone)


def _named(key: str, name: str, sample: Size, backbone: str | None, *, int8: bool = False) -> Segmenter:
    """The last few segmenters are kept while their file, or their factory's weights, stay the same."""
    try:
        if key == SEGMENTER_KEY and is_factory(name):
            return _kept(name, contents_digest(name), sample, backbone, int8)
        path = find_weights(name)
        return _kept(name, (path.resolve(), path.stat().st_mtime_ns), sample, backbone, int8)
    except InputError as error:
        raise InputError(f"{key}: {str(error).removeprefix(f'{key}: ')}") from None


def _weights_of(workload: WorkloadConfig, *, int8: bool = False) -> Segmenter:
    return _named("workload.weights", workload.weights, workload.sample, workload.backbone, int8=int8)


def segmenter_of(workload: WorkloadConfig, *, int8: bool = False) -> Segmenter:
    """The network that makes a design's masks."""
    if workload.segmenter is None:
        return _weights_of(workload, int8=int8)
    return replace(
        _named(SEGMENTER_KEY, workload.segmenter, workload.sample, None, int8=int8), fixed_grid=True
    )


def saliency_owner(workload: WorkloadConfig) -> Segmenter:
    """The weights that hold a design's saliency network: its segmenter's, or else `workload.weights`."""
    owner = segmenter_of(workload)
    owner = owner if owner.architecture.warps else _weights_of(workload)
    owner.check_saliency()
    return owner
