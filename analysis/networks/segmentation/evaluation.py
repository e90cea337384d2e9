"""`foveate evaluate`: scoring a segmenter, or a whole design, on labelled photos."""

import math
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from foveate.analysis.interface.checks import check_ranges
from foveate.analysis.interface.paths import config_files, figure_files, listed
from foveate.analysis.interface.progress import advancing, progress
from foveate.analysis.networks.segmentation.example_sheet import Examples, write_example_sheet
from foveate.analysis.networks.segmentation.finders import (
    DesignFinder,
    ObjectFinder,
    SamFinder,
    WeightsFinder,
)
from foveate.analysis.networks.segmentation.gaze_error_plot import PLOT_NAME, write_gaze_error_plot
from foveate.analysis.networks.segmentation.rendered_gaze import RenderedGaze
from foveate.analysis.networks.segmentation.training_data import photo_mark
from foveate.analysis.workload import gaze_error
from foveate.configs.draft import SEGMENTER_KEY
from foveate.configs.errors import InputError
from foveate.configs.load import ConfigSource, Overrides, load_config
from foveate.formats.datasets import Dataset, read_dataset
from foveate.formats.storage.output import stamp, write_csv, write_json
from foveate.formats.storage.output_folder import OutputFolder
from foveate.models.loading.devices import choose_device
from foveate.models.segmentation.finished.opening import open_segmenter
from foveate.models.segmentation.finished.stored import SOLONET_VIT
from foveate.models.training.segmentation.instances import EvaluationPhoto, object_seed
from foveate.models.training.segmentation.scores import ObjectScore, lead, summarise

KIND = "evaluate"
RESULT_FORMAT = 1


class _Row(NamedTuple):
    """A finder's scores at one gaze error."""

    finder: ObjectFinder
    error_deg: float
    scores: list[ObjectScore]

    def summary(self) -> dict[str, Any]:
        return {**self.finder.description, "gaze_error_deg": self.error_deg, **summarise(self.scores)}


def _with_gaze_error(error_deg: float, view_deg: float, seed: int, photo: EvaluationPhoto) -> EvaluationPhoto:
    move = partial(gaze_error.with_error, error_deg=error_deg, frame=photo.fit.frame, view_deg=view_deg)
    cases = [
        case._replace(gaze=move(case.gaze, seed=object_seed(photo.entry.name, case.instance, seed)))
        for case in photo.cases
    ]
    return photo._replace(cases=cases)


def _refuse_with_design(**given: object) -> None:
    keys = {
        "sampling": "schemes",
        "int8": "placement.segmentation",
        "gaze_weights": "workload.gaze_error_deg",
    }
    for name, value in given.items():
        if value:
            raise InputError(f"a config decides what --{name.replace('_', '-')} does; set its {keys[name]}")


