from collections import Counter

import pandas as pd
import pytest
from PIL import Image

from foveate.analysis.sweeps.space.spec import read_sweep
from foveate.configs import InputError, load_config

LANES = "sweep: {mipi.lanes: [1, 2]}\n"


@pytest.mark.parametrize(
    ("axes", "points"),
    [
        ("mipi.lanes: [1, '2', 2.0]", [(1,), (2,)]),
        ("mipi: {lanes: [4]}", [(4,)]),
        ("sensor.addressing: [Per-ADC, ROW]", [("per-adc",), ("row",)]),
        ("mipi.line_overhead_us: [null, 1e0]", [(None,), (1.0,)]),
        ("workload.sample: [64, 80x40, [10, 20]]", [((64, 64),), ((80, 40),), ((10, 20),)]),
        ("workload.sample: {from: 32, to: 64, step: 32}", [((32, 32),), ((64, 64),)]),
        ("sensor.exposure_ms: {from: 0.1, to: 0.3, step: 0.1}", [(0.1,), (0.2,), (0.3,)]),
        ("sensor.exposure_ms: {from: 5, to: 2, step: -2}", [(5,), (3,)]),
        ("sensor.exposure_ms: {from: 1, to: 100, points: 3, scale: log}", [(1,), (10,), (100,)]),
        ("sensor.exposure_ms: {from: 2, to: 3, points: 3}", [(2,), (2.5,), (3,)]),
        ("sensor.exposure_ms: {from: 2, to: 2, step: 1}", [(2,)]),
        ("mipi.lanes: {from: 1, to: 10, factor: 2}", [(1,), (2,), (4,), (8,)]),
        ("mipi.lanes: {from: 1, to: 2, points: 9}", [(1,), (2,)]),
        ("accelerator.rows, accelerator.cols: [8, [4, 32]]", [(8, 8), (4, 32)]),
        ("mipi.lanes: [1, 2]\n  sensor.adc.bits: [8, 10]", [(1, 8), (1, 10), (2, 8), (2, 10)]),
    ],
)
def test_axes(sweep_file, axes, points):
    sweep = read_sweep(sweep_file(f"sweep:\n  {axes}\n"))
    assert (list(sweep.points), sweep.points.count) == (points, len(points))


