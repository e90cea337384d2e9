"""`foveate stream`."""

from pathlib import Path
from typing import Annotated

import typer

from foveate import analysis
from foveate.analysis.results.metrics import metric_label
from foveate.analysis.results.wording import rounded
from foveate.cli.options import (
    ConfigOption,
    GazeOffsetOption,
    GazeTimeUnitOption,
    GazeUnitsOption,
    OutOption,
    SetOption,
)
from foveate.cli.terminal.tables import print_table

_COLUMNS = (
    "latency_ms_p50",
    "latency_ms_p95",
    "latency_ms_worst",
    "energy_mj",
    "p_view",
    "p_sac",
    "p_gaze",
    "p_skip",
)


def command(
    video: Annotated[Path, typer.Argument(help="A video, a folder of frames or an Aria .vrs.")],
    gaze: Annotated[
        str, typer.Option(metavar="FILE", help="A gaze recording, or `simulated`, which needs --masks.")
    ],
    config: ConfigOption = "realistic",
    overrides: SetOption = None,
    scheme: Annotated[
        str | None, typer.Option(metavar="S", help="One scheme. The default is the config's first, or solo.")
    ] = None,
    masks: Annotated[
        Path | None, typer.Option(metavar="DIR", help="True masks, one PNG a frame, for the IoU.")
    ] = None,
    fps: Annotated[float | None, typer.Option(metavar="N", help="The rate of a folder of frames.")] = None,
    gaze_units: GazeUnitsOption = None,
    gaze_time_unit: GazeTimeUnitOption = None,
    gaze_offset_s: GazeOffsetOption = 0.0,
    seed: Annotated[int, typer.Option(metavar="N", help="For simulated gaze.")] = 0,
    overlay: Annotated[bool, typer.Option(help="Write overlay.mp4, which is most of the work.")] = True,
    out: OutOption = Path("out/stream"),
) -> None:
    """Run the streaming algorithm over a video and its gaze, in one simulation.

    Example: foveate stream walk.mp4 --gaze gaze.csv --set stream.alpha=0.03 --out out/walk
    """
    from foveate.analysis.streams.totals import headline

    result = analysis.stream(
        video,
        gaze=gaze,
        config=config,
        overrides=overrides or (),
        scheme=scheme,
        masks=masks,
        fps=fps,
        gaze_units=gaze_units,
        gaze_time_unit=gaze_time_unit,
        gaze_offset_s=gaze_offset_s,
        seed=seed,
        overlay=overlay,
        out=out,
    )
    print(*headline(result), sep="\n")
    print_table(
        [metric_label(name, "\n") for name in _COLUMNS],
        [[rounded(result["metrics"][name]) for name in _COLUMNS]],
        left=(),
    )
    print(
        "Gaze is valid in {valid:,} frames, held in {held:,} and missing in {missing:,}.\n".format(
            **result["gaze"]["frames"]
        )
    )
    for note in (*result["notes"], result["power_covers"]):
        print(f"Note: {note}")
    print(f"\nReport: {out / 'report.html'}")
