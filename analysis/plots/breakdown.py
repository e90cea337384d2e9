"""Stacked bars of latency or energy by stage."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from foveate.analysis.plots.style import PAGE_WIDTH_IN, STAGE_COLOURS, new_figure, stage_legend
from foveate.analysis.wording import rounded

Bars = Mapping[str, Mapping[str, float]]
"""By bar, then by stage."""

_VISIBLE_SHARE = 0.002


class Breakdown(NamedTuple):
    quantity: str
    label: str
    large: tuple[str, ...]
    """The stages that tend to hide the others."""
    without_large: str


BREAKDOWNS = {
    "latency": Breakdown("critical_ms", "Latency (ms)", ("segmentation",), "Without segmentation"),
    "energy": Breakdown(
        "energy_mj", "Energy (mJ)", ("segmentation", "esnet", "idle"), "Without the networks and idle"
    ),
}


def stage_bars(schemes: Mapping[str, Mapping[str, Any]], quantity: str) -> dict[str, dict[str, float]]:
    """`critical_ms` or `energy_mj` out of the `schemes` of a result."""
    return {
        name: {stage: values[quantity] for stage, values in scheme["stages"].items()}
        for name, scheme in schemes.items()
    }


def draw_bars(axes: Axes, bars: Bars, label: str, omit: Sequence[str] = ()) -> set[str]:
    """Returns the stages that are wide enough to see."""
    stages = [stage for stage in STAGE_COLOURS if stage not in omit]
    values = np.array([[bar.get(stage, 0.0) for stage in stages] for bar in bars.values()])
    totals, rows = values.sum(axis=1), np.arange(len(bars))
    lefts = np.cumsum(values, axis=1) - values
    for column, stage in enumerate(stages):
        if values[:, column].any():
            axes.barh(rows, values[:, column], 0.68, lefts[:, column], color=STAGE_COLOURS[stage])
    for row, total in enumerate(totals):
        axes.annotate(rounded(total), (total, row), xytext=(3, 0), textcoords="offset points", va="center")
    axes.set_yticks(rows, list(bars))
    axes.set(xlabel=label, xlim=(0, totals.max() * 1.17 or 1), ylim=(len(bars) - 0.5, -0.5))
    axes.tick_params(axis="y", length=0)
    axes.grid(axis="x")
    widest = values.max(axis=0)
    return {stage for stage, most in zip(stages, widest, strict=True) if most > _VISIBLE_SHARE * totals.max()}


def in_stage_order(stages: set[str]) -> list[str]:
    return [stage for stage in STAGE_COLOURS if stage in stages]


def breakdown_figure(bars: Bars, kind: Breakdown, width_in: float = PAGE_WIDTH_IN) -> Figure:
    """Where the networks hide the other stages and there is room, a second panel leaves them out."""
    figure = new_figure(1.15 + 0.24 * len(bars), width_in)
    longest = max(bars.values(), key=lambda bar: sum(bar.values()))
    if width_in < 5 or sum(longest.get(stage, 0) for stage in kind.large) <= 0.7 * sum(longest.values()):
        seen = draw_bars(figure.subplots(), bars, kind.label)
    else:
        whole, rest = figure.subplots(1, 2, sharey=True)
        seen = draw_bars(whole, bars, kind.label) | draw_bars(rest, bars, kind.label, omit=kind.large)
        whole.set_title("All stages")
        rest.set_title(kind.without_large)
    stage_legend(figure, in_stage_order(seen))
    return figure
