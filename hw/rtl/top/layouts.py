"""What the top level's parts pass to one another."""

from enum import Enum
from functools import cache
from typing import Any

from amaranth import Cat, Module, Mux, Shape, Signal, Value
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out

from foveate.hw.isa import instructions as isa
from foveate.hw.isa.bits import Bits, members
from foveate.hw.isa.gemm_command import ADDRESS_BITS
from foveate.hw.isa.machine import MAX_BUS_BYTES


@cache
def layout_of(record: type) -> data.StructLayout:
    def shape(member: Any) -> Any:
        if isinstance(member, Bits):
            return Shape(*member)
        return member if issubclass(member, Enum) else layout_of(member)

    return data.StructLayout({name: shape(member) for name, member in members(record).items()})


_BODY = data.UnionLayout({kind.__name__: layout_of(kind) for kind in isa.OPCODES})
INSTRUCTION = data.StructLayout({"opcode": isa.OPCODE_BITS, "body": _BODY})
EXTENT = layout_of(isa.Extent)
TOKENS = range(isa.MAX_TOKENS + 1)
JOB = data.StructLayout(
    {**INSTRUCTION.members, "rows": EXTENT["rows"].shape, "columns": EXTENT["columns"].shape}
)
"""An instruction, with its extent at the present token count."""
TAG_BITS = MAX_BUS_BYTES.bit_length()


def is_a(instruction: Any, *kinds: type) -> Value:
    return Cat(instruction.opcode == isa.OPCODES[kind] for kind in kinds).any()


def operands_of(instruction: Any) -> Any:
    """An instruction's operands, which lie in the same bits in every instruction that has them."""
    return instruction.body.Gemm.operands


def read_port(line: int) -> wiring.Signature:
    """A buffer's read port.

    The `size` bytes at any `address` come back lowest in `bytes`, with the request's `size` and `tag`.
    """
    passed = {"size": range(line + 1), "tag": TAG_BITS}
    return wiring.Signature(
        {
            "request": Out(stream.Signature(data.StructLayout({"address": ADDRESS_BITS, **passed}))),
            "response": In(stream.Signature(data.StructLayout({"bytes": 8 * line, **passed}))),
        }
    )


def write_of(line: int) -> data.StructLayout:
    return data.StructLayout(
        {"valid": 1, "address": ADDRESS_BITS, "size": range(line + 1), "bytes": 8 * line}
    )


def share_port(m: Module, port: Any, one: Any, other: Any) -> None:
    """Joins two clients that never work at once to one read port. Each must ignore the other's responses."""
    m.d.comb += [
        port.request.valid.eq(one.request.valid | other.request.valid),
        port.request.payload.eq(Mux(one.request.valid, one.request.payload, other.request.payload)),
        port.response.ready.eq(one.response.ready | other.response.ready),
    ]
    for client in (one, other):
        m.d.comb += [
            client.request.ready.eq(port.request.ready),
            client.response.valid.eq(port.response.valid),
            client.response.payload.eq(port.response.payload),
        ]


def wire(m: Module, name: str, value: Any) -> Signal:
    """A named signal for `value`. Amaranth writes an unnamed expression out again at each use."""
    signal = Signal(Value.cast(value).shape(), name=name)
    m.d.comb += signal.eq(value)
    return signal


def rotated(m: Module, name: str, value: Value, octets: Value, *, left: bool = False) -> Value:
    """`value` rotated right, or `left`, by `octets` bytes, with a multiplexer for each bit of `octets`."""
    for step, bit in enumerate(octets):
        value = wire(m, f"{name}_{step}", Mux(bit, value.rotate_right((-8 if left else 8) << step), value))
    return value
