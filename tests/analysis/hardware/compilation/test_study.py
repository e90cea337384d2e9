import csv
import json
from importlib.resources import files

import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper, numpy_helper
from PIL import Image
from programs import small_config

from foveate.analysis import compile_network
from foveate.analysis.hardware.comparison import RtlRunner
from foveate.analysis.hardware.compilation import networks, samples, study
from foveate.analysis.hardware.compilation.samples import split_photos
from foveate.configs import InputError, load_config

# A 3×3 convolution from 3 to 8 channels on 12×10 pixels, and a linear layer from 8 to 5.
MACS = {"stem": 12 * 10 * 27 * 8, "head": 8 * 5}
ADDITIVE = ("macs", "cycles", "stall_cycles", "dram_bytes", "energy_mj", "dram_energy_mj")
FACTORIES = """
from torch import nn

class Pair(nn.Module):
    def __init__(self):
        super().__init__()
        self.image, self.hint = nn.Conv2d(1, 4, 3), nn.Linear(6, 4)

    def forward(self, image, hint):
        return self.image(image).mean((2, 3)) + self.hint(hint)
"""
DINOV2 = """
from transformers import AutoModel

def network():
    return AutoModel.from_pretrained("facebook/dinov2-small", use_safetensors=True)
"""


def save_network(path, shape=(1, 3, 12, 10), head_gain=1.0):
    rng = np.random.default_rng(0)
    weights = {"k": rng.normal(size=(8, 3, 3, 3)), "w": head_gain * rng.normal(size=(8, 5))}
    nodes = [
        helper.make_node("Conv", "xk", "a", "stem", pads=[1] * 4),
        helper.make_node("Relu", "a", "b"),
        helper.make_node("GlobalAveragePool", "b", "c", "pool"),
        helper.make_node("Flatten", "c", "d"),
        helper.make_node("MatMul", "dw", "y", "head"),
    ]
    x, y = (
        helper.make_tensor_value_info(name, TensorProto.FLOAT, s) for name, s in (("x", shape), ("y", None))
    )
    constants = [numpy_helper.from_array(value.astype(np.float32), name) for name, value in weights.items()]
    graph = helper.make_graph(nodes, "net", [x], [y], constants)
    onnx.save(helper.make_model(graph, opset_imports=[helper.make_opsetid("", 18)]), path)
    return path


@pytest.fixture(autouse=True)
def _synthesised(monkeypatch):
    """Finding out whether the default machine is the synthesised one can mean generating its Verilog."""
    monkeypatch.setattr("foveate.sim.soc.processors.is_synthesised", lambda machine: machine.rows == 16)


@pytest.fixture
def net(tmp_path):
    return save_network(tmp_path / "net.onnx")


@pytest.fixture
def photos(tmp_path):
    (folder := tmp_path / "photos").mkdir()
    for at, pixels in enumerate(np.random.default_rng(1).integers(0, 256, (9, 14, 16, 3), np.uint8)):
        Image.fromarray(pixels).save(folder / f"{at}.png")
    return folder


@pytest.fixture
def small_machine(tmp_path):
    (path := tmp_path / "small.yaml").write_text(json.dumps(small_config(3, 6).model_dump(mode="json")))
    return path


def test_the_command_writes_layers_that_add_up(foveate, tmp_path, net, photos):
    code, out, err = foveate("hw", "compile", net, "--calibrate", photos, "--out", "o")
    assert (code, err) == (0, "")
    result = json.loads((tmp_path / "o/result.json").read_text())
    rows = list(csv.DictReader((tmp_path / "o/layers.csv").read_text().splitlines()))
    assert {row["layer"]: int(row["macs"]) for row in rows} == MACS | {"pool": 0}
    for name in ADDITIVE:
        assert sum(float(row[name]) for row in rows) == pytest.approx(result[name], rel=1e-12)
    assert result["utilization"] == sum(MACS.values()) / 256 / result["cycles"]
    assert (result["calibration_photos"], result["test_photos"]) == (6, 3)
    assert 0.999 < result["cosine_to_float"] < 1
    assert all(0 < float(row["error_to_float"]) < 0.05 for row in rows)
    page = (tmp_path / "o/report.html").read_text()
    assert page.count("data:image/png") == 2
    for text in (out, page):
        assert f"{result['cycles']:,}" in text
        assert "mean 0.485, 0.456, 0.406" in text


