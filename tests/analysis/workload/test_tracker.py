"""`workload.tracker` is costed as it is, in each study that costs a frame."""

from pathlib import Path

import numpy as np
import onnx
import pandas as pd
import pytest
import yaml
from near_eye_files import write_near_eye
from onnx import TensorProto, helper, numpy_helper
from PIL import Image

from foveate.analysis import evaluate_gaze, run, stream, sweep
from foveate.analysis.sweeps.findings.best import config_yaml
from foveate.analysis.workload.builder import graph_call, make_graph
from foveate.configs import InputError, load_config
from foveate.hw.cost.accelerator import compiled_plan
from foveate.hw.isa.machine import Machine, MemoryTiming

SMALL = {"workload.frame": [96, 96], "workload.sample": [24, 24], "workload.backbone": "resnet18"}
SACCADE_MACS = 32 * (2 + 32 + 1)
# The stem, five blocks, the heat map, the soft argmax, the blink's head and the calibration.
PUPIL_NET_MACS = (
    (48**2 * 16 * 8 + 24**2 * 16 * 8 * 16)
    + 5 * 24**2 * 9 * 16 * 16
    + 24**2 * (16 + 2)
    + (12**2 * 16**3 + 16)
    + 4
)

DARK_SPOT = """
import torch

class Tracker(torch.nn.Module):
    def forward(self, eye):
        dark = (eye[:, 0] < eye.min() + 0.1).float()
        places = torch.linspace(-1, 1, eye.shape[2])
        return torch.stack([dark.sum(axis) @ places for axis in (1, 2)], 1) / dark.sum()
"""


def write_onnx(path, shape=("N", 1, "H", "W"), outputs=2, channels=4, arg_max=False):
    """A convolution of 8×8 patches, a mean and a linear layer."""
    weights = {"kernel": np.ones((channels, shape[1], 8, 8)), "matrix": np.ones((channels, outputs))}
    nodes = [
        helper.make_node("Conv", ["eye", "kernel"], ["patches"], strides=[8, 8]),
        helper.make_node("GlobalAveragePool", ["patches"], ["mean"]),
        helper.make_node("Flatten", ["mean"], ["flat"]),
        helper.make_node("MatMul", ["flat", "matrix"], ["gaze"]),
        *[helper.make_node("ArgMax", ["gaze"], ["winner"], axis=1)] * arg_max,
    ]
    output = ("winner", TensorProto.INT64) if arg_max else ("gaze", TensorProto.FLOAT)
    graph = helper.make_graph(
        nodes,
        "tracker",
        [helper.make_tensor_value_info("eye", TensorProto.FLOAT, shape)],
        [helper.make_tensor_value_info(*output, None)],
        [numpy_helper.from_array(array.astype(np.float32), name) for name, array in weights.items()],
    )
    onnx.save(helper.make_model(graph, opset_imports=[helper.make_opsetid("", 18)]), path)
    return path


def traced(tracker, accelerated=False):
    return make_graph(
        graph_call(load_config("paper", {"workload.tracker": tracker}), "gaze", accelerated=accelerated)
    )


def test_the_key_that_is_set_last_holds():
    tracker, depth = "workload.tracker=pupil-net", "workload.gt_vit.depth=4"
    assert load_config("paper", [tracker, depth]).workload.tracker is None
    assert load_config("paper", [tracker, "workload.gaze_network=gt-vit"]).workload.tracker is None
    config = load_config("paper", [depth, tracker])
    assert config.workload.tracker == "pupil-net"
    assert load_config(config.model_dump(mode="json")) == config
    assert load_config(yaml.safe_load(config_yaml(config, "paper", ["workload.tracker"]))) == config


def test_a_file_is_found_beside_its_config_and_a_factory_is_no_path(tmp_path):
    for name, expected in (("mine.onnx", str(tmp_path / "mine.onnx")), ("my.nets:tiny", "my.nets:tiny")):
        (tmp_path / "c.yaml").write_text(f"workload.tracker: '{name}'\n")
        assert load_config(tmp_path / "c.yaml").workload.tracker == expected


def test_pupil_net_has_its_own_work_on_every_processor():
    trace, config = traced("pupil-net", accelerated=True), load_config("paper")
    assert (trace.name, trace.macs) == ("pupil-net", PUPIL_NET_MACS + SACCADE_MACS)
    memory = MemoryTiming.of(config.dram, config.accelerator.clock_mhz)
    scaling_macs = 96 * 224 * (224 + 96)
    macs = compiled_plan(trace.accelerated, Machine.of(config.accelerator), memory).counts["macs"]
    assert macs >= trace.macs + scaling_macs


def test_an_onnx_file_is_costed_at_its_own_size_and_anew_when_it_changes(tmp_path):
    path = tmp_path / "mine.onnx"
    assert traced(write_onnx(path)).macs == 28 * 28 * 64 * 4 + 4 * 2 + SACCADE_MACS
    trace = traced(write_onnx(path, (1, 1, 48, 64)), accelerated=True)
    assert (trace.name, trace.macs) == ("mine", 6 * 8 * 64 * 4 + 4 * 2 + SACCADE_MACS)


