"""The integer ESNet that a config describes."""

import numpy as np
import torch
from numpy.typing import NDArray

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
from foveate.models.workloads import GT_VIT, build_gaze_network

SEEDED = "seeded"
_SEEDED_PREVIEW_PX = 32


def _gaze(workload: WorkloadConfig, eyes: NDArray[np.uint8]) -> tuple[Graph, str]:
    eye, sizes = (eyes.shape[2], eyes.shape[1]), dict(workload.gt_vit)
    if workload.gaze_network == GT_VIT:
        estimator = load_gaze_estimator(workload.gaze_weights)
        if not isinstance(estimator, IntegerGazeEstimator):
            raise InputError(
                f"{workload.gaze_weights}: these weights are float; make int8 ones with `foveate quantize`"
            )
        stored = estimator.card["architecture"]
        if estimator.eye == eye and all(stored[key] == sizes[key] for key in ("depth", "heads", "width")):
            graph = estimator.network if sizes["prune_fraction"] else without_pruning(estimator.network)
            return graph, workload.gaze_weights
    network = build_gaze_network(workload.gaze_network, eye, **sizes)
    if isinstance(network, GTViT):
        calibrate_thresholds(network, torch.tensor(eyes)[:, None] / 255)
    name = SEEDED if workload.gaze_network == GT_VIT else workload.gaze_network
    return quantize_gaze(network, eye, eyes, name=workload.gaze_network), name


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
