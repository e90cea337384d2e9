"""Each scheme's own best design, or else its nearest miss, and how the schemes then compare."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from foveate.analysis.results.metrics import metric_phrase
from foveate.analysis.sweeps.space.criteria import Constraint, flagged_shortfall, is_ruled_out
from foveate.analysis.sweeps.space.spec import Sweep


def nearest_misses(rows: pd.DataFrame, constraints: Sequence[Constraint]) -> pd.DataFrame:
    """Of each scheme's valid rows, the one whose shortfalls sum to least. A tie goes to the faster."""
    shortfall = sum((each.shortfall(rows) for each in constraints), np.zeros(len(rows)))
    shortfall += rows["flags"].map(flagged_shortfall).to_numpy(float)
    rate = rows["max_fps" if "max_fps" in rows else "fps"].to_numpy(float)
    return rows.iloc[np.lexsort([-rate, shortfall])].drop_duplicates("scheme")


def _reasons(row: Mapping[str, Any], constraints: Sequence[Constraint]) -> list[str]:
    reasons = [
        f"It misses {each.text}, with {' and '.join(metric_phrase(name, row[name]) for name in each.names)}."
        for each in constraints
        if not each.holds(row)
    ]
    return reasons + [f"{flag.rstrip('.')}." for flag in row["flags"].split(". ") if is_ruled_out(flag)]


def by_scheme(
    sweep: Sweep, leaders: Sequence[Mapping[str, Any]], misses: Sequence[Mapping[str, Any]]
) -> list[dict[str, Any]]:
    """For each scheme with a valid row, its best feasible one, or else its nearest miss and why it misses."""
    rows = {row["scheme"]: row for row in (*misses, *leaders)}
    return [
        {**row, "misses": _reasons(row, sweep.constraints)}
        for scheme in sweep.schemes
        if (row := rows.get(scheme.name))
    ]
