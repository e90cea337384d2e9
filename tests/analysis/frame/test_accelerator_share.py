"""The accelerator's share of a frame: where it comes from, and what the `tuned` preset gains."""

import re

import pytest

from foveate.analysis.workload.builder import build_workload, frame_centre
from foveate.configs import InputError, load_config
from foveate.formats.storage.cache import DiskCache
from foveate.hw.cost import measured
from foveate.sim.core.flags import UNABLE
from foveate.sim.result import simulate
from foveate.sim.schemes.catalog import SCHEMES


def solo(preset="paper", **overrides):
    config, scheme = load_config(preset, overrides), SCHEMES["solo"]
    return simulate(config, build_workload(config, frame_centre(config), [scheme]), scheme).to_json()


def sources(result):
    return tuple(result["stages"]["esnet"][key] for key in ("latency_source", "energy_source"))


@pytest.mark.parametrize(
    ("overrides", "expected"),
    [
        ({}, ("measured", "measured")),
        ({"workload.gt_vit.depth": 4, "workload.sample": [64, 64]}, ("measured", "measured")),
        ({"costs.accelerator.mac_pj": 0.1}, ("measured", "assumed")),
        ({"costs.accelerator.max_mhz": 5000}, ("measured", "assumed")),
        ({"accelerator.rows": 32}, ("assumed", "assumed")),
        ({"accelerator.activation_kib": 1024}, ("assumed", "assumed")),
        ({"accelerator.clock_mhz": 2000}, ("assumed", "assumed")),
        ({"dram.gbytes_per_s": 0.5}, ("assumed", "assumed")),
    ],
)
def test_it_is_measured_only_on_what_was_synthesised(overrides, expected):
    assert sources(solo("realistic", **overrides)) == expected


def test_a_faster_clock_costs_a_frame_more_energy():
    slow, fast, fastest = (solo("realistic", **{"accelerator.clock_mhz": mhz}) for mhz in (300, 600, 900))
    assert slow["energy_mj"] < fast["energy_mj"] < fastest["energy_mj"]


@pytest.mark.parametrize(
    ("preset", "overrides", "flagged"),
    [
        ("realistic", {}, False),
        ("realistic", {"accelerator.clock_mhz": 4000}, True),
        ("realistic", {"accelerator.node_nm": 130}, True),
        ("realistic", {"accelerator.node_nm": 7, "accelerator.clock_mhz": 1200}, False),
        ("paper", {}, False),
        ("paper", {"accelerator.node_nm": 130}, True),
        ("paper", {"accelerator.clock_mhz": 4000}, True),
    ],
)
def test_a_clock_that_no_supply_reaches_is_flagged(preset, overrides, flagged):
    flags = [flag for flag in solo(preset, **overrides)["flags"] if "no supply takes the RTL" in flag]
    assert len(flags) == flagged and all(UNABLE in flag for flag in flags)


def test_the_papers_clock_is_a_published_figure():
    assert sources(solo()) == ("published", "published")


def test_esnet_takes_fewer_cycles_than_the_first_release():
    gaze, saliency, _ = (network["latency_ms"] * 1e6 for network in solo()["networks"])
    assert gaze < 10_021_226 and saliency < 10_744_610


def test_other_rtl_is_not_measured(monkeypatch):
    monkeypatch.setattr(measured, "source_digest", lambda: "other code")
    DiskCache("verilog-hashes").put("other code", b"other Verilog")
    assert sources(solo()) == ("assumed", "assumed")


@pytest.mark.parametrize(
    ("key", "networks", "sizes"),
    [("weight_kib", ["gt-vit"], (64, 8)), ("activation_kib", ["gt-vit", "saliency"], (512, 64, 48))],
)
def test_a_smaller_buffer_is_slower_down_to_the_smallest_that_the_errors_name(key, networks, sizes):
    def latency_ms(kib):
        return solo(**{"workload.gt_vit.depth": 1, f"accelerator.{key}": kib})["latency_ms"]

    def named_size(network, kib):
        with pytest.raises(
            InputError, match=f"^{network}.* cannot run on .*accelerator.{key} = {kib};"
        ) as error:
            latency_ms(kib)
        return int(re.search(r"the smallest size that fits is (\d+)", str(error.value))[1])

    # Each error is about one network, so the next network may need more.
    least = 1
    for network in networks:
        least = named_size(network, least)
        assert named_size(network, least - 1) == least
    latencies = [latency_ms(kib) for kib in (*sizes, least)]
    assert latencies == sorted(set(latencies))


@pytest.mark.parametrize(("key", "size"), [("cols", 65), ("weight_kib", 100_000)])
def test_an_accelerator_past_the_rtls_limits_is_costed_and_flagged(key, size):
    usual, large = solo(), solo(**{f"accelerator.{key}": size})
    assert large["latency_ms"] <= usual["latency_ms"] and large["area_mm2"] > usual["area_mm2"]
    assert f"Only the cycle model has this accelerator: for RTL, accelerator.{key} must be" in str(
        large["flags"]
    )
    assert "for RTL" not in str(usual["flags"])


def test_tuned_is_faster_at_no_more_energy_or_area():
    paper, tuned = solo(), solo("tuned")
    assert paper["latency_ms"] >= 1.3 * tuned["latency_ms"]
    assert tuned["energy_mj"] <= paper["energy_mj"] and tuned["area_mm2"] <= paper["area_mm2"]
