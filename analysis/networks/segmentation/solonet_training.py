"""`foveate train solonet`: training SOLONet or one of its baselines."""

import hashlib
import math
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from foveate.analysis.interface.checks import check_ranges
from foveate.analysis.interface.paths import Paths, as_paths
from foveate.analysis.interface.progress import progress_to
from foveate.analysis.networks.segmentation.finders import WeightsFinder
from foveate.analysis.networks.segmentation.held_out import check_hold_out, held_out_scores, is_held_out
from foveate.analysis.networks.segmentation.training_data import (
    inputs_digest,
    photo_mark,
    read_datasets,
)
from foveate.analysis.workload.builder import kernel_radius
from foveate.configs.errors import InputError, suggest
from foveate.configs.load import ConfigSource, Overrides, load_config
from foveate.configs.schema import WorkloadConfig
from foveate.formats.datasets import Dataset
from foveate.formats.storage.output import stamp, write_json
from foveate.formats.storage.output_folder import OutputFolder
from foveate.models.loading.devices import choose_device
from foveate.models.loading.stored import WEIGHTS_FILE
from foveate.models.segmentation.segmenter import (
    METHODS,
    Architecture,
    load_segmenter,
    save_segmenter,
)
from foveate.models.training.loop import CHECKPOINT_FILE, TrainingRun
from foveate.models.training.segmentation.trainer import LEARNING_RATE, earlier_run, initial_network, train
from foveate.models.workloads import architecture_macs

KIND = "train-solonet"
RESULT_FORMAT = 1


def train_solonet(
    annotations: Paths,
    images: Paths = (),
    *,
    method: str = "solo",
    config: ConfigSource = "trained",
    overrides: Overrides = (),
    initial: str | Path = "pretrained",
    steps: int = 4000,
    batch: int | None = None,
    learning_rate: float = LEARNING_RATE,
    hold_out: float = 0.1,
    seed: int = 0,
    device: str = "auto",
    fresh: bool = False,
    out: str | Path = "out/train-solonet",
) -> dict[str, Any]:
    """Trains SOLONet or a baseline at the config's backbone and sizes, and returns what `result.json` holds.

    `images` has a folder for each of `annotations`. The share `hold_out` of the photos is scored and not
    trained on. A run resumes from its checkpoint in `out`, unless `fresh`.
    """
    target, method = choose_device(device), method.strip().lower()
    batch = (16 if target.type == "cpu" else 128) if batch is None else batch
    check_ranges(seed=seed, steps=steps, learning_rate=learning_rate)
    if method not in METHODS:
        raise InputError(f"there is no method {method!r}; {suggest(method, METHODS)}")
    if batch < 2:
        raise InputError(f"batch must be at least 2, for batch normalisation; got {batch}")
    check_hold_out(hold_out)
    starting_files = [] if initial in ("pretrained", "random") else [Path(initial)]
    inputs = [*as_paths(annotations), *starting_files]
    output = OutputFolder(
        out,
        KIND,
        [WEIGHTS_FILE, "result.json"],
        inputs=[*inputs, *(path / WEIGHTS_FILE for path in starting_files)],
        in_place=[CHECKPOINT_FILE],
    )
    datasets = read_datasets(annotations, images)
    architecture = _architecture(method, load_config(config, overrides).workload, datasets)
    entries = [entry for dataset in datasets for entry in dataset.entries]
    held_out = [entry for entry in entries if is_held_out(entry, hold_out)]
    used = [entry for entry in entries if not is_held_out(entry, hold_out)]
    if not used:
        raise InputError(f"a hold-out of {hold_out:g} leaves none of the {len(entries)} photos to train on")
    marks = sorted({photo_mark(entry) for entry in used})
    recipe = {
        **{key: value for key, value in architecture.plain().items() if key != "classes"},
        "data": [dataset.name for dataset in datasets],
        "photos": len(used),
        "data_digest": hashlib.sha256(repr((marks, architecture.classes)).encode()).hexdigest()[:16],
        "inputs_digest": inputs_digest(inputs),
        "initial": Path(initial).name,
        "steps": steps,
        "batch": batch,
        "learning_rate": learning_rate,
        "seed": seed,
    }
    earlier = earlier_run(str(initial), architecture)
    if earlier:
        recipe["earlier"] = earlier.card.get("recipe")
        marks = sorted({*marks, *earlier.card.get("trained_on", ())})
    network = initial_network(architecture, initial=earlier or str(initial), seed=seed)
    with progress_to("Training", steps) as on_step:
        run = TrainingRun(
            steps=steps, seed=seed, folder=output.start(), recipe=recipe, fresh=fresh, on_step=on_step
        )
        trained = train(
            network, architecture, used, batch=batch, learning_rate=learning_rate, device=target, run=run
        )
    card = {
        "recipe": recipe,
        "device": target.type,
        "saliency_ranges": trained.saliency_ranges,
        "trained_on": marks,
    }
    with output.writing() as folder:
        save_segmenter(folder / WEIGHTS_FILE, architecture, network, card)
        # The stored weights are the ones to score, since storing rounds them to float16.
        segmenter = load_segmenter(folder / WEIGHTS_FILE, trusted_backbone=architecture.backbone)
        finder = WeightsFinder(segmenter, target)
        notes = [f"{dataset.name}: {note}" for dataset in datasets for note in dataset.notes]
        result = {
            **stamp(KIND, RESULT_FORMAT),
            "recipe": recipe,
            "macs": architecture_macs(architecture),
            "held_out": held_out_scores(finder, held_out),
            "notes": [*notes, *finder.notes],
            "losses": trained.losses,
        }
        write_json(folder / "result.json", result)
    return result


def _architecture(method: str, workload: WorkloadConfig, datasets: Sequence[Dataset]) -> Architecture:
    """The architecture for a method.

    AD gets the fewest samples that take at least SOLONet's MACs, and FR twice SOLONet's samples on each side.
    """
    solo = Architecture(
        method="solo",
        backbone=workload.backbone,
        frame=workload.frame,
        sample=workload.sample,
        kernel_radius=kernel_radius(workload),
        separable=workload.sampler.separable,
        saliency_channels=workload.saliency_channels,
        classes=tuple(sorted({name for dataset in datasets for name in dataset.classes})),
    )
    if min(solo.sample) < 2:
        raise InputError(f"workload.sample must be at least [2, 2] to train; got {list(solo.sample)}")

    def at(width: int) -> Architecture:
        size = width, math.ceil(width * solo.sample[1] / solo.sample[0])
        return replace(solo, method=method, sample=(min(size[0], solo.frame[0]), min(size[1], solo.frame[1])))

    if method != "ad":
        return at(solo.sample[0] * (2 if method == "fr" else 1))
    wanted, widths = architecture_macs(solo), range(solo.sample[0], solo.frame[0])
    return at(next((width for width in widths if architecture_macs(at(width)) >= wanted), solo.frame[0]))