def evaluate(
    annotations: str | Path,
    images: str | Path | None = None,
    *,
    weights: str | Path | None = None,
    config: ConfigSource | None = None,
    overrides: Overrides = (),
    baselines: Sequence[str | Path] = (),
    samplings: Sequence[str] = (),
    sam: str | None = None,
    gaze_errors_deg: Sequence[float] = (),
    min_area: float = 0,
    int8: bool = False,
    gaze_weights: str | Path | None = None,
    backbone: str | None = None,
    seed: int = 0,
    device: str = "auto",
    out: str | Path | None = None,
) -> dict[str, Any]:
    """Scores a segmenter on each labelled object with a seeded gaze on it. Returns what `result.json` holds.

    With `config` or `overrides` it scores that design, and else `weights` on clean pixels, by the first of
    `samplings` and in int8 if asked. The other samplings, `baselines` and `sam` are scored on the same
    objects. The first of `gaze_errors_deg` applies to all of them, and the others make a curve. With
    `gaze_weights`, the gaze is that network's estimate from a rendered eye.
    """
    check_ranges(seed=seed)
    if not 0 <= min_area < math.inf:
        raise InputError(f"min-area must be 0 or more; got {min_area:g}")
    if gaze_weights is not None and gaze_errors_deg:
        raise InputError("give a gaze error or a network that takes the gaze from an eye, not both")
    if unfit := [error for error in gaze_errors_deg if not 0 <= error <= 90]:
        raise InputError(f"gaze-error-deg must be from 0 to 90; got {unfit[0]:g}")
    target, is_design = choose_device(device), config is not None or bool(overrides)
    source = "realistic" if config is None else config
    design = load_config(source, overrides)
    opened = partial(open_segmenter, sample=design.workload.sample, trusted_backbone=backbone)
    errors = list(dict.fromkeys(map(float, gaze_errors_deg))) or [gaze_error.gaze_error_deg(design)]
    finders: list[ObjectFinder]
    if is_design:
        _refuse_with_design(sampling=samplings, int8=int8, gaze_weights=gaze_weights)
        design = design if weights is None else load_config(design, {SEGMENTER_KEY: weights})
        finders = [DesignFinder(design, seed)]
    else:
        ours = opened(SOLONET_VIT if weights is None else weights)
        ways = [samplings] if isinstance(samplings, str) else list(samplings)
        finders = [WeightsFinder(ours, target, sampling=way, int8=int8) for way in ways or (None,)]
    finders += [WeightsFinder(opened(name), target) for name in listed(baselines)]
    finders += [SamFinder(sam)] if sam else []
    tracker = None if gaze_weights is None else RenderedGaze(gaze_weights, seed=seed)
    dataset = read_dataset(Path(annotations), None if images is None else Path(images))
    files = ["result.json", "instances.csv", "examples.png", *figure_files(PLOT_NAME) * (len(errors) > 1)]
    inputs = [annotations, weights, *listed(baselines), gaze_weights, *config_files(source, overrides)]
    output = None if out is None else OutputFolder(out, KIND, files, inputs=inputs)

    rows = [_Row(finder, errors[0], []) for finder in finders]
    curve = [rows[0], *(_Row(finders[0], error, []) for error in errors[1:])]
    examples, view_deg = Examples(), design.workload.field_of_view_deg
    with progress("Scoring", len(dataset.entries) * (len(rows) + len(curve) - 1)) as advance:
        for row in (*rows, *curve[1:]):
            track: Callable[[EvaluationPhoto], EvaluationPhoto] = (
                tracker.estimated if tracker else partial(_with_gaze_error, row.error_deg, view_deg, seed)
            )
            entries = advancing(dataset.entries, advance)
            for photo, case, found, score in row.finder.scored(
                entries, min_area=min_area, seed=seed, track=track
            ):
                row.scores.append(score)
                if row is rows[0] and output:
                    examples.offer(photo, case, found, score)
            if not row.scores:
                raise InputError(f"{annotations}: no object has at least {min_area:g} px²")

    result = {
        **stamp(KIND, RESULT_FORMAT),
        **rows[0].summary(),
        "data": dataset.name,
        "photos": len({score.photo for score in rows[0].scores}),
        "min_area": min_area,
        "seed": seed,
        "field_of_view_deg": view_deg,
        "gaze": tracker.summary() if tracker else None,
        "baselines": [row.summary() | {"lead": lead(rows[0].scores, row.scores)} for row in rows[1:]],
        "by_gaze_error": [
            {"gaze_error_deg": row.error_deg, **summarise(row.scores)}
            for row in sorted(curve, key=lambda row: row.error_deg)
        ],
        "notes": [*dataset.notes, *_notes(rows, dataset)],
        "config": design.model_dump(mode="json") if is_design else None,
    }
    if output:
        with output.writing() as folder:
            _write(folder, result, [*rows, *curve[1:]], examples)
    return result


def _write(folder: Path, result: dict[str, Any], rows: Sequence[_Row], examples: Examples) -> None:
    write_json(folder / "result.json", result)
    records = (
        {
            "weights": row.finder.description["weights"],
            **score._asdict(),
            "sampling": row.finder.description["sampling"],
            "gaze_error_deg": row.error_deg,
        }
        for row in rows
        for score in row.scores
    )
    write_csv(
        folder / "instances.csv", ["weights", *ObjectScore._fields, "sampling", "gaze_error_deg"], records
    )
    write_example_sheet(folder, examples)
    if len(result["by_gaze_error"]) > 1:
        write_gaze_error_plot(folder, result["by_gaze_error"])


def _notes(rows: Sequence[_Row], dataset: Dataset) -> list[str]:
    marks, notes = {photo_mark(entry) for entry in dataset.entries}, list[str]()
    for finder, *_ in rows:
        notes += finder.notes
        if overlap := len(marks.intersection(finder.trained_on)):
            notes.append(
                f"{finder.description['weights']} was trained on {overlap:,} of these {len(marks):,} photos, "
                "which flatters it."
            )
    if unknown := sum(score.c_iou is None for score in rows[0].scores):
        name = rows[0].finder.description["weights"]
        notes.append(f"c-IoU leaves out {unknown:,} objects whose class {name} does not know by name.")
    return list(dict.fromkeys(notes))
