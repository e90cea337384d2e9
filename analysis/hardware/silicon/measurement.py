"""One geometry as gates: each unit's area, longest path and energy, at 22 nm and 0.9 V."""

from collections import Counter
from pathlib import Path
from typing import NamedTuple

import numpy as np

from foveate.analysis.hardware.silicon.workloads import Workload, workloads
from foveate.analysis.interface.progress import progress, progress_to
from foveate.configs.schema import Config
from foveate.hw.cost import timing
from foveate.hw.cost.programs import compile_graph
from foveate.hw.cost.technology import access_ns, area_scale, delay_scale, energy_scale, sram
from foveate.hw.eda.design import VerilogDesign
from foveate.hw.eda.gate_simulator import Activity, GateSimulator
from foveate.hw.eda.modules import copies_under, modules_of
from foveate.hw.eda.netlist import HIGH
from foveate.hw.eda.synthesis import Flow, Synthesis
from foveate.hw.eda.toolchain import ToolError
from foveate.hw.isa.machine import Machine, MemoryTiming
from foveate.hw.reference.executor import execute
from foveate.hw.reference.schedule import SensorLayout
from foveate.hw.rtl.top.harness import AcceleratorHarness
from foveate.hw.rtl.units import make_unit
from foveate.hw.rtl.verilog import to_design

_TOP = "foveate_accelerator"
_OWN_MODULES = (
    *("array", "gemm_engine", "depthwise_engine", "sfu", "token_selector", "preprocessor", "index_unit"),
    *("sensor_controller", "activation_buffer", "weight_buffer", "dma"),
)
UNITS = {name: f"{_TOP}_{name}" for name in _OWN_MODULES} | {
    "operand_control": f"{_TOP}_core",
    "sequencer": _TOP,
}
"""Each unit's module. A shared module that is not listed counts towards the unit that holds it."""
_COSTED_BY_BYTES = ("activation_buffer", "weight_buffer", "operand_control")
"""The model costs these units' SRAMs by the bytes moved, so their energy is left out here."""
_PROMPT_MEMORY = MemoryTiming(0, 0)


class Process(NamedTuple):
    """A library's node and supply."""

    node_nm: float
    supply_v: float


class UnitEnergy(NamedTuple):
    """A unit's energy over one run."""

    idle_pj: float
    """The clock gates, and the flip-flops that have none."""
    gated_pj: float
    """The clock of the flip-flops behind an open gate."""
    data_pj: float
    """The toggles of every other net, and the accesses to the unit's own SRAMs."""
    ungated_pj: float
    """What every flip-flop's clock would take if none were gated."""


class Run(NamedTuple):
    """A workload on the gates, from its first computing instruction on."""

    cycles: int
    counts: Counter[str]
    units: dict[str, UnitEnergy]

    @property
    def total_pj(self) -> float:
        return sum(each.idle_pj + each.gated_pj + each.data_pj for each in self.units.values())


