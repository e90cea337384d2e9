"""The rows of a sweep that was interrupted, read from its journal."""

from pathlib import Path

import pandas as pd

from foveate.analysis.results.metrics import FRAME_METRICS, STREAM_METRICS
from foveate.analysis.sweeps.execution.journal import JOURNAL_FORMAT, open_journal
from foveate.configs.errors import InputError
from foveate.sim.schemes.catalog import is_scheme_name


def read_journal_table(path: Path) -> tuple[pd.DataFrame, list[str]]:
    """The valid rows, and the names given to the swept keys' columns, which a journal does not store.

    A row holds the swept values, the scheme, the metrics, the notes, the point's number and the error.
    """
    with open_journal(path.parent) as journal:
        if journal.format not in (0, JOURNAL_FORMAT):
            raise InputError(
                f"{path}: format {journal.format} is unknown; this release reads {JOURNAL_FORMAT}"
            )
        rows = [row for row in journal.rows() if not row[-1]] if journal.format else []
    if not rows:
        raise InputError(f"{path}: an unfinished sweep with no valid rows yet; run it again to resume")
    swept = next(index for index, cell in enumerate(rows[0]) if is_scheme_name(cell))
    is_frame = len(rows[0]) - swept > len(FRAME_METRICS)
    keys = [f"swept_key_{number + 1}" for number in range(swept)]
    names = [*keys, "scheme", *(FRAME_METRICS if is_frame else STREAM_METRICS)]
    # A frame's notes have `fps_limited_by` between the bottleneck and the flags; a stream's do not.
    cells = [[*row[: len(names)], row[-5 if is_frame else -4], row[-2]] for row in rows]
    return pd.DataFrame(cells, columns=[*names, "bottleneck", "point"]).assign(feasible=True), keys
