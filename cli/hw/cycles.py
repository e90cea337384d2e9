"""`foveate hw cycles`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from foveate import analysis
from foveate.analysis.results.metrics import ARRAY_METRICS, metric_label
from foveate.cli.options import ConfigOption, OutOption, SetOption
from foveate.cli.terminal.tables import collected_notes, print_notes, print_table

_MOST_ROWS_PRINTED = 100
_HEADINGS = {
    "name": "Layer",
    "groups": "Groups",
    "m": "M",
    "k": "K",
    "n": "N",
    **{name: metric_label(name) for name in ARRAY_METRICS},
}
_FORMATS = {"name": "", "utilization": ".1%"}


def command(
    topology: Annotated[Path, typer.Argument(help="A SCALE-Sim topology of GEMMs or convolutions.")],
    rtl: Annotated[
        bool, typer.Option("--rtl", help="Also run each layer on the RTL, and check its result.")
    ] = False,
    config: ConfigOption = "realistic",
    overrides: SetOption = None,
    out: OutOption = Path("out/cycles"),
) -> None:
    """Count the systolic array's cycles on each layer of a network.

    Example: foveate hw cycles vit.csv --set accelerator.rows=32 --set accelerator.double_buffer=false
    """
    with collected_notes() as notes:
        layers = analysis.array_cycles(topology, config=config, overrides=overrides or (), rtl=rtl, out=out)
    total = {
        column: sum(layer.get(column, 0) for layer in layers)
        for column in ("cycles", "stall_cycles", "rtl_cycles")
    }
    utilization = sum(layer["cycles"] * layer["utilization"] for layer in layers) / total["cycles"]
    columns = [column for column in _HEADINGS if column in layers[0]]

    def cells(layer: dict[str, Any]) -> list[str]:
        return [
            format(layer[column], _FORMATS.get(column, ",")) if column in layer else "" for column in columns
        ]

    rows = list(map(cells, layers[:_MOST_ROWS_PRINTED]))
    if len(layers) > len(rows):
        rows.append([f"and {len(layers) - len(rows):,} more"])
    print_table(
        [_HEADINGS[column] for column in columns],
        [*rows, cells({"name": "Total", "utilization": utilization, **total})],
    )
    print_notes(notes)
    print(f"Table: {out / 'layers.csv'}")
    if rtl:
        equal = sum(layer["rtl_cycles"] == layer["cycles"] for layer in layers)
        print(f"The RTL's results are exact. Its cycles equal the model's on {equal:,} of {len(layers):,}.")
        print("Each layer ran as one flat GEMM. A textbook array had accumulators for all of its rows.")
        if equal < len(layers):
            raise typer.Exit(1)
