"""A sheet with a row for each recording: some of its frames with the pupils found, and its gaze."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
from matplotlib.axes import Axes

from foveate.analysis.results.style import COLOURS, new_figure, save, styled
from foveate.models.gaze.pupil_net import SIDE_PX
from foveate.models.training.pupil.scores import CalibratedGaze, TrackedRecording

_MOST_ROWS, _FRAMES = 8, 4
_FOUND, _LABEL = COLOURS["readout"], COLOURS["esnet"]


def _draw_frames(row: Sequence[Axes], recording: TrackedRecording) -> None:
    """Draws evenly spaced frames, and last the one with the worst pupil error."""
    labels, (width, height) = recording.labels, recording.stored_size
    pixels = labels.read_frames((SIDE_PX, SIDE_PX)).pixels
    errors_px = np.nan_to_num(np.hypot(*(recording.open_centre_px - labels.pupil_px).T))
    places = [*np.linspace(0, len(pixels) - 1, len(row) + 1)[1:-1].astype(int), errors_px.argmax()]
    names = [labels.video.name[-20:], *[""] * (len(row) - 2), "Worst open eye"]
    for axes, at, name in zip(row, places, names, strict=True):
        axes.imshow(pixels[at], cmap="gray", vmin=0, vmax=255, extent=(0, width, height, 0))
        axes.plot(*labels.pupil_px[at], "o", color=_LABEL, fillstyle="none")
        axes.plot(*recording.open_centre_px[at], "+", color=_FOUND)
        axes.set_title(name + ("" if recording.is_open[at] else " (blink)"), fontsize=7)


def _draw_gaze(axes: Axes, recording: TrackedRecording, gaze: CalibratedGaze) -> None:
    axes.set_axis_on()
    axes.plot(*gaze.gaze_deg.T, ".", color=_FOUND, markersize=1)
    axes.plot(*recording.labels.gaze_deg.T, "o", color=_LABEL, fillstyle="none")
    axes.set(xlabel="Yaw (°)", ylabel="Pitch (°)", aspect="equal")
    axes.invert_yaxis()


def write_pupil_sheet(
    folder: Path, recordings: Sequence[TrackedRecording], gazes: Mapping[int, CalibratedGaze]
) -> None:
    """Writes pupils.png. `gazes` are by the recording's position, and recordings with one come first."""
    places = sorted(range(len(recordings)), key=lambda at: at not in gazes)[:_MOST_ROWS]
    with styled():
        figure = new_figure(0.3 + 1.35 * len(places))
        figure.suptitle("Circles are the labels. Crosses and dots are the tracker's.")
        rows = figure.subplots(len(places), _FRAMES + 1, squeeze=False, width_ratios=[1] * _FRAMES + [1.6])
        for row, at in zip(rows, places, strict=True):
            for axes in row:
                axes.set_axis_off()
            _draw_frames(row[:_FRAMES], recordings[at])
            if at in gazes:
                _draw_gaze(row[-1], recordings[at], gazes[at])
        save(figure, folder, "pupils", ["png"])
