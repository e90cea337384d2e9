"""`foveate stream`: a video and its gaze through one scheme."""

from pathlib import Path
from typing import Any

from foveate.analysis.interface.paths import config_files, figure_files, input_files
from foveate.analysis.interface.progress import advancing, progress
from foveate.analysis.streams.simulation import STREAM_KIND, StreamSimulation
from foveate.analysis.streams.source import open_source
from foveate.analysis.workload.perception import Perception
from foveate.configs.errors import InputError
from foveate.configs.load import ConfigSource, Overrides, load_config
from foveate.formats.storage.output_folder import OutputFolder
from foveate.sim.schemes.catalog import first_scheme, schemes_named

_FILES = (
    "result.json",
    "frames.csv",
    "report.html",
    *figure_files("frames", "latency_histogram", "power_breakdown"),
)


def stream(
    video: str | Path,
    *,
    gaze: str | Path,
    config: ConfigSource = "realistic",
    overrides: Overrides = (),
    scheme: str | None = None,
    masks: str | Path | None = None,
    fps: float | None = None,
    gaze_units: str | None = None,
    gaze_time_unit: str | None = None,
    gaze_offset_s: float = 0.0,
    seed: int = 0,
    overlay: bool = True,
    out: str | Path | None = None,
) -> dict[str, Any]:
    """Runs the streaming algorithm over a video in one simulation, and returns what `result.json` holds.

    `video` is a file, a folder of frames or an Aria `.vrs`. `gaze` is a file, or `simulated` with `masks`, a
    folder of true masks. With `out`, it writes the result, `frames.csv`, the report, the plots and, with
    `overlay`, a video there. Raises `InputError` for a mistake in the input.
    """
    design = load_config(config, overrides)
    chosen, *others = [first_scheme(design)] if scheme is None else schemes_named([scheme], "--scheme")
    if others:
        raise InputError("--scheme takes one scheme")
    source = open_source(
        video,
        gaze=gaze,
        masks=masks,
        fps=fps,
        gaze_units=gaze_units,
        gaze_time_unit=gaze_time_unit,
        gaze_offset_s=gaze_offset_s,
        seed=seed,
    )
    inputs = [
        *source.video.files,
        *source.gaze.files,
        *config_files(config, overrides),
        *(source.truth.files if source.truth else ()),
    ]
    output = None
    if out is not None:
        _check_not_an_image_folder(Path(out), input_files(video, masks))
        output = OutputFolder(
            out, STREAM_KIND, [*_FILES, "overlay.mp4"] if overlay else _FILES, inputs=inputs
        )
    if chosen.can_be_scored(design) and (masks is not None or (overlay and out is not None)):
        Perception(design).check()
    with progress("Simulating", total=source.video.frame_count) as advance:
        simulation = StreamSimulation(design, chosen, source, advance)
    if output is None:
        with progress("Segmenting", total=len(simulation.log)) as advance:
            simulation.score(advance)
        return simulation.result(masked=masks is not None)

    from foveate.analysis.streams.overlay import write_overlay
    from foveate.analysis.streams.report import write_stream_files

    with output.writing() as folder:
        with progress("Segmenting", total=len(simulation.log)) as advance:
            if overlay:
                write_overlay(
                    folder / "overlay.mp4", source.video.size, advancing(simulation.play(), advance)
                )
            else:
                simulation.score(advance)
        result = simulation.result(masked=overlay or masks is not None)
        write_stream_files(folder, result, simulation.log)
    return result


def _check_not_an_image_folder(out: Path, folders: list[Path]) -> None:
    if out.is_dir() and any(folder.is_dir() and out.samefile(folder) for folder in folders):
        raise InputError(f"{out}: the plots would be read as more of its images; choose another --out")