@pytest.mark.parametrize("method", ["sobol", "random"])
def test_a_sample_is_seeded_and_covers_its_ranges(sweep_file, method):
    def sample(seed, count):
        rates = "mipi.lane_mbps: {from: 10, to: 1000, scale: log}"
        axes = "{mipi.lanes: {from: 1, to: 4}, " + rates + ", isp.enabled: [true, false]}"
        return list(
            read_sweep(
                sweep_file(f"sweep: {axes}\nsample: {{method: {method}, points: {count}, seed: {seed}}}")
            ).points
        )

    points = sample(1, 2048)
    assert points[:100] == sample(1, 100) != sample(2, 100)
    lanes, rates, flags = zip(*points, strict=True)
    slack = 0 if method == "sobol" else 70
    assert Counter(lanes) == pytest.approx(dict.fromkeys([1, 2, 3, 4], 512), abs=slack)
    assert [sum(rate < 100 for rate in rates), sum(flags)] == pytest.approx([1024, 1024], abs=slack)
    assert 10 <= min(rates) < 11 and 900 < max(rates) <= 1000


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("extends: realistic", "sweep must map keys to values"),
        ("sweep:\n  mipi.lane: [1]", "yaml:2: unknown key mipi.lane; did you mean mipi.lanes"),
        ("sweep: {mipi.lanes: []}", "give a list"),
        ("sweep: {mipi.lanes: 4}", "give a list"),
        ("sweep: {sensor.adc: [1]}", "a group of keys"),
        ("sweep: {mipi.lanes: [1], mipi: {lanes: [2]}}", "swept twice"),
        ("sweep: {mipi.lanes: {from: 1, to: 4}}", "needs a `step`"),
        ("sweep: {mipi.lanes: {from: 1, to: 4, step: 0}}", "never gets from 1 to 4"),
        ("sweep: {mipi.lanes: {from: 1, to: 4, factor: 1}}", "never gets from 1 to 4"),
        ("sweep: {mipi.lanes: {from: 1, to: .inf, step: 1}}", "`to` must be a number"),
        ("sweep: {mipi.lanes: {from: 0, to: 4, factor: 2}}", "log range"),
        ("sweep: {mipi.lanes: {from: 1, to: 4, steps: 2}}", "did you mean step"),
        ("sweep: {mipi.lanes: {from: 1, to: 4, step: 2, points: 2}}", "give one of"),
        ("sweep: {sensor.color: {from: 1, to: 4, step: 1}}", "only numbers and sizes"),
        ("sweep: {mipi.lane_mbps: {from: 1, to: 1e5, step: 1e-300}}", "limit of 100,000 values"),
        ("sweep:\n  mipi.lanes, sensor.adc.bits: [[1, 2, 3]]", "needs 2 values"),
        ("sweep:\n  sensor.pixels, workload.frame: [[1920, 1080]]", "one size or two squares"),
        (LANES + "sample: [64, 64]", "workload.sample"),
        (LANES + "schemes: [sol]", "yaml:2: unknown scheme 'sol'"),
        (LANES + "schemes: []", "yaml:2: schemes must be a list of schemes"),
        (LANES + "constraint: [latency_ms < 1]", "did you mean constraints"),
        (LANES + "constraints: [latency <= 40]", "did you mean latency_ms"),
        (LANES + "constraints: [latency_ms <= 40 ms]", "must compare a column"),
        (LANES + "constraints: [latency_ms]", "must compare a column"),
        (LANES + "constraints: ['1 < 2']", "must compare a column"),
        (LANES + "constraints: ['print(1) < latency_ms']", "must compare a column"),
        (LANES + "constraints: [sensor.adc.bits < 9]", "sensor.adc.bits is not swept"),
        (LANES + "objectives: [sensor.adc.bits]", "only where it is swept"),
        (LANES + "constraints: [latency_ms_p95 < 9]", "needs several scenes"),
        (LANES + "objectives: [scheme]", "there is no column"),
        (LANES + "scenes: {photo: x}", "did you mean photos"),
        (LANES + "scenes: {photos: nowhere}", "No such file"),
        (LANES + "scenes: {gaze: [9999, 1]}", "off the photo"),
    ],
)
def test_a_mistake_is_named(sweep_file, text, message):
    with pytest.raises(InputError, match=message):
        read_sweep(sweep_file(text))


def test_a_grid_past_the_limit_is_refused_before_it_is_made(sweep_file):
    keys = ("sensor.exposure_ms", "mipi.lane_mbps", "dram.latency_ns", "dram.idle_mw")
    axes = "".join(f"  {key}: {{from: 1, to: 1000, step: 1}}\n" for key in keys)
    with pytest.raises(InputError, match="1,000,000,000,000 points, past the limit of 10,000,000"):
        read_sweep(sweep_file(f"sweep:\n{axes}"))
    assert read_sweep(sweep_file(f"sample: {{points: 5}}\nsweep:\n{axes}")).points.count == 5


def test_a_swept_key_cannot_also_be_set(sweep_file):
    with pytest.raises(InputError, match="--set mipi.lanes=4: mipi.lanes is swept"):
        read_sweep(sweep_file(LANES), ["mipi.lanes=4"])


