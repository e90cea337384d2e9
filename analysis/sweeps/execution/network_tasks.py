"""What the processes of a `NetworkPool` do with photos. Torch is imported only when a task runs."""

from collections.abc import Sequence
from typing import NamedTuple

from foveate.analysis.sweeps.execution.perception_key import PerceptionKey
from foveate.analysis.workload.scene import Scene, fitted
from foveate.configs.errors import InputError
from foveate.configs.schema import Config
from foveate.formats.datasets import Entry
from foveate.sim.core.workload import IndexMap
from foveate.sim.schemes.catalog import Scheme
from foveate.sim.sensor.signal import SensorTiming

Score = tuple[float, float | None]
"""An object's b-IoU, and its c-IoU if the weights know its class."""


class IndexMapTask(NamedTuple):
    """A request for one design's trained index maps, for each gaze point on one photo."""

    perception_key: PerceptionKey
    photo: Entry
    scenes: Sequence[Scene]


class ScoringTask(NamedTuple):
    """A request for the scores of one design's masks on the labelled objects of one photo."""

    perception_key: PerceptionKey
    scheme: Scheme
    timing: SensorTiming
    photo: Entry
    objects: Sequence[tuple[int, Scene]]
    """Each object's index among the photo's instances, and the gaze on it."""
    seed: int


def weights_digest(name: str) -> str | InputError:
    from foveate.models.segmentation.finished.opening import contents_digest

    try:
        return contents_digest(name)
    except InputError as error:
        return InputError(str(error))


class WeightsNotes(NamedTuple):
    """What a row must say of its weights, and whether it has an accuracy."""

    sentences: list[str]
    scored: bool


def weights_notes(task: tuple[Config, Sequence[str]]) -> WeightsNotes | InputError:
    """`task` is a design and the keys that its sweep varies."""
    from foveate.analysis.workload.perception import Perception
    from foveate.analysis.workload.weights_fit import without_weights

    try:
        if reason := without_weights(*task):
            return WeightsNotes([reason], False)
        perception = Perception(task[0])
        perception.check()
        return WeightsNotes(perception.notes, True)
    except InputError as error:
        return InputError(str(error))


def trained_maps(task: IndexMapTask) -> Sequence[IndexMap | InputError]:
    from foveate.analysis.workload.perception import Perception

    perception, photo = Perception(task.perception_key.config), task.photo.read()[0]
    fit = fitted(photo.size, task.perception_key.config)
    frame = fit.render(photo)
    try:
        return [perception.index_map(frame, fit.to_frame(scene.gaze)) for scene in task.scenes]
    except InputError as error:
        return [InputError(str(error))] * len(task.scenes)


def scores(scoring: ScoringTask) -> list[Score]:
    from foveate.analysis.workload.perception import Perception
    from foveate.models.training.segmentation.instances import iou, object_seed, on_photo

    config = scoring.perception_key.config
    perception, (photo, instances) = Perception(config, scoring.scheme), scoring.photo.read()
    known = perception.segmenter.architecture.classes
    fit = fitted(photo.size, config)
    frame, scored = fit.render(photo), list[Score]()
    for place, scene in scoring.objects:
        truth, gaze = instances[place], fit.to_frame(scene.gaze)
        seed = object_seed(scene.name, truth, scoring.seed)
        segmented = perception.look(frame, gaze, scoring.timing, seed=seed)
        overlap = float(iou(on_photo(segmented.probability, fit), truth.mask))
        scored.append((overlap, overlap * (segmented.label == truth.label) if truth.label in known else None))
    return scored
