"""`foveate hw verilog`."""

from collections import Counter
from pathlib import Path
from typing import Annotated

import typer

from foveate import analysis
from foveate.cli.options import ConfigOption, OutOption, SetOption
from foveate.cli.terminal.tables import print_table

_MOST_SIZES = 8


def _listed(srams: list[dict[str, int]]) -> str:
    sizes = Counter("{depth:,}×{width}".format(**sram) for sram in srams)
    if len(sizes) > _MOST_SIZES:
        return (
            f"{len(srams)}, of {sum(sram['depth'] * sram['width'] for sram in srams) / 8192:,.0f} KiB in all"
        )
    return ", ".join(sizes.elements()) or "none"


def command(
    units: Annotated[
        list[str] | None,
        typer.Option(metavar="A,B", help="Only these, such as gemm_engine,sfu. The default is all."),
    ] = None,
    config: ConfigOption = "realistic",
    overrides: SetOption = None,
    out: OutOption = Path("out/verilog"),
) -> None:
    """Write the accelerator, and each of its units, as synthesisable Verilog.

    Example: foveate hw verilog --set accelerator.rows=8 --set accelerator.cols=32
    """
    manifest = analysis.verilog(out=out, units=units, config=config, overrides=overrides or ())
    rows = [[unit["module"], _listed(unit["srams"])] for unit in manifest["units"].values()]
    print_table(["Top module", "SRAMs (words × bits)"], rows, left=(0, 1))
    print(f"Verilog: {out}, listed in files.f")
