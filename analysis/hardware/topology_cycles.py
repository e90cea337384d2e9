"""The systolic array's cycles on the layers of a SCALE-Sim topology."""

import math
import warnings
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from foveate.analysis.hardware.verilog_export import rtl_cycles
from foveate.analysis.interface.paths import config_files
from foveate.configs.errors import InputWarning
from foveate.configs.load import ConfigSource, Overrides, load_config
from foveate.configs.schema import Config
from foveate.formats.storage.output import write_csv
from foveate.formats.storage.output_folder import OutputFolder
from foveate.formats.tables.topology import GemmLayer, read_topology
from foveate.hw.cost.lone_gemm import gemm_cycles, stall_cycles


def _row(layer: GemmLayer, config: Config) -> dict[str, Any]:
    """A layer's row of `layers.csv`. Its groups run one after another, as they do in SCALE-Sim."""
    m, k, n, array = layer.m, layer.k, layer.n, config.accelerator
    cycles, stalls = (
        gemm_cycles(m, k, n, array),
        stall_cycles(m, k, n, layer.input_elements, array, config.dram),
    )
    return {
        "name": layer.name,
        "m": m,
        "k": k,
        "n": n,
        "cycles": layer.groups * cycles,
        "utilization": m * k * n / (cycles * array.rows * array.cols),
        "stall_cycles": math.ceil(round(layer.groups * stalls, 6)),
    }


def array_cycles(
    topology: str | Path,
    *,
    config: ConfigSource = "realistic",
    overrides: Overrides = (),
    rtl: bool = False,
    out: str | Path | None = None,
) -> list[dict[str, Any]]:
    """The rows of `layers.csv`, which is written to `out` if that is given.

    `cycles` leaves out memory stalls, and `utilization` is a fraction of 1. For `stall_cycles`, each layer
    reads its input and weights from DRAM and writes its result there. With `rtl`, each layer also runs on
    Verilator, and has `rtl_cycles`. If any layer is grouped or depthwise, the rows have `groups`, and `m`,
    `k` and `n` are those of one group. What in the file is left out is named in an `InputWarning`.
    """
    # The overrides may be an iterator, and are read twice.
    overrides = overrides if isinstance(overrides, Mapping | str) else list(overrides)
    design = load_config(config, overrides)
    layers, notes = read_topology(Path(topology))
    output = None
    if out is not None:
        inputs = [topology, *config_files(config, overrides)]
        output = OutputFolder(out, "hw-cycles", ["layers.csv"], inputs=inputs)
    for note in notes:
        warnings.warn(note, InputWarning, stacklevel=2)
    rows = [_row(layer, design) for layer in layers]
    if rtl:
        for row, layer, cycles in zip(rows, layers, rtl_cycles(layers, design), strict=True):
            row["rtl_cycles"] = layer.groups * cycles
    if any(layer.groups > 1 for layer in layers):
        for row, layer in zip(rows, layers, strict=True):
            row["groups"] = layer.groups
    if output:
        with output.writing() as folder:
            write_csv(folder / "layers.csv", list(rows[0]), rows)
    return rows
