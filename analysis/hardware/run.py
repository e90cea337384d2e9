"""`foveate hw run`: frames of ESNet on the RTL, beside the integer reference and the cycle model."""

from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from foveate.analysis.hardware.comparison import CheckedRun, RtlRunner
from foveate.analysis.interface.extras import require_extra
from foveate.analysis.interface.paths import Paths, as_paths, config_files
from foveate.configs.errors import InputError
from foveate.configs.load import ConfigSource, Overrides, load_config
from foveate.formats.storage.output import stamp, write_csv, write_json
from foveate.formats.storage.output_folder import OutputFolder
from foveate.hw.compiler.backend.program import Program
from foveate.hw.compiler.esnet.frame import FrameOutputs, frame_inputs, frame_outputs
from foveate.hw.compiler.esnet.settings import GAZE_STEP_DEG
from foveate.hw.compiler.esnet.tracking import GAZE_LAYERS
from foveate.hw.compiler.graph.evaluation import evaluate
from foveate.hw.compiler.graph.graph import Graph
from foveate.hw.compiler.numbers.values import Array
from foveate.hw.cost import timing
from foveate.hw.cost.layers import counts_by_layer, cycles_by_layer
from foveate.hw.cost.programs import compile_graph
from foveate.hw.isa.registers import Register
from foveate.hw.reference.reuse import ReuseReason
from foveate.hw.reference.schedule import read_schedule

if TYPE_CHECKING:
    from foveate.analysis.hardware.frames import FrameInputs

KIND = "hw-run"
FORMAT = 1
MAX_FRAMES = 1000
_LAYER_COLUMNS = ("frame", "layer", "cycles", "model_cycles", "macs", "utilization")


class _RtlFrame(NamedTuple):
    record: dict[str, Any]
    seconds: float


def _layers(checked: CheckedRun, pes: int) -> list[dict[str, Any]]:
    program, plan = checked.program, checked.plan
    measured, modelled = (
        cycles_by_layer(program, plan, issues) for issues in (checked.rtl.issues or [0], checked.issues)
    )
    counts = counts_by_layer(program, plan)
    return [
        {
            "layer": layer,
            "cycles": measured[layer],
            "model_cycles": cycles,
            "macs": counts[layer]["macs"],
            "utilization": counts[layer]["macs"] / pes / max(measured[layer], 1),
        }
        for layer, cycles in modelled.items()
    ]


def _frames(
    runner: RtlRunner, graph: Graph, program: Program, inputs: "list[FrameInputs]"
) -> Iterator[_RtlFrame]:
    """Runs frame after frame, and compares the RTL's outputs with those of the graph's own evaluation."""
    layout, pes = runner.layout, runner.machine.rows * runner.machine.cols
    left, state = program.memory(), dict[str, Array]()
    for number, (eye, preview, names) in enumerate(inputs, start=1):
        given = frame_inputs(eye, preview)
        checked = runner.run(
            program, program.with_inputs(left, given), f"Simulating frame {number} of {len(inputs)}"
        )
        run, plan, left = checked.rtl, checked.plan, checked.reference.memory
        state |= evaluate(graph, state | given)
        outputs, expected = frame_outputs(program.named(run.memory)), frame_outputs(state)
        reads = read_schedule(np.array(expected.index_map), layout).reads if expected.index_map else []
        compared = zip(
            (*FrameOutputs._fields, "schedule"), (*outputs, run.reads), (*expected, reads), strict=True
        )
        wrong = [f"a mismatch in {name.replace('_', ' ')}" for name, one, other in compared if one != other]
        layers, cycles = _layers(checked, pes), run.registers[Register.CYCLES]
        vit = [layer for layer in layers if layer["layer"].startswith(GAZE_LAYERS)]
        units: Counter[str] = Counter()
        for work in plan.works:
            if work.kind is timing.WorkKind.CORE:
                units[work.unit] += timing.core_cycles(work, layout)
        record = {
            **names,
            "cycles": cycles,
            "model_cycles": checked.issues[-1] + 1,
            "mismatches": checked.mismatches + wrong,
            "first_late": checked.first_late,
            "gaze_deg": [angle * GAZE_STEP_DEG for angle in outputs.gaze[0]],
            "gaze": outputs.gaze[1],
            "tokens": [len(tokens) for tokens in outputs.tokens],
            "saccade": outputs.saccade,
            "reused": bool(run.registers[Register.REUSED]),
            "reason": "first_frame"
            if number == 1
            else ReuseReason(min(outputs.reuse[0], max(ReuseReason))).name.lower(),
            "reads": len(run.reads),
            "slots": run.registers[Register.SLOTS],
            "array_cycles": run.registers[Register.ARRAY_CYCLES],
            "memory_beats": run.registers[Register.MEMORY_BEATS],
            "gt_vit_utilization": sum(each["macs"] for each in vit)
            / pes
            / max(sum(each["cycles"] for each in vit), 1),
            "units": {**units, "waiting_for_memory": cycles - units.total()},
            "layers": layers,
        }
        yield _RtlFrame(record, run.seconds)


def run_on_rtl(
    images: Paths = (),
    *,
    eyes: Paths = (),
    frames: int | None = None,
    config: ConfigSource = "realistic",
    overrides: Overrides = (),
    seed: int = 0,
    out: str | Path | None = None,
) -> dict[str, Any]:
    """Runs ESNet on the RTL, a frame for each photo or eye image, and returns what `result.json` holds."""
    require_extra("rtl", "Running the RTL")
    from foveate.analysis.interface.checks import check_ranges
    from foveate.hw.rtl.units import check_size

    design, photos, eye_images = load_config(config, overrides), as_paths(images), as_paths(eyes)
    if design.workload.tracker is not None:
        raise InputError(
            f"`foveate hw run` runs workload.gaze_network, but workload.tracker is "
            f"{design.workload.tracker}; set it to null, or run an ONNX file or a factory alone with "
            "`foveate hw compile --rtl`"
        )
    least = max(len(photos), len(eye_images), 1)
    if not least <= (count := least if frames is None else frames) <= MAX_FRAMES:
        raise InputError(f"frames must be from {least}, one for each input, to {MAX_FRAMES:,}; got {count}")
    check_ranges(seed=seed)
    check_size(design, whole=True)
    sources = [*photos, *eye_images, *config_files(config, overrides)]
    output = None if out is None else OutputFolder(out, KIND, ["result.json", "layers.csv"], inputs=sources)
    from foveate.analysis.hardware.frames import graph_of, inputs_of

    inputs, runner = inputs_of(design, photos, eye_images, count, seed), RtlRunner(design)
    graph, weights = graph_of(design, inputs, seed)
    program = compile_graph(graph, runner.machine, runner.dram).program
    records, seconds = zip(*_frames(runner, graph, program, inputs), strict=True)
    cycles = sum(record["cycles"] for record in records)
    result = {
        **stamp(KIND, FORMAT),
        "cycles": cycles,
        "model_cycles": sum(record["model_cycles"] for record in records),
        "mismatches": sum(len(record["mismatches"]) for record in records),
        "cycles_per_second": cycles / sum(seconds),
        "instructions": len(program.instructions),
        "weights": weights,
        "seed": seed,
        "frames": list(records),
        "config": design.model_dump(mode="json"),
    }
    if output:
        with output.writing() as folder:
            rows = [{"frame": at, **layer} for at, record in enumerate(records) for layer in record["layers"]]
            write_csv(folder / "layers.csv", _LAYER_COLUMNS, rows)
            write_json(folder / "result.json", result)
    return result
