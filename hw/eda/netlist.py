"""One module's netlist, with its nets numbered."""

import json
import re
from collections.abc import Iterable
from typing import Any, NamedTuple, Self

LOW, HIGH = 0, 1
"""The numbers of the two constant nets."""


class Instance(NamedTuple):
    """A library cell, an SRAM or another module. Each pin has a list of nets, lowest bit first."""

    name: str
    kind: str
    pins: dict[str, list[int]]


def _concatenated(nets: list[int]) -> str:
    names = [f"1'b{net}" if net <= HIGH else f"n{net}" for net in reversed(nets)]
    return names[0] if len(names) == 1 else "{" + ", ".join(names) + "}"


class Netlist(NamedTuple):
    name: str
    inputs: dict[str, list[int]]
    outputs: dict[str, list[int]]
    instances: list[Instance]

    @classmethod
    def from_yosys(cls, text: str, name: str) -> Self:
        """The module `name` of what Yosys's `write_json` wrote."""
        module = json.loads(text)["modules"][name]
        numbers: dict[Any, int] = {"0": LOW, "1": HIGH}

        def nets(bits: Iterable[Any]) -> list[int]:
            return [LOW if bit in ("x", "z") else numbers.setdefault(bit, len(numbers)) for bit in bits]

        inputs, outputs = (
            {port: nets(each["bits"]) for port, each in module["ports"].items() if each["direction"] == way}
            for way in ("input", "output")
        )
        instances = [
            Instance(
                f"i{number}" + ("" if cell["hide_name"] else "_" + re.sub(r"\W+", "_", label)),
                cell["type"],
                {pin: nets(bits) for pin, bits in cell["connections"].items() if bits},
            )
            for number, (label, cell) in enumerate(module["cells"].items())
        ]
        return cls(name, inputs, outputs, instances)

    @classmethod
    def from_list(cls, stored: list[Any]) -> Self:
        """The netlist that was written as JSON."""
        name, inputs, outputs, instances = stored
        return cls(name, inputs, outputs, [Instance(*each) for each in instances])

    @property
    def nets(self) -> int:
        groups = self.inputs, self.outputs, *(each.pins for each in self.instances)
        return 1 + max(HIGH, *(max(nets) for pins in groups for nets in pins.values()))

    def verilog(self) -> str:
        ports = {"input": self.inputs, "output": self.outputs}
        lines = [f"module {self.name}({', '.join([*self.inputs, *self.outputs])});"]
        for way, named in ports.items():
            for port, nets in named.items():
                lines.append(f"{way} {f'[{len(nets) - 1}:0] ' * (len(nets) > 1)}{port};")
        lines += [f"wire n{net};" for net in range(HIGH + 1, self.nets)]
        for way, named in ports.items():
            for port, nets in named.items():
                for bit, net in enumerate(nets):
                    ends = _concatenated([net]), port + f"[{bit}]" * (len(nets) > 1)
                    lines.append("assign {} = {};".format(*ends[:: 1 if way == "input" else -1]))
        for name, kind, pins in self.instances:
            joined = ", ".join(f".{pin}({_concatenated(nets)})" for pin, nets in pins.items())
            lines.append(f"{kind} {name} ({joined});")
        return "\n".join([*lines, "endmodule\n"])
