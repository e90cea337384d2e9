"""A design's shared modules, each with its own submodules, and how many copies of each there are."""

import re
from collections import Counter
from typing import NamedTuple

from foveate.hw.eda.design import VerilogDesign
from foveate.hw.eda.srams import SramMacro, srams_in

_MODULE = re.compile(r"^module \\?([^\s(]+).*?^endmodule\n", re.MULTILINE | re.DOTALL)


class SharedModule(NamedTuple):
    """A Verilog module that all copies of a component share, with the text of its private submodules."""

    name: str
    text: str
    children: Counter[str]
    """The shared modules that it instantiates."""

    @property
    def srams(self) -> list[SramMacro]:
        return srams_in(self.text)


def split_verilog(text: str) -> dict[str, str]:
    return {found[1]: found[0] for found in _MODULE.finditer(text)}


def modules_of(design: VerilogDesign) -> dict[str, SharedModule]:
    texts: dict[str, str] = {}
    for name, text in split_verilog(design.files[f"{design.top}.v"]).items():
        owner = name.partition(".")[0]
        texts[owner] = texts.get(owner, "") + text
    instance = re.compile(rf"^ +({design.top}_\w+) \S+ +\($", re.MULTILINE)
    return {name: SharedModule(name, text, Counter(instance.findall(text))) for name, text in texts.items()}


def copies_under(modules: dict[str, SharedModule], name: str) -> Counter[str]:
    """How many copies of each shared module the module `name` contains, itself included."""
    copies = Counter([name])
    for child, count in modules[name].children.items():
        copies.update({inner: count * each for inner, each in copies_under(modules, child).items()})
    return copies
