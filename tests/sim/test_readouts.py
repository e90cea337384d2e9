"""The bin, roi and gaze readouts on the toy design, and users' own, worked by hand."""

import numpy as np
import pytest
import torch
from pytest import approx

from foveate.configs import InputError
from foveate.models.sampling.gaze_warp import gaze_warp
from foveate.models.sampling.sampler import index_map as pixels_of
from foveate.sim import Readout, Samples, Window
from foveate.sim.schemes.catalog import schemes_named
from foveate.sim.schemes.resampling import samples_on_grid

from .toy import design, run

# One slot; two markers and 2 lines of 2 + 6 bytes; 4 bytes into DRAM.
FOUR_PIXELS_MS = 0.1 + 0.024 + 0.004


def path_of(result):
    """The critical path, as each stretch of one stage with its length."""
    stretches = []
    for span in result.critical_path:
        stage, ms = span.activity.stage, span.end_ms - span.start_ms
        if stretches and stretches[-1][0] == stage:
            stretches[-1][1] += ms
        elif ms:
            stretches.append([stage, ms])
    return [(stage, round(ms, 6)) for stage, ms in stretches]


FOUR_PIXELS = [("readout", 0.1), ("mipi", 0.024), ("dram", 0.004)]
END = [("segmentation", 10), ("display", 2)]


def test_bin_reads_once_and_needs_no_resampling():
    result = run("bin+gpu")
    assert path_of(result) == [("exposure", 5), *FOUR_PIXELS, ("esnet", 3), *END]
    assert result.stages["exposure"].energy_mj == approx(64 * 5.1 * 5e-9)
    assert {"select_wires", "storage_nodes"}.isdisjoint(item.name for item in result.items)
    # Bins of 2 are 4×4, from which the SoC gathers 3×3 samples at 32 bytes each.
    assert ("dram", 0.288) in path_of(run("bin+gpu", {"workload.sample": [3, 3]}))


def test_roi_changes_mode_and_exposes_its_window():
    result = run(
        "roi+gpu", {"workload.roi": [4, 4], "uplink.enabled": True, "uplink.rate_mbps": 0.012}, gaze=(5, 5)
    )
    # Rows and columns 3 to 6: the middle sub-array takes 4 slots. Four lines of 4 + 6 bytes follow.
    # DRAM takes those 16 bytes, and gives 32 for each of the 4 samples.
    window = [("readout", 0.4), ("mipi", 0.048), ("dram", 0.144)]
    switching = [("uplink", 1), ("readout", 0.5), ("exposure", 5)]
    assert path_of(result) == [("exposure", 5), *FOUR_PIXELS, ("esnet", 3), *switching, *window, *END]
    assert result.stages["exposure"].energy_mj == approx((64 + 16) * 5.1 * 5e-9)
    assert result.hold_ms == 0
    slow = run("roi+gpu", {"workload.roi": [4, 4], "sensor.mode_switch_ms": 50}, gaze=(5, 5))
    assert slow.max_fps == approx(1e3 / (2 * 5 + 2 * 50))
    assert slow.fps_limited_by == "sensor's changes of mode"


def test_gaze_tracks_under_the_exposure_and_holds_nothing():
    # The warp takes rows and columns 3 and 4, which four ADCs share. Each is 3 bits on the uplink.
    result = run("gaze+gpu", {"uplink.enabled": True, "uplink.rate_mbps": 0.012})
    assert path_of(result) == [("exposure", 5), ("uplink", 1), *FOUR_PIXELS, *END]
    assert (result.hold_ms, result.stages["esnet"].busy_ms) == (0, approx(3))
    assert "storage_nodes" not in [item.name for item in result.items]
    late = run("gaze+gpu", {"eye_camera.sensor.exposure_ms": 4})
    assert late.latency_ms == approx(4.128 + 3 + FOUR_PIXELS_MS + 12)


def test_the_sensors_warp_is_the_one_that_the_segmenter_is_trained_on():
    config = design({"sensor.pixels": [90, 70], "workload.frame": [90, 70], "workload.sample": [12, 9]})
    grid = gaze_warp(torch.tensor([[20.3, 51.7]]), frame=(90, 70), sample=(12, 9))
    assert np.array_equal(Readout(config).gaze_warp((20.3, 51.7)), pixels_of(grid, (90, 70))[0])


