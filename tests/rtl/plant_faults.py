"""Plants seeded, generated faults. Each must fail its unit's own bench, or have a reason not to."""

import argparse
import os
import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import yaml
from faults import drawn, planted, sites_of
from regression import cases
from simulation import Outcome, design_of, run_bench, simulator_of

from foveate.hw.rtl.units import UNITS, unit_named

HARMLESS = Path(__file__).with_name("harmless_faults.yaml")


def failure(builds, number):
    """The first test that fails with a fault on, or None. The number 0 turns on none."""
    for case, design, program in builds:
        with tempfile.TemporaryDirectory() as folder:
            outcome = Outcome(case)
            run_bench(outcome, design.top, program, Path(folder), seed=1, plusargs=[f"+fault={number}"])
        # A simulator that only breaks shows nothing about the bench.
        if failed := [each for each in outcome.problems if ": failure: " in each]:
            return failed[0].partition(":")[0]
        if outcome.problems:
            raise RuntimeError(f"{case.name}, fault {number}: {outcome.problems}")
    return None


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("units", nargs="*", type=unit_named, help="try only these units' share of the faults")
    parser.add_argument("--count", type=int, default=200)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--only", action="append", default=[], help="try only faults with this in their name")
    parser.add_argument("--jobs", type=int, default=len(os.sched_getaffinity(0)))
    options = parser.parse_args()
    os.environ["COCOTB_MAX_FAILURES"] = "1"
    harmless, designs = (
        yaml.safe_load(HARMLESS.read_text()),
        {case: design_of(case, sources=True) for case in cases(UNITS, ["4x4"])},
    )
    sites = {
        (case.unit, site)
        for case, design in designs.items()
        for site in sites_of(design, without=case.covered_elsewhere)
    }
    chosen = sorted((*drawn(site, options.seed, unit), unit) for unit, site in sites)[: options.count]
    verdicts = []
    with ProcessPoolExecutor(options.jobs) as pool:
        for unit in options.units or UNITS:
            faults = [fault for _, fault, owner in chosen if owner == unit]
            tried = {
                number: str(fault)
                for number, fault in enumerate(faults, start=1)
                if not options.only or any(part in str(fault) for part in options.only)
            }
            if not tried:
                continue
            faulty = {
                case: planted(design, faults, without=case.covered_elsewhere)
                for case, design in designs.items()
                if case.unit == unit
            }
            builds = list(zip(faulty, faulty.values(), pool.map(simulator_of, faulty.values()), strict=True))
            failures = pool.map(failure, [builds] * (len(tried) + 1), [0, *tried])
            if test := next(failures):
                sys.exit(f"{unit} fails {test} with no fault")
            for name, test in zip(tried.values(), failures, strict=True):
                verdict = {(True, False): "caught", (False, True): "harmless", (False, False): "MISSED"}
                verdicts.append(verdict.get((bool(test), name in harmless), "WRONGLY EXCUSED"))
                print(f"{unit}: {verdicts[-1]}{f' by {test}' * bool(test)}: {name}", flush=True)
    caught, excused = verdicts.count("caught"), verdicts.count("harmless")
    print(f"Of {len(verdicts)} faults, {caught} were caught, and {excused} change no behaviour.")
    return int(caught + excused < len(verdicts) or not caught)


if __name__ == "__main__":
    sys.exit(main())
