"""`foveate evaluate gaze`."""

from pathlib import Path
from typing import Annotated

import typer

from foveate.cli.options import OutOption
from foveate.cli.terminal.gaze_table import print_gaze_errors
from foveate.cli.terminal.pupil_table import print_pupil_evaluation


def command(
    weights: Annotated[
        str, typer.Option(metavar="W", help="Shipped weights, a training run, an .onnx file or a factory.")
    ] = "gt-vit-int8",
    data: Annotated[
        Path | None,
        typer.Option(
            metavar="DIR",
            help="For pupil-net, near-eye videos with a labels.csv. For GT-ViT, OpenEDS2020's "
            "gaze-prediction folder, or by default rendered eyes.",
        ),
    ] = None,
    calibration_targets: Annotated[
        str | None,
        typer.Option(metavar="A,B,C", help="The targets of a calibration. The default is 0,2,4,6,8."),
    ] = None,
    count: Annotated[int, typer.Option(help="Test eyes to score GT-ViT on.")] = 500,
    seed: Annotated[int, typer.Option(help="Decides the eyes that are drawn.")] = 0,
    out: OutOption = Path("out/evaluate-gaze"),
) -> None:
    """Measure the gaze error of GT-ViT, pupil-net or your own tracker on held-out eyes.

    Example: foveate evaluate gaze --weights out/gaze --count 1000
    """
    from foveate.analysis.networks.gaze import evaluate_gaze

    result = evaluate_gaze(
        weights=weights, data=data, count=count, seed=seed, calibration_targets=calibration_targets, out=out
    )
    if "recordings" in result:
        print_pupil_evaluation(result)
        print(f"\nExamples: {out / 'pupils.png'}")
    else:
        print_gaze_errors(result)
        print(f"\nExamples: {out / 'eyes.png'}")
