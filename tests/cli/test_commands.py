import csv
import json

import pytest

COMMANDS = ["", "run", "sweep", "plot", "compare", "reproduce", "calibrate", "hw", "hw cycles", "hw verilog"]
COMMANDS += ["stream", "quantize", "train", "train solonet", "train gaze", "train pupil", "train saccade"]
COMMANDS += ["hw compile", "evaluate", "evaluate gaze", "evaluate saccade"]

NETWORK = """
from torch import nn

def tiny():
    return nn.Sequential(nn.Conv2d(3, WIDTH, 3, stride=2), nn.ReLU())
"""


@pytest.mark.parametrize("command", COMMANDS)
def test_help_has_an_example(foveate, command):
    code, out, _ = foveate(*command.split(), "--help")
    assert code == 0
    assert f"Example: foveate {command}" in out


def test_run_needs_no_arguments_and_is_quiet_on_stderr(foveate, tmp_path):
    code, out, err = foveate("run")
    assert (code, err) == (0, "")
    schemes = json.loads((tmp_path / "out/run/result.json").read_text())["schemes"]
    line = next(line for line in out.splitlines() if line.startswith(" solo"))
    assert float(line.split()[1]) == pytest.approx(schemes["solo"]["latency_ms"], abs=0.05)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("run missing.jpg", "missing.jpg: No such file"),
        ("run --gaze 12", "gaze must be X,Y"),
        ("run --gaze 9999,1", "off the photo"),
        ("run --gaze nan,1", "off the photo"),
        ("run --config papr", "did you mean paper"),
        ("run --set sensor.adc.bit=3", "did you mean sensor.adc.bits"),
        ("run --set sensor.adc.sub_groups=0", "sensor.adc.sub_groups must be a whole number from 1"),
        ("run --schemes sbs+tpu", "unknown scheme"),
        ("run --set workload.backbone=nowhere:net", "workload.backbone: nowhere:net cannot be imported"),
        ("run --schemes solo --set accelerator.weight_kib=1", "cannot run on this accelerator"),
        ("calibrate missing.csv", "missing.csv: No such file"),
        ("hw cycles missing.csv", "missing.csv: No such file"),
    ],
)
def test_a_mistake_exits_2_with_one_line_and_no_result(foveate, tmp_path, arguments, message):
    code, out, err = foveate(*arguments.split())
    assert (code, out, err.count("\n")) == (2, "", 1)
    assert message in err
    assert not [path for path in tmp_path.rglob("*") if path.is_file()]


def test_a_network_outside_the_package_is_the_backbone(foveate, tmp_path):
    macs = {}
    for width in (8, 32):
        (tmp_path / f"nets_{width}.py").write_text(NETWORK.replace("WIDTH", str(width)))
        code, out, _ = foveate("run", "--set", f"workload.backbone=nets_{width}:tiny", "--schemes", "solo")
        assert code == 0
        assert "roofline" in out
        solo = json.loads((tmp_path / "out/run/result.json").read_text())["schemes"]["solo"]
        assert solo["stages"]["segmentation"]["latency_source"] == "assumed"
        macs[width] = next(net["macs"] for net in solo["networks"] if net["name"] == f"nets_{width}:tiny")
    # The first convolution alone grows by 59 × 59 positions × 27 taps × 24 channels.
    assert macs[32] - macs[8] >= 59 * 59 * 27 * 24


def test_a_backbone_of_supported_operators_runs_on_the_accelerator(foveate, tmp_path):
    (tmp_path / "plain.py").write_text(NETWORK.replace("WIDTH", "8"))
    keys = ["--set", "workload.backbone=plain:tiny", "--set", "placement.segmentation=acc"]
    assert foveate("run", *keys, "--schemes", "solo")[0] == 0
    solo = json.loads((tmp_path / "out/run/result.json").read_text())["schemes"]["solo"]
    assert {net["processor"] for net in solo["networks"]} == {"acc"}


def test_hw_cycles_gives_scale_sims_count_and_keeps_names_as_text(foveate, tmp_path):
    (tmp_path / "net.csv").write_text("Layer,M,N,K,\n=qk[/b],197,197,64,\n")
    code, out, _ = foveate(
        "hw", "cycles", "net.csv", "--set", "accelerator.double_buffer=false", "--out", "o"
    )
    assert code == 0
    assert "=qk[/b]" in out
    (row,) = csv.DictReader((tmp_path / "o/layers.csv").read_text().splitlines())
    assert list(row) == ["name", "m", "k", "n", "cycles", "utilization", "stall_cycles"]
    assert (row["name"], row["m"], row["k"], row["n"]) == ("'=qk[/b]", "197", "64", "197")
    assert abs(int(row["cycles"]) - 12_635) <= 1
    assert float(row["utilization"]) == pytest.approx(197 * 64 * 197 / 256 / 12_635, rel=1e-3)


def test_calibrate_prints_a_command_that_works(foveate, tmp_path):
    (tmp_path / "npu.csv").write_text("device,network,width,height,latency_ms\nnpu,gt-vit,224,224,3\n")
    code, out, _ = foveate("calibrate", "npu.csv", "--out", "mine")
    assert code == 0
    assert foveate(*out.split("To use it: foveate ")[1].split(), "--schemes", "sbs+npu")[0] == 0
    networks = json.loads((tmp_path / "out/run/result.json").read_text())["schemes"]["sbs+npu"]["networks"]
    assert next(net["latency_ms"] for net in networks if net["name"] == "gt-vit") == 3


def test_reproduce_prints_ours_beside_the_papers(foveate):
    code, out, _ = foveate("reproduce")
    assert code == 0
    assert "598.2*" in out
    assert "39 prediction" in out
