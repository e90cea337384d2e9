"""The plot of b-IoU against the gaze's error."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from foveate.analysis.results.metrics import metric_label
from foveate.analysis.results.style import legend_above, new_figure, save, styled
from foveate.models.training.segmentation.instances import SIZES

PLOT_NAME = "gaze_error"


def write_gaze_error_plot(folder: Path, points: Sequence[Mapping[str, Any]]) -> None:
    """`points` are the entries of `by_gaze_error`."""
    errors = [point["gaze_error_deg"] for point in points]
    with styled():
        figure = new_figure(3.0, 4.6)
        axes = figure.subplots()
        lines = axes.plot(
            errors, [point["b_iou"] for point in points], "o-", color="black", label="All objects"
        )
        if points[0]["b_iou_interval"]:
            low, high = zip(*(point["b_iou_interval"] for point in points), strict=True)
            axes.fill_between(errors, low, high, color="black", alpha=0.15, linewidth=0)
        for size, marker in zip(SIZES, "v^s", strict=True):
            if points[0]["by_size"][size]["instances"]:
                means = [point["by_size"][size]["b_iou"] for point in points]
                lines += axes.plot(errors, means, f"{marker}--", markersize=4, label=size.capitalize())
        axes.set(xlabel="Mean gaze error (°)", ylabel=metric_label("b_iou"), ylim=(0, None))
        legend_above(figure, lines)
        save(figure, folder, PLOT_NAME)
