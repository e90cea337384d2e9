"""Drives the whole accelerator in cocotb, as its host, its DRAM and its sensor."""

import json
import logging
import os
import random
from pathlib import Path

import cocotb
import numpy as np
from cocotb.clock import Clock
from cocotb.simtime import get_sim_time
from cocotb.triggers import ClockCycles, RisingEdge, with_timeout
from cocotbext.axi import AxiBus, AxiLiteBus, AxiLiteMaster, AxiRam
from programs import DATA, RESULTS, image_of

from foveate.configs import load_config
from foveate.hw.cost import timing
from foveate.hw.isa import instructions as isa
from foveate.hw.isa.instructions import Extent
from foveate.hw.isa.machine import Machine, MemoryTiming
from foveate.hw.isa.registers import PAGE_BYTES, Register, Status
from foveate.hw.reference.executor import execute
from foveate.hw.reference.schedule import SensorLayout
from foveate.hw.rtl.top.harness import read_of
from foveate.hw.rtl.units import make_unit

BASE = 0x7_3000
PERIOD_NS = 2
LONGEST = 400_000


def pauses(share):
    """In runs, since single idle cycles hide behind the pipelines' registers."""
    while True:
        yield from [random.random() < share] * random.choice([1, 1, 1, 2, 9])


class Chip:
    def __init__(self, dut, stall):
        self.dut, self.stall, self.reads, self.issues = dut, stall, [], []
        self.config = load_config("paper", json.loads(os.environ["BENCH_OVERRIDES"]))
        self.machine, self.layout = Machine.of(self.config.accelerator), SensorLayout.from_config(self.config)
        self.rng = np.random.default_rng(random.getrandbits(64))
        logging.getLogger(f"cocotb.{dut._name}").setLevel(logging.ERROR)
        self.ram = AxiRam(AxiBus.from_prefix(dut, "m_axi"), dut.clk, dut.rst, size=1 << 20)
        self.host = AxiLiteMaster(AxiLiteBus.from_prefix(dut, "s_axil"), dut.clk, dut.rst)
        for side in (self.ram, self.host) if stall else ():
            for port, names in ((side.write_if, ("aw", "w", "b")), (side.read_if, ("ar", "r"))):
                for name in names:
                    getattr(port, f"{name}_channel").set_pause_generator(pauses(stall))

    @classmethod
    async def start(cls, dut, stall=0.0):
        dut.rst.value = 1
        Clock(dut.clk, PERIOD_NS, "ns", impl="gpi").start(start_high=False)
        await ClockCycles(dut.clk, 2)
        chip = cls(dut, stall)
        await ClockCycles(dut.clk, 2)
        dut.rst.value = 0
        cocotb.start_soon(chip.take_reads())
        cocotb.start_soon(chip.note_issues())
        return chip

    async def note_issues(self):
        while True:
            await RisingEdge(self.dut.trace_issued)
            self.issues.append(int(get_sim_time("ns") // PERIOD_NS))

    async def take_reads(self):
        dut, shape = self.dut, make_unit("accelerator", self.config).reads.payload.shape()
        while True:
            dut.reads__ready.value = ready = random.random() >= self.stall
            await RisingEdge(dut.clk)
            if not dut.reads__valid.value:
                await RisingEdge(dut.reads__valid)
            elif ready:
                self.reads.append(read_of(shape.from_bits(int(dut.reads__payload.value))))

    async def begin(self, memory):
        self.ram.write(BASE, memory.tobytes())
        self.issues = []
        self.reads, self.size, self.began_ns = [], len(memory), get_sim_time("ns")
        for register, value in (
            (Register.BASE, BASE),
            (Register.PAGES, len(memory) // PAGE_BYTES),
            (Register.START, 1),
        ):
            await self.host.write_dword(register, value)

    async def end(self):
        if not self.dut.irq.value:
            await with_timeout(RisingEdge(self.dut.irq), LONGEST * PERIOD_NS, "ns")
        with Path("cycles.txt").open("a") as file:
            file.write(f"{round((get_sim_time('ns') - self.began_ns) / PERIOD_NS)}\n")
        return Status(await self.host.read_dword(Register.STATUS))

    async def run(self, memory):
        await self.begin(memory)
        return await self.end()

    @property
    def memory(self):
        return np.frombuffer(self.ram.read(BASE, self.size), np.uint8).copy()

    async def check(self, instructions):
        """The program must fill all that it stores, since the buffers start with random bytes."""
        memory = image_of(instructions, self.rng)
        assert await self.run(memory) is Status.DONE
        expected = execute(instructions, memory, self.machine, self.layout)
        assert np.array_equal(self.memory, expected.memory)
        plan = timing.plan(instructions, self.machine, expected.decisions)
        counts = plan.counts
        if not self.stall:
            # The model's memory is another, so only the operators that outlast any fetch are compared.
            quick, slow = (
                np.diff(timing.issue_times(plan.works, MemoryTiming(latency, 1024), self.layout))
                for latency in (0, 12)
            )
            assert np.diff(self.issues)[quick == slow].tolist() == quick[quick == slow].tolist()
        assert await self.host.read_dword(Register.ARRAY_CYCLES) == counts["array_cycles"]
        assert await self.host.read_dword(Register.MEMORY_BEATS) == counts["memory_beats"]

    async def fails(self, status, *instructions, at=None, memory=None):
        """It ends with `status` at the last of the instructions, and a sound program then runs."""
        listing = [*instructions, COPY[-1]]
        assert await self.run(image_of(listing, self.rng) if memory is None else memory) is status
        assert await self.host.read_dword(Register.INSTRUCTION) == (
            len(instructions) - 1 if at is None else at
        )
        await self.check(COPY)


COPY = [
    isa.Load(Extent(3, 40), DATA + 5, 50, 7, 41),
    isa.Store(Extent(1, 30), RESULTS + 9, 0, 9, 0),
    isa.End(),
]