def test_a_factory_and_gt_vits_weights_are_costed_as_their_networks(monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parent)
    assert traced("user_networks:small_gaze").macs == 28 * 28 * 16 * (64 + 2) + SACCADE_MACS
    assert traced("gt-vit-int8") == traced(None)
    with pytest.raises(InputError, match=r"workload\.tracker: user_networks:relu6 cannot run on a 224×224"):
        traced("user_networks:relu6")


def test_a_tracker_costs_the_same_in_a_run_a_sweep_and_a_stream(tmp_path):
    overrides = SMALL | {"workload.tracker": "pupil-net"}
    schemes = run(overrides=overrides, schemes=["solo", "sbs+gpu", "sbs+npu"])["schemes"]
    jobs = {(job["processor"], job["macs"]) for job in (each["networks"][0] for each in schemes.values())}
    assert jobs == {(name, PUPIL_NET_MACS + SACCADE_MACS) for name in ("acc", "gpu", "npu")}
    esnet = schemes["solo"]["stages"]["esnet"]

    (tmp_path / "s.yaml").write_text(
        "extends: realistic\nschemes: [solo]\nsweep: {workload.tracker: [pupil-net, null, mine.onnx]}\n"
    )
    write_onnx(tmp_path / "mine.onnx")
    assert sweep(tmp_path / "s.yaml", overrides=SMALL, out=tmp_path / "out", jobs=1)["errors"] == {}
    pupil_ms, vit_ms, own_ms = pd.read_parquet(tmp_path / "out/results.parquet")["stages.esnet.busy_ms"]
    assert own_ms < pupil_ms == esnet["busy_ms"] < vit_ms
    write_onnx(tmp_path / "mine.onnx", channels=8)
    with pytest.raises(InputError, match="--fresh"):
        sweep(tmp_path / "s.yaml", overrides=SMALL, out=tmp_path / "out", jobs=1)

    (tmp_path / "clip").mkdir()
    Image.new("RGB", (96, 96), "grey").save(tmp_path / "clip/0.png")
    (tmp_path / "gaze.csv").write_text("time_s,x_px,y_px\n0,48,48\n0.1,48,48\n")
    streamed = stream(tmp_path / "clip", gaze=tmp_path / "gaze.csv", fps=10, overrides=overrides)
    assert streamed["stages"]["esnet"]["total_energy_mj"] == pytest.approx(esnet["energy_mj"])


def test_a_users_tracker_is_scored_as_it_is(tmp_path, monkeypatch):
    (tmp_path / "dark_spot.py").write_text(DARK_SPOT)
    monkeypatch.syspath_prepend(tmp_path)
    write_near_eye(tmp_path / "eyes")
    result = evaluate_gaze(weights="dark_spot:Tracker", data=tmp_path / "eyes", out=tmp_path / "out")
    # It finds no blinks, so in one scored frame of five it looks straight ahead, 8° from the target.
    assert (result["mean_error_deg"], result["pupil_error_px"]) == (pytest.approx(8 / 5, abs=0.1), None)
    # Its answers are within a degree of straight ahead, so uncalibrated it is as good as a constant.
    rendered = evaluate_gaze(weights="dark_spot:Tracker", count=8)
    assert rendered["unpruned"]["mean_deg"] == pytest.approx(rendered["constant"]["mean_deg"], abs=1.5)


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("run --set workload.tracker=rgb.onnx", "of 1×1×H×W, but takes 1×3×32×32"),
        ("run --set workload.tracker=three.onnx", "of 1×2, but gives 1×3"),
        ("run --set workload.tracker=winner.onnx", "of 1×2, but gives 1×1"),
        ("run --set workload.tracker=pupilnet", "did you mean pupil-net"),
        ("run --set workload.tracker=saccade-30hz", "holds saccade weights"),
        ("run --set workload.tracker=gt-vit-int8 --set eye_camera.sensor.pixels=[96,96]", "takes a 224×224"),
        ("run --set workload.tracker=pupil-net --eye eye.png", "workload.tracker costs pupil-net"),
        ("hw run --set workload.tracker=three.onnx", "of 1×2, but gives 1×3"),
        ("evaluate gaze --weights rgb.onnx", "of 1×1×H×W, but takes 1×3×32×32"),
        ("sweep s.yaml --set workload.tracker=pupil-net", "replaces workload.tracker"),
    ],
)
def test_a_wrong_tracker_is_refused(foveate, tmp_path, command, message):
    write_onnx(tmp_path / "rgb.onnx", (1, 3, 32, 32))
    write_onnx(tmp_path / "three.onnx", outputs=3)
    write_onnx(tmp_path / "winner.onnx", arg_max=True)
    (tmp_path / "s.yaml").write_text("sweep: {workload.gt_vit.depth: [4, 8]}\n")
    code, _, error = foveate(*command.split())
    assert code == 2
    assert message in error
