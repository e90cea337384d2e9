"""How often the RTL's signals toggle on a real frame, by Verilator's counts."""

import re
from collections import Counter
from typing import NamedTuple

import numpy as np
from PIL import Image

from foveate.analysis.hardware.frames import inputs_of
from foveate.configs.load import load_config
from foveate.configs.schema import Config
from foveate.formats.images.eye_image import fit_eye
from foveate.formats.storage.weights import read_weights
from foveate.hw.compiler.esnet.frame import esnet_graph, frame_inputs
from foveate.hw.compiler.esnet.settings import ESNetSettings
from foveate.hw.cost import timing
from foveate.hw.cost.programs import compile_graph
from foveate.hw.eda.toolchain import ToolError
from foveate.hw.isa.machine import Machine, MemoryTiming
from foveate.hw.isa.registers import Register
from foveate.hw.reference.executor import execute
from foveate.hw.reference.schedule import SensorLayout
from foveate.hw.reference.tokens import PATCH
from foveate.hw.rtl.top.harness import AcceleratorHarness
from foveate.models.gaze.estimator import ARRAYS_KIND
from foveate.models.gaze.int8_arrays import graph_of_arrays
from foveate.models.integer_esnet import integer_esnet
from foveate.models.loading.stored import find_weights

EYE_PX, SAMPLE_PX, RADIUS = 112, 32, 12
WORKLOAD = (
    f"The first block of the shipped GT-ViT on a rendered {EYE_PX}×{EYE_PX} eye, and the rest of the shipped "
    f"ESNet on a preview of at most {SAMPLE_PX}×{SAMPLE_PX} of the default photo"
)
_FLAGS = ("--coverage-toggle", "--coverage-max-width", "4096")
_POINT = re.compile(r"\x01page\x02v_toggle/([^\x01]+).*?\x01o\x02([^\x01]+).*' (\d+)$", re.MULTILINE)


class ToggleCounts(NamedTuple):
    """The switching activity of one run, with the work that the run did."""

    toggles: dict[str, float]
    """For each shared module, a bit's mean toggles in a cycle, summed over the module's copies."""
    cycles: int
    macs: int
    counts: Counter[str]


def mean_toggles(coverage: str, cycles: int) -> dict[str, float]:
    """Each module's mean toggles of a bit in a cycle, from Verilator's coverage file.

    Verilator counts a bit's rises and its falls apart, and sums each over a module's copies.
    """
    toggles: Counter[str] = Counter()
    points: Counter[str] = Counter()
    for module, signal, count in _POINT.findall(coverage):
        if not signal.startswith(("clk:", "rst:")):
            owner = re.split(r"\.|__02e", module, flags=re.IGNORECASE)[0]
            toggles[owner] += int(count)
            points[owner] += 1
    return {owner: 2 * toggles[owner] / count / cycles for owner, count in points.items()}


def measure_activity(config: Config) -> ToggleCounts:
    """Runs `WORKLOAD` on the RTL and counts the toggles."""
    sample = min(SAMPLE_PX, config.workload.sample[0]), min(SAMPLE_PX, config.workload.sample[1])
    shipped = load_config("trained", {"workload.sample": list(sample)})
    names, ((eye, _, preview, _),) = shipped.workload, inputs_of(shipped, (), (), 1, 0)
    network, _ = integer_esnet(names, eye.astype(np.uint8)[None], 0)
    stored = read_weights(find_weights(names.gaze_weights), ARRAYS_KIND).arrays
    arrays = {name: array for name, array in stored.items() if not re.match(r"blocks\.[1-9]", name)}
    side, whole = EYE_PX // PATCH, shipped.eye_camera.sensor.pixels[0] // PATCH
    positions = arrays["positions"].reshape(whole, whole, -1)[:: whole // side, :: whole // side]
    gaze = graph_of_arrays(arrays | {"positions": positions.reshape(side * side, -1)}, (EYE_PX, EYE_PX))
    settings = ESNetSettings(config.workload.frame, names.field_of_view_deg, RADIUS)
    machine, layout = Machine.of(config.accelerator), SensorLayout.from_config(config)
    dram = MemoryTiming.of(shipped.dram, shipped.accelerator.clock_mhz)
    program = compile_graph(esnet_graph(network._replace(gaze=gaze), settings, sample), machine, dram).program
    small_eye = fit_eye(Image.fromarray(eye.astype(np.uint8)), (EYE_PX, EYE_PX))
    memory = program.with_inputs(program.memory(), frame_inputs(small_eye, preview))
    expected = execute(program.instructions, memory, machine, layout)
    run = AcceleratorHarness(config, flags=_FLAGS, optimise=1).run(memory, dram)
    if run.checksums != expected.checksums:
        raise ToolError("the RTL differs from the integer reference; `foveate hw run` says where")
    plan, cycles = (
        timing.plan(program.instructions, machine, expected.decisions),
        run.registers[Register.CYCLES],
    )
    return ToggleCounts(mean_toggles(run.coverage, cycles), cycles, plan.counts["macs"], plan.counts)
