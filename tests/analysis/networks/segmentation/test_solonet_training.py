"""Training and scoring, on discs that a tiny network can learn in seconds."""

import json

import numpy as np
import pandas as pd
import pytest
import torch
from disc_photos import write_discs
from PIL import Image

from foveate.analysis import evaluate, run, train_solonet
from foveate.configs import InputError
from foveate.formats.storage.weights import read_weights
from foveate.models.segmentation.segmenter import load_segmenter
from foveate.models.training import loop
from foveate.models.training.segmentation import pool
from foveate.models.training.segmentation import trainer as segmentation
from foveate.models.workloads import architecture_macs

NETWORK = """
from torch import nn

def tiny():
    return nn.Sequential(nn.Conv2d(3, 8, 3, padding=1), nn.BatchNorm2d(8), nn.ReLU())
"""
TINY = "disc_nets:tiny"
SIZES = {"workload": {"frame": [96, 96], "sample": [16, 16], "saliency_channels": 2, "backbone": TINY}}


@pytest.fixture(scope="module")
def work(tmp_path_factory):
    folder = tmp_path_factory.mktemp("discs")
    (folder / "disc_nets.py").write_text(NETWORK)
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(folder)
        yield folder


@pytest.fixture(scope="module")
def discs(work):
    return write_discs(work / "train", 12, 0)


@pytest.fixture(scope="module")
def unseen(work):
    return write_discs(work / "test", 6, 1)


def train(data, out, **options):
    defaults = {
        "overrides": SIZES,
        "steps": 2,
        "batch": 4,
        "hold_out": 0,
        "initial": "random",
        "device": "cpu",
    }
    return train_solonet(*data, out=out, **defaults | options)


@pytest.fixture(scope="module")
def trained(work, discs):
    train(discs, work / "long", steps=150, batch=8, learning_rate=5e-3)
    train(discs, work / "short", method="ad")
    return work / "long", work / "short"


def test_training_learns_and_the_evaluation_shows_it(trained, unseen, tmp_path):
    result = evaluate(*unseen, weights=trained[0], baselines=[trained[1]], backbone=TINY, out=tmp_path)
    (baseline,) = result["baselines"]
    assert result["b_iou"] > 0.7 > 0.4 > baseline["b_iou"]
    assert result["c_iou"] > 0.6
    assert (result["instances"], result["notes"]) == (12, [])
    assert baseline["lead"]["all"]["b_iou"] == pytest.approx(result["b_iou"] - baseline["b_iou"])
    assert json.loads((tmp_path / "result.json").read_text()) == result
    rows = pd.read_csv(tmp_path / "instances.csv")[:12]
    assert rows["b_iou"].mean() == pytest.approx(result["b_iou"])
    assert result["by_size"]["small"]["b_iou"] == pytest.approx(rows["b_iou"][rows["area"] < 1024].mean())
    assert np.asarray(Image.open(tmp_path / "examples.png")).std() > 20
    in_int8 = evaluate(*unseen, weights=trained[0], backbone=TINY, int8=True)
    assert in_int8["b_iou"] == pytest.approx(result["b_iou"], abs=0.02)


def test_a_run_goes_on_from_an_earlier_one(trained, discs, unseen, tmp_path):
    gentle = {"initial": trained[0], "learning_rate": 1e-6}
    result = train(unseen, tmp_path / "solo", **gentle)
    assert result["recipe"]["earlier"]["steps"] == 150
    scored = evaluate(*discs, weights=tmp_path / "solo", backbone=TINY)
    assert scored["b_iou"] > 0.7
    assert "trained on" in scored["notes"][0]
    train(discs, tmp_path / "ltd", method="ltd", **gentle)
    before, after = (
        load_segmenter(run, trusted_backbone=TINY).network for run in (trained[0], tmp_path / "ltd")
    )
    masks, saliencies = (
        [network.get_parameter(name) for network in (before, after)]
        for name in ("segmentation.mask_head.output.weight", "saliency.layers.0.weight")
    )
    assert torch.allclose(*masks, atol=1e-3) and not torch.allclose(*saliencies, atol=1e-3)
    with pytest.raises(InputError, match="input"):
        train(discs, trained[0], initial=trained[0])


def test_ad_has_the_fewest_samples_that_match_solonets_flops(trained):
    from dataclasses import replace

    solo, ad = (load_segmenter(path, trusted_backbone=TINY).architecture for path in trained)
    assert (
        architecture_macs(ad)
        >= architecture_macs(solo)
        > architecture_macs(replace(ad, sample=(ad.sample[0] - 1, ad.sample[1] - 1)))
    )


def test_scoring_the_training_photos_is_flagged(trained, discs):
    assert (
        "trained on 12 of these 12 photos" in evaluate(*discs, weights=trained[0], backbone=TINY)["notes"][0]
    )


def test_weights_cannot_make_code_run_unless_it_is_named(trained, unseen):
    with pytest.raises(InputError, match=f"its backbone is {TINY}, which is code"):
        evaluate(*unseen, weights=trained[0])


