"""`foveate evaluate gaze` for pupil-net or a user's tracker, on real recordings."""

import re
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from foveate.analysis.interface.progress import advancing, progress
from foveate.analysis.networks.pupil import recording_digest
from foveate.configs.errors import InputError
from foveate.formats.datasets.near_eye import LABELS_FILE, EyeRecording, Floats, read_near_eye
from foveate.formats.storage.output import stamp, write_json
from foveate.formats.storage.output_folder import OutputFolder
from foveate.models.gaze.own_tracker import OwnTracker
from foveate.models.gaze.pupil_finder import PupilFinder
from foveate.models.loading.stored import find_weights
from foveate.models.training.pupil.scores import (
    CalibratedGaze,
    TrackedRecording,
    calibrated_gaze,
    mean_or_none,
    pupil_scores,
    track,
)

KIND = "evaluate-pupil"
RESULT_FORMAT = 1
USUAL_TARGETS = (0, 2, 4, 6, 8)
"""The corners and the centre of a 3×3 grid."""


def _parse_targets(given: str | Iterable[int] | None) -> list[int]:
    if given is None:
        return list(USUAL_TARGETS)
    words = given.replace(",", " ").split() if isinstance(given, str) else list(map(str, given))
    if not all(re.fullmatch("[0-9]{1,9}", word) for word in words) or len(set(map(int, words))) < 3:
        raise InputError(
            f"--calibration-targets must be three or more numbers, such as 0,2,4,6,8; got {given}"
        )
    return sorted(set(map(int, words)))


def _check_targets(recording: EyeRecording, targets: Sequence[int]) -> None:
    present = sorted(int(each) for each in np.unique(recording.target) if not np.isnan(each))
    subject = f"--calibration-targets: {recording.video.name} has the targets {','.join(map(str, present))}"
    if present and (absent := [each for each in targets if each not in present]):
        raise InputError(f"{subject}, and not {absent[0]}")
    if present and len(present) == len(targets):
        raise InputError(f"{subject}, so none is left to score")


def _unseen(
    recordings: Sequence[EyeRecording], card: Mapping[str, Any]
) -> tuple[list[EyeRecording], list[str]]:
    """The recordings that took no part in training or tuning, and notes on what the network has seen."""
    splits = [card.get("recipe", {}), card.get("tuning", {})]
    digests, people = (
        {name for each in splits for name in each.get(key, ())} for key in ("recordings", "people")
    )
    unseen, left_out, notes = [], [], []
    for recording in recordings:
        if recording_digest(recording) in digests:
            left_out.append(recording.video.name)
        else:
            unseen.append(recording)
    if not unseen:
        raise InputError("these weights were trained or tuned on every recording here, so none can be scored")
    if left_out:
        notes.append(
            f"The weights were trained or tuned on these, which are left out: {', '.join(left_out)}."
        )
    if familiar := sorted(people & {each.person for each in unseen}):
        notes.append(f"The weights have seen other recordings of {', '.join(familiar)}, going by the name.")
    return unseen, notes


def _gaze_scores(found: Sequence[CalibratedGaze], labelled: Sequence[CalibratedGaze]) -> dict[str, Any]:
    errors_deg, label_errors_deg = (
        np.concatenate([[], *(each.errors_deg for each in gazes)]) for gazes in (found, labelled)
    )
    return {
        "gaze_frames": len(errors_deg),
        "scored_targets": sum(len(np.unique(each.targets)) for each in found),
        "mean_error_deg": mean_or_none(errors_deg),
        "label_error_deg": mean_or_none(label_errors_deg),
        "without_gaze": mean_or_none(np.isnan(errors_deg)),
    }


def _calibrate(
    recordings: Sequence[TrackedRecording], centres_px: Iterable[Floats], targets: Sequence[int]
) -> tuple[dict[int, CalibratedGaze], list[str]]:
    """The gaze in each recording that has targets, by its position, and why any could not be calibrated."""
    gazes, failures = {}, []
    for at, (recording, centre_px) in enumerate(zip(recordings, centres_px, strict=True)):
        if not np.isnan(recording.labels.target).all():
            try:
                gazes[at] = calibrated_gaze(recording.labels, centre_px, targets)
            except InputError as error:
                failures.append(f"{recording.labels.video.name} cannot be calibrated: {error}")
    return gazes, failures


def _tracked(finder: PupilFinder | OwnTracker, recording: EyeRecording) -> tuple[TrackedRecording, Floats]:
    """A recording's pupils, which a user's tracker lacks, and the pairs that a calibration maps to gaze."""
    if not isinstance(finder, OwnTracker):
        tracked = track(finder, recording)
        return tracked, tracked.open_centre_px
    pixels, size = recording.read_frames(finder.eye)
    angles = finder(pixels).gaze_deg
    return TrackedRecording(recording, size, np.full_like(angles, np.nan), np.ones(len(angles), bool)), angles


def evaluate_pupil(
    weights: str | Path,
    finder: PupilFinder | OwnTracker,
    data: str | Path | None,
    calibration_targets: str | Iterable[int] | None,
    out: str | Path | None,
) -> dict[str, Any]:
    """Scores every recording in `data` that the weights have not seen, and calibrates each on its own."""
    if data is None:
        raise InputError(f"{weights} needs --data, a folder of near-eye videos with a {LABELS_FILE}")
    targets = _parse_targets(calibration_targets)
    all_recordings, notes, files = read_near_eye(Path(data).expanduser())
    recordings, seen_notes = _unseen(all_recordings, finder.card)
    for recording in recordings:
        _check_targets(recording, targets)
    sources = [weights if isinstance(finder, OwnTracker) else find_weights(weights), *files]
    output = None if out is None else OutputFolder(out, KIND, ["result.json", "pupils.png"], inputs=sources)
    with progress("Tracking", len(recordings)) as advance:
        tracked, signals = zip(
            *(_tracked(finder, each) for each in advancing(recordings, advance)), strict=True
        )
    found, failures = _calibrate(tracked, signals, targets)
    if failures:
        raise InputError(failures[0])
    # A recording may have targets and no labelled pupils, and then it only lacks this baseline.
    labelled, _ = _calibrate(tracked, (each.labels.pupil_px for each in tracked), targets)

    def scores(places: Sequence[int]) -> dict[str, Any]:
        gazes = ([side[at] for at in places if at in side] for side in (found, labelled))
        return _gaze_scores(*gazes) | pupil_scores([tracked[at] for at in places])

    totals, people = scores(range(len(tracked))), sorted({recordings[at].person for at in found})
    gaze_note = (
        f"The gaze error is over {totals['scored_targets']} looks at a target, by {', '.join(people)}. "
        "The frames of one look are near copies, so the looks are the sample's size."
        if found
        else "No scored recording has targets, so there is no gaze error."
    )
    result = {
        **stamp(KIND, RESULT_FORMAT),
        "weights": str(weights),
        "card": finder.card,
        "data": str(data),
        "calibration_targets": targets,
        **totals,
        "recordings": [
            {"video": each.video.name, "person": each.person, "size": list(tracked[at].stored_size)}
            | scores([at])
            for at, each in enumerate(recordings)
        ],
        "notes": [*notes, *seen_notes, gaze_note],
    }
    if output:
        from foveate.analysis.networks.pupil_sheet import write_pupil_sheet

        with output.writing() as folder:
            write_json(folder / "result.json", result)
            write_pupil_sheet(folder, tracked, found)
    return result
