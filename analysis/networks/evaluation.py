"""`foveate evaluate`: scoring segmentation weights on labelled photos."""

import math
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from foveate.analysis.interface.checks import check_ranges
from foveate.analysis.interface.paths import listed
from foveate.analysis.interface.progress import progress
from foveate.analysis.networks.example_sheet import Examples, write_example_sheet
from foveate.analysis.networks.rendered_gaze import RenderedGaze
from foveate.analysis.networks.training_data import photo_mark
from foveate.configs.errors import InputError
from foveate.formats.datasets import Dataset, read_dataset
from foveate.formats.storage.output import stamp, write_csv, write_json
from foveate.formats.storage.output_folder import OutputFolder
from foveate.models.loading.devices import choose_device
from foveate.models.segmentation.segmenter import Segmenter, load_segmenter
from foveate.models.training.segmentation.instances import photos_of
from foveate.models.training.segmentation.scores import ObjectScore, lead, score_photo, summarise
from foveate.models.workloads import architecture_macs, uncounted_notes

KIND = "evaluate"
RESULT_FORMAT = 1


def evaluate(
    annotations: str | Path,
    images: str | Path | None = None,
    *,
    weights: str | Path = "solonet-r18",
    baselines: Sequence[str | Path] = (),
    min_area: float = 0,
    int8: bool = False,
    gaze_weights: str | Path | None = None,
    backbone: str | None = None,
    seed: int = 0,
    device: str = "auto",
    out: str | Path | None = None,
) -> dict[str, Any]:
    """Scores `weights` on each labelled object with a seeded gaze on it. Returns what `result.json` holds.

    `baselines` are scored on the same objects. With `int8`, the saliency and the index map of `weights` are
    the accelerator's. With `gaze_weights`, the gaze is that network's estimate from a rendered eye.
    """
    check_ranges(seed=seed)
    if not 0 <= min_area < math.inf:
        raise InputError(f"min-area must be 0 or more; got {min_area:g}")
    target = choose_device(device)
    names = [weights, *listed(baselines)]
    segmenters = [load_segmenter(name, trusted_backbone=backbone) for name in names]
    integer = segmenters[0].integer_saliency() if int8 else None
    tracker = None if gaze_weights is None else RenderedGaze(gaze_weights, seed=seed)
    dataset = read_dataset(Path(annotations), None if images is None else Path(images))
    files = ["result.json", "instances.csv", "examples.png"]
    output = (
        None if out is None else OutputFolder(out, KIND, files, inputs=[annotations, *names, gaze_weights])
    )

    examples, scores = Examples(), list[list[ObjectScore]]()
    with progress("Scoring", len(dataset.entries) * len(segmenters)) as advance:
        for segmenter in segmenters:
            segmenter.network.to(target)
            first = not scores
            scores.append([])
            for photo in photos_of(
                dataset.entries, segmenter.architecture.frame, min_area=min_area, seed=seed
            ):
                photo = tracker.estimated(photo) if tracker else photo
                for case, scored in zip(
                    photo.cases, score_photo(segmenter, photo, integer if first else None), strict=True
                ):
                    scores[-1].append(scored.score)
                    if first and output:
                        examples.offer(photo, case, scored)
                advance(1)
            if not scores[0]:
                raise InputError(f"{annotations}: no object has at least {min_area:g} px²")

    ours, *others = (_summary(*pair) for pair in zip(segmenters, scores, strict=True))
    result = {
        **stamp(KIND, RESULT_FORMAT),
        **ours,
        "data": dataset.name,
        "photos": len({score.photo for score in scores[0]}),
        "min_area": min_area,
        "seed": seed,
        "int8": int8,
        "gaze": tracker.summary() if tracker else None,
        "baselines": [
            other | {"lead": lead(scores[0], theirs)}
            for other, theirs in zip(others, scores[1:], strict=True)
        ],
        "notes": [*dataset.notes, *_notes(segmenters, dataset, scores[0])],
    }
    if output:
        with output.writing() as folder:
            write_json(folder / "result.json", result)
            rows = (
                {"weights": s.name, **score._asdict()}
                for s, some in zip(segmenters, scores, strict=True)
                for score in some
            )
            write_csv(folder / "instances.csv", ["weights", *ObjectScore._fields], rows)
            write_example_sheet(folder, examples)
    return result


def _summary(segmenter: Segmenter, scores: Sequence[ObjectScore]) -> dict[str, Any]:
    trained = segmenter.architecture
    return {
        "weights": segmenter.name,
        "method": trained.method,
        "backbone": trained.backbone,
        "frame": list(trained.frame),
        "sample": list(trained.sample),
        "flops": 2 * architecture_macs(trained),
        **summarise(scores),
    }


def _notes(segmenters: Sequence[Segmenter], dataset: Dataset, scores: Sequence[ObjectScore]) -> list[str]:
    marks, notes = {photo_mark(entry) for entry in dataset.entries}, []
    for segmenter in segmenters:
        notes += uncounted_notes(segmenter.architecture)
        if overlap := len(marks.intersection(segmenter.card.get("trained_on", ()))):
            notes.append(
                f"{segmenter.name} was trained on {overlap:,} of these {len(marks):,} photos, "
                "which flatters it."
            )
    if unknown := sum(score.c_iou is None for score in scores):
        notes.append(
            f"c-IoU leaves out {unknown:,} objects whose class {segmenters[0].name} does not know by name."
        )
    return list(dict.fromkeys(notes))