def test_a_run_uses_the_weights_at_another_size_and_says_so(trained, unseen):
    keys = {
        "backbone": TINY,
        "frame": [192, 144],
        "sample": [40, 30],
        "weights": str(trained[0]),
        "sampler.saliency": "trained",
    }
    annotation = json.loads(unseen[0].read_text())["annotations"][0]
    ring = np.reshape(annotation["segmentation"], (-1, 2))
    result = run(
        unseen[1] / "1-0.png", gaze=ring.mean(axis=0).tolist(), overrides={"workload": keys}, schemes=["solo"]
    )
    assert result["mask"]["label"] == "red"
    assert result["mask"]["pixels"] == pytest.approx(np.pi * np.ptp(ring[:, 0]) ** 2, rel=0.35)
    assert "at 16×16, not from the network whose cost is shown" in result["mask"]["notes"][0]
    assert "2 channels" in result["mask"]["notes"][1]


@pytest.mark.parametrize("pool_photos", [100, 3])
def test_a_resumed_run_ends_as_an_unbroken_one(discs, tmp_path, monkeypatch, pool_photos):
    monkeypatch.setattr(pool, "POOL_PHOTOS", pool_photos)
    monkeypatch.setattr(pool, "_POOL_OBJECTS", 8)
    train(discs, tmp_path / "whole", steps=6)
    fit, steps = loop.fit, []

    def interrupted(network, groups, loss_at, run):
        def stopping(step):
            steps.append(step)
            if len(steps) == 4:
                raise KeyboardInterrupt
            return loss_at(step)

        return fit(network, groups, stopping, loop.TrainingRun(**vars(run) | {"checkpoint_s": 0}))

    monkeypatch.setattr(segmentation, "fit", interrupted)
    with pytest.raises(KeyboardInterrupt):
        train(discs, tmp_path / "broken", steps=6)
    assert sorted(path.name for path in (tmp_path / "broken").iterdir()) == [
        ".foveate-train-solonet.json",
        "checkpoint.safetensors",
    ]
    train(discs, tmp_path / "broken", steps=6)
    assert steps == [0, 1, 2, 3, 3, 4, 5]
    whole, broken = (
        read_weights(tmp_path / name / "weights.safetensors", "solonet").arrays
        for name in ("whole", "broken")
    )
    assert all(np.array_equal(whole[name], broken[name]) for name in whole)
    with pytest.raises(InputError, match="whose seed is 0, not 1"):
        train(discs, tmp_path / "broken", steps=6, seed=1)


@pytest.mark.parametrize(
    ("backbone", "method"),
    [("resnet18", "ltd"), ("segformer-b1", "fr"), ("hrnet-w32", "solo"), ("deeplabv3-r101", "solo")],
)
def test_every_backbone_and_method_takes_a_step(discs, tmp_path, backbone, method):
    sizes = {"workload": SIZES["workload"] | {"backbone": backbone}}
    result = train(discs, tmp_path, overrides=sizes, method=method, steps=1, batch=2, hold_out=0.2)
    assert 0 < result["losses"][0] < 100
    assert result["recipe"]["sample"] == ([32, 32] if method == "fr" else [16, 16])
    assert result["held_out"]["instances"] == 2 * (12 - result["recipe"]["photos"]) > 0


def test_other_labels_or_another_method_never_replace_a_run_unasked(tmp_path, work):
    data, out = write_discs(tmp_path / "discs", 3, 0), tmp_path / "out"
    train(data, out)
    (out / "checkpoint.safetensors").unlink()
    before, labels = (out / "weights.safetensors").read_bytes(), json.loads(data[0].read_text())
    with pytest.raises(InputError, match="weights.safetensors is of a run whose method is 'solo'"):
        train(data, out, method="ltd")
    with pytest.raises(InputError, match="lower the learning rate"):
        train(data, out, steps=1, learning_rate=1e7, fresh=True)
    labels["annotations"][0]["category_id"] = 2
    data[0].write_text(json.dumps(labels))
    with pytest.raises(InputError, match="inputs_digest"):
        train(data, out)
    assert (out / "weights.safetensors").read_bytes() == before


def test_ltd_samples_alike_wherever_the_gaze_is(discs, tmp_path):
    image, gaze = torch.rand(1, 3, 96, 96).expand(2, -1, -1, -1), torch.tensor([[10.0, 10.0], [80.0, 50.0]])
    for method in ("ltd", "solo"):
        train(discs, tmp_path / method, method=method)
        network = load_segmenter(tmp_path / method, trusted_backbone=TINY).network
        assert torch.equal(
            *network.saliency_gaze(image[..., :16, :16], gaze, (96, 96)).expand(2, -1, -1, -1)
        ) == (method == "ltd")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"method": "sole"}, "did you mean solo"),
        ({"steps": 0}, "steps must be positive"),
        ({"batch": 1}, "batch must be at least 2"),
        ({"hold_out": 1}, "hold-out must be"),
        ({"device": "tpu9"}, "cannot be used here"),
        ({"initial": "absent.safetensors"}, "--initial must be"),
    ],
)
def test_a_mistake_is_refused_before_anything_is_written(discs, tmp_path, options, message):
    with pytest.raises(InputError, match=message):
        train(discs, tmp_path / "out", **options)
    assert not (tmp_path / "out").exists()


def test_an_evaluation_never_replaces_a_training_result(trained, unseen):
    with pytest.raises(InputError, match="holds a train-solonet result"):
        evaluate(*unseen, weights=trained[0], backbone=TINY, out=trained[0])