def test_a_sample_comes_from_the_last_read_that_covers_it_or_else_the_nearest():
    clean = {
        "sensor.color": "rgb",
        "sensor.adc.bits": 16,
        "sensor.noise": {"white_e_per_ms": 1e8, "full_well_e": 1e9},
    }
    frame, sensor = np.zeros((8, 8, 3), np.uint8), design(clean).sensor
    frame[:, 1::2] = 255
    grid = np.array([[[0, 1], [5, 4], [5, 5]]])

    def greys(*reads):
        return samples_on_grid(frame, reads, grid, sensor, droop_percent=0, seed=0)[0, :, 0].tolist()

    # Half of white's light is the code 186.
    assert greys(Window("bins", (0, 0), (8, 8), 4), Window("sharp", (4, 4), (4, 4))) == [186, 0, 255]
    assert greys(Samples("two", np.array([[[0, 0], [7, 7]]]))) == [0, 255, 255]


def with_readout(monkeypatch, **members):
    import foveate.sim.schemes.built_in as module

    monkeypatch.setattr(module, "Mine", type("Mine", (Readout,), members), raising=False)
    return run("foveate.sim.schemes.built_in:Mine+gpu")


@pytest.mark.parametrize(
    ("members", "message"),
    [
        (
            {"first_read": lambda _: Window("strip", (4, 0), (5, 2))},
            "outside the 8×8 frame: its strip has columns 4 to 8",
        ),
        (
            {"later_reads": lambda *_: [Samples("dots", np.array([[[-1, 0]]]))]},
            "outside the 8×8 .* rows -1 to -1",
        ),
        (
            {"later_reads": lambda *_: [Samples("dots", np.zeros((2, 2, 2)))]},
            "whole numbers, but gives 2×2×2 of float64",
        ),
        ({"first_read": lambda _: Window("odd", (0, 0), (5, 4), 2)}, "no whole bins of 2"),
        (
            {"first_read": lambda self: self.binned(), "grid": lambda *_: np.zeros((3, 1, 2), int)},
            "needs 2×2×2",
        ),
        ({"first_read": lambda _: "all"}, "not as str"),
        ({"first_read": lambda _: 1 / 0}, r"Mine fails \(ZeroDivisionError"),
        ({"uses_saliency": True}, "no first read"),
        ({}, "reads no pixels"),
    ],
)
def test_a_readouts_mistake_is_named(monkeypatch, members, message):
    with pytest.raises(InputError, match=message):
        with_readout(monkeypatch, **members)


def test_a_held_frame_serves_several_reads(monkeypatch):
    result = with_readout(
        monkeypatch,
        holds_frame=True,
        first_read=lambda _: Window("a", (0, 0), (2, 1)),
        later_reads=lambda *_: [Window("b", (2, 0), (2, 1)), Window("c", (4, 0), (2, 1))],
    )
    # A read is two slots, two markers and a line of 2 + 6 bytes, and 2 bytes into DRAM.
    assert (result.hold_ms, result.stages["exposure"].busy_ms) == approx((2 * 0.218 + 3 + 0.2, 5))


def test_names():
    assert [each.name for each in schemes_named("Gaze + NPU, my.File:Cross+ACC")] == [
        "gaze+npu",
        "my.File:Cross+acc",
    ]
    for name, message in (
        ("gase+acc", r"did you mean gaze\+acc"),
        ("my:Cross", r"write it as my:Cross\+acc"),
    ):
        with pytest.raises(InputError, match=message):
            schemes_named([name])
    with pytest.raises(InputError, match="must be a subclass of foveate.sim.Readout"):
        run("json:loads+gpu")


def test_a_bayer_bin_reads_its_quad():
    mono, bayer = (run("bin+gpu", {"sensor.color": color}).reads[0] for color in ("mono", "bayer"))
    # Each of 2 sub-groups takes 2 rows, in which an ADC has the 2 values of one bin.
    assert (mono.pixels, mono.slots, bayer.pixels, bayer.slots) == (4, 1, 16, 4)


@pytest.mark.parametrize(("scheme", "bits"), [("bin+acc", 6), ("sub+acc", 4 * 6)])
def test_a_segmenter_on_the_sensor_is_told_where_to_look_and_has_no_isp(scheme, bits):
    keys = {"placement.segmentation": "sensor", "uplink.enabled": True, "uplink.rate_mbps": 0.001}
    result = run(scheme, keys | {"sensor.color": "bayer", "isp.enabled": True})
    assert result.stages["uplink"].critical_ms == approx(bits)
    assert bool(result.stages["isp"].busy_ms) == (scheme == "sub+acc")
