"""`foveate train gaze` and `foveate evaluate gaze`."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

from foveate.analysis.interface.checks import check_ranges
from foveate.analysis.interface.progress import progress, progress_to
from foveate.analysis.networks.pupil_evaluation import evaluate_pupil
from foveate.configs.errors import InputError
from foveate.formats.datasets.near_eye import LABELS_FILE
from foveate.formats.storage.output import stamp, write_json
from foveate.formats.storage.output_folder import OutputFolder
from foveate.formats.storage.weights import card_in, has_card
from foveate.models.gaze.dinov2 import gt_vit_from_dinov2
from foveate.models.gaze.estimator import load_float_estimator, load_gaze_estimator, save_gaze_network
from foveate.models.gaze.eyes.sources import eye_source
from foveate.models.gaze.gt_vit import GTViT
from foveate.models.gaze.own_tracker import open_own_tracker
from foveate.models.gaze.pupil_finder import PUPIL_KIND, load_pupil_finder
from foveate.models.loading.devices import choose_device
from foveate.models.loading.dinov2 import DINOV2_SMALL
from foveate.models.loading.stored import WEIGHTS_FILE, find_weights
from foveate.models.training.gaze.scores import score
from foveate.models.training.gaze.trainer import CPU_FROZEN_BLOCKS, LEARNING_RATE, train
from foveate.models.training.loop import CHECKPOINT_FILE, TrainingRun

TRAINING_KIND = "train-gaze"
EVALUATION_KIND = "evaluate-gaze"
RESULT_FORMAT = 1


def train_gaze(
    *,
    data: str | Path | None = None,
    initial: str | Path = DINOV2_SMALL,
    steps: int = 2000,
    batch: int | None = None,
    learning_rate: float = LEARNING_RATE,
    seed: int = 0,
    device: str = "auto",
    frozen_blocks: int | None = None,
    count: int = 500,
    fresh: bool = False,
    out: str | Path = "out/train-gaze",
) -> dict[str, Any]:
    """Trains GT-ViT on rendered eyes, or on the OpenEDS2020 folder `data`, and scores `count` dev eyes.

    Writes weights.safetensors and result.json. A run resumes from its checkpoint unless `fresh`. By
    default a GPU trains every block on batches of 128, and a CPU the last four on batches of 16.
    `initial` is a DINOv2, or an earlier run to go on from.
    """
    target = choose_device(device)
    on_cpu = target.type == "cpu"
    batch = (16 if on_cpu else 128) if batch is None else batch
    frozen_blocks = (CPU_FROZEN_BLOCKS if on_cpu else 0) if frozen_blocks is None else frozen_blocks
    check_ranges(seed=seed, steps=steps, batch=batch, count=count, learning_rate=learning_rate)
    eyes, dev = eye_source(data, "train"), eye_source(data, "dev")
    network, start, source = _starting_point(initial)
    network.to(target)
    files = [WEIGHTS_FILE, "result.json"]
    output = OutputFolder(out, TRAINING_KIND, files, inputs=[source], in_place=[CHECKPOINT_FILE])
    recipe = {
        "data": eyes.description,
        "initial": start,
        "steps": steps,
        "batch": batch,
        "learning_rate": learning_rate,
        "frozen_blocks": frozen_blocks,
        "seed": seed,
    }
    with progress_to("Training GT-ViT", steps) as on_step:
        run = TrainingRun(
            steps=steps, seed=seed, folder=output.start(), recipe=recipe, fresh=fresh, on_step=on_step
        )
        losses = train(
            network, eyes, run, batch=batch, learning_rate=learning_rate, frozen_blocks=frozen_blocks
        )
    card = {"data": eyes.description, "recipe": recipe, "device": target.type}
    with output.writing() as folder, progress("Scoring", None):
        save_gaze_network(folder / WEIGHTS_FILE, network, card)
        estimator = load_gaze_estimator(folder / WEIGHTS_FILE, device=target)
        scores = score(estimator, dev, constant_deg=eyes.mean_gaze_deg, count=count, seed=seed, device=target)
        result = {
            **stamp(TRAINING_KIND, RESULT_FORMAT),
            **card,
            "split": "dev",
            **scores,
            "losses_deg": losses,
        }
        write_json(folder / "result.json", result)
    return result


def _starting_point(initial: str | Path) -> tuple[GTViT, Any, Path]:
    """The network to start from, its description for the recipe, and its file.

    A trained GT-ViT is described by its own recipe.
    """
    path = Path(initial).expanduser()
    if path.exists():
        file = path / WEIGHTS_FILE if (path / WEIGHTS_FILE).is_file() else path
        if has_card(file):
            earlier = load_float_estimator(file)
            return earlier.network, earlier.card.get("recipe"), file
    return gt_vit_from_dinov2(initial), path.name if path.exists() else str(initial), path


def evaluate_gaze(
    *,
    weights: str | Path = "gt-vit-int8",
    data: str | Path | None = None,
    count: int = 500,
    seed: int = 0,
    calibration_targets: str | Iterable[int] | None = None,
    out: str | Path | None = None,
) -> dict[str, Any]:
    """Scores an eye tracker on the CPU. With `out`, writes result.json and a sheet of examples.

    GT-ViT is scored on `count` eyes of the test split, beside a constant predictor that answers that split's
    own mean gaze. pupil-net is scored on the near-eye folder `data`, after a calibration of each recording on
    `calibration_targets`, which are 0, 2, 4, 6 and 8 by default. An ONNX file or a factory is scored in
    either way, by the kind of `data`.
    """
    check_ranges(seed=seed, count=count)
    own = open_own_tracker(weights)
    if own and (
        calibration_targets is not None or (data and (Path(data).expanduser() / LABELS_FILE).exists())
    ):
        return evaluate_pupil(weights, own, data, calibration_targets, out)
    if not own and card_in(find_weights(weights)).get("kind") == PUPIL_KIND:
        return evaluate_pupil(weights, load_pupil_finder(weights), data, calibration_targets, out)
    estimator = own or load_gaze_estimator(weights)
    if calibration_targets is not None:
        raise InputError(f"--calibration-targets is for pupil-net's weights, but {weights} holds a GT-ViT")
    eyes = eye_source(data, "test")
    files = ["result.json", "eyes.png"]
    output = None if out is None else OutputFolder(out, EVALUATION_KIND, files, inputs=[weights])
    with progress("Scoring", None):
        scores = score(estimator, eyes, constant_deg=eyes.mean_gaze_deg, count=count, seed=seed)
    result = {
        **stamp(EVALUATION_KIND, RESULT_FORMAT),
        "weights": str(weights),
        "card": estimator.card,
        "data": eyes.description,
        "split": "test",
        "seed": seed,
        **scores,
    }
    if output:
        from foveate.analysis.networks.eye_sheet import write_eye_sheet

        with output.writing() as folder:
            write_json(folder / "result.json", result)
            write_eye_sheet(folder / "eyes.png", estimator, eyes, seed)
    return result
