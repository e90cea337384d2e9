"""`foveate hw compile`: a network's costs, its accuracy in integers and its run on the RTL."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from foveate.analysis.hardware.comparison import RtlRunner
from foveate.analysis.hardware.compilation.accuracy import compare_with_float
from foveate.analysis.hardware.compilation.costs import NetworkCosts, network_costs
from foveate.analysis.hardware.compilation.networks import (
    InputShapes,
    NetworkGraph,
    load_network_graph,
    parse_shapes,
)
from foveate.analysis.hardware.compilation.samples import (
    NOISE_SAMPLES,
    ChannelStatistic,
    PhotoSplit,
    channel_axis,
    input_samples,
    parse_statistics,
    split_photos,
    with_statistics,
)
from foveate.analysis.interface.extras import require_extra
from foveate.analysis.interface.paths import config_files, figure_files
from foveate.analysis.interface.progress import advancing, progress
from foveate.analysis.results.wording import counted
from foveate.configs.errors import InputError
from foveate.configs.load import ConfigSource, Overrides, load_config
from foveate.configs.schema import Config
from foveate.configs.sources import weakest
from foveate.formats.storage.output import stamp
from foveate.formats.storage.output_folder import OutputFolder
from foveate.hw.compiler.backend.placement import DoesNotFit
from foveate.hw.compiler.graph.evaluation import evaluate
from foveate.hw.compiler.graph.graph import Graph
from foveate.hw.compiler.numbers.values import Array
from foveate.hw.compiler.passes.quantize import Quantization, quantize
from foveate.hw.cost.layers import cycles_by_layer
from foveate.hw.isa.machine import Machine
from foveate.hw.isa.registers import Register
from foveate.sim.soc.processors import accelerator_flag, accelerator_sources

KIND = "hw-compile"
FORMAT = 1
_FILES = ("result.json", "layers.csv", "report.html", *figure_files("layers", "roofline"))
_CALIBRATION_SEED, _TEST_SEED = 0, 1
_LARGE_ERROR = 0.2
"""The relative error at which the cosine to float falls to about 0.98."""


def _calibrated(network: NetworkGraph, split: PhotoSplit | None) -> Quantization:
    photos = split.calibration if split else []
    count = len(photos) or NOISE_SAMPLES
    samples = input_samples(network, photos, count, seed=_CALIBRATION_SEED)
    with progress("Calibrating and rounding", count + len(network.graph.nodes)) as advance:
        return quantize(network.graph, advancing(samples, advance), count, lambda *_: advance(1))


def _accuracy(
    network: NetworkGraph, quantization: Quantization, split: PhotoSplit, layers: list[dict[str, Any]]
) -> dict[str, Any]:
    """The result's figures of accuracy. Each of the `layers` gains its error."""
    samples = input_samples(network, split.test, len(split.test), seed=_TEST_SEED)
    with progress("Comparing with float", len(split.test)) as advance:
        cosines, errors = compare_with_float(quantization, advancing(samples, advance))
    for layer in layers:
        layer["error_to_float"] = errors.get(layer["layer"])
    return {
        "cosine_to_float": min((each for each in cosines.values() if each is not None), default=None),
        "cosine_by_output": cosines,
        "calibration_photos": len(split.calibration),
        "test_photos": len(split.test),
        "preparation": network.preparation._asdict(),
    }


def _loss_notes(cosine: float | None, layers: list[dict[str, Any]]) -> list[str]:
    """Names the layer from which the integer network no longer follows the float one, if there is one."""
    lost = [layer["layer"] for layer in layers if (layer["error_to_float"] or 0) > _LARGE_ERROR]
    if cosine is None or cosine >= 1 - _LARGE_ERROR**2 / 2 or not lost:
        return []
    return [f"The integer network is far from the float one. Its error first passes 20% at {lost[0]}."]


def _rtl_run(
    config: Config, graph: Graph, costs: NetworkCosts, sample: Mapping[str, Array]
) -> dict[str, Any]:
    """The result's figures from the RTL. Each of the layers in `costs` gains its cycles there."""
    program = costs.program
    inputs = {name: value.numbers.encode(sample[name]) for name, value in graph.inputs.items()}
    checked = RtlRunner(config).run(program, program.with_inputs(program.memory(), inputs), "Simulating")
    written, expected = program.named(checked.rtl.memory), evaluate(graph, inputs)
    problems = checked.mismatches + [
        f"the output {name} differs from the integer graph's"
        for name in graph.outputs
        if not np.array_equal(written[name], expected[name])
    ]
    cycles = cycles_by_layer(program, checked.plan, checked.rtl.issues or [0])
    for layer in costs.layers:
        layer["rtl_cycles"] = cycles[layer["layer"]]
    return {
        "rtl_cycles": checked.rtl.registers[Register.CYCLES],
        "mismatches": len(problems),
        "mismatch_details": problems,
        "first_late": checked.first_late,
    }


