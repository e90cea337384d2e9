"""Whole frames of the toy design, worked by hand."""

import pytest
from pytest import approx

from foveate.configs import InputError, load_config
from foveate.sim.core.workload import Workload
from foveate.sim.result import simulate
from foveate.sim.schemes.catalog import SCHEMES, schemes_named

from .toy import GRAPHS, ONE_SUB_ARRAY, design, index_map, linear, run

PIXEL_PJ = 574.4 + 25.6 * (0.5 + 0.5 * 12.08 / 100)
EYE_PIXEL_PJ = 574.4 + 25.6 * (0.5 + 0.5 * 12.08 / 25)
# 8 slots; two markers and 8 lines of 8 + 6 bytes; 64 bytes into DRAM.
FRAME_MS = 0.8 + 0.120 + 0.064
# One slot; two markers and 2 lines of 2 + 6 bytes; 4 bytes into DRAM.
PREVIEW_MS = 0.1 + 0.024 + 0.004
# 3 slots; two markers, a line of 2 + 6 bytes and one of 1 + 6; 3 bytes into DRAM.
SAMPLES_MS = 0.3 + 0.023 + 0.003
GATHER_MS = 4 * 0.032
# A layer of m×16 by 16×16 moves 6 instructions of 128 bytes, 256 bytes each of weights and parameters,
# and m rows of 16 int8 in and of 16 int16 out. A byte takes 1 µs, so the accelerator waits for DRAM.
ACCELERATOR_BYTES = sum(6 * 128 + 2 * 256 + m * (16 + 32) for m in (16, 32))
ACCELERATOR_MS = ACCELERATOR_BYTES / 1e3


def pj(result, stage):
    return result.stages[stage].energy_mj * 1e9


@pytest.mark.parametrize(
    ("scheme", "ms"),
    [
        ("fr+gpu", FRAME_MS + 3 + 40),
        ("sub+gpu", FRAME_MS + 2 * GATHER_MS + 7 + 10),
        ("sub+npu", FRAME_MS + 2 * GATHER_MS + 3 + 10),
        ("sub+acc", FRAME_MS + 2 * GATHER_MS + ACCELERATOR_MS + 10),
        ("sbs+gpu", PREVIEW_MS + 7 + SAMPLES_MS + 10),
        ("sbs+npu", PREVIEW_MS + 3 + SAMPLES_MS + 10),
        ("solo", PREVIEW_MS + ACCELERATOR_MS + SAMPLES_MS + 10),
    ],
)
def test_latency(scheme, ms):
    result = run(scheme)
    assert result.latency_ms == approx(5 + ms + 2)
    assert (result.bottleneck, result.contention_ms, result.flags) == ("segmentation", 0, [])


def test_energy_of_a_full_frame():
    result = run("fr+gpu")
    expected = {
        "exposure": 64 * 5.1 * 5,
        "readout": 64 * PIXEL_PJ,
        "tsv": 64 * 8 * 0.003492,
        "mipi": 120 * 100,
        "dram": (64 + 4) * 40,
        "eye_camera": 4 * (5.1 * 0.1 + EYE_PIXEL_PJ + 8 * 0.003492) + 24 * 100,
        "esnet": 3e9,
        "segmentation": 40e9,
        "display": 0.1e9,
        "uplink": 0,
        "hold": 0,
        "isp": 0,
    }
    assert {stage: pj(result, stage) for stage in expected} == approx(expected)
    # The GPU and DRAM idle for 0.1 s; so do two links of two lanes at 8 Mb/s.
    assert result.parts["soc"].energy_mj == approx(43.1 + 10.5 + 68 * 40e-9, abs=1e-9)
    assert result.parts["link"].energy_mj == approx(144e-7 + 4 * 0.008 * 0.3 / 10)
    assert result.power_mw == approx(10 * result.energy_mj)


def test_a_sparse_read_pays_for_each_pixel_once():
    result = run("sbs+gpu")
    assert pj(result, "readout") == approx((4 + 3) * PIXEL_PJ)
    assert pj(result, "mipi") == approx((24 + 23) * 100)


def test_the_accelerators_traffic_is_dram_energy():
    assert pj(run("solo"), "dram") == approx((4 + 4 + 3 + ACCELERATOR_BYTES) * 40)


def test_colour():
    rgb, bayer = run("fr+gpu", {"sensor.color": "rgb"}), run("solo", {"sensor.color": "bayer"})
    assert (pj(rgb, "readout"), rgb.reads[0].bytes_sent) == approx((192 * PIXEL_PJ, 192))
    assert [read.pixels for read in bayer.reads] == [16, 4]


