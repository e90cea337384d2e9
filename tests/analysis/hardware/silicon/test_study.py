import gzip
import shutil
from dataclasses import asdict

import pytest

from foveate.analysis import synthesize
from foveate.analysis.hardware.silicon import study
from foveate.configs import InputError, load_config
from foveate.formats.liberty import read_liberty
from foveate.hw.cost import measured
from foveate.hw.cost.accelerator import area_by_unit_mm2, area_terms
from foveate.hw.cost.measured import shipped_table, source_digest
from foveate.hw.eda.design import VerilogDesign
from foveate.hw.eda.modules import copies_under, modules_of
from foveate.hw.isa.machine import Machine

LIBRARY = (
    b'/* { */ library ("tiny") { nom_voltage : 1.1; capacitive_load_unit (1, ff); '
    b'cell (DFF) { ff (IQ, IQN) {} } cell (BUF_X1) {} cell ("BUF_X2") {} }'
)
PAPER, TABLE = load_config("paper"), shipped_table()


def test_the_presets_constants_are_the_shipped_tables():
    costs = PAPER.costs.accelerator
    assert {key: getattr(costs, key) for key in TABLE["costs"]} == TABLE["costs"]
    assert {PAPER.sources[f"costs.accelerator.{key}"].kind for key in TABLE["costs"]} == {"measured"}
    assert TABLE["geometry"] == asdict(Machine.of(PAPER.accelerator))
    assert sum(area_by_unit_mm2(PAPER.accelerator, costs).values()) == pytest.approx(
        TABLE["area"]["total_mm2"], rel=1e-3
    )


def test_the_shipped_table_is_of_this_rtl():
    assert TABLE["source_sha256"] == source_digest(), (
        "The RTL's code has changed. If `python -m foveate.hw.rtl.verilog_hash` still prints the table's "
        "verilog_sha256, enter the new source_sha256. Otherwise regenerate hw/cost/synthesis.json."
    )


def test_the_shipped_table_meets_the_targets():
    assert min(unit["max_mhz"] for unit in TABLE["units"].values()) >= 900
    assert load_config("realistic").accelerator.clock_mhz <= TABLE["costs"]["max_mhz"]
    assert TABLE["units"]["array"]["library_area_mm2"] <= 0.25
    assert TABLE["area"]["logic_mm2"] <= 1.46 and TABLE["area"]["total_mm2"] <= 4.7


def test_the_model_is_within_a_tenth_of_synthesis_where_it_was_not_fitted():
    checked = [each for each in TABLE["geometries"] if not each["fitted"]]
    assert checked
    for each in checked:
        sized = load_config("paper", {"accelerator.rows": each["rows"], "accelerator.cols": each["cols"]})
        terms = area_terms(Machine.of(sized.accelerator))
        area_mm2 = sum(getattr(sized.costs.accelerator, key) * factor for key, factor in terms.items())
        assert area_mm2 == pytest.approx(each["area_mm2"], rel=0.1)
        assert each["model_cycle_pj"] == pytest.approx(each["cycle_pj"], rel=0.1)


@pytest.mark.parametrize(("met", "kind"), [(True, "measured"), (False, "assumed")])
def test_the_written_config_is_the_design_with_its_costs_and_its_clocks_source(tmp_path, met, kind):
    result = TABLE | {"timing": {"met": met}, "costs": TABLE["costs"] | {"mac_pj": 0.125}}
    study._write(tmp_path, result, load_config("realistic", {"accelerator.clock_mhz": 900}))
    written = load_config(tmp_path / "config.yaml")
    assert (written.sensor.color, written.accelerator.clock_mhz, written.costs.accelerator.mac_pj) == (
        "bayer",
        900,
        0.125,
    )
    assert [written.sources[key].kind for key in ("accelerator.clock_mhz", "costs.accelerator.mac_pj")] == [
        kind,
        "measured",
    ]


