"""`foveate hw cycles`."""

from pathlib import Path
from typing import Annotated

import typer

from foveate import analysis
from foveate.cli.options import ConfigOption, OutOption, SetOption
from foveate.cli.tables import print_table

_MOST_ROWS_PRINTED = 100


def command(
    topology: Annotated[Path, typer.Argument(help="A SCALE-Sim topology of GEMMs or convolutions.")],
    config: ConfigOption = "paper",
    overrides: SetOption = None,
    out: OutOption = Path("out/cycles"),
) -> None:
    """Count the systolic array's cycles on each layer of a network.

    Example: foveate hw cycles vit.csv --set accelerator.rows=32 --set accelerator.double_buffer=false
    """
    layers = analysis.array_cycles(topology, config=config, overrides=overrides or (), out=out)
    cycles, stalls = (sum(layer[column] for layer in layers) for column in ("cycles", "stall_cycles"))
    used = sum(layer["cycles"] * layer["utilization"] for layer in layers) / cycles
    rows = [
        [
            layer["name"],
            *(f"{layer[column]:,}" for column in ("m", "k", "n", "cycles")),
            f"{layer['utilization']:.1%}",
            f"{layer['stall_cycles']:,}",
        ]
        for layer in layers[:_MOST_ROWS_PRINTED]
    ]
    if len(layers) > len(rows):
        rows.append([f"and {len(layers) - len(rows):,} more"])
    rows.append(["Total", "", "", "", f"{cycles:,}", f"{used:.1%}", f"{stalls:,}"])
    print_table(["Layer", "M", "K", "N", "Cycles", "Utilisation", "Stall cycles"], rows)
    print(f"Table: {out / 'layers.csv'}")
