"""`foveate evaluate`."""

from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any

import typer

from foveate import analysis
from foveate.cli.options import DeviceOption, OutOption, SetOption
from foveate.cli.terminal.accuracy_table import print_accuracy, print_by_gaze_error
from foveate.configs.errors import InputError


def _name(scores: Mapping[str, Any]) -> str:
    how = [scores.get("scheme"), scores["sampling"], scores["int8"] and "int8"]
    return f"{scores['weights']}\n({', '.join(filter(None, how))})"


def command(
    context: typer.Context,
    annotations: Annotated[
        Path | None, typer.Option(metavar="JSON", help="COCO or LVIS JSON, or the folder of ADE20K or DAVIS.")
    ] = None,
    images: Annotated[Path | None, typer.Option(metavar="DIR", help="The folder of the photos.")] = None,
    weights: Annotated[
        str | None,
        typer.Option(
            metavar="W", help="Shipped weights, a training run, an .onnx file or a factory; else solonet-vit."
        ),
    ] = None,
    config: Annotated[
        str | None,
        typer.Option(metavar="C", help="Score this design, with its sensor, and not clean pixels."),
    ] = None,
    overrides: SetOption = None,
    sampling: Annotated[
        list[str] | None,
        typer.Option(
            metavar="S", help="gaze, saliency or uniform. Repeat it to compare them with the first."
        ),
    ] = None,
    sam: Annotated[
        str | None, typer.Option(metavar="MODEL", help="A SAM 2 to score beside it, on the whole photo.")
    ] = None,
    gaze_error_deg: Annotated[
        list[float] | None, typer.Option(metavar="DEG", help="The gaze's mean error. Repeat it for a plot.")
    ] = None,
    baseline: Annotated[
        list[str] | None,
        typer.Option(metavar="W", help="Other weights to score on the same objects. It repeats."),
    ] = None,
    min_area: Annotated[float, typer.Option(metavar="PX", help="Leave out objects of fewer pixels.")] = 0,
    int8: Annotated[
        bool, typer.Option("--int8", help="Compute in integers, as the accelerator does.")
    ] = False,
    gaze_weights: Annotated[
        str | None,
        typer.Option(
            metavar="W", help="Take the gaze from this GT-ViT, on a rendered eye that looks at the object."
        ),
    ] = None,
    backbone: Annotated[
        str | None,
        typer.Option(metavar="MODULE:FACTORY", help="Allow weights on your own backbone to import its code."),
    ] = None,
    seed: Annotated[int, typer.Option(help="Decides the gaze on each object.")] = 0,
    device: DeviceOption = "auto",
    out: OutOption = Path("out/evaluate"),
) -> None:
    """Score a segmenter or a design on labelled photos; or, with a command, the gaze or saccade network.

    Example: foveate evaluate --annotations val.json --images val --min-area 256 --int8
    """
    if context.invoked_subcommand:
        given = [
            name for name in context.params if str(context.get_parameter_source(name)).endswith("COMMANDLINE")
        ]
        if given:
            flag = "--set" if given[0] == "overrides" else f"--{given[0].replace('_', '-')}"
            raise InputError(f"put {flag} after `{context.invoked_subcommand}`")
        return
    if annotations is None:
        raise InputError("give --annotations and --images, or a command: see foveate evaluate --help")
    result = analysis.evaluate(
        annotations,
        images,
        weights=weights,
        config=config,
        overrides=overrides or (),
        baselines=baseline or (),
        samplings=sampling or (),
        sam=sam,
        gaze_errors_deg=gaze_error_deg or (),
        min_area=min_area,
        int8=int8,
        gaze_weights=gaze_weights,
        backbone=backbone,
        seed=seed,
        device=device,
        out=out,
    )
    print(
        f"{result['instances']:,} objects in {result['photos']:,} photos of {result['data']}. "
        "± is a 95% interval."
    )
    print_accuracy((_name(scores), scores) for scores in (result, *result["baselines"]))
    if len(result["by_gaze_error"]) > 1:
        print_by_gaze_error(result["by_gaze_error"])
        print(f"Plot: {out / 'gaze_error.png'}")
    if result["gaze"]:
        print(
            f"Gaze is {gaze_weights}'s on rendered eyes, "
            f"with a mean error of {result['gaze']['mean_error_deg']:.2f}°."
        )
    elif error_deg := result["gaze_error_deg"]:
        print(f"The gaze has a mean error of {error_deg:g}°, in a frame of {result['field_of_view_deg']:g}°.")
    elif len(result["by_gaze_error"]) == 1:
        print("The gaze has no error.")
    for note in result["notes"]:
        print(f"Note: {note}")
    print(f"\nExamples: {out / 'examples.png'}")
