import json
import os
from operator import attrgetter

import pytest
from hypothesis import given
from hypothesis import strategies as st

from foveate.configs import InputError, load_config
from foveate.configs.keys import KEYS, SECTIONS
from foveate.configs.lookup import PRESETS, shipped_names

EXAMPLE = """\
format: 1
extends: paper
workload: {backbone: hrnet-w32, frame: [960, 960], sample: [120, 120], fps: 15}
sensor:
  pixels: [1440, 1440]
  sub_array: [2, 2]
  stacking: 3d                 # or 2d
  channels: 3                  # values sent for each pixel
  exposure_ms: 5
  addressing: per-adc          # or row
  adc: {sub_groups: 4, columns_per_adc: 1, bits: 8, conversion_us: 12.08}   # the time is at 8 bits
mipi: {lanes: 2, lane_mbps: 1700, line_overhead_us: 4.15}                   # null: the D-PHY's own
accelerator: {rows: 16, cols: 16, clock_mhz: 1000, double_buffer: true}
"""


def test_the_contract_example_loads_as_written(load):
    config = load(EXAMPLE)
    assert (config.workload.frame, config.workload.sample) == ((960, 960), (120, 120))
    assert (config.sensor.addressing, config.sensor.adc.conversion_us) == ("per-adc", 12.08)
    assert (config.mipi.lanes, config.mipi.lane_mbps, config.mipi.line_overhead_us) == (2, 1700, 4.15)
    assert (config.accelerator.rows, config.accelerator.double_buffer) == (16, True)


@pytest.mark.parametrize("name", shipped_names(PRESETS))
def test_presets_load_by_name_and_path_and_round_trip(name, load):
    config = load_config(name)
    assert load_config(name.upper()) == config
    assert load_config(os.path.relpath(PRESETS / f"{name}.yaml")) == config
    dump = config.model_dump(mode="json")
    assert load_config(dump).model_dump(mode="json") == dump
    assert load_config(dump) == load_config(config) == load(json.dumps(dump)) == config


@given(st.floats(1e-4, 1e6), st.tuples(st.integers(1, 960), st.integers(1, 960)), st.floats(0, 1e9))
def test_changed_configs_round_trip(time_us, sample, power_mw):
    changes = {
        "sensor.adc.conversion_us": time_us,
        "workload.sample": sample,
        "devices.gpu.idle_mw": power_mw,
    }
    config = load_config("paper", changes)
    assert {key: attrgetter(key)(config) for key in changes} == changes
    assert load_config(config.model_dump(mode="json")) == config


@pytest.mark.parametrize(
    ("key", "text", "value"),
    [
        ("accelerator.clock_mhz", "1e3", 1000),
        ("accelerator.weight_kib", "1e3", 1000),
        ("mipi.lanes", '"4"', 4),
        ("mipi.lane_mbps", "2_500", 2500),
        ("mipi.line_overhead_us", "null", None),
        ("sensor.addressing", "Per-ADC", "per-adc"),
        ("sensor.addressing", "per_adc", "per-adc"),
        ("sensor.stacking", "2D", "2d"),
        ("accelerator.double_buffer", "no", False),
        ("workload.frame", "960x960", (960, 960)),
        ("workload.frame", "640 × 480", (640, 480)),
        ("workload.frame", "640,480", (640, 480)),
        ("workload.frame", "512", (512, 512)),
        ("workload.frame", "[961, 333]", (961, 333)),
        ("workload.sample", "[1, 7]", (1, 7)),
        ("sensor.pixels", "[1441, 1003]", (1441, 1003)),
        ("sensor.sub_array", "7x3", (7, 3)),
        ("sensor.adc.sub_groups", "7", 7),
        ("workload.backbone", "HRNet_W32", "hrnet-w32"),
        ("workload.backbone", "not_imported.Nets:Make", "not_imported.Nets:Make"),
        ("devices.gpu.name", "4090", "4090"),
    ],
)
def test_values_are_read_as_meant(load, key, text, value):
    assert attrgetter(key)(load(f"{key}: {text}")) == value
    assert attrgetter(key)(load_config("paper", [f"{key}={text}"])) == value


