"""Shows that the regression can fail: each fault, planted alone in a copy of the source, must turn it red.

Usage: plant_faults.py [UNIT...]
"""

import os
import shutil
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from importlib import import_module
from pathlib import Path

from foveate.hw.rtl.units import UNITS, unit_named

ROOT = Path(__file__).resolve().parents[2]
EMPTY_BENCH = ("a bench that runs no test", "tests/rtl/bench_preprocessor.py", "@cocotb.", "# ")


def regress(unit, fault):
    """The regression's exit code and output for one unit at 4×4, with the fault if there is one."""
    with tempfile.TemporaryDirectory() as name:
        copy = Path(name) / "foveate"
        for folder in ("hw", "tests/rtl"):
            shutil.copytree(ROOT / folder, copy / folder, ignore=shutil.ignore_patterns("__pycache__"))
        if fault:
            label, path, old, new = fault
            text = (copy / path).read_text()
            if text.count(old) != 1 and fault is not EMPTY_BENCH:
                sys.exit(f"{label}: its text is in {path} {text.count(old)} times, not once")
            (copy / path).write_text(text.replace(old, new))
        options = [
            "--unit",
            unit,
            "--geometry",
            "4x4",
            "--jobs",
            "1",
            "--first-failure",
            "--out",
            copy / "out",
        ]
        done = subprocess.run(
            [sys.executable, copy / "tests/rtl/regression.py", *options],
            env=os.environ | {"PYTHONPATH": name},
            capture_output=True,
            text=True,
        )
    return done.returncode, done.stdout + done.stderr


def verdict(unit, fault):
    code, output = regress(unit, fault)
    if fault is None:
        return code == 0, "no fault: green" if code == 0 else f"no fault: RED\n{output}"
    # A fault that only breaks the build or lowers the coverage shows nothing about the bench.
    caught = code == 1 and ("no test ran" if fault is EMPTY_BENCH else ": failure: ") in output
    return caught, f"{fault[0]}: caught" if caught else f"{fault[0]}: MISSED\n{output}"


def main():
    units = list(map(unit_named, sys.argv[1:])) or list(UNITS)
    trials = [(unit, fault) for unit in units for fault in [None, *import_module(f"faults_{unit}").FAULTS]]
    if "preprocessor" in units:
        trials.append(("preprocessor", EMPTY_BENCH))
    wrong = 0
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        for (unit, _), (right, text) in zip(
            trials, pool.map(lambda trial: verdict(*trial), trials), strict=True
        ):
            print(f"{unit}: {text}", flush=True)
            wrong += not right
    print(f"{len(trials) - len(units)} faults planted, {wrong} wrong verdicts")
    return int(wrong > 0)


if __name__ == "__main__":
    sys.exit(main())
