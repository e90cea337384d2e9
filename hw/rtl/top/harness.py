"""Programs on the whole accelerator's RTL, through a C++ harness on Verilator."""

import os
import subprocess
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from foveate.configs.schema import Config
from foveate.hw.eda.design import VerilogDesign
from foveate.hw.eda.toolchain import ToolError
from foveate.hw.eda.verilator import build
from foveate.hw.isa.machine import MemoryTiming
from foveate.hw.isa.registers import Register
from foveate.hw.reference.executor import Bytes
from foveate.hw.reference.schedule import Read
from foveate.hw.rtl.units import make_unit
from foveate.hw.rtl.verilog import to_design


class Simulation(NamedTuple):
    memory: Bytes
    reads: list[Read]
    issues: list[int]
    """The cycle in which each instruction was issued."""
    checksums: list[int]
    registers: dict[Register, int]
    seconds: float


def read_of(fields: Any) -> Read:
    pixel = fields["pixel"]
    return Read(fields["round"], fields["sub_group"], fields["column"], (pixel["row"], pixel["column"]))


class AcceleratorHarness:
    """A Verilator simulator of the whole accelerator, which runs programs.

    Buffers and registers start as zeros, as the integer reference's do. `simulator` builds the harness on
    something other than Verilator.
    """

    def __init__(
        self,
        config: Config,
        *,
        optimise: int = 2,
        simulator: Callable[[VerilogDesign, Path], Path] | None = None,
    ) -> None:
        unit = make_unit("accelerator", config)
        self._read, self.design = unit.reads.payload.shape(), to_design("accelerator", unit)
        main, jobs = Path(__file__).with_suffix(".cpp"), os.cpu_count() or 1
        self._program = (
            simulator(self.design, main)
            if simulator
            else build(self.design, main, optimise=optimise, jobs=jobs)
        )

    def run(
        self, memory: Bytes, timing: MemoryTiming, on_cycles: Callable[[int], None] = lambda done: None
    ) -> Simulation:
        with tempfile.TemporaryDirectory(prefix="foveate-") as name:
            folder = Path(name)
            memory.tofile(folder / "memory")
            command = [str(self._program), "memory", str(timing.latency), str(timing.beat_cost)]
            start, said = time.monotonic(), ""
            with subprocess.Popen(
                command, cwd=folder, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
            ) as process:
                for line in process.stdout or ():
                    if line.strip().isdigit():
                        on_cycles(int(line))
                    else:
                        said += line
            if process.returncode:
                raise ToolError(f"the RTL's simulation failed: {said.strip() or process.returncode}")
            seconds = time.monotonic() - start
            trace, reads, registers = (
                np.fromfile(folder / name, "<u8") for name in ("trace", "reads", "registers")
            )
            return Simulation(
                np.fromfile(folder / "memory", np.uint8),
                [
                    read_of(self._read.from_bits(high << 64 | low))
                    for low, high in reads.reshape(-1, 2).tolist()
                ],
                trace[::2].tolist(),
                trace[1::2].tolist(),
                dict(zip(Register, registers.tolist(), strict=True)),
                seconds,
            )
