"""One pass over a sweep's rows, which writes its tables and gathers what the report needs."""

import json
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from foveate.analysis.sweeps.pareto import pareto_front
from foveate.analysis.sweeps.spec import Sweep
from foveate.analysis.sweeps.worker import Row
from foveate.formats.output import csv_writer, stamp

SWEEP_KIND = "sweep"
SWEEP_FORMAT = 1
MOST_ROWS_DRAWN = 100_000

_BATCH_ROWS = 2000
_MOST_ERRORS = 1000
_ARROW_TYPES = {int: pa.int64(), float: pa.float64(), str: pa.string(), bool: pa.bool_()}


class Gathered:
    """Counts and the front are exact. `drawn` is a seeded sample of the valid rows if there are too many."""

    def __init__(self, sweep: Sweep) -> None:
        self._sweep, self._rng = sweep, np.random.default_rng(0)
        self.rows = sweep.points.count * len(sweep.schemes)
        self.valid = self.feasible = 0
        self.meeting = dict.fromkeys((constraint.text for constraint in sweep.constraints), 0)
        self.errors = Counter[str]()
        self.bottlenecks = Counter[str]()
        self.ranges: dict[str, list[float]] = {}
        """The least and the most of each constrained column."""
        self._fronts: list[pd.DataFrame] = []
        self._leaders: list[pd.DataFrame] = []
        self._drawn: list[pd.DataFrame] = []

    def add(self, batch: pd.DataFrame) -> None:
        """Also sets the batch's `feasible` column."""
        objectives, ok = self._sweep.objectives, (batch["error"] == "").to_numpy()
        feasible = ok.copy()
        for constraint in self._sweep.constraints:
            holds = constraint.holds(batch) & ok
            self.meeting[constraint.text] += int(holds.sum())
            feasible &= holds
            for name in constraint.names if ok.any() else ():
                ends = [
                    *self.ranges.get(name, ()),
                    float(batch[name][ok].min()),
                    float(batch[name][ok].max()),
                ]
                self.ranges[name] = [min(ends), max(ends)]
        batch.insert(len(batch.columns) - 1, "feasible", feasible)
        self.valid += int(ok.sum())
        self.feasible += int(feasible.sum())
        self.bottlenecks.update(batch["bottleneck"][ok])
        self.errors.update(
            e for e in batch["error"][~ok] if e in self.errors or len(self.errors) < _MOST_ERRORS
        )
        self._drawn.append(batch[ok & (self._rng.random(len(batch)) < MOST_ROWS_DRAWN / self.rows)])
        self._fronts.append(pareto_front(batch[feasible], objectives))
        # Merging only once the new rows outnumber the old keeps a large front's cost near linear.
        if sum(map(len, self._fronts[1:])) > len(self._fronts[0]):
            self._fronts = [self.front]
        leaders = [pareto_front(rows, objectives)[:1] for _, rows in batch[feasible].groupby("scheme")]
        self._leaders = [*self._leaders, *leaders]
        if len(self._leaders) > 100:
            self._leaders = [self.leaders]

    @property
    def front(self) -> pd.DataFrame:
        return pareto_front(pd.concat(self._fronts, ignore_index=True), self._sweep.objectives)

    @property
    def leaders(self) -> pd.DataFrame:
        """Each scheme's best feasible row."""
        rows = pd.concat([self._drawn[0][:0], *self._leaders], ignore_index=True)
        best = [
            pareto_front(rows[rows["scheme"] == s.name], self._sweep.objectives)[:1]
            for s in self._sweep.schemes
        ]
        return pd.concat(best, ignore_index=True)

    @property
    def drawn(self) -> pd.DataFrame:
        return pd.concat(self._drawn, ignore_index=True)


def _batches(rows: Iterable[Row]) -> Iterator[list[Row]]:
    waiting = iter(rows)
    return iter(lambda: list(islice(waiting, _BATCH_ROWS)), [])


def _schema(columns: dict[str, type]) -> Any:
    fields = [(name, _ARROW_TYPES[kind]) for name, kind in columns.items()]
    return pa.schema(fields, metadata={"foveate": json.dumps(stamp(SWEEP_KIND, SWEEP_FORMAT))})


def write_tables(folder: Path, sweep: Sweep, rows: Iterable[Row]) -> Gathered:
    """`results.csv`, `results.parquet` and `pareto.csv`."""
    gathered, journal_schema = Gathered(sweep), _schema(sweep.columns)
    schema = journal_schema.insert(len(journal_schema) - 1, pa.field("feasible", pa.bool_()))
    with (
        csv_writer(folder / "results.csv", schema.names) as write_rows,
        pq.ParquetWriter(folder / "results.parquet", schema) as parquet,
    ):
        for batch in _batches(rows):
            table = pa.table(list(map(list, zip(*batch, strict=True))), schema=journal_schema)
            frame = table.to_pandas()
            gathered.add(frame)
            feasible = frame["feasible"].tolist()
            parquet.write_table(table.add_column(len(schema) - 2, "feasible", pa.array(feasible)))
            write_rows([*row[:-1], holds, row[-1]] for row, holds in zip(batch, feasible, strict=True))
    with csv_writer(folder / "pareto.csv", schema.names) as write_rows:
        write_rows(gathered.front.itertuples(index=False))
    return gathered
