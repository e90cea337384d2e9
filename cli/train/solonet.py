"""`foveate train solonet`."""

from pathlib import Path
from typing import Annotated

import typer

from foveate import analysis
from foveate.cli.options import (
    ConfigOption,
    DeviceOption,
    FreshOption,
    OutOption,
    SetOption,
    TrainingAnnotations,
    TrainingImages,
)
from foveate.cli.terminal.accuracy_table import print_held_out


def command(
    annotations: TrainingAnnotations,
    images: TrainingImages = None,
    method: Annotated[str, typer.Option(help="solo, or a baseline: ad, ltd or fr.")] = "solo",
    config: ConfigOption = "trained",
    overrides: SetOption = None,
    initial: Annotated[
        str,
        typer.Option(help="pretrained, random, the backbone's safetensors file, or weights to go on from."),
    ] = "pretrained",
    steps: Annotated[int, typer.Option(help="Batches to train on.")] = 4000,
    batch: Annotated[
        int | None, typer.Option(help="Objects in each step: 128 on a GPU and 16 on a CPU.")
    ] = None,
    learning_rate: Annotated[float, typer.Option(help="The new layers' peak learning rate.")] = 2e-3,
    hold_out: Annotated[float, typer.Option(help="The share of the photos to score and not train on.")] = 0.1,
    seed: Annotated[int, typer.Option(help="Decides the first weights and every batch.")] = 0,
    device: DeviceOption = "auto",
    fresh: FreshOption = False,
    out: OutOption = Path("out/train-solonet"),
) -> None:
    """Train SOLONet or a baseline, at the config's backbone and sizes. Run it again to resume.

    Example: foveate train solonet --annotations train.json --images train --set workload.backbone=hrnet-w32
    """
    result = analysis.train_solonet(
        annotations,
        images or (),
        method=method,
        config=config,
        overrides=overrides or (),
        initial=initial,
        steps=steps,
        batch=batch,
        learning_rate=learning_rate,
        hold_out=hold_out,
        seed=seed,
        device=device,
        fresh=fresh,
        out=out,
    )
    recipe = result["recipe"]
    print("Trained {method} on {backbone} at {sample[0]}×{sample[1]}, on {photos:,} photos.".format(**recipe))
    print_held_out({recipe["method"]: result["held_out"]}, result["macs"])
    for note in result["notes"]:
        print(f"Note: {note}")
    print(f"\nWeights: {out / 'weights.safetensors'}")
