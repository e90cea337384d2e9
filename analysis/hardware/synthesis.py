"""`foveate hw synth`: each unit's area, timing and power, and the constants that follow at 22 nm."""

import hashlib
import math
from collections import Counter
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Any

import yaml

from foveate.analysis.interface.extras import require_extra
from foveate.analysis.interface.paths import config_files
from foveate.analysis.interface.progress import progress
from foveate.configs.errors import InputError
from foveate.configs.load import ConfigSource, Overrides, load_config
from foveate.configs.schema import Config
from foveate.formats.liberty import read_liberty
from foveate.formats.storage.output import stamp, write_csv, write_json
from foveate.formats.storage.output_folder import OutputFolder
from foveate.hw.cost.measured import source_digest
from foveate.hw.cost.technology import area_scale, delay_scale, energy_scale, sram
from foveate.hw.eda.modules import SharedModule, copies_under, modules_of
from foveate.hw.isa.machine import ACCUMULATOR_ROWS, Machine

if TYPE_CHECKING:
    from foveate.analysis.hardware.activity import ToggleCounts
    from foveate.hw.eda.synthesis import Synthesis

KIND = "hw-synth"
FORMAT = 1
NODES_NM = 22, 130

_TOP = "foveate_accelerator"
# Each unit's module. A shared module that is not listed counts towards the unit that holds it.
_UNITS = {
    "array": "array",
    "gemm_engine": "gemm_engine",
    "depthwise_engine": "depthwise_engine",
    "sfu": "sfu",
    "token_selector": "token_selector",
    "preprocessor": "preprocessor",
    "index_unit": "index_unit",
    "sensor_controller": "sensor_controller",
    "activation_buffer": "activation_buffer",
    "weight_buffer": "weight_buffer",
    "dma": "dma",
    "operand_control": "core",
    "sequencer": "",
}
_MODULES = {unit: f"{_TOP}_{module}".rstrip("_") for unit, module in _UNITS.items()}
_ENGINE = ("array", "gemm_engine")


def _own_modules(modules: dict[str, SharedModule], name: str) -> Counter[str]:
    own = Counter([name])
    for child, count in modules[name].children.items():
        if child not in _MODULES.values():
            own.update({inner: count * each for inner, each in copies_under(modules, child).items()})
    return own


def _unit(
    unit: str,
    modules: dict[str, SharedModule],
    synthesis: "Synthesis",
    activity: "ToggleCounts",
    node_nm: float,
) -> dict[str, Any]:
    own = _own_modules(modules, _MODULES[unit])
    area_mm2 = sum(synthesis.cells[name].area_um2 * count for name, count in own.items()) / 1e6
    clock_pj = sum(synthesis.cells[name].power.clock_pj * count for name, count in own.items())
    data_pj = sum(synthesis.cells[name].power.data_pj * activity.toggles[name] for name in own)
    kibs = [depth * width / 8192 for name in own.elements() for depth, width in modules[name].srams]
    # CACTI sizes a buffer as a whole, with the wires between its banks.
    sram_mm2 = sum(sram(kib).area_mm2 for kib in ([sum(kibs)] if unit.endswith("_buffer") else kibs))
    path = synthesis.paths.get(_MODULES[unit], synthesis.paths[_TOP])
    return {
        "library_area_mm2": area_mm2,
        "library_path_ns": path.ns,
        "library_leakage_mw": sum(
            synthesis.cells[name].power.leakage_mw * count for name, count in own.items()
        ),
        "logic_mm2": area_mm2 / area_scale(node_nm),
        "sram_kib": sum(kibs),
        "sram_mm2": sram_mm2,
        "max_mhz": 1e3 * delay_scale(node_nm) / path.ns,
        "toggle_rate": sum(activity.toggles[name] for name in own) / own.total(),
        "clock_pj": clock_pj / energy_scale(node_nm),
        "data_pj": data_pj / energy_scale(node_nm),
        "path": f"{path.start} to {path.end}",
    }


def _costs(units: dict[str, dict[str, Any]], activity: "ToggleCounts", machine: Machine) -> dict[str, float]:
    """The values for `costs.accelerator`. The two buffers' SRAMs are costed apart, by their size."""

    def total(key: str, names: Any) -> float:
        return float(sum(units[name][key] for name in names))

    rest = [name for name in units if name not in (*_ENGINE, "sfu")]
    pes, row_bytes = machine.rows * machine.cols, 4 * machine.cols
    partial_sums = sram(ACCUMULATOR_ROWS * row_bytes / 1024)
    accumulating_pj = row_bytes * (partial_sums.read_pj_per_byte + partial_sums.write_pj_per_byte)
    engine_pj = (
        total("data_pj", _ENGINE) * activity.cycles + accumulating_pj * activity.counts["array_cycles"]
    )
    columns = ("sfu", "gemm_engine")
    costs = {
        "mac_pj": engine_pj / activity.macs,
        "pe_clock_pj": total("clock_pj", _ENGINE) / pes,
        "pe_area_um2": 1e6 * total("logic_mm2", ["array"]) / pes,
        "sfu_pj": total("data_pj", ["sfu"]) * activity.cycles / activity.counts["sfu_elements"],
        "sfu_lane_clock_pj": total("clock_pj", ["sfu"]) / machine.cols,
        "sfu_lane_area_um2": 1e6 * (total("logic_mm2", columns) + total("sram_mm2", columns)) / machine.cols,
        "control_pj": total("clock_pj", rest) + total("data_pj", rest),
        "control_area_mm2": total("logic_mm2", rest)
        + total("sram_mm2", (n for n in rest if not n.endswith("_buffer"))),
    }
    return {key: float(f"{value:.4g}") for key, value in costs.items()}


