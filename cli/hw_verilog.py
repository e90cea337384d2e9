"""`foveate hw verilog`."""

from pathlib import Path
from typing import Annotated

import typer

from foveate import analysis
from foveate.cli.options import ConfigOption, OutOption, SetOption
from foveate.cli.tables import print_table


def command(
    units: Annotated[
        list[str] | None,
        typer.Option(metavar="A,B", help="Only these, such as gemm_engine,sfu. The default is all."),
    ] = None,
    config: ConfigOption = "paper",
    overrides: SetOption = None,
    out: OutOption = Path("out/verilog"),
) -> None:
    """Write the accelerator's units as synthesisable Verilog.

    Example: foveate hw verilog --set accelerator.rows=8 --set accelerator.cols=32
    """
    manifest = analysis.verilog(out=out, units=units, config=config, overrides=overrides or ())
    rows = [
        [unit["module"], ", ".join("{depth:,}×{width}".format(**sram) for sram in unit["srams"]) or "none"]
        for unit in manifest["units"].values()
    ]
    print_table(["Top module", "SRAMs (words × bits)"], rows, left=(0, 1))
    print(f"Verilog: {out}, listed in files.f")
