import csv
import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from foveate.configs.schema import MipiConfig
from foveate.sim.links.mipi import frame_packets, line_packet, payload_bytes

from ..toy import run, spans_ms

BYTE_A_MICROSECOND = MipiConfig(lanes=1, lane_mbps=8, line_overhead_us=2)


@pytest.fixture
def modes(shared):
    with (shared / "reference" / "sensor-modes.csv").open() as file:
        rows = [{k: v if k == "sensor" else float(v) for k, v in row.items()} for row in csv.DictReader(file)]
    assert len(rows) == 9
    return rows


def stream(mode, lanes, buffer_lines=2):
    """A sensor with an ADC a column, which converts a line in the mode's line time."""
    size = [int(mode["width"]), int(mode["height"])]
    overrides = {
        "workload.frame": size,
        "sensor.pixels": size,
        "sensor.sub_array": [1, 1],
        "sensor.overlap_transfer": True,
        "sensor.buffer_lines": buffer_lines,
        "sensor.adc.sub_groups": 1,
        "sensor.adc.bits": int(mode["bits"]),
        "sensor.adc.conversion_us": mode["line_us"] / 2 ** (mode["bits"] - 8),
        "mipi.lanes": lanes,
        "mipi.lane_mbps": mode["lane_mbps"],
        "mipi.line_overhead_us": None,
        "dram.gbytes_per_s": 12.8,
    }
    return run("fr+gpu", overrides)


def test_packets_of_real_sensors(modes):
    for mode in modes:
        link = MipiConfig(lanes=int(mode["lanes"]), lane_mbps=mode["lane_mbps"], line_overhead_us=None)
        packet = line_packet(link, int(mode["width"]), 1, int(mode["bits"]))
        assert packet.duration_us == pytest.approx(mode["packet_us"], rel=0.01), mode


@pytest.mark.parametrize("buffer_lines", [1, 2])
def test_real_sensors_run_without_stalling(modes, buffer_lines):
    for mode in modes:
        result = stream(mode, int(mode["lanes"]), buffer_lines)
        (read,) = result.reads
        assert read.stall_ms == 0, mode
        assert read.converted_ms - 5 == pytest.approx(mode["height"] * mode["line_us"] / 1e3)
        assert read.peak_buffer_pixels == mode["width"]
        line_us = result.stages["mipi"].busy_ms * 1e3 / mode["height"]
        assert line_us == pytest.approx(mode["packet_us"], rel=0.01), mode


def test_the_imx219_stalls_on_one_lane(modes):
    mode = next(mode for mode in modes if mode["width"] == 3280)
    (read,) = stream(mode, lanes=1).reads
    # The link sets the pace: 4,106 bytes and the D-PHY's overhead a line.
    packet_us = (4106 * 8 + 34) / 912 + 0.365
    assert read.stall_ms == pytest.approx(2464 * (packet_us - 18.904) / 1e3, rel=0.01)
    assert read.peak_buffer_pixels == 2 * 3280
    assert read.bytes_sent == read.bytes_received == 4100 * 2464


@pytest.mark.parametrize(
    ("values", "bits", "size"),
    [
        (4, 8, 4),
        (4, 10, 5),
        (5, 10, 10),
        (4, 9, 5),
        (2, 12, 3),
        (3, 11, 6),
        (4, 14, 7),
        (1, 16, 2),
        (4, 1, 3),
    ],
)
def test_packing(values, bits, size):
    assert payload_bytes(values, bits) == size


def test_a_long_line_is_split_at_the_length_fields_limit():
    assert line_packet(BYTE_A_MICROSECOND, 16_384, 4, 8) == (16_384, 65_536, 65_548, 65_552)