def test_cycles_include_stalls_and_energy_includes_dram(net):
    usual, slow = compile_network(net), compile_network(net, overrides={"dram.gbytes_per_s": 0.1})
    # The input and the weights must cross the bus, at a tenth of a byte a cycle.
    least_bytes = 12 * 10 * 3 + 27 * 8 + 8 * 5
    assert slow["cycles"] > least_bytes / 0.1 > usual["cycles"]
    assert slow["cycles"] - slow["stall_cycles"] == usual["cycles"] - usual["stall_cycles"]
    dearer = compile_network(net, overrides={"dram.pj_per_byte": load_config().dram.pj_per_byte + 1000})
    assert dearer["energy_mj"] - usual["energy_mj"] == pytest.approx(usual["dram_bytes"] * 1e-6)
    assert usual["dram_bytes"] > least_bytes


def test_a_machine_past_the_rtls_limits_is_costed_and_flagged(net):
    assert compile_network(net)["flag"] is None
    result = compile_network(net, overrides={"accelerator.rows": 128})
    assert "accelerator.rows must be from 1 to 64" in result["flag"]
    assert (result["latency_source"], result["energy_source"]) == ("assumed", "assumed")
    with pytest.raises(InputError, match="for RTL, accelerator.rows"):
        compile_network(net, overrides={"accelerator.rows": 128}, rtl=True)


def test_the_cosine_is_measured_on_photos_that_calibration_did_not_see(net, photos):
    for path in split_photos(photos).calibration:
        Image.new("RGB", (8, 8), (127, 128, 129)).save(path)
    result = compile_network(net, calibrate=photos, mean=0.5, deviation="1,1,1")
    # Ranges that were set on grey photos clip nearly all of the others.
    assert result["layers"][0]["error_to_float"] > 0.8
    assert (result["preparation"]["mean"], result["preparation"]["deviation"]) == ([0.5], [1, 1, 1])


def test_a_large_loss_is_traced_to_its_layer(net, photos):
    assert "far from the float" not in " ".join(compile_network(net, calibrate=photos)["notes"])
    for path in split_photos(photos).calibration:
        Image.new("RGB", (8, 8), (255, 0, 0)).save(path)
    assert compile_network(net, calibrate=photos)["notes"][-1].endswith("first passes 20% at stem.")


def test_a_big_folder_is_sampled_evenly(tmp_path):
    for number in range(480):
        (tmp_path / f"{number:03}.jpg").touch()
    calibration, test, available = split_photos(tmp_path)
    assert (len(calibration), len(test), available) == (32, 16, 480)
    assert sorted(int(path.stem) for path in calibration + test) == list(range(0, 480, 10))


def test_an_output_that_is_always_zero_has_no_cosine(tmp_path, photos):
    result = compile_network(save_network(tmp_path / "zero.onnx", head_gain=0), calibrate=photos)
    assert result["cosine_to_float"] is None


def test_photos_fill_a_batch_in_either_order_of_axes(net, photos):
    loaded = networks.load_network_graph(save_network(net, (2, 3, 12, 10)), [], with_weights=True)
    paths = split_photos(photos).test
    (sample,) = samples.input_samples(loaded, paths, 1, seed=0)
    expected = np.stack([loaded.preparation.apply(Image.open(path), 3, 12, 10) for path in paths[:2]])
    np.testing.assert_array_equal(loaded.input_layouts["x"].read(sample["x"]), expected)
    last = loaded._replace(input_layouts={"x": loaded.input_layouts["x"].transposed((0, 2, 3, 1))})
    np.testing.assert_array_equal(next(samples.input_samples(last, paths, 1, seed=0))["x"], sample["x"])


def test_a_factory_takes_several_inputs(tmp_path, monkeypatch, photos):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "two_inputs.py").write_text(FACTORIES)
    result = compile_network("two_inputs:Pair", inputs=["1x1x8x8", (1, 6)], calibrate=photos)
    assert result["macs"] == 6 * 6 * 9 * 4 + 6 * 4
    assert result["cosine_to_float"] > 0.99
    assert any("(1×6) is no grey or RGB image" in note for note in result["notes"])


