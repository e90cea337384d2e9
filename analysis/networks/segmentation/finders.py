"""The things that can be scored on labelled photos: weights on clean pixels, a whole design, and SAM."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

import numpy as np
import torch
from PIL import Image
from torch import Tensor

from foveate.analysis.workload.builder import build_workload, frame_centre
from foveate.analysis.workload.perception import Perception
from foveate.configs.errors import InputError, suggest
from foveate.configs.schema import Config
from foveate.formats.datasets import Entry
from foveate.models.sampling.frames import DenseFrames
from foveate.models.sampling.gaze_warp import gaze_warp
from foveate.models.sampling.sampler import Size, sample_nearest, uniform_grid
from foveate.models.segmentation.finished.int8 import calibration_notes, in_int8
from foveate.models.segmentation.inference import grid_of, integer_index_map, unit_image
from foveate.models.segmentation.sam import Sam
from foveate.models.segmentation.segmenter import Segmenter
from foveate.models.segmentation.solonet import Segmentation
from foveate.models.training.segmentation.instances import (
    EvaluationPhoto,
    GazedObject,
    object_seed,
    on_photo,
    photos_of,
)
from foveate.models.training.segmentation.scores import FoundObject, ObjectScore, score_object
from foveate.models.workloads import saliency_macs, trace_of_segmenter
from foveate.sim.core.flags import is_unable
from foveate.sim.result import simulate
from foveate.sim.schemes.catalog import first_scheme
from foveate.sim.sensor.signal import SensorTiming

SAMPLINGS = ("gaze", "saliency", "uniform")
_BATCH = 8
_SAM_FRAME = (640, 640)

Scored = tuple[EvaluationPhoto, GazedObject, FoundObject, ObjectScore]


class ObjectFinder(ABC):
    """Finds the object at each gaze of a photo that is fitted into `frame`."""

    frame: Size
    field: Size | None = None
    description: dict[str, Any]
    """Its entries in `result.json`, of which `weights` is its name."""
    classes: Sequence[str] = ()
    notes: Sequence[str] = ()
    trained_on: Sequence[str] = ()
    """The marks of the photos that it is known to have been trained on."""

    @abstractmethod
    def find(self, photo: EvaluationPhoto) -> Iterator[FoundObject]: ...

    def scored(
        self,
        entries: Iterable[Entry],
        *,
        min_area: float,
        seed: int,
        track: Callable[[EvaluationPhoto], EvaluationPhoto] = lambda photo: photo,
    ) -> Iterator[Scored]:
        """Scores each object of at least `min_area`. `track` puts tracked gazes for the true ones."""
        for photo in map(
            track, photos_of(entries, self.frame, min_area=min_area, seed=seed, field=self.field)
        ):
            for case, found in zip(photo.cases, self.find(photo) if photo.cases else (), strict=True):
                yield photo, case, found, score_object(photo, case, found, self.classes)


def _described(segmenter: Segmenter, macs: int, **others: Any) -> dict[str, Any]:
    trained = segmenter.architecture
    return {
        "weights": segmenter.name,
        "method": trained.method,
        "backbone": trained.backbone,
        "frame": list(trained.frame),
        "sample": list(trained.sample),
        "flops": 2 * macs,
        **others,
    }


class WeightsFinder(ObjectFinder):
    """A segmenter on a photo's own pixels, with no sensor between.

    Unless told otherwise, a finished network samples by the gaze, and the paper's as they were trained to.
    With `int8`, the saliency is the accelerator's, and so is a finished network.
    """

    def __init__(
        self, segmenter: Segmenter, device: torch.device, *, sampling: str | None = None, int8: bool = False
    ) -> None:
        trained = segmenter.architecture
        usual = "gaze" if segmenter.fixed_grid else "saliency" if trained.warps else "uniform"
        self._sampling = usual if sampling is None else sampling.strip().lower()
        if self._sampling not in SAMPLINGS:
            raise InputError(f"there is no sampling {sampling!r}; {suggest(self._sampling, SAMPLINGS)}")
        salient, whole_int8 = self._sampling == "saliency", int8 and segmenter.fixed_grid
        if salient or (int8 and not whole_int8):
            segmenter.check_saliency()
        trace = trace_of_segmenter(segmenter)
        macs = trace.macs + (saliency_macs(trained) if salient else 0)
        self.description = _described(segmenter, macs, sampling=self._sampling, int8=int8)
        self.frame, self.classes = trained.frame, trained.classes
        self.trained_on = segmenter.card.get("trained_on", ())
        self.notes = [*filter(None, [trace.uncounted_flag]), *(calibration_notes(segmenter) * whole_int8)]
        self._segmenter = in_int8(segmenter) if whole_int8 else segmenter
        self._int8, self._device = int8, device
        self._segmenter.network.to(device)

    @torch.no_grad()
    def find(self, photo: EvaluationPhoto) -> Iterator[FoundObject]:
        image = unit_image(photo.frame).to(self._device)
        for start in range(0, len(photo.cases), _BATCH):
            gaze = torch.tensor([case.gaze for case in photo.cases[start:][:_BATCH]], device=self._device)
            result = self._segment(image, gaze)
            probabilities = result.frame_mask(self.frame)[:, 0].cpu().numpy()
            seen = (result.warped.movedim(1, -1) * 255).round().byte().cpu().numpy()
            for at, (label, _) in enumerate(self._segmenter.classify(result.class_logits)):
                yield FoundObject(on_photo(probabilities[at], photo.fit), label, seen[at])

    def _segment(self, image: Tensor, gaze: Tensor) -> Segmentation:
        network, images = self._segmenter.network, image.expand(len(gaze), -1, -1, -1)
        cells = uniform_grid(network.sample, device=self._device).expand(len(gaze), -1, -1, -1)
        if self._sampling == "uniform":
            averaged = DenseFrames(image).average(network.sample).expand(len(gaze), -1, -1, -1)
            return network.segment(averaged, cells, gaze, self.frame)
        if self._sampling == "gaze":
            grid = gaze_warp(gaze, frame=self.frame, sample=network.sample)
        else:
            grid = self._salient_grid(sample_nearest(images, cells), gaze)
        return network.segment(sample_nearest(images, grid), grid, gaze, self.frame)

    def _salient_grid(self, previews: Tensor, gaze: Tensor) -> Tensor:
        network = self._segmenter.network
        if not self._int8:
            grid: Tensor = network.sampler(network.salient(previews, gaze, self.frame))
            return grid
        pixels = (previews[0].movedim(0, -1) * 255).round().byte().cpu().numpy()
        maps = [
            integer_index_map(self._segmenter, pixels, point, frame=self.frame, sampler=network.sampler)
            for point in gaze.tolist()
        ]
        return grid_of(torch.tensor(np.stack(maps), device=self._device) + 0.5, self.frame)


class DesignFinder(ObjectFinder):
    """A config's first scheme, with its sensor, its networks and their number formats.

    It is given each gaze with its error already added, and it rounds the droop as a sweep does.
    """

    def __init__(self, config: Config, seed: int) -> None:
        scheme, workload = first_scheme(config), config.workload
        self._perception, self._seed = Perception(config, scheme, exact_saliency=True), seed
        simulated = build_workload(config, frame_centre(config), [scheme])
        costed = simulate(config, simulated, scheme)
        self._timing, self.field = (
            SensorTiming.of(config, costed.droop_percent, costed.reads[0].skew_ms),
            config.field,
        )
        segmenter, sampled = self._perception.segmenter, not scheme.readout.segments_frame
        self.frame, self.classes = workload.frame, segmenter.architecture.classes
        self.trained_on, self.notes = (
            segmenter.card.get("trained_on", ()),
            [*self._perception.notes, *filter(is_unable, costed.flags)],
        )
        if not (sampled or workload.segmenter):
            self.notes.append(
                "The frame is resized for the weights, but the cost shown is for all its pixels."
            )
        saliency = "prior" if workload.sampler.saliency == "prior" else "saliency"
        self.description = _described(
            segmenter,
            sum(graph.macs for task, graph in simulated.graphs.items() if task != "gaze"),
            frame=list(workload.frame),
            sample=list(workload.sample if sampled else workload.frame),
            sampling=saliency if scheme.readout.uses_saliency else scheme.name.partition("+")[0],
            int8=self._perception.int8,
            scheme=scheme.name,
        )

    def find(self, photo: EvaluationPhoto) -> Iterator[FoundObject]:
        for instance, gaze in photo.cases:
            seed = object_seed(photo.entry.name, instance, self._seed)
            found = self._perception.at(photo.frame, gaze, self._timing, seed=seed)
            yield FoundObject(on_photo(found.probability, photo.fit), found.label, found.delivered)


class SamFinder(ObjectFinder):
    """SAM 2 on the whole photo at its own resolution, with one click at the gaze. It names no class."""

    def __init__(self, name: str) -> None:
        self._sam, self.frame = Sam(name), _SAM_FRAME
        size = [self._sam.side_px] * 2
        self.description = {
            "weights": name,
            "method": "sam",
            "backbone": "sam2",
            "frame": size,
            "sample": size,
            "flops": 2 * self._sam.macs(),
            "sampling": "whole photo",
            "int8": False,
        }

    def find(self, photo: EvaluationPhoto) -> Iterator[FoundObject]:
        fit = photo.fit
        points = (np.array([case.gaze for case in photo.cases]) - fit.offset) * fit.photo / fit.size
        original: Image.Image = photo.entry.read()[0]
        for mask in self._sam.masks_at(original, points.tolist()):
            yield FoundObject(mask, "", photo.frame)
