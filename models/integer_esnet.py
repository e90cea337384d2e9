"""The integer ESNet that a config describes."""

import numpy as np
import torch
from numpy.typing import NDArray

from foveate.configs.draft import is_factory
from foveate.configs.errors import InputError
from foveate.configs.schema import WorkloadConfig
from foveate.hw.compiler.esnet.frame import IntegerESNet
from foveate.hw.compiler.esnet.planning import SaliencyLayer
from foveate.hw.compiler.esnet.tracking import without_pruning
from foveate.hw.compiler.graph.graph import Graph
from foveate.models.gaze.estimator import IntegerGazeEstimator, load_gaze_estimator
from foveate.models.gaze.gt_vit import GTViT, calibrate_thresholds
from foveate.models.gaze.saccade_detector import load_saccade_detector
from foveate.models.quantize.gaze import quantize_gaze
from foveate.models.quantize.saccade import quantize_saccade
from foveate.models.quantize.saliency import channel_ranges, quantize_saliency_network
from foveate.models.sampling.saliency import SaliencyNetwork
from foveate.models.segmentation.finished.opening import saliency_owner
from foveate.models.tracker import GT_VIT, gt_vit_sizes, load_tracker_graph
from foveate.models.workloads import build_gaze_network

SEEDED = "seeded"
_SEEDED_PREVIEW_PX = 32


def _gaze(workload: WorkloadConfig, eyes: NDArray[np.uint8]) -> tuple[Graph, str]:
    eye, sizes = (eyes.shape[2], eyes.shape[1]), dict(workload.gt_vit)
    name, weights = workload.gaze_network, workload.gaze_weights
    if workload.tracker and is_factory(workload.tracker):
        name = workload.tracker
    elif workload.tracker:
        if (stored_sizes := gt_vit_sizes(workload.tracker, eye)) is None:
            return load_tracker_graph(workload.tracker, eye, list(eyes)).graph, workload.tracker
        name, weights, sizes = GT_VIT, workload.tracker, stored_sizes
    if name == GT_VIT:
        estimator = load_gaze_estimator(weights)
        if not isinstance(estimator, IntegerGazeEstimator):
            raise InputError(f"{weights}: these weights are float; make int8 ones with `foveate quantize`")
        stored = estimator.card["architecture"]
        if estimator.eye == eye and all(stored[key] == sizes[key] for key in ("depth", "heads", "width")):
            graph = estimator.network if sizes["prune_fraction"] else without_pruning(estimator.network)
            return graph, weights
    network = build_gaze_network(name, eye, **sizes)
    if isinstance(network, GTViT):
        calibrate_thresholds(network, torch.tensor(eyes)[:, None] / 255)
    return quantize_gaze(network, eye, eyes, name=name), SEEDED if name == GT_VIT else name


def _saliency(workload: WorkloadConfig) -> tuple[list[SaliencyLayer], str]:
    owner = saliency_owner(workload)
    if owner.architecture.saliency_channels == workload.saliency_channels:
        return owner.integer_saliency, owner.name
    network = SaliencyNetwork(channels=workload.saliency_channels)
    noise = torch.rand(4, 4, _SEEDED_PREVIEW_PX, _SEEDED_PREVIEW_PX)
    return quantize_saliency_network(network, channel_ranges(network, noise[:, :3], noise[:, 3:])), SEEDED


def integer_esnet(
    workload: WorkloadConfig, eyes: NDArray[np.uint8], seed: int
) -> tuple[IntegerESNet, dict[str, str]]:
    """The network, and the name of each part's weights.

    A part whose stored weights have other sizes than the config's gets seeded weights. A seeded gaze
    network, or a user's own, is calibrated on `eyes`, N×H×W.
    """
    detector = load_saccade_detector(workload.saccade_weights)
    saccade = quantize_saccade(detector.network, input_limit_deg=detector.input_limit_deg)
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(seed)
        (gaze, gaze_name), (saliency, saliency_name) = _gaze(workload, eyes), _saliency(workload)
    names = {"gaze": gaze_name, "saccade": workload.saccade_weights, "saliency": saliency_name}
    return IntegerESNet(gaze, saccade, saliency), names