def test_constraints_and_objectives_mean_what_they_say(sweep_file):
    constraints = "[10 < Latency_ms ≤ 4e1, mipi.lanes != 2, parts.link.power_mw>=parts.sensor.power_mw]"
    sweep = read_sweep(
        sweep_file(f"{LANES}constraints: {constraints}\nobjectives: [max_fps, max area_mm2, mipi.lanes]")
    )
    table = pd.DataFrame(
        {
            "latency_ms": [10, 40, 41],
            "mipi.lanes": [1, 2, 4],
            "parts.link.power_mw": [1, 2, 3],
            "parts.sensor.power_mw": [2, 2, 2],
        }
    )
    assert [c.holds(table).tolist() for c in sweep.constraints] == [[0, 1, 0], [1, 0, 1], [0, 1, 1]]
    assert [objective.maximise for objective in sweep.objectives] == [True, True, False]


def test_constants_fitted_only_for_the_paper_are_warned_of(sweep_file):
    assert "sensor.channels and mipi.line_overhead_us" in read_sweep(sweep_file(LANES)).warnings[0]
    assert read_sweep(sweep_file(LANES + "extends: realistic")).warnings == []
    assert read_sweep(sweep_file("sensor: {channels: 1}\nsweep: {mipi.line_overhead_us: [1]}")).warnings == []


@pytest.mark.parametrize(
    "table",
    [
        "image,x,y\na.png,0,7.5\n",
        "\ufeffGaze\r\nY;Photo;X\r\n\r\n7,5;a.png;0\r\n",
        "file\tgaze_x\tgaze_y\na.png\t0\t7.5",
    ],
)
def test_a_folders_gaze_table_is_read_as_it_is_saved(sweep_file, tmp_path, table):
    for name in ("a.png", "b.png"):
        Image.new("RGB", (20, 10)).save(tmp_path / name)
    (tmp_path / "gaze.csv").write_text(table)
    sweep = read_sweep(sweep_file(LANES + "extends: realistic\nscenes: {photos: .}"))
    assert [(scene.name, scene.gaze) for scene in sweep.scenes.scenes] == [("a.png", (0, 7.5))]
    assert sweep.warnings == ["Left out, for want of a row in gaze.csv: b.png."]


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("a.png,21,5", "gaze.csv:2: gaze 21,5 is off the photo"),
        ("c.png,2,5", "gaze.csv:2: .*c.png: No such file"),
        ("a.png,,5", "gaze.csv:2: x must be"),
        ("a.png,0.5,0.25", "give them in pixels"),
        ("a.png,2,5,7,5", "5 cells"),
    ],
)
def test_a_mistake_in_a_gaze_table_is_named(sweep_file, tmp_path, row, message):
    Image.new("RGB", (20, 10)).save(tmp_path / "a.png")
    (tmp_path / "gaze.csv").write_text(f"image,x,y\n{row}\n")
    with pytest.raises(InputError, match=message):
        read_sweep(sweep_file(LANES + "scenes: {photos: .}"))


def test_a_thousands_point_among_decimal_commas_is_refused(sweep_file, tmp_path):
    (tmp_path / "gaze.csv").write_text("image;x;y\na.png;1.200;40,25\n")
    with pytest.raises(InputError, match="gaze.csv:2: x is '1.200', where the point may mark thousands"):
        read_sweep(sweep_file(LANES + "scenes: {photos: .}"))


def test_a_devices_own_keys_apply_to_each_swept_profile(sweep_file):
    sweep = read_sweep(
        sweep_file("sweep: {devices.gpu: [xr2]}\ndevices: {gpu: {idle_mw: 7}}"), ["devices.gpu.active_mw=123"]
    )
    settings = ["devices.gpu=xr2", "devices.gpu.idle_mw=7", "devices.gpu.active_mw=123"]
    assert sweep.space.config(("xr2",)) == load_config("paper", settings)


def test_a_frame_rate_is_maximised_and_a_constraint_may_name_a_constant(sweep_file):
    assert (
        read_sweep(sweep_file("sweep: {workload.fps: [1]}\nobjectives: [workload.fps]"))
        .objectives[0]
        .maximise
    )
    (constraint,) = read_sweep(sweep_file(LANES + "constraints: [max_fps >= workload.fps]")).constraints
    assert constraint.holds({"max_fps": [14.9, 15]}).tolist() == [False, True]