def test_modules_are_counted_through_their_submodules():
    text = (
        "module t(clk);\n  t_a a0 (\n);\n  \\t.x  x (\n);\nendmodule\n"
        "module \\t.x (clk);\n  t_a a1 (\n);\nendmodule\n"
        "module t_a(clk);\n  t_b b0 (\n);\n  t_b b1 (\n);\n  t_b b2 (\n);\nendmodule\n"
        "module t_b(clk);\nendmodule\n"
    )
    assert copies_under(modules_of(VerilogDesign("t", {"t.v": text}, ())), "t") == {
        "t": 1,
        "t_a": 2,
        "t_b": 6,
    }


@pytest.mark.parametrize("content", [LIBRARY, gzip.compress(LIBRARY, mtime=0), b"\xef\xbb\xbf" + LIBRARY])
def test_a_library_is_known_by_its_content(tmp_path, content):
    (tmp_path / "cells").write_bytes(content)
    library = read_liberty(tmp_path / "cells")
    assert (library.name, library.text, library.buffer) == ("tiny", LIBRARY, "BUF_X2")
    assert (list(library.cells), library.supply_v, library.unit_pf) == (
        ["DFF", "BUF_X1", "BUF_X2"],
        1.1,
        1e-3,
    )


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "not a Liberty file"),
        (LIBRARY[:-2], "cut short"),
        (gzip.compress(LIBRARY, mtime=0)[:-9], "not a whole gzip file"),
        (LIBRARY.replace(b"ff (", b"pin ("), "no flip-flop"),
        (LIBRARY.replace(b"BUF", b"INV"), "is a buffer"),
        (LIBRARY.replace(b"nom_voltage", b"other"), "must give its nom_voltage"),
    ],
)
def test_a_bad_library_is_named(tmp_path, content, message):
    (tmp_path / "cells").write_bytes(content)
    with pytest.raises(InputError, match=f"cells: .*{message}"):
        read_liberty(tmp_path / "cells")


def test_mistakes_and_a_missing_opensta_stop_it_before_any_work(foveate, tmp_path, monkeypatch):
    (tmp_path / "cells").write_bytes(LIBRARY)
    assert foveate("hw", "synth", "--liberty", "absent")[0] == 2
    assert "from 22 to 130 nm" in foveate("hw", "synth", "--liberty", "cells", "--node-nm", "7")[2]
    assert "such as 8x8; got '8'" in foveate("hw", "synth", "--liberty", "cells", "--fit", "8")[2]
    monkeypatch.setattr(shutil, "which", lambda name: None)
    code, _, err = foveate("hw", "synth", "--liberty", "cells")
    assert (code, "apt-get install opensta" in err, "Traceback" in err) == (1, True, False)
    assert not (tmp_path / "out").exists()


@pytest.mark.full
def test_other_code_that_generates_the_same_verilog_is_still_measured(monkeypatch):
    monkeypatch.setattr(measured, "source_digest", lambda: "a variable was renamed")
    assert measured.is_synthesised(Machine.of(PAPER.accelerator))


@pytest.mark.full
@pytest.mark.skipif(not shutil.which("sta"), reason="needs OpenSTA")
def test_the_command_regenerates_the_shipped_table(shared, lasting_cache, tmp_path):
    fit, check = (
        ["{rows}x{cols}".format(**each) for each in TABLE["geometries"][1:] if each["fitted"] == fitted]
        for fitted in (True, False)
    )
    result = synthesize(shared / "data/cells/nangate45_typ.lib.gz", fit=fit, check=check, out=tmp_path)
    # Another Yosys maps a little differently.
    assert result["costs"] == pytest.approx(TABLE["costs"], rel=0.1)
    assert load_config(tmp_path / "config.yaml").costs.accelerator.mac_pj == result["costs"]["mac_pj"]


@pytest.mark.full
@pytest.mark.skipif(not shutil.which("sta"), reason="needs OpenSTA")
def test_gating_saves_three_tenths_of_the_logics_energy(shared, lasting_cache):
    library = shared / "data/cells/nangate45_typ.lib.gz"
    gated, ungated = (synthesize(library, gating=gating)["power"] for gating in (True, False))
    assert gated["cycles"] == ungated["cycles"]
    assert gated["logic_mw"] <= 0.7 * ungated["logic_mw"]