@pytest.mark.parametrize(("color", "pixels"), [("bayer", 64), ("mono", 0)])
def test_the_isp_follows_a_bayer_read(color, pixels):
    result = run("fr+gpu", {"sensor.color": color, "isp.enabled": True, "isp.mpixels_per_s": 1})
    assert (result.stages["isp"].critical_ms, pj(result, "isp")) == approx((pixels / 1e3, pixels * 100))


@pytest.mark.parametrize(("mode", "pixels"), [("window", 64), ("skip", 64), ("bin", 256)])
def test_binning_exposes_the_whole_array(mode, pixels):
    result = run("fr+gpu", {"sensor.pixels": [16, 16], "sensor.frame_mode": mode})
    assert pj(result, "exposure") == approx(pixels * 5.1 * 5)


def test_tsvs_and_wires():
    stacked, flat = run("fr+gpu", {"costs.sensor.tsv_ns": 10}), run("fr+gpu", {"sensor.stacking": "2d"})
    assert stacked.stages["tsv"].critical_ms == approx(8 * 8 * 10e-6)
    assert flat.stages["tsv"].critical_ms == approx(8 * 8 * 1e-6)
    assert pj(flat, "tsv") == approx(64 * 8 * 0.1 * 0.012)


def test_the_hold_runs_from_the_exposure_to_the_last_conversion():
    result = run("sbs+gpu", {"costs.sensor.hold_nw_per_pixel": 2, "sensor.noise.droop_percent_per_ms": 1})
    hold_ms = PREVIEW_MS + 7 + 0.3
    assert (result.hold_ms, result.stages["hold"].busy_ms) == approx((hold_ms, hold_ms))
    assert result.stages["hold"].critical_ms == 0
    assert pj(result, "hold") == approx(64 * 2 * hold_ms)
    assert result.droop_percent == approx(100 * (1 - 0.99**hold_ms))


def test_a_second_exposure_replaces_the_hold():
    result = run("sbs+gpu", {"sensor.second_read": "expose", "costs.sensor.hold_nw_per_pixel": 2})
    assert result.latency_ms == approx(5 + PREVIEW_MS + 7 + 5 + SAMPLES_MS + 12)
    assert pj(result, "exposure") == approx(2 * 64 * 5.1 * 5)
    assert (result.hold_ms, result.droop_percent, pj(result, "hold")) == (0, 0, 0)


def test_the_uplink_delays_the_sparse_read():
    overrides = {"uplink.enabled": True, "uplink.rate_mbps": 0.012}
    result = run("sbs+gpu", overrides)
    assert (result.stages["uplink"].critical_ms, pj(result, "uplink")) == approx((2, 4 * 6 * 30))
    assert result.hold_ms == approx(PREVIEW_MS + 7 + 2 + 0.3)
    assert run("sub+gpu", overrides).stages["uplink"].busy_ms == 0


def test_early_gaze_hides_under_the_exposure():
    result = run("sbs+gpu", {"placement.early_gaze": True})
    assert (result.stages["esnet"].busy_ms, result.stages["esnet"].critical_ms) == approx((7, 4))


def test_a_slow_eye_camera_takes_the_critical_path():
    result = run("fr+gpu", {"eye_camera.sensor.exposure_ms": 20})
    assert result.stages["eye_camera"].critical_ms == approx(20 + 0.1 + 0.024)
    assert result.stages["exposure"].critical_ms == 0
    assert result.latency_ms == approx(20.128 + 3 + 40 + 2)


def test_the_cameras_contend_for_dram():
    # The frame is written from 5.92 to 5.984 ms, and the eye image arrives at 5.95.
    result = run("fr+gpu", {"eye_camera.sensor.exposure_ms": 5.95 - 0.124})
    assert result.contention_ms == approx(0.034)
    assert result.stages["dram"].critical_ms == approx(0.068)


def test_overlap_hides_all_but_the_last_rounds_lines():
    result = run("fr+gpu", {"sensor.overlap_transfer": True})
    assert result.stages["mipi"].busy_ms == approx(0.120)
    assert result.stages["mipi"].critical_ms == approx(4 * 0.014 + 0.004)


def test_power_is_given_at_the_top_rate_when_that_is_lower():
    result = run("fr+gpu", {"workload.fps": 100})
    assert (result.max_fps, result.power_fps) == approx((1e3 / 43, 1e3 / 43))
    assert result.fps_limited_by == "GPU"
    assert result.power_mw == approx(result.energy_mj * 1e3 / 43)
    assert result.flags == ["Unable to run: it cannot reach 100 fps, so power is given at its 23.3 fps."]


