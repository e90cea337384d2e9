"""One cocotb bench for any unit whose ports are streams.

    @cocotb.test()
    @cocotb.parametrize(PACING)
    async def something(dut, idle, stall):
        bench = await Bench.start(dut, idle=idle, stall=stall)
        bench.send("command", [{"rows": 3}])
        bench.send("values", beats(matrix, bench.lanes))
        results = await bench.receive("results", 3)
        await bench.finish()

A payload is an int, a list for an array, or a dict for a struct, in which a missing field is 0. Every stream
of the unit is driven or watched in every cycle: inputs idle with probability `idle` and then carry noise,
outputs are refused with probability `stall`, and an output that changes before it is taken fails the test.
Registers and SRAMs start with random values.

`bench.config` is the config, `bench.unit` the Amaranth component, and `bench.rng` a NumPy generator that
follows the seed. `bench.cycle` counts cycles, and `bench.times[name]` lists those in which a stream moved.
`bench.each_cycle` holds functions to call after each cycle, for models such as a memory.
"""

import json
import os
import random
from collections import deque
from functools import cache
from pathlib import Path

import numpy as np
from amaranth import Shape
from amaranth.lib import data, stream, wiring
from cocotb.triggers import Timer

from foveate.configs import load_config
from foveate.hw.rtl.units import make_unit

PACING = (("idle", "stall"), [(0, 0), (0.4, 0), (0, 0.6), (0.3, 0.3)])
PATIENCE = 20_000
"""Cycles in which nothing moves before the unit counts as hung."""
LONGEST_WAIT = 100_000
"""Cycles after which a unit that keeps moving counts as having run away."""


@cache
def _codec(shape):
    """Functions from a payload to its bits, and back. Amaranth's own are too slow for every cycle."""
    if isinstance(shape, data.ArrayLayout):
        (pack, unpack), width = _codec(shape.elem_shape), Shape.cast(shape.elem_shape).width
        offsets = [index * width for index in range(shape.length)]
        return (
            lambda values: sum(pack(value) << offset for value, offset in zip(values, offsets, strict=True)),
            lambda bits: [unpack(bits >> offset) for offset in offsets],
        )
    if isinstance(shape, data.Layout) or (isinstance(shape, type) and issubclass(shape, data.View)):
        fields = {name: (field.offset, *_codec(field.shape)) for name, field in data.Layout.cast(shape)}
        return (
            lambda values: sum(fields[name][1](value) << fields[name][0] for name, value in values.items()),
            lambda bits: {name: unpack(bits >> offset) for name, (offset, _, unpack) in fields.items()},
        )
    plain = Shape.cast(shape)
    mask, low = (1 << plain.width) - 1, -(1 << plain.width - 1) if plain.signed else 0

    def pack(value):
        value = int(getattr(value, "value", value))
        assert low <= value <= low + mask, f"{value} does not fit {plain}"
        return value & mask

    return pack, lambda bits: ((bits - low) & mask) + low


def beats(matrix, lanes, fill=0):
    """Each row cut into vectors of `lanes`, row after row, with `fill` past the row's end."""
    rows = np.atleast_2d(matrix).astype(np.int64)
    return (
        np.pad(rows, [(0, 0), (0, -rows.shape[1] % lanes)], constant_values=fill).reshape(-1, lanes).tolist()
    )


class _Port:
    def __init__(self, dut, name, signature):
        members = signature.members
        self.pack, self.unpack = _codec(members["payload"].shape)
        self.width = Shape.cast(members["payload"].shape).width
        self.payload = getattr(dut, f"{name}__payload")
        self.valid = None if signature.always_valid else getattr(dut, f"{name}__valid")
        self.ready = None if signature.always_ready else getattr(dut, f"{name}__ready")
        self.queue = deque()
        self.held = None
        """The payload that is on offer and not yet taken."""
        self.level = None


