"""Exporting the RTL as Verilog, and measuring its cycles on a topology's layers."""

import hashlib
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from foveate.analysis.interface.extras import require_extra
from foveate.analysis.interface.paths import config_files
from foveate.analysis.interface.progress import progress
from foveate.configs.errors import InputError
from foveate.configs.load import ConfigSource, Overrides, load_config
from foveate.configs.schema import Config
from foveate.formats.storage.output import stamp, write_json
from foveate.formats.storage.output_folder import OutputFolder
from foveate.formats.tables.topology import GemmLayer
from foveate.hw.cost.lone_gemm import gemm_cycles
from foveate.hw.eda.design import SRAM_FILE, VerilogDesign
from foveate.hw.eda.srams import srams_in
from foveate.hw.isa.gemm_command import SIZE_BITS
from foveate.hw.reference.gemm import gemm

VERILOG_FORMAT = 1
MAX_RTL_ELEMENTS = 200_000_000
MAX_RTL_CYCLES = 2_000_000_000


def _described(design: VerilogDesign) -> dict[str, Any]:
    name, text = next(iter(design.files.items()))
    srams = [{"depth": depth, "width": width} for depth, _, width in srams_in(text)]
    return {
        "module": design.top,
        "file": name,
        "sha256": hashlib.sha256(text.encode()).hexdigest(),
        "srams": srams,
    }


def verilog(
    *,
    out: str | Path,
    units: Iterable[str] | None = None,
    config: ConfigSource = "realistic",
    overrides: Overrides = (),
) -> dict[str, Any]:
    """Writes each unit's Verilog and a file list to `out`, and returns what `verilog.json` holds."""
    require_extra("rtl", "Generating Verilog")
    from foveate.hw.rtl.units import UNITS, make_unit, unit_named
    from foveate.hw.rtl.verilog import describe_ports, to_design

    design_config = load_config(config, overrides)
    listed = UNITS if units is None else [units] if isinstance(units, str) else units
    built = {
        name: make_unit(name, design_config) for name in (unit_named(w) for e in listed for w in e.split(","))
    }
    manifest = {
        **stamp("verilog", VERILOG_FORMAT),
        "units": {},
        "config": design_config.model_dump(mode="json"),
    }
    names = ["verilog.json", "files.f", SRAM_FILE, *(f"foveate_{name}.v" for name in built)]
    output = OutputFolder(out, "verilog", names, inputs=config_files(config, overrides))
    with output.writing() as folder, progress("Generating", len(built)) as advance:
        files = []
        for name, unit in built.items():
            design = to_design(name, unit)
            files += design.write(folder)
            manifest["units"][name] = {**_described(design), "ports": describe_ports(unit)}
            advance(1)
        (folder / "files.f").write_text(
            "".join(f"{name}\n" for name in dict.fromkeys(files)), encoding="utf-8"
        )
        write_json(folder / "verilog.json", manifest)
    return manifest


def rtl_cycles(layers: Sequence[GemmLayer], config: Config) -> list[int]:
    """Each layer's cycles on the RTL, as a GEMM of seeded operands that must match the integer reference."""
    require_extra("rtl", "--rtl")
    from foveate.hw.eda.toolchain import ToolError
    from foveate.hw.rtl.gemm.harness import GemmHarness

    shapes = {(layer.m, layer.k, layer.n): layer.name for layer in layers}
    for (m, k, n), name in shapes.items():
        if max(m, k, n) >> SIZE_BITS or m * k + k * n + m * n > MAX_RTL_ELEMENTS:
            raise InputError(
                f"{name} is too large for --rtl, where M, K and N must be under {1 << SIZE_BITS:,} and the "
                f"three matrices may hold {MAX_RTL_ELEMENTS:,} values"
            )
    work = {shape: gemm_cycles(*shape, config.accelerator) for shape in shapes}
    if sum(work.values()) > MAX_RTL_CYCLES:
        raise InputError(f"{sum(work.values()):,} cycles are past --rtl's limit of {MAX_RTL_CYCLES:,}")
    with progress("Building the RTL", total=None):
        harness = GemmHarness(config, max(layer.m for layer in layers))
    rng, cycles = np.random.default_rng(0), {}
    with progress("Simulating the RTL", total=sum(work.values())) as advance:
        for (m, k, n), name in shapes.items():
            a, b = (rng.integers(-128, 128, size, dtype=np.int8) for size in ((m, k), (k, n)))
            product, cycles[m, k, n] = harness.multiply(a, b)
            if not np.array_equal(product, gemm(a, b)):
                raise ToolError(f"the RTL's result for {name} differs from the integer reference")
            advance(work[m, k, n])
    return [cycles[layer.m, layer.k, layer.n] for layer in layers]
