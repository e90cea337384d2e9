import numpy as np
import pytest
from hypothesis import given, settings

from foveate.sim.sensor.geometry import Geometry
from foveate.sim.sensor.read_plans import full_plan, preview_map, sparse_plan

from ..toy import brute_force_slots, design, index_map, pixels_read, run, sensors, spans_ms

PAPER = {
    "workload.frame": [960, 960],
    "workload.sample": [120, 120],
    "sensor.pixels": [1440, 1440],
    "sensor.adc.sub_groups": 4,
    "sensor.adc.conversion_us": 12.08,
}
both_modes = pytest.mark.parametrize("addressing", ["per-adc", "row"])


def samples_of(pixels):
    return [tuple(sample) for sample in pixels.reshape(-1, 2).tolist()]


@both_modes
@settings(max_examples=150)
@given(sensors())
def test_sparse_reads_equal_a_pixel_by_pixel_count(addressing, case):
    overrides, pixels = case
    overrides = overrides | {"sensor.addressing": addressing, "sensor.buffer_lines": 33}
    config = design(overrides)
    result = run("solo", overrides, pixels)
    geometry = Geometry.of(config.sensor, config.workload.frame)
    preview = preview_map(geometry, config.workload.sample, config.sensor.stagger_preview).pixels
    for read, samples in zip(result.reads, (preview, pixels), strict=True):
        wanted = pixels_read(config, samples_of(samples))
        slots = brute_force_slots(config, wanted)
        assert (read.slots, read.pixels) == (slots, len(wanted))
        assert spans_ms(result, "readout", read.name) == pytest.approx(slots * 0.1)
    conversions = len(wanted) * (3 if config.sensor.color == "rgb" else 1)
    assert sparse_plan(geometry, index_map(pixels)).loads.sum() == conversions


@both_modes
@given(sensors())
def test_full_reads_equal_a_pixel_by_pixel_count(addressing, case):
    overrides, pixels = case
    # No round has more lines than the frame, so none is repeated.
    overrides = overrides | {"sensor.addressing": addressing, "sensor.buffer_lines": 33}
    config = design(overrides)
    width, height = config.workload.frame
    result = run("fr+gpu", overrides, pixels)
    slots = brute_force_slots(config, list(np.ndindex(height, width)))
    assert result.stages["readout"].busy_ms == pytest.approx(slots * 0.1)
    assert result.reads[0].pixels == width * height
    assert full_plan(Geometry.of(config.sensor, (width, height))).loads.max() == slots


@given(sensors())
def test_the_preview_takes_one_sample_from_each_cell(case):
    config = design(case[0])
    frame, sample = config.workload.frame, config.workload.sample
    pixels = preview_map(Geometry.of(config.sensor, frame), sample, config.sensor.stagger_preview).pixels
    assert pixels.shape == (sample[1], sample[0], 2)
    for at, side, cells in ((pixels[:, 0, 0], frame[1], sample[1]), (pixels[0, :, 1], frame[0], sample[0])):
        assert all(i * side // cells <= value < (i + 1) * side / cells for i, value in enumerate(at))
        assert len(set(at)) == cells


@both_modes
@pytest.mark.parametrize(("stagger", "slots", "ms"), [(False, 120, 1.45), (True, 30, 0.36)])
def test_the_uniform_reads_of_the_papers_sensor(addressing, stagger, slots, ms):
    steps = np.arange(120)
    rows = 8 * steps + (2 * (steps % 4) if stagger else 4)
    pixels = np.stack(np.meshgrid(rows, 8 * steps + 4, indexing="ij"), axis=-1)
    result = run("solo", PAPER | {"sensor.addressing": addressing, "sensor.stagger_preview": stagger}, pixels)
    for read in result.reads:
        assert (read.slots, read.pixels) == (slots, 14_400)
        assert spans_ms(result, "readout", read.name) == pytest.approx(ms, abs=0.005)


def test_the_papers_full_frame_takes_120_rounds_of_4_slots():
    result = run("fr+gpu", PAPER)
    assert result.stages["readout"].busy_ms == pytest.approx(5.8, abs=0.005)
    assert result.reads[0].skew_ms == pytest.approx(119 * 4 * 0.01208)


@pytest.mark.parametrize(("addressing", "pixels_by_slot"), [("row", [2, 3]), ("per-adc", [3, 2])])
def test_figure_9_of_the_paper(addressing, pixels_by_slot):
    overrides = {
        "workload.frame": [4, 4],
        "workload.sample": [3, 2],
        "sensor.pixels": [4, 4],
        "sensor.sub_array": [1, 1],
        "sensor.adc.sub_groups": 1,
        "sensor.addressing": addressing,
    }
    pixels = [[(1, 2), (1, 2), (1, 3)], [(2, 1), (2, 2), (2, 3)]]
    result = run("solo", overrides, pixels)
    assert spans_ms(result, "readout", "samples") == pytest.approx(0.2)
    slots = [s for s in result.spans if (s.activity.stage, s.activity.label) == ("readout", "samples")]
    each_pj = 574.4 + 25.6 * (0.5 + 0.5 * 0.1208)
    assert [span.energy_pj / each_pj for span in slots] == pytest.approx(pixels_by_slot)
    plan = sparse_plan(Geometry.of(design(overrides).sensor, (4, 4)), index_map(pixels))
    assert plan.loads.tolist() == [[0, 1, 2, 2]]
    assert run("fr+gpu", overrides).reads[0].slots == 4


@pytest.mark.parametrize("sample", [(-1, 0), (0, -1), (6, 0), (0, 8)])
def test_a_map_for_another_frame_is_refused(sample):
    with pytest.raises(ValueError, match="outside the 8×6 frame"):
        run("solo", {"workload.frame": [8, 6]}, [[sample]])
