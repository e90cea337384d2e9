"""Costs that follow the design, on the toy design, worked by hand."""

import numpy as np
import pytest
from pytest import approx

from foveate.configs import InputError, load_config
from foveate.sim.core.workload import Workload
from foveate.sim.result import simulate
from foveate.sim.schemes.catalog import Scheme
from foveate.sim.sensor.adc import conversion_pj
from foveate.sim.sensor.motion import motion_px, moved
from foveate.sim.sensor.signal import deliver
from foveate.sim.stream import Arrival, FrameAction, simulate_stream

from .toy import GRAPHS, design, index_map, linear, run


def area(result, name):
    return sum(item.area_mm2 for item in result.items if item.name == name)


def link_bytes(result, unit):
    return sum(span.energy_pj for span in result.spans if span.activity.unit == unit) / 100


def test_a_hold_has_a_storage_node_in_each_pixel():
    held, exposed = (run("solo", {"sensor.second_read": way}) for way in ("hold", "expose"))
    assert held.area_mm2 - exposed.area_mm2 == approx(64 * 2e-6)


def test_a_global_shutter_has_nodes_and_a_hold_but_no_skew():
    keys = {"costs.sensor.hold_nw_per_pixel": 2}
    rolling, outer, eye = (
        run("fr+gpu", keys | more)
        for more in ({}, {"sensor.shutter": "global"}, {"eye_camera.sensor.shutter": "global"})
    )
    assert (rolling.reads[0].skew_ms, outer.reads[0].skew_ms, outer.hold_ms) == approx((0.4, 0, 0.8))
    assert [each.area_mm2 - rolling.area_mm2 for each in (outer, eye)] == approx([64 * 2e-6, 4 * 2e-6])
    assert [(each.energy_mj - rolling.energy_mj) * 1e9 for each in (outer, eye)] == approx(
        [64 * 2 * 0.8, 4 * 2 * 0.1], abs=0.1
    )


@pytest.mark.parametrize(
    ("kind", "us", "flag"),
    [
        ("single-slope", 0.01, "counter at 25,600 MHz, past the limit of 2,000; the least is 0.128"),
        ("single-slope", 0.128, None),
        ("sar", 0.04, None),
        ("sar", 0.01, "SAR at 800 MHz, past the limit of 200"),
    ],
)
def test_each_type_of_adc_has_its_limit(kind, us, flag):
    flags = run("fr+gpu", {"sensor.adc": {"type": kind}, "sensor.adc.conversion_us": us}).flags
    assert [each.startswith("Unable to run") and flag in each for each in flags] == [True] * bool(flag)


def test_a_sar_has_no_bias_to_pay_for_its_speed():
    def pj(kind):
        config = design({"sensor.adc.type": kind, "sensor.adc.conversion_us": 1.208})
        return conversion_pj(config.sensor, config.costs.sensor)

    assert (pj("sar"), pj("single-slope")) == approx((0.03 * 256, 0.1 * 256 * (0.5 + 0.5 * 10)))


@pytest.mark.parametrize(
    ("keys", "cause"),
    [({"sensor.adc.conversion_us": 1e4}, "Sensor ADCs"), ({"mipi.line_overhead_us": 1e4}, "MIPI link")],
)
def test_the_rate_is_limited_by_what_the_user_can_change(keys, cause):
    assert run("fr+gpu", keys).fps_limited_by == cause


def test_a_display_that_stays_lit():
    brief, lit = (run("solo", {"display.always_on": on}) for on in (False, True))
    assert lit.power_mw - brief.power_mw == approx(50 - 50 * 0.002 * 10)


def test_the_shipped_processors_have_an_area():
    devices = load_config("paper").devices
    keys = {"devices.gpu.area_mm2": devices.gpu.area_mm2, "devices.npu.area_mm2": devices.npu.area_mm2}
    toy = design().model_dump()
    result = simulate(load_config(toy, keys), Workload(None, GRAPHS), Scheme("bin+npu"))
    assert result.parts["soc"].area_mm2 == 40 + 5


def test_a_round_that_overflows_the_buffer_is_repeated():
    result = run("fr+gpu", {"sensor.overlap_transfer": True, "sensor.buffer_lines": 1})
    # Each of the 8 lines takes a whole round of 4 slots, and is sent before the next can start.
    assert result.latency_ms == approx(5 + 8 * (0.4 + 0.014) + 0.004 + 0.064 + 3 + 40 + 2)
    assert (result.reads[0].stall_ms, result.reads[0].peak_buffer_pixels) == approx((6 * 0.4 + 7 * 0.014, 8))


def test_a_fixed_part_keeps_its_area_under_a_crop():
    whole, cropped = (
        simulate(load_config("imx219", keys), Workload(None, GRAPHS), Scheme("fr+gpu")).area_mm2
        for keys in ({}, {"workload.frame": [640, 480]})
    )
    assert whole == cropped


def test_a_wide_array_with_one_weight_buffer_says_why_it_may_be_slower():
    keys = {"accelerator.double_buffer": False}
    narrow, wide = (" ".join(run("solo", keys | {"accelerator.cols": cols}).flags) for cols in (32, 128))
    assert "narrower array may be faster" in wide and "narrower" not in narrow


def test_only_results_leave_a_sensor_that_runs_the_networks():
    result = run("sbs+sensor", {"placement.segmentation": "sensor", "uplink.enabled": True})
    # Each result is a line of 6 more bytes between two markers. The gaze has 6 bytes, and the mask 20 bits.
    assert (link_bytes(result, "Eye MIPI"), link_bytes(result, "Sensor MIPI")) == approx((6 + 14, 3 + 14))
    assert result.stages["dram"].energy_mj == approx((6 + 3) * 40e-9)
    assert result.stages["uplink"].energy_mj == approx(6 * 30e-9)
    assert result.parts["soc"].area_mm2 == 0


