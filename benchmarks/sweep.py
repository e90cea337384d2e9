"""The wall time and memory of `foveate sweep` on two workers, from an empty cache to the report."""

import json
import os
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import psutil

SWEEP = """
extends: realistic
workload: {{frame: [960, 960]}}
schemes: [solo]
sweep:
  sensor.adc.sub_groups: {sub_groups}
  sensor.sub_array: [1x1, 2x1, 1x2, 2x2, 3x3, 4x1, 4x2, 2x4, 4x4, 8x8]
  sensor.addressing: [per-adc, row]
  sensor.adc.bits: [6, 8, 10, 12, 14]
  mipi.lanes: [1, 2, 3, 4, 8]
"""
# Each setting of the sub-groups is 500 points. The smallest sweep is spread over the largest one's range.
SUB_GROUPS = {2_000: [2, 8, 20, 32], 10_000: list(range(1, 21)), 20_000: list(range(1, 41))}


def measure(points):
    """Seconds, and the peak in MB of the resident memory summed over all the processes."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "sweep.yaml").write_text(SWEEP.format(sub_groups=SUB_GROUPS[points]))
        command = [
            Path(sys.executable).with_name("foveate"),
            "sweep",
            "sweep.yaml",
            "--jobs",
            "2",
            "--out",
            "out",
        ]
        environment = os.environ | {"FOVEATE_CACHE": str(folder / "cache")}
        start, peaks = time.perf_counter(), {True: 0, False: 0}
        process = psutil.Popen(command, cwd=folder, env=environment, stdout=subprocess.DEVNULL)
        while process.poll() is None:
            with suppress(psutil.NoSuchProcess):
                size = sum(each.memory_info().rss for each in [process, *process.children(recursive=True)])
                journal = folder / "out/journal.sqlite"
                has_rows = journal.exists() and journal.stat().st_size > 80_000
                peaks[has_rows] = max(peaks[has_rows], size / 1e6)
            time.sleep(0.05)
        seconds = time.perf_counter() - start
        valid = json.loads((folder / "out/sweep.json").read_text())["valid_rows"]
    if valid != points:
        sys.exit(f"only {valid} of {points} points were valid")
    peak_mb = max(peaks.values())
    print(
        f"{points:6,} points: {seconds:5.1f} s, {peak_mb:4.0f} MB; {peaks[True]:4.0f} MB once torch is gone"
    )
    return seconds, peak_mb, peaks[True]


def main():
    small, medium, large = map(measure, SUB_GROUPS)
    checks = [
        ("10,000 points, seconds", medium[0], 60),
        ("10,000 points, MB", medium[1], 1000),
        ("20,000 over 2,000, time", large[0] / small[0], 11),
        ("20,000 over 2,000, memory", large[1] / small[1], 1.5),
        ("20,000 over 2,000, memory once torch is gone", large[2] / small[2], 1.5),
    ]
    for name, value, limit in checks:
        print(f"{name}: {value:.3g}, which {'meets' if value <= limit else 'misses'} the limit of {limit:g}")
    return int(any(value > limit for _, value, limit in checks))


if __name__ == "__main__":
    sys.exit(main())
