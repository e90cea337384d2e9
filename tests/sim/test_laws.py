"""The ADC's laws, the uplink's encodings and the device curves."""

import numpy as np
import pytest
from pytest import approx

from foveate.configs import load_config
from foveate.sim.links.uplink import uplink_bits
from foveate.sim.sensor.adc import adc_area_um2, adc_count, conversion_pj, slot_us
from foveate.sim.soc.profiles import estimate

from .toy import curve, design, device, index_map, linear


@pytest.mark.parametrize(
    ("overrides", "us", "pj", "um2"),
    [
        ({}, 12.08, 25.6, 500),
        ({"adc.bits": 10}, 48.32, 102.4, 625),
        ({"adc.bits": 10, "adc.type": "sar"}, 15.1, 30.72, 625 + 2000),
        ({"adc.conversion_us": 6.04}, 6.04, 38.4, 500),
        # An inverter takes 1.04391 fJ at 45 nm and 1.1 V. At 22 nm: 0.24351 fJ, and 0.25167 of the area.
        ({"stacking": "2d", "pixel_node_nm": 45}, 12.08, 25.6 * 1.04391 / 0.2435145, 500 / 0.2516667),
    ],
)
def test_adc(overrides, us, pj, um2):
    config = load_config("paper", {"sensor": overrides})
    sensor, costs = config.sensor, config.costs.sensor
    assert (slot_us(sensor.adc), conversion_pj(sensor, costs), adc_area_um2(sensor, costs)) == approx(
        (us, pj, um2)
    )


@pytest.mark.parametrize(("groups", "columns", "count"), [(4, 1, 2880), (8, 2, 2880), (1, 7, 103)])
def test_adc_count(groups, columns, count):
    config = load_config("paper", {"sensor.adc": {"sub_groups": groups, "columns_per_adc": columns}})
    assert adc_count(config.sensor) == count


@pytest.mark.parametrize(
    ("encoding", "bits"), [("full", 14_400 * 22), ("separable", 240 * 11), ("delta", 120 * 2 * (11 + 12 + 4))]
)
def test_an_even_map_on_the_uplink(encoding, bits):
    even = index_map(np.stack(np.mgrid[4:960:8, 4:960:8], axis=-1))
    assert uplink_bits(even, (1440, 1440), encoding) == bits


def test_an_uneven_map_on_the_uplink():
    # Rows take 3 bits and columns 5. Row steps of 0, 1, −1 need 2 bits; column steps of 1, 5, 2 need 3.
    uneven = index_map([[(2, 0), (2, 1), (3, 6), (2, 8)]])
    headers = (3 + 4 + 4) + (5 + 6 + 4)
    assert uplink_bits(uneven, (32, 8), "delta") == headers + 3 * (2 + 3)
    assert uplink_bits(uneven, (32, 8), "separable") == 3 + 4 * 5
    assert uplink_bits(index_map([[(2, 0)]]), (32, 8), "delta") == headers


def profile(**networks):
    return design({"devices.gpu": device("toy", 1, 1, 1, 1) | {"networks": networks}}).devices.gpu


@pytest.mark.parametrize(
    ("pixels", "ms", "source", "flagged"),
    [
        (50, 10, "assumed", True),
        (100, 10, "measured", False),
        (150, 15, "measured", False),
        (200, 20, "measured", False),
        (300, 50, "calibrated", False),
        (400, 80, "calibrated", False),
        (500, 110, "assumed", True),
    ],
)
def test_a_curve(pixels, ms, source, flagged):
    points = curve((100, 10), (200, 20))["points"] + curve((400, 80), source="calibrated")["points"]
    time = estimate(profile(net={"points": points}), linear("net", 1, 1, 1, pixels))
    assert (time.latency_ms, time.source) == (approx(ms), source)
    assert ("is extrapolated" in (time.flag or "")) == flagged


def test_one_point_scales_with_the_pixels():
    assert estimate(profile(net=curve((100, 10))), linear("net", 1, 1, 1, 250)).latency_ms == approx(25)


@pytest.mark.parametrize(("shape", "ns"), [((100, 100, 100), 1e6), ((1, 100, 100), 2 * 10_200)])
def test_the_roofline_takes_the_longer_of_arithmetic_and_traffic(shape, ns):
    time = estimate(profile(), linear("net", *shape))
    assert (time.latency_ms, time.source) == (approx(ns / 1e6 + 0.01), "assumed")