class Measurement:
    """Synthesises a config's accelerator, and runs the workloads on its gates."""

    def __init__(self, config: Config, flow: Flow, folder: Path, process: Process, *, gating: bool) -> None:
        self.machine, self._flow, self._process = Machine.of(config.accelerator), flow, process
        self._layout, label = SensorLayout.from_config(config), f"{self.machine.rows}×{self.machine.cols}"
        with progress(f"Generating the Verilog of {label}", total=None):
            self.verilog = to_design("accelerator", make_unit("accelerator", config))
        self._modules = modules_of(self.verilog)
        period_ns = 1e3 * delay_scale(*process) / config.accelerator.clock_mhz
        with progress(f"Synthesising {label}", total=len(self._modules)) as advance:
            self._synthesis: Synthesis = flow.synthesise(
                self._modules,
                _TOP,
                period_ns=period_ns,
                for_area=[f"{_TOP}_pe"],
                gating=gating,
                on_module=lambda: advance(1),
            )

        def on_gates(_: VerilogDesign, main: Path) -> Path:
            self._gates = GateSimulator(folder, self._synthesis.netlists, _TOP, self._synthesis.cells, main)
            return self._gates.program

        harness = AcceleratorHarness(config, simulator=on_gates)
        self.dense, self.depthwise = (self._run(harness, each, label) for each in workloads(self.machine))

    def _own(self, unit: str) -> Counter[str]:
        """The copies of each module in a unit, without the units in it."""
        own = Counter([UNITS[unit]])
        for child, count in self._modules[UNITS[unit]].children.items():
            if child not in UNITS.values():
                own.update(
                    {inner: count * each for inner, each in copies_under(self._modules, child).items()}
                )
        return own

    def _energy(self, unit: str, activity: Activity) -> UnitEnergy:
        total, sram_pj = np.zeros(4), 0.0
        for name, copies in self._own(unit).items():
            weights, counts = self._synthesis.modules[name].energies, activity.modules[name]
            clocks_pj, cycles = np.multiply(weights.enabled_pj, counts.highs), copies * activity.cycles
            total += (
                clocks_pj[HIGH] + weights.gates_pj * cycles,
                clocks_pj.sum() - clocks_pj[HIGH],
                np.dot(weights.toggle_pj, counts.toggles),
                sum(weights.enabled_pj) * cycles,
            )
            for macro, read, written in counts.sram_bits if unit not in _COSTED_BY_BYTES else ():
                cost = sram(macro.kib)
                sram_pj += (read * cost.read_pj_per_byte + written * cost.write_pj_per_byte) / 8
        return UnitEnergy(*(total / energy_scale(*self._process) + (0, 0, sram_pj, 0)).tolist())

    def _run(self, harness: AcceleratorHarness, workload: Workload, label: str) -> Run:
        program = compile_graph(workload.graph, self.machine, _PROMPT_MEMORY).program
        memory = program.with_inputs(program.memory(), workload.inputs)
        expected = execute(program.instructions, memory, self.machine, self._layout)
        plan = timing.plan(program.instructions, self.machine, expected.decisions)
        issues = timing.issue_times(plan.works, _PROMPT_MEMORY, self._layout)
        with progress_to(f"Simulating the gates of {label}", issues[-1]) as on_cycles:
            run = harness.run(memory, _PROMPT_MEMORY, on_cycles)
        if run.checksums != expected.checksums:
            raise ToolError(f"the results of the gates of {label} differ from the integer reference's")
        if run.issues != issues:
            raise ToolError(f"the cycles of the gates of {label} differ from the cycle model's")
        first = next(at for at, work in enumerate(plan.works) if work.kind is timing.WorkKind.CORE)
        counts, activity = (
            sum(map(Counter, plan.by_instruction[first:]), Counter[str]()),
            self._gates.activity(),
        )
        return Run(activity.cycles, counts, {unit: self._energy(unit, activity) for unit in UNITS})

    def areas(self, unit: str) -> dict[str, float]:
        own = self._own(unit)
        mapped = [self._synthesis.modules[name] for name in own.elements()]
        area_mm2 = sum(each.area_um2 for each in mapped) / 1e6
        kibs = [macro.kib for name in own.elements() for macro in self._modules[name].srams]
        return {
            "library_area_mm2": area_mm2,
            "library_leakage_mw": sum(each.energies.leakage_mw for each in mapped),
            "logic_mm2": area_mm2 / area_scale(self._process.node_nm),
            "sram_kib": sum(kibs),
            "sram_mm2": sum(sram(kib).area_mm2 for kib in kibs),
        }

    def longest_paths(self) -> dict[str, tuple[float, str]]:
        """The longest path of the whole chip that ends in each unit, in the library's ns, and its end."""
        netlists, slower = self._synthesis.netlists, delay_scale(*self._process)
        with progress("Timing", total=None):
            ends = self._flow.path_lengths(
                list(netlists.values()), lambda macro: access_ns(macro.kib) * slower
            )
        kinds = {
            name: {each.name: each.kind for each in netlist.instances} for name, netlist in netlists.items()
        }
        units, longest = {module: unit for unit, module in UNITS.items()}, {}
        for end, ns in sorted(ends.items(), key=lambda each: each[1]):
            module, unit = _TOP, units[_TOP]
            for instance in end.split("/")[:-2]:
                module = kinds[module][instance]
                unit = units.get(module, unit)
            longest[unit] = ns, end
        return longest
