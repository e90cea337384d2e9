"""Running a sweep from its file to its report."""

import json
from collections.abc import Callable
from contextlib import ExitStack, closing, suppress
from functools import partial
from pathlib import Path
from typing import Any

from foveate.analysis.interface.paths import figure_files, input_files
from foveate.analysis.interface.progress import progress
from foveate.analysis.sweeps.execution.accuracy import AccuracyColumns
from foveate.analysis.sweeps.execution.chunks import chunk_points, chunks
from foveate.analysis.sweeps.execution.executors import MAX_JOBS, results, workers
from foveate.analysis.sweeps.execution.fingerprint import Fingerprint, fingerprint
from foveate.analysis.sweeps.execution.gaze_grid import GazeGrid, needs_gaze_grid
from foveate.analysis.sweeps.execution.journal import JOURNAL_NAME, Journal, open_journal
from foveate.analysis.sweeps.execution.network_pool import NetworkPool, network_pool
from foveate.analysis.sweeps.execution.stream_rows import StreamPoint, stream_rows
from foveate.analysis.sweeps.space.spec import SWEEP_KIND, Sweep, read_sweep
from foveate.configs.draft import WEIGHTS_KEYS
from foveate.configs.errors import InputError
from foveate.configs.load import Overrides
from foveate.formats.storage.output_folder import OutputFolder

_RESULTS = (
    "results.csv",
    "results.parquet",
    "pareto.csv",
    "sweep.json",
    "best.yaml",
    "report.html",
    *figure_files("accuracy"),
)


def _summary_fingerprint(folder: Path) -> str | None:
    """The fingerprint in a finished sweep's `sweep.json`."""
    with suppress(OSError, ValueError, KeyError, TypeError):
        return str(json.loads((folder / "sweep.json").read_bytes())["fingerprint"])
    return None


def _check_same_sweep(stored: str | None, ours: Fingerprint, folder: Path) -> None:
    """Refuses to replace, or add to, rows that other inputs or other code gave."""
    if stored is None or stored == str(ours):
        return
    if Fingerprint.parse(stored).code != ours.code:
        raise InputError(
            f"{folder} holds rows that another version of Foveate's code, or of its libraries, computed, so "
            "they cannot be mixed with new ones even if your sweep file is the same. They are left as they "
            "are, and `foveate plot` reads them; choose another --out, or discard them with --fresh"
        )
    raise InputError(
        f"{folder} holds the results of another sweep, whose settings, points, scenes or networks differ; "
        "choose another --out, or discard them with --fresh"
    )


def _stream(journal: Journal, spec: Sweep, restart: Callable[[], None] | None, networks: NetworkPool) -> int:
    """Runs the unfinished points of a sweep over videos, and returns how many there were."""
    if restart:
        restart()
    done, total, columns = journal.done(), spec.points.count, spec.columns
    tasks = (
        StreamPoint(number, point, spec.space, spec.schemes, spec.scenes.clips, columns)
        for number, point in enumerate(spec.points)
        if number not in done
    )
    with progress("Streaming", total, len(done)) as advance:
        for task, rows in networks.map(stream_rows, tasks):
            journal.add(task.number, 1, rows)
            advance(1)
    return total - len(done)


def _simulate(
    journal: Journal,
    spec: Sweep,
    restart: Callable[[], None] | None,
    networks: NetworkPool,
    jobs: int | None,
    scheduler: str | None,
) -> int:
    """Simulates the unfinished points on workers, and returns how many there were."""
    done, total = {} if restart else journal.done(), spec.points.count
    left = total - sum(done.values())
    if left:
        with (
            workers(jobs, scheduler, -(-left // chunk_points(spec))) as pool,
            progress("Sweeping", total, total - left) as advance,
        ):
            # Only now, so that a scheduler that does not answer costs no results.
            if restart:
                restart()
            for chunk, rows in results(pool, chunks(spec, done, networks)):
                journal.add(chunk.first, len(chunk.points), rows)
                advance(len(chunk.points))
    return left


def sweep(
    file: str | Path,
    *,
    out: str | Path,
    overrides: Overrides = (),
    annotations: str | Path | None = None,
    images: str | Path | None = None,
    instances: int | None = None,
    jobs: int | None = None,
    scheduler: str | None = None,
    fresh: bool = False,
) -> dict[str, Any]:
    """Runs a sweep file or a shipped example into `out`, and returns what `sweep.json` holds.

    It resumes from the work that `out` already has, unless `fresh`. The rows are in `results.parquet`.
    `annotations`, `images` and `instances` give labelled photos, in place of the file's scenes.
    """
    if jobs is not None and not 1 <= jobs <= MAX_JOBS:
        raise InputError(f"--jobs must be from 1 to {MAX_JOBS:,}; got {jobs}")
    if jobs is not None and scheduler is not None:
        raise InputError("--jobs sets local processes, and a --scheduler has its own workers; give only one")
    paths = {"annotations": annotations, "photos": images}
    labels: dict[str, Any] = {
        key: str(Path(each).expanduser().absolute()) for key, each in paths.items() if each
    }
    spec = read_sweep(file, overrides, labels | ({} if instances is None else {"instances": instances}))
    if scheduler is not None and spec.scenes.clips:
        raise InputError(
            "a sweep over videos reads them on this machine, so it takes --jobs, not --scheduler"
        )
    inputs = [spec.path, *spec.space.base.files, *spec.scenes.files]
    inputs += input_files(*(value for key in WEIGHTS_KEYS for value in spec.values(key)))
    output = OutputFolder(out, SWEEP_KIND, _RESULTS, inputs=inputs, in_place=[JOURNAL_NAME])
    folder = output.path
    with network_pool(jobs) as networks, ExitStack() as stack:
        ours = fingerprint(spec, networks)
        if not (folder / JOURNAL_NAME).exists():
            # Checked before a journal is made, so that a refusal leaves none behind.
            _check_same_sweep(None if fresh else _summary_fingerprint(folder), ours, folder)
            output.start()
        journal = stack.enter_context(open_journal(folder, discard_damaged=fresh))
        if not fresh:
            _check_same_sweep(journal.fingerprint or _summary_fingerprint(folder), ours, folder)

        def restart() -> None:
            output.remove_results()
            journal.restart(str(ours))

        start = restart if fresh or journal.fingerprint != str(ours) else None
        if spec.scenes.clips:
            simulated = _stream(journal, spec, start, networks)
        else:
            simulated = _simulate(journal, spec, start, networks, jobs, scheduler)
        rows = journal.rows()
        if spec.scenes.labels:
            accuracy = AccuracyColumns(spec, spec.scenes.labels, journal)
            accuracy.score(networks)
            rows = accuracy.rows()
        networks.close()
        if needs_gaze_grid(spec):
            grid = GazeGrid(
                spec,
                stack.enter_context(network_pool(jobs)),
                partial(workers, jobs, scheduler, spec.points.count),
            )
            rows = stack.enter_context(closing(grid.checked(rows)))

        # Imported late, so that their memory never adds to torch's.
        from foveate.analysis.sweeps.findings.outputs import write_sweep_files

        with output.writing() as scratch, progress("Writing the report", total=None):
            return write_sweep_files(scratch, spec, rows, simulated, str(ours))
