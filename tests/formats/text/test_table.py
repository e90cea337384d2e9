import gzip

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from foveate.configs import InputError
from foveate.formats.text.file import read_text
from foveate.formats.text.header import column_name
from foveate.formats.text.table import Table


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    return tmp_path_factory.mktemp("table") / "t.csv"


@pytest.fixture
def table(path):
    def read(text):
        path.write_bytes(text.encode())
        return Table.find(read_text(path), lambda names: {"a", "b"} <= set(names))

    return read


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("a,b\n1.5,2.5", [1.5, 2.5]),
        ("a;b\n1,5;2,5", [1.5, 2.5]),
        ("a\tb\n1,5\t2,5", [1.5, 2.5]),
        ("# x; y\na,b\n1.5,2.5\r", [1.5, 2.5]),
        ("sep=|\nTitle, 2024\n\na|b\n\n[s]|[px]\n1.5|2.5\nTotal|2.5", [1.5, 2.5]),
        ("a;b\n1,125;2", [1.125, 2]),
        ("a\tb\n1,125\t0,5", [1.125, 0.5]),
        ("a;b\n1.200,5;1 200", [1200.5, 1200]),
        ('a,b\n"1,200.5",1\'200', [1200.5, 1200]),
        ("a,b\n1.125,2", [1.125, 2]),
    ],
)
def test_rows_and_columns_give_the_same_numbers(table, text, expected):
    (row,), columns = table(text).rows(), table(text).columns(*table(text).names)
    assert [row.number(0, "a"), row.number(1, "b")] == expected
    assert [columns.numbers(name).item() for name in columns] == expected


@pytest.mark.parametrize(
    "text", ["a\tb\n1,125\t2", "a;b\n1,125;0.5", "a;b\n1.125;0,5", "a;b\n1.125;2", "a;b\n1,125;2\n950;2"]
)
def test_a_mark_before_three_digits_is_refused_without_evidence_for_it(table, text):
    message = "t.csv:2: a is '1.125'.*thousands or decimals"
    with pytest.raises(InputError, match=message):
        table(text).rows()[0].number(0, "a")
    with pytest.raises(InputError, match=message):
        table(text).columns("a", "b").numbers("a")


def test_a_cell_may_repeat_its_columns_unit_and_no_other(table):
    same, other = table("a,b,t [s]\n1,1,\uff14.5 s\n1,1,4.5 ms").rows()
    assert same.number(2, "t_s") == 4.5
    with pytest.raises(InputError, match="t_s must be a positive number; got '4.5 ms'"):
        other.number(2, "t_s")


def test_a_row_is_placed_at_its_first_line(table):
    assert [row.place[-2:] for row in table('a,b\n\n"x\ny",1\nc,2').rows()] == [":3", ":5"]


def test_what_is_left_out_is_named(table):
    read = table("7,8,9\na,b,Remark\nPart one\nmean,1,kept\ntotal.png,2\nSum:,3\n")
    assert [row.cell(0) for row in read.rows()] == ["mean", "total.png"]
    assert read.notes(used=(0, 1)) == [
        "These lines of t.csv are not read as data: 1 (7,8,9), 3 (Part one), 6 (Sum: 3).",
        "These columns of t.csv are not used: Remark.",
    ]


@pytest.mark.parametrize(
    ("heading", "name"),
    [("GazeX [pixels]", "gaze_x_px"), ("t (µs)", "t_us"), ("T [ΜS]", "t_us"), ("t [?s]", "t")],  # noqa: RUF001
)
def test_column_names(heading, name):
    assert column_name(heading) == name


@given(st.text("aEs é,;ñü°µ–€1.\n", max_size=30), st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"]))
def test_text_comes_back_as_it_was_saved(path, body, encoding):
    text = f"time [µs],{body}"
    path.write_bytes(text.encode(encoding))
    assert read_text(path).lines().read() == text


@given(st.text(st.characters(min_codepoint=0xA0, max_codepoint=0x2FFF), min_size=1, max_size=3))
@example("−")
def test_utf_8_is_never_taken_for_another_encoding(path, sign):
    text = f"x,yaw\np01.mp4,0,{sign}10,8\n" * 9
    path.write_bytes(text.encode())
    assert read_text(path).lines().read() == text


def test_files_that_cannot_be_read(tmp_path):
    path = tmp_path / "t.csv"
    with pytest.raises(InputError, match="t.csv: No such file"):
        read_text(path)
    path.write_bytes(b"PK\3\4\0\0")
    with pytest.raises(InputError, match="save it as CSV in UTF-8"):
        read_text(path)
    path.write_bytes(gzip.compress(b"a,b\n1,2\n")[:-9])
    with pytest.raises(InputError, match="cut short"):
        Table(read_text(path))
    with path.open("wb") as file:
        file.truncate(50_000_001)
    with pytest.raises(InputError, match="limit of 50,000,000 bytes"):
        read_text(path)


def test_millions_show_that_their_mark_groups_thousands(table):
    with pytest.raises(InputError, match="t.csv:2: a is '20.000'.*thousands or decimals"):
        table("a,b\n20.000,1\n1.000.000,2").columns("a", "b").numbers("a")


@pytest.mark.parametrize("word", ["average", "Max"])
def test_a_word_in_every_row_is_no_label_of_a_summary(table, word):
    assert table(f"a,b,c\n1,2,{word}\n3,4,{word}\n").columns("a").numbers("a").tolist() == [1, 3]
