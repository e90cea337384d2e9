"""Faults that each change one operator of the Amaranth source, and planting them in a unit's Verilog."""

import hashlib
import linecache
import re
from collections import defaultdict
from dataclasses import replace
from typing import NamedTuple

# Yosys writes an assignment for each operator, with the source's line behind the operator.
_OPERATION = re.compile(
    r"^(?P<target> *assign \S+ += )(?P<a>.*?) ?(?P<sign>[~!&|^<>=+*?-]+) "
    r'\(\* src = "(?P<path>[^":]+):(?P<line>\d+)" \*\) '
    r"(?P<b>.*);$",
    re.MULTILINE,
)
CHANGES = {
    "a & b": ("a", "b", "a | b"),
    "a | b": ("a", "b", "a & b"),
    "a ^ b": ("a | b",),
    "a + b": ("a - b", "a"),
    "a - b": ("a + b", "a"),
    "a * b": ("a + b",),
    "a == b": ("a != b", "0"),
    "a != b": ("a == b", "1"),
    "a < b": ("a <= b",),
    "a <= b": ("a < b",),
    "a > b": ("a >= b",),
    "a >= b": ("a > b",),
    "a << b": ("a",),
    "a >> b": ("a",),
    "a >>> b": ("a >> b",),
    "a ? b": ("!(a) ? b", "0 ? b", "1 ? b"),
    "~ b": ("b",),
    "- b": ("b",),
    "! b": ("| b", "0"),
    "| b": ("! b", "1"),
    "& b": ("| b",),
}
"""What each operation may become. Yosys writes `x == 0` as `! x`, and `b` of a `Mux` is both its branches."""
_CHOOSER = '  reg [15:0] planted;\n  initial if (!$value$plusargs("fault=%d", planted)) planted = 0;\n'


class Site(NamedTuple):
    """The operations of one kind on one line of the source. Its text names it, so that it may move."""

    file: str
    text: str
    operation: str


class Fault(NamedTuple):
    site: Site
    change: str
    pick: int
    """Which of the site's operations is changed, modulo their number."""

    def __str__(self):
        return f"{self.site.file}: {self.site.text} [{self.site.operation} → {self.change}, pick {self.pick}]"


def sites_of(design, *, without=()):
    """The operations of a design that was generated with its sources, but for those in the named modules."""
    text, found = design.files[f"{design.top}.v"], defaultdict(list)
    for module in re.finditer(
        rf"^module \\?{design.top}_?(\w*).*?^endmodule", text, re.MULTILINE | re.DOTALL
    ):
        for each in _OPERATION.finditer(text, *module.span()) if module[1] not in without else ():
            _, ours, file = each["path"].rpartition("/hw/rtl/")
            operation = f"{'a ' * bool(each['a'])}{each['sign']} b"
            if ours and operation in CHANGES:
                line = linecache.getline(each["path"], int(each["line"])).strip()
                found[Site(file, line, operation)].append(each)
    return found


def drawn(site, *seed):
    """The site's rank among all, and its fault."""
    rank, change, pick = (
        int.from_bytes(hashlib.sha256(repr((seed, tuple(site), part)).encode()).digest()[:4])
        for part in range(3)
    )
    changes = CHANGES[site.operation]
    return rank, Fault(site, changes[change % len(changes)], pick)


def _written(form, operation):
    return re.sub(r"\b[ab]\b", lambda name: f"{operation[name[0]]} ", form)


def planted(design, faults, *, always=False, without=()):
    """The design with every fault in it. The plusarg `+fault=N` turns on the Nth, counted from 1."""
    name, sites, edits = f"{design.top}.v", sites_of(design, without=without), {}
    for number, fault in enumerate(faults, start=1):
        if operations := sites.get(fault.site):
            each = operations[fault.pick % len(operations)]
            target, wrong = each["target"], _written(fault.change, each)
            # Each form has a wire of its own, so that neither changes the other's width or sign.
            width = _width(design.files[name], each)
            right = _written(fault.site.operation, each)
            edits[each.span()] = (
                f"{target}{wrong};"
                if always
                else f"  wire {width}wrong{number} = {wrong}, right{number} = {right};\n"
                f"{target}planted == {number} ? wrong{number} : right{number};"
            )
    text = design.files[name]
    for (start, end), edit in sorted(edits.items(), reverse=True):
        text = text[:start] + edit + text[end:]
    if not always:
        text = re.sub(
            r"^module .*?;\n", lambda head: head[0] + _CHOOSER, text, flags=re.MULTILINE | re.DOTALL
        )
    return replace(design, files={**design.files, name: text})


def _width(text, operation):
    module = text[text.rfind("\nmodule ", 0, operation.start()) : operation.start()]
    target = re.escape(operation["target"].split()[1])
    return (
        re.search(rf"^ *(?:wire|output) (?:signed )?(\[\d+:0\] )?{target} ?;", module, re.MULTILINE)[1] or ""
    )
