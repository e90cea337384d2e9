"""Segmentation scores on the terminal."""

from collections.abc import Iterable, Mapping
from typing import Any

from foveate.analysis.results.metrics import metric_label
from foveate.cli.terminal.tables import print_table

_SIZES = ("small", "medium", "large")
_HEADINGS = (metric_label("b_iou"), *map(str.capitalize, _SIZES), metric_label("c_iou"))


def _cell(scores: Mapping[str, Any], name: str, sign: str = "") -> str:
    """A mean, with half the width of its interval on a second line."""
    if scores[name] is None:
        return "–"
    ends = scores[f"{name}_interval"]
    return f"{scores[name]:{sign}.3f}" + (f"\n±{(ends[1] - ends[0]) / 2:.3f}" if ends else "")


def _cells(scores: Mapping[str, Any]) -> list[str]:
    parts = scores, *(scores["by_size"][size] for size in _SIZES)
    return [*(_cell(part, "b_iou") for part in parts), _cell(scores, "c_iou")]


def print_accuracy(rows: Iterable[tuple[str, Mapping[str, Any]]]) -> None:
    """Prints a table with a row for each name and its scores."""
    cells = []
    for name, scores in rows:
        cells.append([name, f"{scores['flops'] / 2e9:.2f}", *_cells(scores)])
        if "lead" in scores:
            gaps = [_cell(scores["lead"][size], "b_iou", "+") for size in ("all", *_SIZES)]
            cells.append(["  lead over it", "", *gaps, ""])
    print_table(["Weights", "GMAC", *_HEADINGS], cells)


def print_by_gaze_error(points: Iterable[Mapping[str, Any]]) -> None:
    print_table(
        ["Gaze error", *_HEADINGS], [[f"{each['gaze_error_deg']:g}°", *_cells(each)] for each in points]
    )


def print_held_out(rows: Mapping[str, Mapping[str, Any]], macs: int) -> None:
    """Prints a training run's scores on its held-out photos, if it has any."""
    held = next(iter(rows.values()))
    if held["instances"]:
        print(
            f"On {held['instances']:,} objects of at least {held['min_area']} px² "
            f"in {held['photos']:,} held-out photos:"
        )
        print_accuracy((name, {**scores, "flops": 2 * macs}) for name, scores in rows.items())
