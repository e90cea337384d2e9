"""Users' own networks are compiled for the accelerator, in each study that costs a frame."""

from pathlib import Path

import pandas as pd
import pytest
from PIL import Image

from foveate.analysis import run, stream, sweep
from foveate.analysis.workload.builder import graph_call, make_graph
from foveate.configs import load_config
from foveate.hw.cost.accelerator import compiled_plan, graph_cost
from foveate.hw.isa.machine import Machine, MemoryTiming

SMALL = {"workload.frame": [96, 96], "workload.sample": [24, 24], "placement.segmentation": "acc"}


@pytest.fixture(autouse=True)
def _importable(monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parent)


def with_backbone(factory):
    return SMALL | {"workload.backbone": f"user_networks:{factory}"}


def assert_on_the_accelerator(solo):
    assert [job["processor"] for job in solo["networks"]] == ["acc"] * 3
    assert solo["flags"] == []
    # No program beats the array's 256 MACs in each nanosecond.
    assert solo["stages"]["segmentation"]["busy_ms"] > solo["networks"][-1]["macs"] / 256e6 > 0


def test_a_backbone_with_two_outputs_is_costed_in_a_run():
    assert_on_the_accelerator(run(overrides=with_backbone("TwoScales"), schemes=["solo"])["schemes"]["solo"])


def test_a_backbone_with_relu6_costs_the_same_in_a_run_a_sweep_and_a_stream(tmp_path):
    overrides = with_backbone("relu6")
    solo = run(overrides=overrides, schemes=["solo"])["schemes"]["solo"]
    assert_on_the_accelerator(solo)
    segmentation = solo["stages"]["segmentation"]

    (tmp_path / "s.yaml").write_text(
        "extends: realistic\nschemes: [solo]\nsweep: {accelerator.cols: [16, 4]}\n"
    )
    assert sweep(tmp_path / "s.yaml", overrides=overrides, out=tmp_path / "out", jobs=1)["errors"] == {}
    usual_ms, narrow_ms = pd.read_parquet(tmp_path / "out/results.parquet")["stages.segmentation.busy_ms"]
    assert usual_ms == segmentation["busy_ms"] < narrow_ms

    (tmp_path / "clip").mkdir()
    Image.new("RGB", (96, 96), "grey").save(tmp_path / "clip/0.png")
    (tmp_path / "gaze.csv").write_text("time_s,x_px,y_px\n0,48,48\n0.1,48,48\n")
    streamed = stream(tmp_path / "clip", gaze=tmp_path / "gaze.csv", fps=10, overrides=overrides)
    streamed_mj = streamed["stages"]["segmentation"]["total_energy_mj"]
    assert streamed_mj == pytest.approx(segmentation["energy_mj"])


def test_a_users_gaze_network_is_compiled():
    config = load_config("paper", {"workload.gaze_network": "user_networks:small_gaze"})
    network, array = make_graph(graph_call(config, "gaze", accelerated=True)).accelerated, config.accelerator
    plan = compiled_plan(network, Machine.of(array), MemoryTiming.of(config.dram, array.clock_mhz))
    # The convolution, the linear layer, and a step of the saccade RNN.
    assert plan.counts["macs"] == 28 * 28 * 64 * 16 + 28 * 28 * 16 * 2 + 32 * (2 + 32 + 1)
    gaze = run(config=config, schemes=["solo"])["schemes"]["solo"]["networks"][0]
    assert gaze["latency_ms"] == pytest.approx(
        graph_cost(network, array, config.dram, config.costs.accelerator).latency_ms
    )
