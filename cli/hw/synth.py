"""`foveate hw synth`."""

from pathlib import Path
from typing import Annotated

import typer

from foveate import analysis
from foveate.cli.options import ConfigOption, OutOption, SetOption
from foveate.cli.terminal.tables import print_table

_COLUMNS = {
    "library_area_mm2": ("Cells, mm²", ".4f"),
    "library_path_ns": ("Path, ns", ".2f"),
    "logic_mm2": ("22 nm: logic, mm²", ".4f"),
    "sram_mm2": ("SRAM, mm²", ".3f"),
    "max_mhz": ("MHz", ",.0f"),
    "clock_pj": ("Clock, pJ", ".1f"),
    "data_pj": ("Data, pJ", ".1f"),
}


def command(
    liberty: Annotated[Path, typer.Option(metavar="FILE", help="A Liberty cell library, plain or gzipped.")],
    node_nm: Annotated[float, typer.Option(help="The library's process node.")] = 45,
    config: ConfigOption = "realistic",
    overrides: SetOption = None,
    fit: Annotated[
        list[str] | None, typer.Option(metavar="RxC", help="Further sizes of the array to fit the costs to.")
    ] = None,
    check: Annotated[
        list[str] | None,
        typer.Option(metavar="RxC", help="Sizes at which to compare the fit with synthesis."),
    ] = None,
    gating: Annotated[
        bool, typer.Option(help="Whether registers that have an enable get clock gates.")
    ] = True,
    out: OutOption = Path("out/synth"),
) -> None:
    """Measure the accelerator's area, timing and power with Yosys and OpenSTA, and scale them to 22 nm.

    Example: foveate hw synth --liberty nangate45_typ.lib.gz
    """
    result = analysis.synthesize(
        liberty,
        node_nm=node_nm,
        config=config,
        overrides=overrides or (),
        fit=fit or (),
        check=check or (),
        gating=gating,
        out=out,
    )
    rows = [
        [name, *(format(unit[key], form) for key, (_, form) in _COLUMNS.items())]
        for name, unit in result["units"].items()
    ]
    print_table(["Unit", *(heading for heading, _ in _COLUMNS.values())], rows)
    if len(result["geometries"]) > 1:
        print_table(
            ["Array", "Fitted", "Area, mm²", "Model", "Energy, pJ", "Model"],
            [
                [
                    "{rows}×{cols}".format(**each),
                    "yes" if each["fitted"] else "no",
                    *(f"{each[key]:.3f}" for key in ("area_mm2", "model_area_mm2")),
                    *(f"{each[key]:.1f}" for key in ("cycle_pj", "model_cycle_pj")),
                ]
                for each in result["geometries"]
            ],
        )
    area, timing = result["area"], result["timing"]
    print(
        f"At 22 nm and 0.9 V: {area['logic_mm2']:.2f} mm² of logic and {area['sram_mm2']:.2f} mm² of SRAM. "
        f"It {'meets' if timing['met'] else 'misses'} {timing['clock_mhz']:,.0f} MHz, with at most "
        f"{timing['max_mhz']:,.0f}, and its logic takes {result['power']['logic_mw']:.0f} mW at work."
    )
    print("Energies are for a cycle. All figures are before layout, and the SRAMs' are CACTI's.")
    print(f"Result: {out / 'result.json'}. The design with these costs: {out / 'config.yaml'}")
