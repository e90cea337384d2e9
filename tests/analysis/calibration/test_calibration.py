from dataclasses import replace

import pytest

from foveate.analysis import calibrate, run
from foveate.analysis.paper import HRNET_TABLE, LATENCY_TABLES
from foveate.analysis.workload.builder import graph_call, make_graph
from foveate.configs import InputError, load_config
from foveate.configs.lookup import DEVICES
from foveate.hw.cost.accelerator import graph_cost
from foveate.sim.soc import processors

FRAMES = "scheme,backbone,frame_px,sample_px,latency_ms\n"
NETWORKS = "network,width,height,latency_ms\n"


def curves(profile):
    return {
        (name, point["pixels"], point["source"]): point["latency_ms"]
        for name, curve in profile["networks"].items()
        for point in curve["points"]
    }


def write(tmp_path, text):
    (tmp_path / "m.csv").write_text(text)
    return tmp_path / "m.csv"


@pytest.fixture
def accelerator_of_the_fit(monkeypatch):
    """ESNet takes the time that it took in release 0.1.0, with which the shipped profiles were fitted.

    The paper's tables give whole frames, so a fit gives the GPU whatever time the accelerator does not take.
    """

    def network(task, side=120):
        config = load_config("paper", {"workload.sample": [side, side]})
        return make_graph(graph_call(config, task, accelerated=True)).accelerated

    by_side = {64: 2_976_670, 80: 4_650_614, 100: 7_286_706, 120: 10_744_610}
    cycles = {network("gaze"): 10_021_226} | {network("saliency", side): n for side, n in by_side.items()}
    monkeypatch.setattr(
        processors,
        "graph_cost",
        lambda graph, *rest: replace(graph_cost(graph, *rest), latency_ms=cycles[graph] / 1e6),
    )


@pytest.mark.usefixtures("accelerator_of_the_fit")
def test_the_shipped_profiles_are_the_fit_from_empty_curves_without_the_prediction_cells(tmp_path):
    lines = [line for line in LATENCY_TABLES.read_text().splitlines() if not line.endswith("prediction")]
    empty = {"devices.gpu.networks": {}, "devices.npu.networks": {}}
    result = calibrate([write(tmp_path, "\n".join(lines)), HRNET_TABLE], overrides=empty)
    assert len(result["fit"]) == 24 + 4
    assert result["warnings"] == []
    for device, shipped in load_config("paper").devices:
        assert curves(result["profiles"][device]) == pytest.approx(curves(shipped.model_dump()), rel=1e-3)


def test_prediction_cells_do_not_move_the_fit(tmp_path):
    lines = LATENCY_TABLES.read_text().splitlines()
    wrong = [
        line.rsplit(",", 2)[0] + ",999,prediction" if line.endswith("prediction") else line for line in lines
    ]
    changed = calibrate([write(tmp_path, "\n".join(wrong)), HRNET_TABLE])["profiles"]
    assert {name: curves(p) for name, p in changed.items()} == {
        name: curves(p) for name, p in calibrate()["profiles"].items()
    }


def test_a_users_measurements_become_a_profile_that_run_follows(tmp_path):
    text = "My GPU\nNetwork;Width;Height;Latency (ms)\nHRNet-W32;100;100;4,5\nhrnet-w32;200;100;9,5\n"
    result = calibrate(write(tmp_path, text), out=tmp_path)
    assert "keeps jetson-orin-nx's curves for" in result["warnings"][0]
    assert "covers only 10,000 to 20,000 pixels" in result["warnings"][1]
    overrides = {"devices.gpu": str(tmp_path / "gpu.yaml")}
    solo = run(config="paper", overrides=overrides, schemes=["solo"])["schemes"]["solo"]
    assert solo["stages"]["segmentation"]["critical_ms"] == pytest.approx(4.5 + 5 * 0.44)
    assert solo["stages"]["segmentation"]["latency_source"] == "calibrated"


def test_a_dip_in_the_measurements_is_levelled(tmp_path):
    profile = calibrate(write(tmp_path, NETWORKS + "m:n,1,1,10\nm:n,2,2,5\nm:n,3,3,20\n"))["profiles"]["gpu"]
    # The level x that minimises (x/10 − 1)² + (x/5 − 1)² is 6.
    assert [point["latency_ms"] for point in profile["networks"]["m:n"]["points"]] == [6, 6, 20]


def test_frames_that_cannot_separate_two_networks_say_so_and_still_fit(tmp_path):
    result = calibrate(write(tmp_path, FRAMES + "fr+gpu,hrnet-w32,960,120,300\n"))
    assert result["fit"][0]["model_ms"] == pytest.approx(300, rel=1e-3)
    assert "cannot separate gt-vit on the gpu, hrnet-w32 on the gpu" in result["warnings"][-1]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a,b,c\n1,2,3\n", "no header"),
        ("network,width,height,latency_s\nn,1,1,1\n", "m.csv:1: the column latency_ms is missing"),
        (NETWORKS + "hrnet,1,1,3\n", "m.csv:2: unknown network 'hrnet'; did you mean hrnet-w32"),
        (NETWORKS, "no measurements"),
        (NETWORKS + "n,1,1,-3\n", "m.csv:2: latency_ms must be a positive number"),
        (NETWORKS + "n,1,1,4,5\n", "m.csv:2: 5 cells under a header of 4"),
        (FRAMES + "sollo,hrnet-w32,960,120,50\n", "m.csv:2: unknown scheme 'sollo'; did you mean solo"),
        (FRAMES + "solo,hrnet,960,120,50\n", "m.csv:2: workload.backbone"),
        (FRAMES + "solo,hrnet-w32,100,120,50\n", "m.csv:2: workload.sample"),
        (FRAMES + "solo,hrnet-w32,960,120,5\n", "m.csv:2: .* before any network runs on the gpu or the npu"),
    ],
)
def test_a_mistake_is_named(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        calibrate(write(tmp_path, text))


def test_a_profile_that_is_an_input_is_not_replaced(tmp_path, foveate):
    profile = (DEVICES / "jetson-orin-nx.yaml").read_text()
    (tmp_path / "gpu.yaml").write_text(profile)
    path = write(tmp_path, NETWORKS + "hrnet-w32,160,160,42.5\n")
    code, _, error = foveate("calibrate", path, "--set", "devices.gpu=gpu.yaml", "--out", ".")
    assert code == 2 and "gpu.yaml" in error
    assert (tmp_path / "gpu.yaml").read_text() == profile and not (tmp_path / "fit.csv").exists()


def test_a_second_calibration_leaves_no_profile_of_the_first(tmp_path):
    for device in ("npu", "gpu"):
        path = write(tmp_path, f"network,width,height,latency_ms,device,runs\nhrnet-w32,9,9,4,{device},5\n")
        result = calibrate(path, out=tmp_path / "out")
        assert {file.name for file in (tmp_path / "out").glob("[!.]*")} == {"fit.csv", f"{device}.yaml"}
    assert result["warnings"][-1] == "These columns of m.csv are not used: runs."
