"""The peak memory and CPU time of `foveate stream`, on a video and on one ten times as long."""

import math
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
from skimage.data import astronaut

from foveate.formats.video.writer import video_writer

FPS = 30
SIZE = (640, 480)
SHORT_FRAMES = 100
TOLERANCE = 1.05
"""The peak varies by a few percent between runs. Keeping each frame's pixels would add over 70%."""


def write_clip(folder, frames):
    """A pan over a photo, under a gaze that never returns to a point, so that no index map repeats."""
    scene = np.tile(astronaut(), (1, 2, 1))[: SIZE[1]]
    rows = ["time_s,x_px,y_px"]
    with video_writer(folder / "clip.mp4", SIZE) as write:
        for number in range(frames):
            write(np.roll(scene, number // 2, axis=1)[:, : SIZE[0]], number / FPS)
            rows.append(
                f"{number / FPS},{320 + 200 * math.sin(number / 20)},{240 + 150 * math.cos(number / 27)}"
            )
    (folder / "gaze.csv").write_text("\n".join(rows))


def measure(folder, *options):
    """Peak resident MB and CPU seconds."""
    command = [
        Path(sys.executable).with_name("foveate"),
        "stream",
        "clip.mp4",
        "--gaze",
        "gaze.csv",
        "--config",
        "paper",
        *options,
    ]
    process = subprocess.Popen(command, cwd=folder, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit("foveate stream failed")
    return usage.ru_maxrss * 1024 / 1e6, usage.ru_utime + usage.ru_stime


def main():
    peaks_mb = {}
    print(f"{SIZE[0]}×{SIZE[1]} at {FPS} fps on the paper preset")
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        # Lowering the networks, which is cached, would set the first run's peak.
        write_clip(folder, 2)
        measure(folder, "--no-overlay")
        for frames in (SHORT_FRAMES, 10 * SHORT_FRAMES):
            write_clip(folder, frames)
            for option in ("--no-overlay", "--overlay"):
                peak_mb, cpu_s = measure(folder, option)
                peaks_mb.setdefault(option, []).append(peak_mb)
                print(f"  {frames:5,} frames, {option:13}{peak_mb:6.0f} MB {cpu_s:6.1f} s of CPU", flush=True)
    growth = max(long / short for short, long in peaks_mb.values())
    print(f"Ten times the frames take {growth:.3f} times the memory; the target is {TOLERANCE} at most")
    return int(growth > TOLERANCE)


if __name__ == "__main__":
    sys.exit(main())
