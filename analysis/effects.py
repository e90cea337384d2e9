"""How the metrics in a table of results move with each knob."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

MOST_LEVELS = 12

Knob = tuple[str, ...]
"""Columns that move together."""


def shown(value: Any) -> str:
    """A swept value as it is printed."""
    if isinstance(value, float):
        return f"{value:.6g}"
    return re.sub(r"^(\d+)x(\d+)$", r"\1×\2", str(value))


def _natural(level: tuple[Any, ...]) -> list[tuple[float, str]]:
    """Sorts 64x64 before 120x120."""
    words = [
        word
        for v in level
        for word in (re.findall(r"[0-9]+\.?[0-9]*|[^0-9]+", v) if isinstance(v, str) else [v])
    ]
    return [
        (0, word) if isinstance(word, str) and word[0] not in "0123456789" else (float(word), "")
        for word in words
    ]


def levels(table: pd.DataFrame, knob: Knob, most: int = MOST_LEVELS) -> pd.Series:
    """Each row's setting of the knob, as ordered categories. Past `most`, neighbours share one."""
    settings = list(table[list(knob)].itertuples(index=False, name=None))
    ordered = sorted(set(settings), key=_natural)
    names: dict[tuple[Any, ...], str] = {}
    size = -(-len(ordered) // most)
    for start in range(0, len(ordered), size):
        group = range(start, min(start + size, len(ordered)))
        ends = [" / ".join(dict.fromkeys(map(shown, ordered[index]))) for index in (group[0], group[-1])]
        if len(group) > 1 and isinstance(ordered[0][0], float):
            ends = [f"{ordered[index][0]:.4g}" for index in (group[0], group[-1])]
        names |= dict.fromkeys((ordered[index] for index in group), " to ".join(dict.fromkeys(ends)))
    categories = list(dict.fromkeys(names.values()))
    return pd.Series(
        pd.Categorical([names[s] for s in settings], categories, ordered=True), index=table.index
    )


def means_along(table: pd.DataFrame, knob: Knob, columns: Sequence[str]) -> pd.DataFrame:
    return table[list(columns)].groupby(levels(table, knob), observed=True).mean()


def knob_effects(table: pd.DataFrame, knobs: Sequence[Knob], metrics: Sequence[str]) -> pd.DataFrame:
    """Knobs × metrics, largest first by the first metric.

    An effect is the range of the metric's mean over the knob's settings, in percent of its overall mean.
    """
    overall = table[list(metrics)].mean().abs().replace(0, 1)
    swings = {", ".join(knob): means_along(table, knob, metrics).agg(np.ptp) for knob in knobs}
    effects = (100 * pd.DataFrame(swings, index=list(metrics)).T / overall).round(9)
    return effects.sort_values(list(metrics), ascending=False, kind="stable")


def best_by_cell(table: pd.DataFrame, rows: Knob, columns: Knob, metric: str, maximise: bool) -> pd.DataFrame:
    """For each pair of settings, the best value among the feasible rows, if there is any."""
    values = table[metric].where(table["feasible"]) if "feasible" in table else table[metric]
    cells = values.groupby([levels(table, rows), levels(table, columns)], observed=False)
    grid = (cells.max() if maximise else cells.min()).unstack()
    return grid.rename_axis(index=", ".join(rows), columns=", ".join(columns))