def _photo_notes(name: str, network: NetworkGraph, split: PhotoSplit) -> list[str]:
    """How the photos are used. Raises `InputError` if no input can take one."""
    shapes = {key: layout.shape for key, layout in network.input_layouts.items()}
    others = [
        f"{key} ({'×'.join(map(str, shape))})" for key, shape in shapes.items() if not channel_axis(shape)
    ]
    if len(others) == len(shapes):
        raise InputError(
            f"--calibrate needs an input of N×C×H×W or N×H×W×C with 1 or 3 channels, "
            f"but {name} takes {', '.join(others)}"
        )
    notes = [
        f"Of the folder's {split.available:,} photos, calibration saw {len(split.calibration)}, "
        f"and the cosine is the mean over {counted(len(split.test), 'other')}"
        + (", for the worst of the outputs." if len(network.output_layouts) > 1 else "."),
        network.preparation.describe(),
        *(f"The input {other} is no grey or RGB image, so it gets seeded noise." for other in others),
    ]
    if network.weights == "seeded":
        notes.append("The weights are seeded, so the cosine says little about a trained network's.")
    return notes


def _sources(config: Config, totals: Mapping[str, Any]) -> dict[str, str]:
    latency, on_chip = accelerator_sources(config, totals["stall_cycles"] / totals["cycles"])
    energy = weakest([latency, on_chip, config.sources["dram.pj_per_byte"].kind])
    return {"latency_source": latency, "energy_source": energy}


def compile_network(
    network: str | Path,
    *,
    inputs: InputShapes = (),
    calibrate: str | Path | None = None,
    mean: ChannelStatistic = None,
    deviation: ChannelStatistic = None,
    rtl: bool = False,
    config: ConfigSource = "realistic",
    overrides: Overrides = (),
    out: str | Path | None = None,
) -> dict[str, Any]:
    """Compiles a network for the config's accelerator, and returns what `result.json` holds.

    `network` is an ONNX file, `timm:NAME`, `torchvision:NAME` or `package.module:factory`, and `inputs` are
    its inputs' shapes. `calibrate` is a folder of photos, which `mean` and `deviation` normalise.
    """
    # The overrides may be an iterator, and are read twice.
    overrides = overrides if isinstance(overrides, Mapping | str) else list(overrides)
    design, shapes = load_config(config, overrides), parse_shapes(inputs)
    if (statistics := parse_statistics(mean, deviation)) and calibrate is None:
        raise InputError("--mean and --deviation normalise photos, so they need --calibrate")
    if rtl:
        require_extra("rtl", "Running the RTL")
        if limit := Machine.of(design.accelerator).rtl_limit():
            raise InputError(limit)
    split = None if calibrate is None else split_photos(Path(calibrate).expanduser())
    loaded = load_network_graph(network, shapes, with_weights=bool(split or rtl))
    loaded = loaded._replace(preparation=with_statistics(loaded.preparation, statistics))
    notes = _photo_notes(str(network), loaded, split) if split else []
    if rtl and not split:
        notes.append("With no --calibrate, the network was calibrated and run on seeded noise.")
    sources = [
        *loaded.files,
        *(split.calibration + split.test if split else ()),
        *config_files(config, overrides),
    ]
    output = None if out is None else OutputFolder(out, KIND, _FILES, inputs=sources)

    quantization = _calibrated(loaded, split) if split or rtl else None
    graph = quantization.integer if quantization else loaded.graph
    try:
        with progress("Compiling", total=None):
            costs = network_costs(graph, design)
    except DoesNotFit as error:
        raise InputError(f"{network} cannot run on this accelerator: {error}") from None
    result = {
        **stamp(KIND, FORMAT),
        "network": str(network),
        "weights": loaded.weights,
        "inputs": {name: list(layout.shape) for name, layout in loaded.input_layouts.items()},
        **costs.totals,
        "latency_ms": costs.totals["cycles"] / design.accelerator.clock_mhz / 1e3,
        **_sources(design, costs.totals),
        "flag": accelerator_flag(design),
        "instructions": len(costs.program.instructions),
        "roofline": costs.roofline,
    }
    if split and quantization:
        result |= _accuracy(loaded, quantization, split, costs.layers)
        notes += _loss_notes(result["cosine_to_float"], costs.layers)
    if rtl:
        (sample,) = input_samples(loaded, split.test if split else [], 1, seed=_TEST_SEED)
        result |= _rtl_run(design, graph, costs, sample)
    result |= {"notes": notes, "layers": costs.layers, "config": design.model_dump(mode="json")}
    if output:
        from foveate.analysis.hardware.compilation.report import write_files

        with output.writing() as folder:
            write_files(folder, result)
    return result