@pytest.mark.parametrize(
    ("bits", "values", "packet_bytes"),
    [
        # 9,362 groups of 7 bytes fit in a packet, and so do 32,767 of 2 bytes.
        (14, 4 * 9_363, [65_534, 7]),
        (7, 8 * 9_363, [65_534, 7]),
        (16, 32_768, [65_534, 2]),
        # These 131,070 bytes would fill two packets exactly, if a value could be cut in half.
        (16, 65_535, [65_534, 65_534, 2]),
        (10, 4 * 13_108, [65_535, 5]),
    ],
)
def test_a_long_line_is_cut_between_packing_groups(bits, values, packet_bytes):
    four_lanes = BYTE_A_MICROSECOND.model_copy(update={"lanes": 4})
    line = line_packet(four_lanes, values, 1, bits)
    assert line.wire_bytes == sum(size + 6 for size in packet_bytes)
    assert line.duration_us == sum(math.ceil((size + 6) / 4) + 2 for size in packet_bytes)


def test_a_frame_has_markers_and_a_short_last_line():
    assert frame_packets(BYTE_A_MICROSECOND, 5, 3, 1, 8) == [
        (0, 0, 4, 6),
        (3, 3, 9, 11),
        (2, 2, 8, 10),
        (0, 0, 4, 6),
    ]


def test_the_papers_transfers():
    overrides = {
        "workload.frame": [960, 960],
        "workload.sample": [120, 120],
        "sensor.pixels": [1440, 1440],
        "sensor.channels": 3,
        "mipi.lanes": 2,
        "mipi.lane_mbps": 1700,
        "mipi.line_overhead_us": 4.15,
    }
    frame = run("fr+gpu", overrides)
    assert frame.stages["mipi"].busy_ms == pytest.approx(10.5, abs=0.05)
    solo = run("solo", overrides, np.zeros((120, 120, 2)))
    assert spans_ms(solo, "mipi", "preview") == pytest.approx(0.6, abs=0.02)
    # 23 lines of 2,880 bytes fill a 64 KiB burst, so 960 lines are 41 bursts and 17 lines.
    writes = [s for s in frame.spans if (s.activity.stage, s.activity.label) == ("dram", "frame")]
    assert [span.energy_pj / 40 / 2880 for span in writes] == [23] * 41 + [17]


def test_back_pressure_by_hand():
    # A round of 0.4 ms has 4 lines, so it is run 4 times. The frame's start takes 1.004 ms, and a line 1.014.
    overrides = {"sensor.overlap_transfer": True, "sensor.buffer_lines": 1, "mipi.line_overhead_us": 1000}
    (read,) = run("fr+gpu", overrides).reads
    assert read.stall_ms == pytest.approx(1.004 + 7 * 1.014 - 0.4 + 6 * 0.4)
    assert read.peak_buffer_pixels == 8


@given(st.integers(1, 12), st.integers(1, 30), st.integers(1, 4), st.integers(1, 8), st.floats(0.1, 300))
def test_the_bounded_buffer_equals_a_line_by_line_recurrence(width, rounds, lines, buffer_lines, overhead_us):
    overrides = {
        "workload.frame": [width, rounds * lines],
        "workload.sample": [1, 1],
        "sensor.pixels": [width, rounds * lines],
        "sensor.sub_array": [1, 1],
        "sensor.overlap_transfer": True,
        "sensor.buffer_lines": buffer_lines,
        "sensor.adc.sub_groups": lines,
        "mipi.line_overhead_us": overhead_us,
    }
    ready_us, sent_us = 0, [4 + overhead_us]
    for _ in range(rounds):
        for done in range(0, lines, buffer_lines):
            count = min(buffer_lines, lines - done)
            must_be_sent = len(sent_us) - 1 + count - buffer_lines
            ready_us = max(ready_us + 100, sent_us[must_be_sent] if must_be_sent > 0 else 0)
            for _ in range(count):
                sent_us.append(max(sent_us[-1], ready_us) + width + 6 + overhead_us)
    result = run("fr+gpu", overrides)
    assert result.reads[0].stall_ms * 1e3 == pytest.approx(ready_us - 100 * rounds, abs=1e-6)
    end_ms = max(span.end_ms for span in result.spans if span.activity.stage == "mipi")
    assert (end_ms - 5) * 1e3 == pytest.approx(sent_us[-1] + 4 + overhead_us)
