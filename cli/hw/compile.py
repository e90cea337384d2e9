"""`foveate hw compile`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from foveate import analysis
from foveate.analysis.results.metrics import metric_label
from foveate.analysis.results.wording import counted, rounded
from foveate.cli.options import ConfigOption, OutOption, SetOption
from foveate.cli.terminal.tables import print_notes, print_table

_SLOWEST = 5
_COLUMNS = ("macs", "cycles", "utilization", "stall_cycles", "dram_bytes", "energy_mj")


def _cells(row: dict[str, Any]) -> list[str]:
    special = {"utilization": f"{row['utilization']:.1%}", "energy_mj": rounded(row["energy_mj"])}
    return [special.get(name, f"{row[name]:,}") for name in _COLUMNS]


def _print_summary(result: dict[str, Any]) -> None:
    array, layers = result["config"]["accelerator"], result["layers"]
    shapes = " and ".join("×".join(map(str, shape)) for shape in result["inputs"].values())
    print(f"{result['network']} at {shapes}, on a {array['rows']}×{array['cols']} array")
    slowest = sorted(layers, key=lambda layer: -layer["cycles"])[:_SLOWEST]
    rows = [[layer["layer"], *_cells(layer)] for layer in slowest]
    total = [f"All {counted(len(layers), 'layer')}", *_cells(result)]
    print_table(["Slowest layers", *map(metric_label, _COLUMNS)], [*rows, total])
    print(
        f"Latency {rounded(result['latency_ms'])} ms ({result['latency_source']}); "
        f"energy {rounded(result['energy_mj'])} mJ with DRAM's ({result['energy_source']})."
    )
    if "cosine_to_float" in result:
        cosine = result["cosine_to_float"]
        print(
            f"Cosine to float: {'none, as the float output is zero' if cosine is None else f'{cosine:.4f}'}."
        )
    if "rtl_cycles" in result:
        print(f"The RTL took {result['rtl_cycles']:,} cycles, with {result['mismatches']} mismatches.")
        for problem in result["mismatch_details"]:
            print(f"  Mismatch: {problem}")
        if result["first_late"]:
            print(f"  The cycles first differ from the model's at {result['first_late']}")
    print_notes(filter(None, [result["flag"], *result["notes"]]))


def command(
    network: Annotated[
        str,
        typer.Argument(
            metavar="NETWORK",
            help="An .onnx file, timm:NAME, torchvision:NAME or package.module:factory. "
            "A timm name with a tag, such as resnet18.a1_in1k, loads its weights.",
        ),
    ],
    inputs: Annotated[
        list[str] | None,
        typer.Option(
            "--input",
            metavar="SHAPE",
            help="An input's shape. It repeats. The default is the network's own, or else 1x3x224x224.",
        ),
    ] = None,
    calibrate: Annotated[
        Path | None,
        typer.Option(
            metavar="PHOTOS", help="A folder of photos to quantise on, and to compare with float on."
        ),
    ] = None,
    mean: Annotated[
        str | None,
        typer.Option(
            metavar="R,G,B",
            help="Taken from photos in 0..1. The default is the network's, or else ImageNet's.",
        ),
    ] = None,
    deviation: Annotated[
        str | None, typer.Option(metavar="R,G,B", help="Photos are then divided by it.")
    ] = None,
    rtl: Annotated[bool, typer.Option("--rtl", help="Also run it on the RTL, and compare.")] = False,
    config: ConfigOption = "realistic",
    overrides: SetOption = None,
    out: OutOption = Path("out/hw-compile"),
) -> None:
    """Compile a CNN or a ViT for the accelerator, and report each layer's cycles, traffic and energy.

    Example: foveate hw compile timm:resnet18.a1_in1k --calibrate photos --set accelerator.rows=32
    """
    result = analysis.compile_network(
        network,
        inputs=inputs or (),
        calibrate=calibrate,
        mean=mean,
        deviation=deviation,
        rtl=rtl,
        config=config,
        overrides=overrides or (),
        out=out,
    )
    _print_summary(result)
    print(f"Report: {out / 'report.html'}")
    if rtl and (result["mismatches"] or result["first_late"] or result["rtl_cycles"] != result["cycles"]):
        raise typer.Exit(1)