def test_a_held_frame_keeps_the_sensor_busy():
    result = run("sbs+npu", {"uplink.enabled": True, "uplink.rate_mbps": 0.001})
    assert result.fps_limited_by == "frame's hold during ESNet and the uplink"
    assert result.max_fps == approx(1e3 / (PREVIEW_MS + 3 + 24 + SAMPLES_MS))


def test_a_network_without_a_curve_is_flagged_and_assumed():
    result = run("fr+gpu", graphs=GRAPHS | {"segment_frame": linear("mine", 16, 16, 16)})
    assert result.flags == [
        "toy-gpu has no curve for mine, so its latency is a roofline estimate, "
        "which can be several times too low."
    ]
    assert result.stages["segmentation"].latency_source == "assumed"


def sources(result, stage):
    return result.stages[stage].latency_source, result.stages[stage].energy_source


def test_a_stage_takes_its_weakest_source():
    result = run("sbs+gpu")
    assert sources(result, "exposure") == ("published", "calibrated")
    assert sources(result, "display") == ("published", "published")
    assert sources(result, "segmentation") == ("measured", "published")
    assert result.to_json()["latency_share_by_source"]["measured"] == approx(17 / result.latency_ms)
    assert sources(run("solo"), "esnet") == ("assumed", "assumed")
    assert sources(run("sbs+gpu", {"display.power_mw": 60}), "display") == ("published", "assumed")


def measured_but_for(scheme, *keys, overrides=None):
    config = design(overrides)
    kinds = {key: "assumed" if key in keys else "measured" for key in config.sources}
    workload = Workload(index_map(ONE_SUB_ARRAY), GRAPHS)
    return simulate(load_config(config, {"sources": kinds}), workload, SCHEMES[scheme])


def test_idle_and_dram_inherit_the_processors_sources():
    # Only the synthesised geometry has measured costs.
    gpu, accelerator = (
        measured_but_for("sbs+gpu"),
        measured_but_for("solo", overrides={"accelerator.rows": 8}),
    )
    assert [sources(gpu, stage)[1] for stage in ("idle", "dram")] == ["published", "measured"]
    assert [sources(accelerator, stage)[1] for stage in ("idle", "dram")] == ["assumed", "assumed"]
    assert sources(measured_but_for("solo"), "dram")[1] == "measured"


@pytest.mark.parametrize(
    "key", ["costs.sensor.tsv_ns", "eye_camera.sensor.exposure_ms", "isp.mpixels_per_s", "uplink.rate_mbps"]
)
def test_the_hold_is_no_better_known_than_what_it_waits_for(key):
    overrides = {"sensor.color": "bayer", "isp.enabled": True, "uplink.enabled": True}
    assert sources(measured_but_for("sbs+gpu", overrides=overrides), "hold")[0] == "measured"
    assert sources(measured_but_for("sbs+gpu", key, overrides=overrides), "hold")[0] == "assumed"


def test_area_of_the_papers_sensor():
    overrides = {
        "workload.frame": [512, 512],
        "sensor.pixels": [1440, 1440],
        "sensor.adc.sub_groups": 4,
    }
    result = run("fr+gpu", overrides)
    wires = 2880 * 4.32 * 0.05e-3
    # The buffer holds a frame: 256 KiB, a size that CACTI gives.
    expected = {"pixels": 4.32**2, "adcs": 1.44, "column_wires": wires, "buffer": 0.255, "tsvs": 0.072}
    areas = {item.name: item.area_mm2 for item in result.items}
    assert {name: areas[name] for name in expected} == approx(expected)
    assert result.parts["link"].area_mm2 == approx(0.4)
    assert result.parts["soc"].area_mm2 == 0
    assert result.sensor_footprint_mm2 == approx(4.32**2 + wires)
    flat = run("fr+gpu", overrides | {"sensor.stacking": "2d", "sensor.pixel_node_nm": 45})
    assert flat.sensor_footprint_mm2 == approx(4.32**2 + wires + (1.44 + 0.255) / (0.21 + (0.46 - 0.21) / 6))


def test_only_the_hardware_that_a_scheme_uses_is_counted():
    def names(*arguments):
        return {item.name for item in run(*arguments).items}

    assert names("solo") - names("fr+gpu") == {"acc", "select_wires", "schedule_memory", "storage_nodes"}
    assert names("sbs+npu", {"sensor.addressing": "row"}) - names("fr+gpu") == {"npu", "storage_nodes"}
    assert "gpu" not in names("solo", {"placement.segmentation": "acc"})


def test_scheme_names():
    assert len(schemes_named(None)) == 7
    assert [scheme.name for scheme in schemes_named(["SOLO, fr+gpu", "solo"])] == ["solo", "fr+gpu"]
    for names in (["sollo"], []):
        with pytest.raises(InputError, match="unknown scheme"):
            schemes_named(names)
