"""The shipped weights do what the model card says. The `full` tests repeat its figures."""

import numpy as np
import pytest
import torch
from oracle import gaze as oracle
from oracle.layers import rebuild
from PIL import Image

from foveate.analysis import evaluate, evaluate_gaze, run
from foveate.analysis.networks.segmentation.finders import WeightsFinder
from foveate.analysis.networks.segmentation.held_out import held_out_scores
from foveate.analysis.workload.gaze_error import MEASURED_ERRORS_DEG
from foveate.configs import InputError, load_config
from foveate.formats.datasets import read_dataset
from foveate.formats.images.photo import Letterbox
from foveate.formats.storage.weights import read_weights
from foveate.hw.compiler.esnet.frame import esnet_graph, frame_inputs, frame_outputs
from foveate.hw.compiler.esnet.settings import ESNetSettings
from foveate.hw.compiler.graph import evaluation
from foveate.hw.reference.reuse import ReuseReason
from foveate.models.gaze.estimator import load_gaze_estimator
from foveate.models.gaze.eyes.renderer import rendered_eyes
from foveate.models.gaze.field_of_view import to_pixels
from foveate.models.integer_esnet import integer_esnet
from foveate.models.loading.stored import SHIPPED, find_weights
from foveate.models.segmentation.finished.opening import open_segmenter


def eye_pixels(*gaze_deg):
    return (rendered_eyes(torch.tensor(gaze_deg), split="test", seed=0)[:, 0] * 255).round().byte().numpy()


@pytest.fixture
def coco(shared):
    return shared / "data/coco-scenes/annotations/instances_val2017.json", shared / "data/coco-scenes/val2017"


def test_they_fit_in_50_mb():
    assert 10e6 < sum(path.stat().st_size for path in SHIPPED.glob("*.safetensors")) <= 50e6


def test_the_trained_preset_costs_the_network_that_makes_the_mask(tmp_path):
    result = run(config="trained", schemes=["solo"], out=tmp_path)
    mask = np.asarray(Image.open(tmp_path / "mask.png"))
    x, y = map(int, result["scene"]["gaze_in_frame"])
    assert (result["mask"]["notes"], result["mask"]["pixels"]) == ([], mask.sum())
    assert mask[y, x] and mask.mean() < 0.6
    note = "comes from resnet18 at 80×80, not from the network whose cost is shown, hrnet-w32 at 120×120"
    run(config="paper", schemes=["solo"], out=tmp_path)
    assert note in (tmp_path / "report.html").read_text()


def test_the_default_design_costs_the_network_that_makes_the_mask(tmp_path):
    result = run(out=tmp_path)
    mask, (x, y) = np.asarray(Image.open(tmp_path / "mask.png")), result["scene"]["gaze_in_frame"]
    assert (result["mask"]["weights"], result["mask"]["label"], result["mask"]["notes"]) == (
        "solonet-vit",
        "person",
        [],
    )
    assert mask[int(y), int(x)] and mask.mean() < 0.6
    macs = open_segmenter("solonet-vit", (1, 1)).integer.graph.macs
    assert {scheme["networks"][-1]["macs"] for scheme in result["schemes"].values()} == {macs}
    assert 2e9 < macs <= 3e9


def test_solonet_vit_finds_objects_in_int8_as_in_float(coco):
    entries, segmenter = read_dataset(*coco).entries[:4], open_segmenter("solonet-vit", (1, 1))
    exact, rounded = (
        held_out_scores(WeightsFinder(segmenter, torch.device("cpu"), int8=int8), entries)["b_iou"]
        for int8 in (False, True)
    )
    assert exact > 0.35
    assert rounded == pytest.approx(exact, abs=0.02) and rounded != exact


