import csv

import pytest
from pytest import approx

from foveate.hw.cost.technology import access_ns, area_scale, delay_scale, energy_scale, sram, supply_for


def rows_of(path):
    with path.open() as file:
        return [
            {key: float(value) for key, value in row.items() if key != "device"}
            for row in csv.DictReader(file)
        ]


def test_sram_follows_cacti(shared):
    rows = rows_of(shared / "reference/sram-cacti.csv")
    assert len(rows) == 6
    for row in rows:
        memory = sram(row["kib"], row["node_nm"])
        # 45 nm is scaled from 22 nm, so CACTI's own figures are an outside check of the scaling.
        tolerance = 1e-9 if row["node_nm"] == 22 else 0.21
        assert (memory.area_mm2, memory.read_pj_per_byte * 16, memory.write_pj_per_byte * 16) == approx(
            (row["area_mm2"], row["read_pj"], row["write_pj"]), rel=tolerance
        )
        if row["node_nm"] == 22:
            assert memory.leakage_mw == approx(row["leakage_uw"] / 1e3)


def test_sram_between_and_beyond_the_known_sizes():
    assert sram(512).area_mm2 == approx((0.255 * 0.856) ** 0.5)
    assert sram(4096).area_mm2 == approx(1.69**2 / 0.856)
    assert access_ns(0.1) == access_ns(1) < access_ns(32) < 1e3 / 900 < access_ns(256)


@pytest.mark.parametrize(
    ("volts", "delay", "energy"), [(0.9, 0.68, 0.233), (0.8, 0.73, 0.180), (0.7, 0.93, 0.134)]
)
def test_the_factors_from_45_nm_at_its_supply_to_22_nm(volts, delay, energy):
    assert delay_scale(22, volts) / delay_scale(45, 1.1) == approx(delay, abs=0.005)
    assert energy_scale(22, volts) / energy_scale(45, 1.1) == approx(energy, abs=0.0005)


def test_each_node_follows_the_published_table(shared):
    rows = {row["node_nm"]: row for row in rows_of(shared / "reference/cmos-scaling.csv")}

    def figures(row, v=0.8):
        delay = row["d3"] * v**3 + row["d2"] * v**2 + row["d1"] * v + row["d0"]
        return row["area_vs_45nm"], delay, row["e2"] * v**2 + row["e1"] * v + row["e0"]

    def scales(nm):
        return area_scale(nm), delay_scale(nm, 0.8), energy_scale(nm, 0.8)

    assert len(rows) == 10
    for nm, row in rows.items():
        assert [ours / base for ours, base in zip(scales(nm), scales(45), strict=True)] == approx(
            [theirs / base for theirs, base in zip(figures(row), figures(rows[45]), strict=True)]
        )


@pytest.mark.parametrize("node_nm", [7, 22, 28, 65, 130])
@pytest.mark.parametrize("share", [0.6, 0.8, 1])
def test_a_clock_gets_the_lowest_supply_that_meets_it(node_nm, share):
    clock_mhz = share * supply_for(1, node_nm, 900).top_mhz
    volts = supply_for(clock_mhz, node_nm, 900).volts
    assert 900 / delay_scale(node_nm, volts) >= clock_mhz - 1e-9
    is_least = volts == supply_for(1, node_nm, 900).volts
    assert is_least or 900 / delay_scale(node_nm, volts - 0.005) < clock_mhz


def test_no_older_node_is_faster():
    tops = [supply_for(1, node_nm, 900).top_mhz for node_nm in (22, 28, 32, 45, 65, 90, 130)]
    assert tops == sorted(tops, reverse=True) and tops[0] == approx(900)
