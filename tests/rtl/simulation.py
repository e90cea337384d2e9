"""Checking, building and running one unit's bench in one configuration."""

import json
import logging
import re
import shutil
import time
from contextlib import suppress
from dataclasses import dataclass, field
from xml.etree import ElementTree

import cocotb_tools.config
from cocotb_tools.runner import get_runner

from foveate.configs import load_config
from foveate.hw.eda.toolchain import ToolError
from foveate.hw.eda.verilator import build
from foveate.hw.eda.yosys import check_synthesisable
from foveate.hw.rtl.units import make_unit
from foveate.hw.rtl.verilog import to_design


@dataclass(frozen=True, eq=False)
class Case:
    unit: str
    label: str
    overrides: dict
    covered_elsewhere: tuple = ()
    """Shared modules that have benches of their own."""

    @property
    def name(self):
        return f"{self.unit}-{self.label}"


@dataclass
class Outcome:
    case: Case
    tests: list = field(default_factory=list)
    """JUnit `testcase` elements."""
    problems: list = field(default_factory=list)
    cycles: int = 0
    lines: tuple = (0, 0)
    """Covered, and in all."""
    seconds: float = 0.0


def design_of(case, *, sources=False):
    return to_design(case.unit, make_unit(case.unit, load_config("paper", case.overrides)), sources=sources)


def simulator_of(design, waves=False):
    libraries = cocotb_tools.config.libs_dir
    flags = [
        *("--vpi", "--no-public-flat-rw", "--coverage-line", "-DCOCOTB_SIM=1"),
        # VPI cuts a value at 2,048 bits unless told otherwise.
        *("-CFLAGS", "-DVL_VALUE_STRING_MAX_WORDS=1024"),
        *("-LDFLAGS", f"-Wl,-rpath,{libraries} -L{libraries} -lcocotbvpi_verilator"),
        *(["--trace-fst"] if waves else []),
    ]
    control = "\n".join(f'public_flat_rw -module "{design.top}" -var "{port}"' for port in design.ports)
    return build(
        design, cocotb_tools.config.share_dir / "lib/verilator/verilator.cpp", flags=flags, control=control
    )


def _lines_of(design, modules):
    """The places of these shared modules' lines, their submodules' included."""
    for name, text in design.files.items():
        inside = False
        for number, line in enumerate(text.splitlines(), start=1):
            if found := re.match(rf"module \\?{design.top}_?(\w*)", line):
                inside = found[1] in modules
            if inside:
                yield name, number


def _line_coverage(design, folder, elsewhere):
    """Writes the lines that were missed to `uncovered.txt`."""
    hits = {}
    for point, count in re.findall(r"^C '(.*)' (\d+)$", (folder / "coverage.dat").read_text(), re.MULTILINE):
        keys = dict(item.split("\x02", 1) for item in point.split("\x01") if item)
        place = keys["f"], int(keys["l"]), keys.get("n"), keys["o"]
        hits[place] = hits.get(place, 0) + int(count)
    source = {name: text.splitlines() for name, text in design.files.items()}
    left_out = set(_lines_of(design, elsewhere))
    # Yosys adds a dummy branch to each `always @*`.
    real = {
        place: count
        for place, count in hits.items()
        if "$verilog_backend" not in source[place[0]][place[1] - 1] and place[:2] not in left_out
    }
    missed = [
        f"{f}:{n}: {kind}: {source[f][n - 1].strip()}\n"
        for (f, n, _, kind), count in real.items()
        if not count
    ]
    (folder / "uncovered.txt").write_text("".join(missed))
    return len(real) - len(missed), len(real)


def _read_results(outcome, folder):
    """cocotb can exit with 0 when a test fails or none runs, so only its results file is believed."""
    with suppress(OSError, ElementTree.ParseError):
        outcome.tests = list(ElementTree.parse(folder / "results.xml").iter("testcase"))
    for test in outcome.tests:
        for verdict in test:
            if verdict.tag in ("failure", "error", "skipped"):
                message = verdict.get("message") or verdict.get("error_msg") or ""
                outcome.problems.append(f"{test.get('name')}: {verdict.tag}: {message[:300]}")
    if not outcome.tests:
        outcome.problems.append("no test ran")
    with suppress(OSError):
        outcome.cycles = sum(map(int, (folder / "cycles.txt").read_text().split()))


def run_bench(outcome, top, program, folder, *, seed, waves=False, plusargs=()):
    case, runner = outcome.case, get_runner("verilator")
    runner.log.setLevel(logging.CRITICAL)
    try:
        runner.test(
            test_module=f"bench_{case.unit}",
            hdl_toplevel=top,
            hdl_toplevel_lang="verilog",
            build_dir=program.parent,
            test_dir=folder,
            results_xml=str(folder / "results.xml"),
            log_file=folder / "log.txt",
            seed=seed,
            waves=waves,
            plusargs=["+verilator+rand+reset+2", f"+verilator+seed+{seed % 2_000_000_000 + 1}", *plusargs],
            extra_env={"BENCH_UNIT": case.unit, "BENCH_OVERRIDES": json.dumps(case.overrides)},
        )
    except (SystemExit, Exception) as error:
        outcome.problems.append(f"the simulator ended badly: {error}")
    _read_results(outcome, folder)


def simulate(case, out, seed, waves):
    start, outcome, folder = time.monotonic(), Outcome(case), out / case.name
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    design = design_of(case)
    design.write(folder)
    try:
        check_synthesisable(design)
        program = simulator_of(design, waves)
    except ToolError as error:
        outcome.problems.append(f"build: {error}")
        return outcome
    run_bench(outcome, design.top, program, folder, seed=seed, waves=waves)
    with suppress(OSError):
        outcome.lines = _line_coverage(design, folder, case.covered_elsewhere)
    outcome.seconds = time.monotonic() - start
    return outcome