@pytest.mark.parametrize(
    ("line", "message"),
    [
        (
            "workload: {sample: [961, 10]}",
            r"workload.sample must be from \[1, 1\] to workload.frame, \[960, 960\]",
        ),
        ("workload: {frame: [960, 1441]}", r"workload.frame must be .* sensor.pixels, \[1440, 1440\]"),
        ("sensor: {pixels: 800x800}", r"workload.frame must be .* sensor.pixels, \[800, 800\]"),
        ("sensor: {pixels: [16385, 1440]}", "sensor.pixels must be .* from 1 to 16,384"),
        ("sensor: {sub_array: 65}", r"sensor.sub_array must be .* \[64, 64\]"),
        (
            "{sensor.pixels: 5000, workload: {frame: 5000, sample: 4097}}",
            r"workload.sample .* \[4096, 4096\]",
        ),
        ("sensor: {adc: {sub_groups: 0}}", "sensor.adc.sub_groups must be a whole number from 1 to 1,024"),
        ("sensor: {exposure_ms: .nan}", "sensor.exposure_ms must be a number from 0 to 60,000"),
        ("sensor: {exposure_ms: NaN}", "sensor.exposure_ms must be a number from 0 to 60,000"),
        ("sensor: {exposure_ms: -1}", "sensor.exposure_ms must be a number from 0 to 60,000; got -1"),
        ("mipi: {lanes: true}", "mipi.lanes must be a whole number"),
        ("mipi: {lanes: 2.5}", "mipi.lanes must be a whole number"),
        ("mipi.lanes:", "mipi.lanes must be .*; got nothing"),
        ("workload.sample: 1,024", "workload.sample is '1,024', where the comma may mark thousands"),
        ("sensor: {addressing: rows}", "sensor.addressing must be one of per-adc, row"),
        ("sensor: {exposure: 1}", r"unknown key sensor.exposure; did you mean sensor.exposure_ms\?"),
        ("sensor: {bits: 1}", r"unknown key sensor.bits; did you mean sensor.adc.bits\?"),
        ("senser: {}", r"unknown key senser; did you mean sensor\?"),
        ("mipi: 2", "mipi is a group of keys"),
        ("mipi: null", "mipi is a group of keys, .*; got null"),
        ("{mipi: {lanes: 1}, mipi.lanes: 2}", "mipi.lanes is repeated"),
        ("{devices.gpu: {idle_mw: 1}, devices.gpu.idle_mw: 2}", "devices.gpu.idle_mw is repeated"),
        ("workload.gt_vit.heads: 5", "workload.gt_vit.width must be a multiple"),
        ("uplink.encoding: separable", "uplink.encoding can be separable only"),
        ("{sensor.color: bayer, workload: {frame: 1, sample: 1}}", "workload.frame must be at least"),
        ("format: 2", "format 2 is unknown"),
        ("extends: papr", r"extends: .*did you mean paper\?"),
        ("extends: gone.yaml", "extends: there is no file"),
        ("extends: [a, b]", "extends must be one"),
        ("extends: ~no-such-user/a.yaml", "extends: ~no-such-user"),
        pytest.param("extends: " + "a" * 300, "extends: a+: File name too long", id="long-name"),
        ("extends: c.yaml", "extends runs in a cycle: c.yaml → c.yaml"),
    ],
)
def test_mistakes_name_the_line_key_and_range(load, line, message):
    with pytest.raises(InputError, match=f"c.yaml:2: {message}"):
        load(f"# A design\n{line}\n")


@pytest.mark.parametrize(
    "value", [None, -1, float("nan"), float("inf"), 10**400, "", "x", [], {"a": 1}, True]
)
def test_every_key_takes_a_value_or_refuses_it_by_name(value):
    for key in [*KEYS, *SECTIONS]:
        try:
            config = load_config("paper", {key: value})
        except InputError as error:
            assert key in str(error)
        else:
            json.dumps(config.model_dump(), allow_nan=False)


@pytest.mark.parametrize("text", ["", "# nothing\n", "mipi:\n  # lanes: 4\nsources:\n"])
def test_a_file_that_sets_nothing_is_the_paper(load, text):
    assert load(text) == load_config("paper")


def test_later_layers_win_and_paths_start_at_the_file(load, tmp_path):
    (tmp_path / "sub").mkdir()
    (tmp_path / "sub/a.yaml").write_text("extends: b.yaml\naccelerator: {rows: 2, cols: 2}")
    (tmp_path / "sub/b.yaml").write_text("accelerator: {rows: 1, cols: 1, clock_mhz: 1, weight_kib: 1}")
    array = load("extends: sub/a.yaml\naccelerator.cols: 3", ["accelerator.clock_mhz=4"]).accelerator
    assert (array.weight_kib, array.rows, array.cols, array.clock_mhz) == (1, 2, 3, 4)


def test_rules_between_keys_wait_for_the_last_override():
    config = load_config("paper", ["workload.frame=2000", "sensor.pixels=2000"])
    assert config.workload.frame == (2000, 2000)


def test_a_cycle_through_two_files(load, tmp_path):
    (tmp_path / "b.yaml").write_text("\n\nextends: c.yaml")
    with pytest.raises(InputError, match="b.yaml:3: extends runs in a cycle: c.yaml → b.yaml → c.yaml"):
        load("extends: b.yaml")


def test_extends_limit(tmp_path):
    for index in range(65):
        (tmp_path / f"{index}.yaml").write_text(
            f"extends: {index + 1}.yaml" if index < 64 else "mipi.lanes: 3"
        )
    assert load_config(tmp_path / "1.yaml").mipi.lanes == 3
    with pytest.raises(InputError, match="limit of 64 files"):
        load_config(tmp_path / "0.yaml")


@pytest.mark.parametrize(
    ("setting", "message"),
    [
        ("mipi.lanes", "write KEY=VALUE"),
        ("mipi.lanes=", "write KEY=VALUE"),
        ("mipi.lanes=0", "mipi.lanes must be"),
        ("isp=null", "isp is a group of keys"),
        ("extends=realistic", "extends belongs at the top of a config file"),
    ],
)
def test_mistakes_in_overrides(setting, message):
    with pytest.raises(InputError, match=f"^--set {setting}: {message}"):
        load_config("paper", [setting])
