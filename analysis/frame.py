"""The main job: one photo and one gaze point through every scheme."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

from foveate.analysis.break_even import uplink_table
from foveate.analysis.progress import progress
from foveate.analysis.scene import Gaze, load_scene
from foveate.analysis.workload import build_workload, kernel_radius
from foveate.configs.errors import InputError
from foveate.configs.load import ConfigSource, Overrides, load_config
from foveate.formats.output import staged, stamp
from foveate.formats.photo import Fit
from foveate.sim.result import simulate
from foveate.sim.schemes import schemes_named

RUN_KIND = "run"
RUN_FORMAT = 1


def input_files(*sources: object) -> list[Path]:
    """Those of a command's inputs that may name a file."""
    return [Path(source) for source in sources if isinstance(source, str | Path)]


def run(
    image: str | Path | None = None,
    *,
    gaze: Gaze | None = None,
    config: ConfigSource = "paper",
    overrides: Overrides = (),
    schemes: Iterable[str] | None = None,
    out: str | Path | None = None,
) -> dict[str, Any]:
    """Simulates one frame of each scheme, and returns what `result.json` holds.

    `gaze` is (x, y) in pixels of the image as displayed. With `out`, it writes the result, the report, the
    plots and the trace there. Raises `InputError` for a mistake in the input.
    """
    design, chosen = load_config(config, overrides), schemes_named(schemes)
    scene, photo = load_scene(image, gaze)
    fit = Fit(scene.size, design.workload.frame)
    point = fit.to_frame(scene.gaze)
    if out is not None and any((Path(out) / name).exists() for name in ("sweep.json", "journal.sqlite")):
        raise InputError(f"{out} holds a sweep, whose report this would replace; choose another --out")
    with progress("Simulating", total=3) as advance:
        workload = build_workload(design, point, chosen)
        advance(1)
        results = {scheme.name: simulate(design, workload, scheme) for scheme in chosen}
        sparse = [scheme for scheme in chosen if scheme.sampling == "sensor"]
        result = {
            **stamp(RUN_KIND, RUN_FORMAT),
            "scene": {
                "image": scene.name,
                "size": list(scene.size),
                "gaze": list(scene.gaze),
                "gaze_in_frame": list(point),
                "fit": fit.describe(),
                "saliency": "gaze-centred prior",
                "kernel_radius": kernel_radius(design.workload),
            },
            "schemes": {name: frame.to_json() for name, frame in results.items()},
            "uplink": uplink_table(design, workload, point, sparse[-1]) if sparse else {},
            "config": design.model_dump(mode="json"),
        }
        advance(1)
        if out is not None:
            from foveate.analysis.reports.frame import write_frame_files

            with staged(Path(out), input_files(image, config)) as folder:
                write_frame_files(folder, result, design, results, workload.index_map, fit.render(photo))
    return result
