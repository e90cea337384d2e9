"""Gaze as a network would estimate it: an eye is rendered looking at each object, and then tracked."""

import zlib
from pathlib import Path
from typing import Any

import numpy as np
import torch

from foveate.models.gaze.estimator import load_gaze_estimator
from foveate.models.gaze.eyes.renderer import GAZE_RANGE_DEG, rendered_eyes
from foveate.models.gaze.field_of_view import to_degrees, to_pixels
from foveate.models.training.gaze.scores import angular_error_deg
from foveate.models.training.loop import seed_of
from foveate.models.training.segmentation.instances import EvaluationPhoto


class RenderedGaze:
    """Replaces each true gaze with a gaze network's estimate from a rendered eye.

    The eyes have held-out shapes, and the frame's longer side spans their whole range of gaze.
    """

    def __init__(self, weights: str | Path, *, seed: int) -> None:
        self._name, self._estimator, self._seed = str(weights), load_gaze_estimator(weights), seed
        self._errors_deg: list[float] = []
        self._pruned: list[float] = []

    def estimated(self, photo: EvaluationPhoto) -> EvaluationPhoto:
        if not photo.cases:
            return photo
        frame = photo.fit.frame
        view_deg = 2 * GAZE_RANGE_DEG * frame[0] / max(frame)
        true_deg = np.array([to_degrees(case.gaze, frame, view_deg) for case in photo.cases])
        seed = seed_of(self._seed, zlib.crc32(photo.entry.name.encode(errors="replace")))
        eyes = rendered_eyes(torch.tensor(true_deg).float(), split="test", seed=seed)
        estimate = self._estimator((eyes[:, 0] * 255).round().byte().numpy())
        self._errors_deg += angular_error_deg(estimate.gaze_deg, true_deg).tolist()
        self._pruned += estimate.pruned.tolist()
        points = [to_pixels(angles, frame, view_deg) for angles in estimate.gaze_deg.tolist()]
        return photo._replace(
            cases=[c._replace(gaze=point) for c, point in zip(photo.cases, points, strict=True)]
        )

    def summary(self) -> dict[str, Any]:
        return {
            "weights": self._name,
            "eyes": "rendered",
            "mean_error_deg": float(np.mean(self._errors_deg)),
            "tokens_pruned": float(np.mean(self._pruned)),
        }