def test_the_soc_gets_the_samples_and_their_places_from_saliency_on_the_sensor():
    result = run("sbs+gpu", {"placement.saliency": "sensor"})
    # The map is 4 samples of 6 bits; the samples are a line of 2 and one of 1. The preview stays.
    assert link_bytes(result, "Sensor MIPI") == approx((3 + 14) + 23)


def test_a_sensors_accelerator_is_built_at_its_layers_node():
    keys = {"placement.gaze": "sensor", "eye_camera.sensor.pixel_node_nm": 45}
    stacked, flat = (run("bin+gpu", keys | {"eye_camera.sensor.stacking": way}) for way in ("3d", "2d"))
    assert area(flat, "eye_acc") == approx(area(stacked, "eye_acc") / (0.21 + (0.46 - 0.21) / 6))
    # At their usual supplies, 45 nm takes 4.29 times the energy. Here each gets the least that meets 450 MHz.
    assert 4.29 < flat.stages["esnet"].energy_mj / stacked.stages["esnet"].energy_mj < 4.29 / 0.3
    fast = run(
        "bin+gpu", keys | {"eye_camera.sensor.stacking": "2d", "eye_camera.sensor.accelerator.clock_mhz": 700}
    )
    assert flat.flags == [] and "Unable to run" in fast.flags[0] and "673 MHz at 45 nm" in fast.flags[0]


@pytest.mark.parametrize(
    ("shape", "buffer", "kib"),
    [((1, 256, 512), "weight_kib", 128 + 2), ((8192, 16, 16), "activation_kib", 128 + 256)],
)
def test_a_network_that_does_not_fit_a_sensor_names_the_size_that_it_needs(shape, buffer, kib):
    graphs, key = GRAPHS | {"gaze": linear("gaze", *shape)}, f"eye_camera.sensor.accelerator.{buffer}"
    with pytest.raises(InputError, match=f"{key} = .*the smallest size that fits is {kib}$"):
        run("bin+sensor", graphs=graphs)
    assert run("bin+sensor", {key: kib}, graphs=graphs).flags == []


def test_networks_on_one_sensor_share_its_weight_buffer():
    graphs = GRAPHS | {
        "saliency": linear("saliency", 1, 256, 512),
        "segment_sample": linear("segment", 2, 256, 512),
    }
    with pytest.raises(InputError, match="saliency and segment must fit .* is 260"):
        run("sbs+sensor", {"placement.segmentation": "sensor"}, graphs=graphs)


def test_an_eye_camera_at_its_own_rate():
    following, free = (run("bin+npu", {"eye_camera.fps": fps}) for fps in (None, 50))
    assert free.latency_ms == approx(following.latency_ms - 1)
    assert free.stages["esnet"].energy_mj == approx(5 * 0.2)
    assert free.gaze_age_ms == approx(0.228 + 1 + 10)
    # Tracking takes 150 ms of the GPU's second, which leaves 850 for masks of 10 ms.
    assert run("bin+gpu", {"eye_camera.fps": 50}).max_fps == approx(85)
    with pytest.raises(InputError, match="eye_camera.fps must be under 333.3"):
        run("bin+gpu", {"eye_camera.fps": 400})


def test_a_stream_pays_for_each_of_the_eye_cameras_frames():
    arrivals = [Arrival(100 * at, lambda: FrameAction.RUN, lambda: (None, (4, 4))) for at in range(3)]
    totals = simulate_stream(
        design({"eye_camera.fps": 50}), GRAPHS, Scheme("gaze+npu"), arrivals, lambda _: None
    )
    assert (totals.duration_ms, totals.stage_mj["esnet"]) == approx((300, 15 * 0.2))


def test_signal_and_full_well_go_with_the_pixels_area():
    def spread(pixel_um, exposure_ms):
        keys = {"sensor.pixel_um": pixel_um, "sensor.exposure_ms": exposure_ms, "sensor.adc.bits": 16}
        sensor = design(keys | {"sensor.noise.read_e": 0}).sensor
        frame, every = (
            np.full((64, 64, 3), 186, np.uint8),
            index_map(np.moveaxis(np.indices((64, 64)), 0, -1)),
        )
        light = (deliver(frame, every, sensor, droop_percent=0) / 255) ** 2.2
        return light.std() / light.mean()

    # Half of white is 500 electrons a millisecond at 3 µm, and a quarter of that at 1.5 µm.
    assert (spread(3, 0.8), spread(1.5, 0.8)) == approx((1 / 20, 1 / 10), rel=0.05)
    # After 20 ms, 2,500 electrons fill the smaller pixel's well, so the noise above that is cut off.
    assert spread(1.5, 20) == approx(0.584 / 50, rel=0.1)


def test_a_turning_head_blurs_and_shears():
    config = design({"workload.head_deg_per_s": 450, "workload.field_of_view_deg": 6})
    assert motion_px(config, 5) == 3
    frame = np.zeros((3, 8, 3), np.uint8)
    frame[:, 4] = 90
    assert moved(frame, blur_px=3, shear_px=0)[0, :, 0].tolist() == [0, 0, 0, 30, 30, 30, 0, 0]
    assert moved(frame, blur_px=0, shear_px=4)[..., 0].argmax(axis=1).tolist() == [2, 4, 6]
