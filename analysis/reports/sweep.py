"""The files of `foveate sweep`."""

import math
from collections.abc import Iterable
from itertools import combinations, islice
from pathlib import Path
from typing import Any

import pandas as pd

from foveate.analysis.effects import Knob, best_by_cell, knob_effects, means_along, shown
from foveate.analysis.metrics import METRICS, TOTALS, more_is_better
from foveate.analysis.plots.style import save, styled
from foveate.analysis.plots.sweep import axis_figure, effects_figure, front_figure, heatmap_figure
from foveate.analysis.reports.page import write_report
from foveate.analysis.sweeps.best import config_yaml
from foveate.analysis.sweeps.criteria import costs
from foveate.analysis.sweeps.spec import Sweep
from foveate.analysis.sweeps.tables import SWEEP_FORMAT, SWEEP_KIND, Gathered, write_tables
from foveate.analysis.sweeps.worker import Row
from foveate.analysis.wording import metric_label
from foveate.formats.output import stamp, write_json

_USUAL_METRICS = ("latency_ms", "energy_mj", "area_mm2")
_MOST_METRICS = 4
_MOST_AXIS_FIGURES = 8
_MOST_FRONT_ROWS = 20
_MOST_ROWS_LISTED = 200
_MOST_ERRORS_LISTED = 10


def _records(table: pd.DataFrame) -> list[dict[str, Any]]:
    rows: list[dict[str, Any]] = table.to_dict("records")
    return rows


def _outcomes(sweep: Sweep, table: pd.DataFrame) -> list[str]:
    """The metrics that the sweep is about and that vary in it, the most important first."""
    named = [objective.name for objective in sweep.objectives]
    named += [name for constraint in sweep.constraints for name in constraint.names]
    # A count of ADCs merely restates the knobs.
    results = [name for name in named if name not in (*sweep.space.keys, "sensor.adcs", "point")]
    metrics = list(dict.fromkeys([*results, *_USUAL_METRICS]))
    return [name for name in metrics if table[name].nunique() > 1][:_MOST_METRICS] or metrics[:1]


def _front_pairs(sweep: Sweep) -> list[tuple[str, str]]:
    names = [objective.name for objective in sweep.objectives][:3]
    if len(names) == 1:
        names.append(next(name for name in ("area_mm2", "latency_ms") if name not in names))
    return [(other, names[0]) for other in names[1:]]


def _draw(folder: Path, sweep: Sweep, drawn: pd.DataFrame, front: pd.DataFrame) -> dict[str, Any]:
    """Saves the figures, and returns what the report must know of them."""
    save(front_figure(drawn, front, _front_pairs(sweep)), folder, "front", ["png"])
    focus = (front if len(front) else drawn.nsmallest(1, "latency_ms"))["scheme"].iloc[0]
    table = drawn[drawn["scheme"] == focus]
    varied: dict[str, Knob] = {
        axis.name: axis.keys for axis in sweep.points.axes if len(table.drop_duplicates(list(axis.keys))) > 1
    }
    figures: dict[str, Any] = {"focus": focus, "effects": None, "heatmaps": 0, "axes": []}
    if not varied:
        return figures
    metrics = _outcomes(sweep, table)
    effects = knob_effects(table, list(varied.values()), metrics)
    save(effects_figure(effects), folder, "knobs", ["png"])
    lead = metrics[0]
    maximise = next((o.maximise for o in sweep.objectives if o.name == lead), more_is_better(lead))
    # With nothing feasible, the maps show how near each corner comes.
    cells = table if table["feasible"].any() else table.drop(columns="feasible")
    pairs = list(combinations(effects.index[:3], 2))
    for number, (first, second) in enumerate(pairs):
        grid = best_by_cell(cells, varied[second], varied[first], lead, maximise)
        save(heatmap_figure(grid, metric_label(lead), maximise), folder, f"heatmap_{number}", ["png"])
    names = list(effects.index[:_MOST_AXIS_FIGURES])
    for number, name in enumerate(names):
        save(axis_figure(name, means_along(table, varied[name], METRICS)), folder, f"axis_{number}", ["png"])
    return figures | {"effects": effects[lead].to_dict(), "lead": lead, "heatmaps": len(pairs), "axes": names}