class Bench:
    def __init__(self, dut, idle, stall):
        self.dut, self.idle, self.stall = dut, idle, stall
        self.config = load_config("paper", json.loads(os.environ["BENCH_OVERRIDES"]))
        self.unit = make_unit(os.environ["BENCH_UNIT"], self.config)
        self.lanes = self.config.accelerator.cols
        self.rng = np.random.default_rng(random.getrandbits(64))
        self.cycle, self.each_cycle = 0, []
        self.stalls = {}
        """The outputs that are refused with a probability of their own."""
        self._inputs, self._outputs = {}, {}
        for name, member in self.unit.signature.members.items():
            signature = member.signature if member.is_signature else None
            if isinstance(signature, wiring.FlippedSignature) and isinstance(
                signature.flip(), stream.Signature
            ):
                self._inputs[name] = _Port(dut, name, signature.flip())
            elif isinstance(signature, stream.Signature):
                self._outputs[name] = _Port(dut, name, signature)
        self.times = {name: [] for name in self._inputs | self._outputs}
        self._half = Timer(1, "ns")
        self._moved = self._counted = 0

    @classmethod
    async def start(cls, dut, *, idle=0.0, stall=0.0):
        bench = cls(dut, idle, stall)
        await bench.reset()
        return bench

    async def reset(self):
        """One cycle of reset. It drops whatever was still to be sent or not yet received."""
        for name, port in (self._inputs | self._outputs).items():
            port.queue.clear()
            self.times[name].clear()
            port.held, port.level = None, False
            handshake = port.valid if name in self._inputs else port.ready
            if handshake is not None:
                handshake.value = 0
        self.dut.rst.value = 1
        for level in (0, 1):
            self.dut.clk.value = level
            await self._half
        self.dut.rst.value = 0
        self._moved = self.cycle

    def send(self, name, payloads):
        port = self._inputs[name]
        port.queue.extend(map(port.pack, payloads))

    def take(self, name):
        """What an output has given so far."""
        port = self._outputs[name]
        return [port.unpack(port.queue.popleft()) for _ in range(len(port.queue))]

    async def receive(self, name, count):
        port = self._outputs[name]
        await self.until(lambda: len(port.queue) >= count)
        return [port.unpack(port.queue.popleft()) for _ in range(count)]

    async def until(self, condition, patience=PATIENCE):
        self._moved = start = self.cycle
        while not condition():
            assert self.cycle - start < LONGEST_WAIT, f"ran away, with outputs: {self._left(self._outputs)}"
            assert self.cycle - self._moved < patience, f"hung, with inputs left: {self._left(self._inputs)}"
            await self.step()

    async def finish(self, cycles=60):
        """Checks that all was sent and nothing more comes, and adds the test's cycles to the table."""
        await self.until(lambda: not self._left(self._inputs))
        await self.step(cycles)
        assert not self._left(self._outputs), f"unexpected outputs: {self._left(self._outputs)}"
        with Path("cycles.txt").open("a") as file:
            file.write(f"{self.cycle - self._counted}\n")
        self._counted = self.cycle

    @staticmethod
    def _left(ports):
        return {name: len(port.queue) for name, port in ports.items() if port.queue}

    async def step(self, cycles=1):
        clk, chance = self.dut.clk, random.random
        for _ in range(cycles):
            for port in self._inputs.values():
                if port.held is None:
                    offer = bool(port.queue) and chance() >= self.idle
                    if offer:
                        port.payload.value = port.held = port.queue[0]
                    elif port.level:
                        port.payload.value = random.getrandbits(port.width)
                    if offer != port.level:
                        port.valid.value = port.level = offer
            for name, port in self._outputs.items():
                accept = port.ready is None or chance() >= self.stalls.get(name, self.stall)
                if accept != port.level:
                    port.level = accept
                    if port.ready is not None:
                        port.ready.value = accept
            clk.value = 0
            await self._half
            self._sample()
            clk.value = 1
            await self._half
            self.cycle += 1
            for model in self.each_cycle:
                model()

    def _sample(self):
        for name, port in self._inputs.items():
            if port.level and (port.ready is None or port.ready.value):
                port.queue.popleft()
                self._transfer(name, port)
        for name, port in self._outputs.items():
            bits = int(port.payload.value) if port.valid is None or port.valid.value else None
            assert port.held in (None, bits), f"{name} changed before it was taken"
            port.held = bits
            if bits is not None and port.level:
                port.queue.append(bits)
                self._transfer(name, port)

    def _transfer(self, name, port):
        port.held, self._moved = None, self.cycle
        self.times[name].append(self.cycle)
