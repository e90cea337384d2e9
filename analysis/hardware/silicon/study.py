"""`foveate hw synth`: each unit's area, timing and energy, and the constants that follow at 22 nm."""

import hashlib
import math
import re
import tempfile
from collections.abc import Iterable
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Any

import yaml

from foveate.analysis.interface.extras import require_extra
from foveate.analysis.interface.paths import config_files
from foveate.configs.errors import InputError
from foveate.configs.load import ConfigSource, Overrides, load_config
from foveate.configs.schema import Config
from foveate.formats.liberty import read_liberty
from foveate.formats.storage.output import stamp, write_csv, write_json
from foveate.formats.storage.output_folder import OutputFolder
from foveate.hw.cost.measured import source_digest
from foveate.hw.cost.technology import delay_scale

if TYPE_CHECKING:
    from foveate.analysis.hardware.silicon.measurement import Measurement, Process

KIND = "hw-synth"
FORMAT = 2
NODES_NM = 22, 130


def _resized(design: Config, geometries: str | Iterable[str]) -> list[Config]:
    configs = []
    for text in [geometries] if isinstance(geometries, str) else geometries:
        for geometry in text.split(","):
            if not (sides := re.fullmatch(r"\s*(\d+)\s*[xX×]\s*(\d+)\s*", geometry)):
                raise InputError(f"a geometry is ROWSxCOLS, such as 8x8; got {geometry!r}")
            keys = {"accelerator.rows": int(sides[1]), "accelerator.cols": int(sides[2])}
            configs.append(load_config(design, keys))
    return configs


def _units(gates: "Measurement", process: "Process") -> dict[str, dict[str, Any]]:
    paths, cycles = gates.longest_paths(), gates.dense.cycles
    return {
        unit: {
            **gates.areas(unit),
            "library_path_ns": paths[unit][0],
            "max_mhz": 1e3 * delay_scale(*process) / paths[unit][0],
            "clock_pj": (energy.idle_pj + energy.gated_pj) / cycles,
            "ungated_clock_pj": energy.ungated_pj / cycles,
            "data_pj": energy.data_pj / cycles,
            "path": f"to {paths[unit][1]}",
        }
        for unit, energy in gates.dense.units.items()
    }


def _write(folder: Path, result: dict[str, Any], design: Config) -> None:
    rows = [{"unit": name, **unit} for name, unit in result["units"].items()]
    write_csv(folder / "units.csv", list(rows[0]), rows)
    source = {"kind": "measured", "note": f"foveate hw synth on {result['library']['name']}, scaled to 22 nm"}
    costed = load_config(design, {"costs.accelerator": result["costs"]}).model_dump(mode="json")
    costed["sources"] |= {f"costs.accelerator.{key}": dict(source) for key in result["costs"]}
    if result["timing"]["met"]:
        costed["sources"]["accelerator.clock_mhz"] = {"kind": "measured"}
    else:
        costed["sources"]["accelerator.clock_mhz"] = {"kind": "assumed", "note": "Synthesis misses it"}
    (folder / "config.yaml").write_text(
        yaml.safe_dump(costed, sort_keys=False, allow_unicode=True), encoding="utf-8"
    )
    write_json(folder / "result.json", result)


def synthesize(
    liberty: str | Path,
    *,
    node_nm: float = 45,
    config: ConfigSource = "realistic",
    overrides: Overrides = (),
    fit: str | Iterable[str] = (),
    check: str | Iterable[str] = (),
    gating: bool = True,
    out: str | Path | None = None,
) -> dict[str, Any]:
    """Maps the accelerator to a cell library of `node_nm`, and returns what `result.json` holds.

    The costs are fitted to its own geometry and to those in `fit`, and compared with those in `check` too.
    """
    require_extra("rtl", "Synthesis")
    from foveate.analysis.hardware.silicon.fit import compared, fitted_costs
    from foveate.analysis.hardware.silicon.measurement import Measurement, Process
    from foveate.analysis.hardware.silicon.workloads import DESCRIPTION
    from foveate.hw.eda.opensta import opensta_version
    from foveate.hw.eda.synthesis import Flow
    from foveate.hw.eda.toolchain import find_tool
    from foveate.hw.rtl.units import check_size
    from foveate.hw.rtl.verilog_hash import verilog_hash

    design, library = load_config(config, overrides), read_liberty(Path(liberty))
    if not (math.isfinite(node_nm) and NODES_NM[0] <= node_nm <= NODES_NM[1]):
        raise InputError("the library's node must be from {} to {} nm; got {:g}".format(*NODES_NM, node_nm))
    fitted, checked = [design, *_resized(design, fit)], _resized(design, check)
    for each in (*fitted, *checked):
        check_size(each, whole=True)
    opensta, process = opensta_version(), Process(node_nm, library.supply_v)
    names, inputs = ["result.json", "units.csv", "config.yaml"], [liberty, *config_files(config, overrides)]
    output = None if out is None else OutputFolder(out, KIND, names, inputs=inputs)
    with tempfile.TemporaryDirectory(prefix="foveate-") as name:
        flow = Flow(Path(name), library)
        own = Measurement(design, flow, Path(name), process, gating=gating)
        units = _units(own, process)
        others = [
            Measurement(each, flow, Path(name), process, gating=gating) for each in (*fitted[1:], *checked)
        ]

    def total(key: str) -> float:
        return float(sum(unit[key] for unit in units.values()))

    clock_mhz, max_mhz = design.accelerator.clock_mhz, min(unit["max_mhz"] for unit in units.values())
    costs, dense = fitted_costs([own, *others[: len(fitted) - 1]]), own.dense
    result = {
        **stamp(KIND, FORMAT),
        "library": {
            "name": library.name,
            **process._asdict(),
            "sha256": hashlib.sha256(library.text).hexdigest(),
        },
        "yosys": find_tool("yosys").version.split()[1],
        "opensta": opensta,
        "geometry": asdict(own.machine),
        "verilog_sha256": verilog_hash(own.verilog),
        "source_sha256": source_digest(),
        "area": {
            "logic_mm2": total("logic_mm2"),
            "sram_mm2": total("sram_mm2"),
            "total_mm2": total("logic_mm2") + total("sram_mm2"),
        },
        "timing": {"clock_mhz": clock_mhz, "max_mhz": max_mhz, "met": max_mhz >= clock_mhz},
        "power": {
            "logic_mw": dense.total_pj / dense.cycles * clock_mhz / 1e3,
            "gating": gating,
            "workload": DESCRIPTION,
            "cycles": dense.cycles,
            "utilization": dense.counts["macs"] / (dense.cycles * own.machine.rows * own.machine.cols),
        },
        "units": units,
        "costs": costs | {"max_mhz": math.floor(max_mhz)},
        "geometries": [
            {**compared(each, costs), "fitted": number < len(fitted)}
            for number, each in enumerate([own, *others])
        ],
    }
    if output:
        with output.writing() as folder:
            _write(folder, result, design)
    return result
