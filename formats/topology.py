"""SCALE-Sim topology files, as GEMMs."""

import re
from dataclasses import dataclass
from pathlib import Path

from foveate.configs.errors import InputError
from foveate.formats.table import Row, read_rows

MAX_DIMENSION = 1_000_000_000

_GEMM = ("M", "N", "K")
_CONV = ("input height", "input width", "filter height", "filter width", "channels", "filters", "stride")
_NUMERIC = re.compile(r"[-+]?[\d.,]*\d([eE][-+]?\d+)?")
_CONV_WORDS = ("ifmap", "filter", "stride")
_CONV_HEADINGS = (
    "ifmapheight ifmapwidth filterheight filterwidth channels numfilter strides".split()  # noqa: SIM905
)


@dataclass(frozen=True)
class Layer:
    """An m×k by k×n product."""

    name: str
    m: int
    k: int
    n: int
    input_elements: int


def _has_numbers(row: Row) -> bool:
    return any(_NUMERIC.fullmatch(cell) for cell in row.cells[1:8])


def _words(row: Row) -> list[str]:
    return [re.sub(r"[^a-z]", "", cell.lower()) for cell in row.cells]


def _is_convolution(header: Row | None, first: Row) -> bool:
    words = _words(header) if header else []
    if {"m", "n", "k"} <= set(words):
        return False
    if any(hint in word for word in words for hint in _CONV_WORDS):
        return True
    numbers = [bool(_NUMERIC.fullmatch(first.cell(column))) for column in range(1, 8)]
    if all(numbers) or not any(numbers[3:]):
        return all(numbers)
    raise InputError(
        f"{first.place}: expected 3 numbers after the name (M, N, K) or 7 ({', '.join(_CONV)}); "
        "a header that names the columns allows extra ones"
    )


def _columns(header: Row | None, convolution: bool) -> list[int]:
    """Columns go by position, unless the header names them all in another order."""
    names = _CONV_HEADINGS if convolution else ["m", "n", "k"]
    words = _words(header) if header else []
    if set(names) <= set(words):
        return [words.index(name) for name in names]
    return list(range(1, len(names) + 1))


def _layer(row: Row, columns: list[int], name_column: int) -> Layer:
    labels = _GEMM if len(columns) == len(_GEMM) else _CONV
    sizes = [row.count(column, label, MAX_DIMENSION) for column, label in zip(columns, labels, strict=True)]
    name = row.cell(name_column)
    if labels is _GEMM:
        m, n, k = sizes
        return Layer(name, m, k, n, m * k)
    height, width, filter_height, filter_width, channels, filters, stride = sizes
    if filter_height > height or filter_width > width:
        raise InputError(
            f"{row.place}: the {filter_height}×{filter_width} filter is larger than the {height}×{width} "
            "input, which must include its padding"
        )
    positions = ((height - filter_height) // stride + 1) * ((width - filter_width) // stride + 1)
    return Layer(name, positions, filter_height * filter_width * channels, filters, height * width * channels)


def read_topology(path: Path) -> list[Layer]:
    """Every layer of a GEMM file (name, M, N, K) or a convolution file, with or without a header."""
    rows = read_rows(path)
    start = next((index for index, row in enumerate(rows) if _has_numbers(row)), None)
    if start is None:
        raise InputError(f"{path}: no layers; expected rows of name, M, N, K or of name, {', '.join(_CONV)}")
    header = next((row for row in reversed(rows[:start]) if len(row.cells) > 3), None)
    columns = _columns(header, _is_convolution(header, rows[start]))
    words = _words(header) if header else []
    named = [index for index, word in enumerate(words) if word in ("layer", "layername", "name")]
    body = [row for row in rows[start:] if header is None or row.cells != header.cells]
    if header is None and len(columns) == len(_GEMM):
        for row in body:
            if _is_convolution(None, row):
                raise InputError(f"{row.place}: a convolution among GEMMs; keep one kind in a file")
    return [_layer(row, columns, named[0] if named else 0) for row in body]