def test_a_run_takes_its_gaze_from_an_eye(tmp_path):
    Image.fromarray(eye_pixels([15.0, -10.0])[0]).save(tmp_path / "eye.png")
    Image.new("RGB", (480, 320)).save(tmp_path / "photo.png")
    result = run(tmp_path / "photo.png", eye=tmp_path / "eye.png", schemes=["solo"])
    angles, workload = result["eye"]["gaze_deg"], load_config().workload
    assert angles == pytest.approx([15, -10], abs=6)
    in_frame = to_pixels(angles, workload.frame, workload.field_of_view_deg)
    assert result["scene"]["gaze_in_frame"] == pytest.approx(in_frame, abs=0.2)
    assert Letterbox((480, 320), workload.frame).to_frame(result["scene"]["gaze"]) == pytest.approx(
        in_frame, abs=0.2
    )
    assert "rendered" in result["eye"]["notes"][0]
    with pytest.raises(InputError, match="not both"):
        run(gaze=(1, 1), eye=tmp_path / "eye.png")


def test_the_int8_gaze_weights_give_exactly_the_oracles_gaze():
    (eye,), path = eye_pixels([15.0, -10.0]), find_weights("gt-vit-int8")
    expected = oracle.estimate(rebuild(oracle.GazeNetwork, read_weights(path, "gt-vit-int8").arrays), eye)
    estimate = load_gaze_estimator(path)(eye)
    assert estimate.gaze_deg.tolist() == [(expected.angles * oracle.GAZE_STEP_DEG).tolist()]
    assert estimate.pruned.tolist() == [1 - len(expected.kept[-1]) / 197]


def test_the_integer_esnet_crowds_its_samples_where_the_eye_looks():
    eyes, preview = eye_pixels([-15.0, 0.0], [15.0, 0.0]), np.full((80, 80, 3), 120, dtype=np.uint8)
    network, names = integer_esnet(load_config("trained").workload, eyes, 0)
    assert names == {"gaze": "gt-vit-int8", "saccade": "saccade-30hz", "saliency": "solonet-r18"}
    graph = esnet_graph(network, ESNetSettings((640, 640), 60, 45, False, 0.05, 20), (80, 80))
    states = [evaluation.evaluate(graph, frame_inputs(eye, preview)) for eye in eyes]
    frames = [frame_outputs(state) for state in states]
    left, right = (frame.gaze[1] for frame in frames)
    assert left[0] < 240 and right[0] > 400
    moved = evaluation.evaluate(graph, states[0] | frame_inputs(eyes[1], preview))
    assert frame_outputs(moved).reuse[0] == ReuseReason.SACCADE
    near = [
        [(np.abs(np.subtract(frame.index_map, at[::-1])).max(axis=2) < 40).sum() for at in (left, right)]
        for frame in frames
    ]
    assert near[0][0] > 1.5 * near[1][0] and near[1][1] > 1.5 * near[0][1]


@pytest.mark.full
def test_gaze_error_on_held_out_shapes():
    result = evaluate_gaze()
    assert result["pruned"]["mean_deg"] <= 3 < 15 < result["constant"]["mean_deg"]
    assert result["tokens_pruned"] == pytest.approx(0.3, abs=0.03)


@pytest.mark.full
@pytest.mark.parametrize("weights", ["solonet-r18", "solonet-vit"])
def test_int8_costs_at_most_a_hundredth_of_b_iou(coco, weights):
    exact, rounded = (
        evaluate(*coco, weights=weights, min_area=256, int8=int8)["b_iou"] for int8 in (False, True)
    )
    assert rounded >= exact - 0.01


@pytest.mark.full
def test_solonet_vit_has_the_cards_b_iou_its_lead_over_uniform_samples_and_bears_a_degree(coco):
    result = evaluate(*coco, min_area=256, samplings=["gaze", "uniform"], gaze_errors_deg=[0, 1])
    (uniform,), (_, one_degree) = result["baselines"], result["by_gaze_error"]
    assert (result["b_iou"], result["c_iou"]) == pytest.approx((0.437, 0.262), abs=0.002)
    assert result["b_iou"] >= uniform["b_iou"] + 0.08
    assert one_degree["b_iou"] >= 0.8 * result["b_iou"]


@pytest.mark.full
def test_the_tracked_gaze_errors_are_the_measured_ones(shared):
    measured = {
        "pupil-net": evaluate_gaze(weights="pupil-net", data=shared / "data/near-eye")["mean_error_deg"],
        "gt-vit-int8": evaluate_gaze(count=200)["pruned"]["mean_deg"],
    }
    assert measured == pytest.approx(MEASURED_ERRORS_DEG, abs=0.01)
