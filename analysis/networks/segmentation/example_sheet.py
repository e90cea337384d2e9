"""A sheet of scored objects, chosen by their names and never by their scores."""

import zlib
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from foveate.analysis.frame.mask_plot import draw_mask
from foveate.analysis.results.style import new_figure, save, styled
from foveate.models.training.segmentation.instances import SIZES, EvaluationPhoto, GazedObject
from foveate.models.training.segmentation.scores import FoundObject, ObjectScore

_EXAMPLES_PER_SIZE = 4


class _Example(NamedTuple):
    rank: tuple[bool, int]
    score: ObjectScore
    frame: NDArray[np.uint8]
    predicted: NDArray[np.bool_]
    truth: NDArray[np.bool_]
    seen: NDArray[np.uint8]


class Examples:
    """Collects a few objects of each size for the sheet, preferring photos whose licence allows a published
    overlay.
    """

    def __init__(self) -> None:
        self.by_size: dict[str, list[_Example]] = {size: [] for size in SIZES}

    def offer(
        self, photo: EvaluationPhoto, case: GazedObject, found: FoundObject, score: ObjectScore
    ) -> None:
        chosen = self.by_size[score.size]
        rank = (
            not photo.entry.may_publish,
            zlib.crc32(f"{score.photo}/{score.object}".encode(errors="replace")),
        )
        if len(chosen) < _EXAMPLES_PER_SIZE or rank < chosen[-1].rank:
            masks = (
                photo.fit.render(Image.fromarray(m))[..., 0] > 127 for m in (found.mask, case.instance.mask)
            )
            predicted, truth = masks
            chosen.append(_Example(rank, score, photo.frame, predicted, truth, found.seen))
            chosen[:] = sorted(chosen, key=lambda example: example.rank)[:_EXAMPLES_PER_SIZE]


def write_example_sheet(folder: Path, examples: Examples) -> None:
    rows = {size: chosen for size, chosen in examples.by_size.items() if chosen}
    with styled():
        figure = new_figure(0.4 + 2.0 * len(rows), 13)
        figure.suptitle(
            "Left: the mask (filled), the truth (outlined) and the gaze. Right: what the network saw."
        )
        for panels, (size, chosen) in zip(
            figure.subplots(len(rows), 2 * _EXAMPLES_PER_SIZE, squeeze=False), rows.items(), strict=True
        ):
            for axes in panels:
                axes.set_axis_off()
            for example, left, right in zip(chosen, panels[::2], panels[1::2], strict=False):
                score = example.score
                draw_mask(
                    left, example.frame, example.predicted, (score.gaze_x, score.gaze_y), truth=example.truth
                )
                left.set_title(f"{size} {score.label:.22}: IoU {score.b_iou:.2f}")
                right.imshow(example.seen, interpolation="nearest")
                right.set_title(f"called {score.predicted:.22}")
        save(figure, folder, "examples", ["png"])
