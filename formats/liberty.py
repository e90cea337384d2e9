"""A Liberty cell library, plain or gzipped."""

import gzip
import re
import zlib
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from foveate.configs.errors import InputError

MAX_BYTES = 1 << 30
_STATEMENT = re.compile(
    r'(?P<name>\w+)\s*(?:\((?P<arguments>(?:"[^"]*"|[^")])*)\)\s*(?P<opens>\{)?|:\s*(?P<value>"[^"]*"|[^;\n}]*))'
    r"|\}"
)
_PICOFARADS = {"ff": 1e-3, "pf": 1.0}


@dataclass
class Group:
    """A Liberty group, such as `cell (NAND2_X1) { … }`. Its tables are kept as text."""

    kind: str
    name: str
    attributes: dict[str, str] = field(default_factory=dict)
    groups: list["Group"] = field(default_factory=list)

    def each(self, kind: str) -> Iterator["Group"]:
        return (group for group in self.groups if group.kind == kind)


class Liberty(NamedTuple):
    name: str
    text: bytes
    buffer: str
    """A weak buffer, to stand for what drives a port."""
    cells: dict[str, Group]
    supply_v: float
    unit_pf: float
    """The unit of the cells' capacitances."""


def _parse(text: str) -> Group:
    nested = [Group("", "")]
    for found in _STATEMENT.finditer(text):
        value = (found["arguments"] or found["value"] or "").replace('"', "").strip()
        if found["opens"]:
            nested[-1].groups.append(Group(found["name"], value))
            nested.append(nested[-1].groups[-1])
        elif found["name"]:
            nested[-1].attributes[found["name"]] = value
        elif len(nested) > 1:
            nested.pop()
    return nested[0]


def read_liberty(path: Path) -> Liberty:
    try:
        with path.open("rb") as file:
            text = (gzip.GzipFile(fileobj=file) if file.peek(2)[:2] == b"\x1f\x8b" else file).read(
                MAX_BYTES + 1
            )
    except (OSError, EOFError, zlib.error) as error:
        raise InputError(f"{path}: {getattr(error, 'strerror', None) or 'not a whole gzip file'}") from None
    if len(text) > MAX_BYTES:
        raise InputError(f"{path}: a library may be at most {MAX_BYTES >> 20:,} MiB")
    text = text.removeprefix(b"\xef\xbb\xbf").replace(b"\r\n", b"\n")
    bare = re.sub(r"/\*.*?\*/", "", text.decode(errors="replace"), flags=re.DOTALL)
    library = next(_parse(bare).each("library"), Group("", ""))
    if not (cells := {cell.name: cell for cell in library.each("cell")}):
        raise InputError(f"{path}: not a Liberty file, which has a library (…) group with cells in it")
    if bare.count("{") != bare.count("}"):
        raise InputError(f"{path}: its braces do not match, so it may be cut short")
    if not any(any(cell.each("ff")) for cell in cells.values()):
        raise InputError(f"{path}: the library has no flip-flop")
    if not (buffers := [name for name in cells if "buf" in name.lower()]):
        raise InputError(f"{path}: the library has no cell whose name says that it is a buffer")
    weak = min(buffers, key=lambda name: (not re.search(r"\D2$", name), len(name), name))
    try:
        size, unit = library.attributes["capacitive_load_unit"].split(",")
        unit_pf = float(size) * _PICOFARADS[unit.strip().lower()]
        return Liberty(library.name, text, weak, cells, float(library.attributes["nom_voltage"]), unit_pf)
    except (KeyError, ValueError):
        raise InputError(f"{path}: the library must give its nom_voltage and capacitive_load_unit") from None