def test_a_library_network_is_imported_once(monkeypatch, photos):
    options = {"network": "timm:test_vit", "inputs": (1, 3, 32, 32)}
    timed, calibrated = compile_network(**options), compile_network(**options, calibrate=photos)
    assert timed["cycles"] == calibrated["cycles"]
    assert calibrated["cosine_to_float"] > 0.99
    assert calibrated["preparation"]["origin"] == "timm's config"
    monkeypatch.setattr(networks, "_from_module", lambda *_: pytest.fail("it is imported again"))
    assert compile_network(**options, calibrate=photos) == calibrated
    assert compile_network(**options, overrides={"accelerator.cols": 4})["cycles"] > timed["cycles"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("cut.onnx", "cut.onnx: the file is truncated"),
        ("missing.onnx", "missing.onnx: No such file"),
        ("free.onnx", "has a free dimension"),
        ("free.onnx --input 1x5x12x10", "Conv in stem"),
        ("free.onnx --input 1x6x12x10", "Conv in stem"),
        ("net.onnx --input 1x3x224x224", "cannot take --input 1×3×224×224"),
        ("net.onnx --input 1x3x0x4", "--input must be positive sizes"),
        ("net.onnx --input 1x3x99999x99999", "past the limit"),
        ("net.onnx --calibrate empty", "empty holds no photos"),
        ("net.onnx --calibrate nowhere", "nowhere: No such file"),
        ("net.onnx --calibrate empty --deviation 0", "--deviation must be one positive number"),
        ("net.onnx --mean 0.5", "need --calibrate"),
        ("resnet18", "is not an .onnx file, timm:NAME"),
        ("timm:test_resnet --input 1x5x32x32", "for an input of 1×5×32×32"),
    ],
)
def test_a_mistake_exits_2_with_one_line(foveate, tmp_path, net, arguments, message):
    (tmp_path / "cut.onnx").write_bytes(net.read_bytes()[:500])
    save_network(tmp_path / "free.onnx", ("n", "c", "h", "w"))
    (tmp_path / "empty").mkdir()
    code, out, err = foveate("hw", "compile", *arguments.split())
    assert (code, out, err.count("\n")) == (2, "", 1)
    assert message in err
    assert not (tmp_path / "out").exists()


def test_the_rtl_gives_the_integer_graphs_outputs_in_the_models_cycles(
    foveate, tmp_path, net, small_machine, lasting_cache
):
    code, out, _ = foveate("hw", "compile", net, "--rtl", "--config", small_machine, "--out", "o")
    result = json.loads((tmp_path / "o/result.json").read_text())
    assert (code, result["mismatches"], result["rtl_cycles"]) == (0, 0, result["cycles"])
    assert all(layer["rtl_cycles"] == layer["cycles"] for layer in result["layers"])
    assert "seeded noise" in out
    assert "cosine_to_float" not in result


def test_a_wrong_output_from_the_rtl_exits_1(foveate, monkeypatch, net, small_machine, lasting_cache):
    class Faulty(RtlRunner):
        def run(self, program, memory, label):
            checked = super().run(program, memory, label)
            wrong = checked.rtl.memory.copy()
            program.named(wrong)["y"][0, 0] ^= 1
            return checked._replace(rtl=checked.rtl._replace(memory=wrong))

    monkeypatch.setattr(study, "RtlRunner", Faulty)
    code, out, _ = foveate("hw", "compile", net, "--rtl", "--config", small_machine)
    assert code == 1
    assert "Mismatch: the output y differs" in out


# The MACs are those that torchvision publishes for its weights, in billions.
@pytest.mark.parametrize(
    ("name", "gmacs", "most_cycles"), [("resnet50", 4.089, 19e6), ("mobilenet_v2", 0.301, 1.9e6)]
)
def test_the_default_machine_meets_its_cycle_targets(name, gmacs, most_cycles):
    result = compile_network(f"torchvision:{name}")
    assert result["macs"] == pytest.approx(gmacs * 1e9, abs=5e5)
    assert result["macs"] / 256 < result["cycles"] <= most_cycles
    for column in ADDITIVE:
        assert sum(layer[column] for layer in result["layers"]) == pytest.approx(result[column], rel=1e-12)
    assert min(layer["stall_cycles"] for layer in result["layers"]) >= 0


def test_with_the_dram_to_match_resnet_50_uses_three_quarters_of_a_larger_array():
    keys = {"accelerator.rows": 32, "accelerator.cols": 32, "dram.gbytes_per_s": 51.2}
    result = compile_network("torchvision:resnet50", overrides=keys)
    assert 0.75 <= result["macs"] / (1024 * result["cycles"]) < 1


@pytest.mark.full
@pytest.mark.parametrize(
    "name", ["timm:resnet18.a1_in1k", "timm:mobilenetv3_large_100.ra_in1k", "dinov2_small:network"]
)
def test_pretrained_networks_run_whole_on_the_rtl(name, tmp_path, monkeypatch, lasting_cache):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "dinov2_small.py").write_text(DINOV2)
    for photo in ("astronaut.png", "chelsea.png", "coffee.png", "rocket.jpg"):
        (tmp_path / photo).write_bytes((files("skimage") / "data" / photo).read_bytes())
    result = compile_network(name, inputs="1x3x224x224", calibrate=tmp_path, rtl=True)
    assert (result["mismatch_details"], result["first_late"]) == ([], None)
    assert result["rtl_cycles"] == result["cycles"]