def _summary(sweep: Sweep, gathered: Gathered, front: pd.DataFrame, simulated: int) -> dict[str, Any]:
    return {
        **stamp(SWEEP_KIND, SWEEP_FORMAT),
        "name": sweep.path.name,
        "axes": [list(axis.keys) for axis in sweep.points.axes],
        "sample": sweep.points.sample and sweep.points.sample.model_dump(),
        "schemes": [scheme.name for scheme in sweep.schemes],
        "scenes": [{"image": scene.name, "gaze": list(scene.gaze)} for scene in sweep.scenes.scenes],
        "constraints": [{"text": text, "rows": rows} for text, rows in gathered.meeting.items()],
        "objectives": [{"name": o.name, "maximise": o.maximise} for o in sweep.objectives],
        "points": sweep.points.count,
        "simulated_points": simulated,
        "rows": gathered.rows,
        "valid_rows": gathered.valid,
        "feasible_rows": gathered.feasible,
        "front_rows": len(front),
        "errors": dict(gathered.errors.most_common(_MOST_ERRORS_LISTED)),
        "warnings": sweep.warnings,
        "best": _records(front[:1])[0] if len(front) else None,
    }


def _spread_out(front: pd.DataFrame) -> pd.DataFrame:
    """Evenly along the front, with both of its ends."""
    count = min(len(front), _MOST_FRONT_ROWS)
    return front.iloc[[math.ceil(index * (len(front) - 1) / max(count - 1, 1)) for index in range(count)]]


def _runner_up(sweep: Sweep, front: pd.DataFrame) -> dict[str, Any] | None:
    """The best by the second objective of those within 1% of the best, if it gains over 1% there."""
    if len(sweep.objectives) < 2 or front.empty:
        return None
    first, second = costs(front, sweep.objectives[:2]).T
    near = second[first <= first[0] + 0.01 * abs(first[0])]
    if near.min() >= second[0] - 0.01 * abs(second[0]):
        return None
    return _records(front.iloc[[int(near.argmin())]])[0]


def write_sweep_files(folder: Path, sweep: Sweep, rows: Iterable[Row], simulated: int) -> dict[str, Any]:
    gathered = write_tables(folder, sweep, rows)
    front, drawn = gathered.front, gathered.drawn
    summary = _summary(sweep, gathered, front, simulated)
    write_json(folder / "sweep.json", summary)
    best_yaml = None
    if best := summary["best"]:
        config = sweep.space.config(next(islice(sweep.points, best["point"], None)))
        best_yaml = config_yaml(config, sweep.preset, sweep.space.keys)
        heading = f"# The best design of a sweep: foveate run --config best.yaml --schemes {best['scheme']}\n"
        (folder / "best.yaml").write_text(heading + best_yaml, encoding="utf-8")
    with styled():
        figures = _draw(folder, sweep, drawn, front) if len(drawn) else None
    asked = [objective.name for objective in sweep.objectives] + list(gathered.ranges)
    values = {
        "summary": summary,
        "sweep": sweep,
        "gathered": gathered,
        "figures": figures,
        "drawn_rows": len(drawn),
        "best_yaml": best_yaml,
        "metrics": [name for name in dict.fromkeys([*asked, *TOTALS]) if name not in sweep.space.keys],
        "front": _records(_spread_out(front)),
        "runner_up": _runner_up(sweep, front),
        "leaders": _records(gathered.leaders),
        "listed": _records(drawn) if gathered.rows <= _MOST_ROWS_LISTED else [],
        "shown": shown,
    }
    write_report(folder, "sweep.html.j2", values)
    # They are inside the report, and `foveate plot` draws any of them for print.
    for image in folder.glob("*.png"):
        image.unlink()
    return summary
