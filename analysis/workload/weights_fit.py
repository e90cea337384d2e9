"""Whether a network that a sweep varies has weights, without which it has no accuracy."""

from collections.abc import Iterable

from foveate.analysis.workload.perception import Perception
from foveate.configs.draft import is_factory
from foveate.configs.schema import Config
from foveate.models.gaze.pupil_net import SIDE_PX
from foveate.models.tracker import has_gt_vit_weights
from foveate.sim.core.flags import NO_WEIGHTS

_GAZE_KEYS = ("workload.gaze_network", "workload.gt_vit.", "eye_camera.sensor.pixels")


def _tracker_has_weights(config: Config) -> bool:
    tracker, eye = config.workload.tracker, config.eye_camera.sensor.pixels
    if tracker is None:
        return has_gt_vit_weights(config)
    return is_factory(tracker) or tracker.lower().endswith(".onnx") or min(eye) >= SIDE_PX


def without_weights(config: Config, swept: Iterable[str]) -> str | None:
    """A sentence on the network that the swept keys have changed to one with no weights, if there is one."""
    keys, workload, perception = set(swept), config.workload, Perception(config)
    trained = perception.segmenter.architecture
    if "workload.backbone" in keys and not workload.segmenter and trained.backbone != workload.backbone:
        network = f"the backbone {workload.backbone}"
    elif "workload.classes" in keys and not workload.segmenter and len(trained.classes) != workload.classes:
        network = f"a segmenter of {workload.classes} classes"
    elif (
        "workload.saliency_channels" in keys
        and workload.sampler.saliency == "trained"
        and perception.saliency_owner.architecture.saliency_channels != workload.saliency_channels
    ):
        network = f"a saliency network of {workload.saliency_channels} channels"
    elif any(key.startswith(_GAZE_KEYS) for key in keys) and not _tracker_has_weights(config):
        network = "this gaze network on a {}×{} eye camera".format(*config.eye_camera.sensor.pixels)
    else:
        return None
    return f"{NO_WEIGHTS}{network}."