def _write(folder: Path, result: dict[str, Any], design: Config) -> None:
    rows = [{"unit": name, **unit} for name, unit in result["units"].items()]
    write_csv(folder / "units.csv", list(rows[0]), rows)
    source = {"kind": "measured", "note": f"foveate hw synth on {result['library']['name']}, scaled to 22 nm"}
    sources = {f"costs.accelerator.{key}": source for key in result["costs"]}
    met = (
        {"kind": "measured"}
        if result["timing"]["met"]
        else {"kind": "assumed", "note": "Synthesis misses it"}
    )
    costed = load_config(design, {"costs.accelerator": result["costs"]}).model_dump(mode="json")
    costed["sources"] |= {key: dict(each) for key, each in (sources | {"accelerator.clock_mhz": met}).items()}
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
    out: str | Path | None = None,
) -> dict[str, Any]:
    """Maps the accelerator to a cell library of `node_nm`, and returns what `result.json` holds."""
    require_extra("rtl", "Synthesis")
    from foveate.hw.eda.opensta import check_opensta
    from foveate.hw.eda.synthesis import synthesise
    from foveate.hw.eda.toolchain import find_tool
    from foveate.hw.rtl.units import make_unit
    from foveate.hw.rtl.verilog import to_design
    from foveate.hw.rtl.verilog_hash import verilog_hash

    design, library = load_config(config, overrides), read_liberty(Path(liberty))
    if not (math.isfinite(node_nm) and NODES_NM[0] <= node_nm <= NODES_NM[1]):
        raise InputError("the library's node must be from {} to {} nm; got {:g}".format(*NODES_NM, node_nm))
    unit, machine, clock_mhz = (
        make_unit("accelerator", design),
        Machine.of(design.accelerator),
        design.accelerator.clock_mhz,
    )
    check_opensta()
    names, inputs = ["result.json", "units.csv", "config.yaml"], [liberty, *config_files(config, overrides)]
    output = None if out is None else OutputFolder(out, KIND, names, inputs=inputs)
    with progress("Generating the Verilog", total=None):
        verilog = to_design("accelerator", unit)
    modules = modules_of(verilog)
    # Most of the operand control's paths run through other units, so it is given the whole chip's timing.
    timed = [module for name, module in reversed(_MODULES.items()) if name != "operand_control"]
    period_ns = 1e3 * delay_scale(node_nm) / clock_mhz
    with progress("Synthesising", total=len(modules) + len(timed)) as advance:
        synthesis = synthesise(
            modules, _TOP, library, period_ns=period_ns, timed=timed, on_step=lambda: advance(1)
        )
    with progress("Counting toggles on the RTL", total=None):
        from foveate.analysis.hardware.activity import WORKLOAD, measure_activity

        activity = measure_activity(design)
    units = {name: _unit(name, modules, synthesis, activity, node_nm) for name in _UNITS}
    logic_mm2, sram_mm2 = (sum(each[key] for each in units.values()) for key in ("logic_mm2", "sram_mm2"))
    max_mhz = min(each["max_mhz"] for each in units.values())
    result = {
        **stamp(KIND, FORMAT),
        "library": {
            "name": library.name,
            "node_nm": node_nm,
            "sha256": hashlib.sha256(library.text).hexdigest(),
        },
        "yosys": find_tool("yosys").version.split()[1],
        "geometry": asdict(machine),
        "verilog_sha256": verilog_hash(verilog),
        "source_sha256": source_digest(),
        "area": {"logic_mm2": logic_mm2, "sram_mm2": sram_mm2, "total_mm2": logic_mm2 + sram_mm2},
        "timing": {"clock_mhz": clock_mhz, "max_mhz": max_mhz, "met": max_mhz >= clock_mhz},
        "power": {
            "logic_mw": sum(each["clock_pj"] + each["data_pj"] for each in units.values()) * clock_mhz / 1e3,
            "workload": WORKLOAD,
            "cycles": activity.cycles,
        },
        "units": units,
        "costs": _costs(units, activity, machine),
    }
    if output:
        with output.writing() as folder:
            _write(folder, result, design)
    return result
