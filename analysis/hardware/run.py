"""`foveate hw run`: frames on the RTL, beside the integer reference and the cycle model."""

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
from foveate.sim.core.workload import IndexMap

if TYPE_CHECKING:
    from foveate.analysis.hardware.frames import FrameInputs
    from foveate.analysis.hardware.segmentation import RtlMask, RtlSegmenter

KIND = "hw-run"
FORMAT = 1
MAX_FRAMES = 1000
SEGMENTER_LAYERS = "segmenter."
_LAYER_COLUMNS = ("frame", "layer", "cycles", "model_cycles", "macs", "utilization")


class _RtlFrame(NamedTuple):
    record: dict[str, Any]
    seconds: float


def _layers(checked: CheckedRun, pes: int, prefix: str = "") -> list[dict[str, Any]]:
    program, plan = checked.program, checked.plan
    measured, modelled = (
        cycles_by_layer(program, plan, issues) for issues in (checked.rtl.issues or [0], checked.issues)
    )
    counts = counts_by_layer(program, plan)
    return [
        {
            "layer": prefix + layer,
            "cycles": measured[layer],
            "model_cycles": cycles,
            "macs": counts[layer]["macs"],
            "utilization": counts[layer]["macs"] / pes / max(measured[layer], 1),
        }
        for layer, cycles in modelled.items()
    ]


def _frames(
    runner: RtlRunner,
    graph: Graph,
    program: Program,
    inputs: "list[FrameInputs]",
    segmenter: "RtlSegmenter | None",
    seed: int,
) -> Iterator[_RtlFrame]:
    """Runs frame after frame, and compares the RTL's outputs with those of the graph's own evaluation.

    A frame that is reused keeps the last mask.
    """
    layout, pes = runner.layout, runner.machine.rows * runner.machine.cols
    left, state = program.memory(), dict[str, Array]()
    mask: RtlMask | None = None
    for number, (eye, scene, preview, names) in enumerate(inputs, start=1):
        given = frame_inputs(eye, preview)
        checked = runner.run(
            program, program.with_inputs(left, given), f"Simulating frame {number} of {len(inputs)}"
        )
        run, left = checked.rtl, checked.reference.memory
        state |= evaluate(graph, state | given)
        outputs, expected = frame_outputs(program.named(run.memory)), frame_outputs(state)
        reads = read_schedule(np.array(expected.index_map), layout).reads if expected.index_map else []
        compared = zip(
            (*FrameOutputs._fields, "schedule"), (*outputs, run.reads), (*expected, reads), strict=True
        )
        wrong = [f"a mismatch in {name.replace('_', ' ')}" for name, one, other in compared if one != other]
        layers, runs = _layers(checked, pes), [checked]
        if segmenter and outputs.index_map:
            pixels = np.clip(outputs.index_map, 0, np.subtract(scene.shape[:2], 1)).astype(np.int32)
            mask = segmenter.segment(scene, IndexMap(pixels), outputs.gaze[1], seed + number - 1)
            layers += _layers(mask.checked, pes, SEGMENTER_LAYERS)
            runs.append(mask.checked)
            wrong += mask.mismatches
        cycles, array_cycles, memory_beats = (
            sum(each.rtl.registers[register] for each in runs)
            for register in (Register.CYCLES, Register.ARRAY_CYCLES, Register.MEMORY_BEATS)
        )
        vit = [layer for layer in layers if layer["layer"].startswith(GAZE_LAYERS)]
        units: Counter[str] = Counter()
        for work in (work for each in runs for work in each.plan.works):
            if work.kind is timing.WorkKind.CORE:
                units[work.unit] += timing.core_cycles(work, layout)
        record = {
            **names,
            "cycles": cycles,
            "model_cycles": sum(each.issues[-1] + 1 for each in runs),
            "mismatches": checked.mismatches + wrong,
            "first_late": checked.first_late or runs[-1].first_late,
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
            "array_cycles": array_cycles,
            "memory_beats": memory_beats,
            "gt_vit_utilization": sum(each["macs"] for each in vit)
            / pes
            / max(sum(each["cycles"] for each in vit), 1),
            "units": {**units, "waiting_for_memory": cycles - units.total()},
            "mask_pixels": mask and int(mask.found.mask.sum()),
            "label": mask and mask.found.label,
            "layers": layers,
        }
        yield _RtlFrame(record, sum(each.rtl.seconds for each in runs))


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
    """Runs ESNet on the RTL, a frame for each photo or eye image, and returns what `result.json` holds.

    A segmenter that the config places on the accelerator runs too.
    """
    require_extra("rtl", "Running the RTL")
    from foveate.analysis.interface.checks import check_ranges
    from foveate.hw.rtl.units import check_size

    design, photos, eye_images = load_config(config, overrides), as_paths(images), as_paths(eyes)
    least = max(len(photos), len(eye_images), 1)
    if not least <= (count := least if frames is None else frames) <= MAX_FRAMES:
        raise InputError(f"frames must be from {least}, one for each input, to {MAX_FRAMES:,}; got {count}")
    check_ranges(seed=seed)
    check_size(design, whole=True)
    sources = [*photos, *eye_images, *config_files(config, overrides)]
    output = None if out is None else OutputFolder(out, KIND, ["result.json", "layers.csv"], inputs=sources)
    from foveate.analysis.hardware.frames import graph_of, inputs_of
    from foveate.analysis.hardware.segmentation import RtlSegmenter

    inputs, runner = inputs_of(design, photos, eye_images, count, seed), RtlRunner(design)
    graph, weights = graph_of(design, inputs, seed)
    program = compile_graph(graph, runner.machine, runner.dram).program
    segmenter = RtlSegmenter(runner) if design.placement.segmentation == "acc" else None
    if segmenter:
        weights["segmenter"] = segmenter.perception.weights_name
    records, seconds = zip(*_frames(runner, graph, program, inputs, segmenter, seed), strict=True)
    cycles = sum(record["cycles"] for record in records)
    result = {
        **stamp(KIND, FORMAT),
        "cycles": cycles,
        "model_cycles": sum(record["model_cycles"] for record in records),
        "mismatches": sum(len(record["mismatches"]) for record in records),
        "cycles_per_second": cycles / sum(seconds),
        "instructions": len(program.instructions),
        "weights": weights,
        "notes": segmenter.perception.notes if segmenter else [],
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
