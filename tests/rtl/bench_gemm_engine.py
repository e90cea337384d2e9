from collections import deque
from dataclasses import asdict

import cocotb
import numpy as np
from bench import PACING, Bench

from foveate.hw.cost.lone_gemm import gemm_cycles
from foveate.hw.isa.gemm_command import GemmOperand, convolution, matrix_product
from foveate.hw.reference.gemm import convolve, gemm
from foveate.hw.rtl.gemm.reader import MAX_BUFFER_LATENCY

VARIANTS = {
    "textbook": {"accelerator.double_buffer": False},
    "as-1x3": {"accelerator.rows": 1, "accelerator.cols": 3},
}
# Near the top of the address space, so that the padding's and the operands' addresses use every bit.
BASE = 2**32 - 2**22


class Engine:
    """The bench, with one memory of noise behind the three ports, and the results that are due."""

    def __init__(self, bench, latency):
        self.bench, self.latency, self.array = bench, latency, bench.config.accelerator
        self.memory = bench.rng.integers(-128, 128, 2**21, dtype=np.int8)
        self.used, self.due, self.in_flight = 0, deque(), deque()
        self.gap = 0
        """Further bytes between the rows of an operand."""
        rows, cols = self.array.rows, self.array.cols
        self.ports = {
            "activation": (rows, "i1"),
            "weight": (max(rows, cols), "i1"),
            "bias": (4 * cols, "<i4"),
        }
        bench.each_cycle.append(self._serve)

    @classmethod
    async def start(cls, dut, latency=2, **pacing):
        return cls(await Bench.start(dut, **pacing), latency)

    def _serve(self):
        bench = self.bench
        for name, (size, kind) in self.ports.items():
            for address in bench.take(f"{name}_request"):
                assert 0 <= address - BASE < self.used, "a read starts outside every operand"
                vector = self.memory[address - BASE :][:size].view(kind).tolist()
                self.in_flight.append((bench.cycle + self.latency - 1, name, vector))
        while self.in_flight and self.in_flight[0][0] <= bench.cycle:
            _, name, vector = self.in_flight.popleft()
            bench.send(f"{name}_response", [vector])

    def random(self, *shape):
        """A third of the values are extremes."""
        rng = self.bench.rng
        return np.where(
            rng.random(shape) < 0.33, rng.choice([-128, 127], shape), rng.integers(-128, 128, shape)
        )

    def store(self, matrix):
        """At any alignment, with noise between its rows."""
        height, width = matrix.shape
        start, pitch = self.used + int(self.bench.rng.integers(3)), width + int(self.bench.rng.integers(3))
        pitch += self.gap
        self.memory[start : start + height * pitch].reshape(height, pitch)[:, :width] = matrix
        self.used = start + height * pitch
        return GemmOperand(BASE + start, pitch)

    def _operands(self, b, transposed, biased):
        bias = self.bench.rng.integers(-(2**31), 2**31, b.shape[1]).astype("<i4") if biased else None
        address = self.store(bias.view("i1")[None]).address if biased else None
        return self.store(b.T if transposed else b), bias, {"transposed": transposed, "bias": address}

    def multiply(self, a, b, transposed=False, biased=False):
        weights, bias, options = self._operands(b, transposed, biased)
        command = matrix_product(self.store(a), weights, m=len(a), k=len(b), n=b.shape[1], **options)
        self._issue(command, gemm(a, b, bias))

    def convolve(self, size, channels, outputs, taps, transposed=False, **geometry):
        image, kernel = self.random(*size[::-1], channels), self.random(*taps[::-1], channels, outputs)
        weights, bias, options = self._operands(kernel.reshape(-1, outputs), transposed, True)
        stored = self.store(image.reshape(size[1], -1))
        command = convolution(
            stored, weights, size=size, channels=channels, outputs=outputs, taps=taps, **geometry, **options
        )
        self._issue(command, convolve(image, kernel, bias, **geometry).reshape(-1, outputs))

    def _issue(self, command, sums):
        self.bench.send("command", [asdict(command)])
        cols = self.array.cols
        padded = np.pad(sums, [(0, 0), (0, -sums.shape[1] % cols)])
        self.due.append(padded.reshape(len(sums), -1, cols).swapaxes(0, 1).reshape(-1, cols).tolist())

    async def check(self):
        """Returns each command's count of the array's cycles."""
        cycles = []
        while self.due:
            expected = self.due.popleft()
            cycles += await self.bench.receive("done", 1)
            results = await self.bench.receive("results", len(expected))
            assert [beat["sums"] for beat in results] == expected
            assert [beat["last"] for beat in results] == [0] * (len(expected) - 1) + [1]
        return cycles


@cocotb.test()
@cocotb.parametrize(PACING)
async def ragged_products(dut, idle, stall):
    engine = await Engine.start(dut, idle=idle, stall=stall)
    rows, cols, rng = engine.array.rows, engine.array.cols, engine.bench.rng
    shapes = [(1, 1, 1), (1, 3 * rows, 2 * cols), (rows, rows, cols), (3, rows + 1, cols + 1), (70, rows, 2)]
    shapes += rng.integers(1, [30, 2 * rows + 2, 2 * cols + 2], (2, 3)).tolist()
    for index, (m, k, n) in enumerate(shapes):
        for transposed in (False, True):
            engine.multiply(
                engine.random(m, k), engine.random(k, n), transposed, biased=index % 2 != transposed
            )
    await engine.check()
    await engine.bench.finish()


@cocotb.test()
@cocotb.parametrize((("idle", "stall"), [(0, 0), (0.3, 0.3)]))
async def convolutions(dut, idle, stall):
    engine = await Engine.start(dut, idle=idle, stall=stall)
    rows, cols = engine.array.rows, engine.array.cols
    engine.convolve((5, 4), rows + 1, cols + 1, (3, 3), padding=(1, 1), padding_value=-77)
    engine.convolve((9, 7), 2, 3, (3, 2), stride=(2, 3), dilation=(2, 4), padding=(4, 3), transposed=True)
    engine.convolve((1, 1), 1, 1, (1, 1), padding=(0, 2))
    engine.convolve((2, 8), rows, 2, (1, 4), stride=(1, 4))
    # The farthest taps and padding, and images that outgrow a narrow coordinate.
    engine.convolve((3, 2), 1, 1, (63, 2), padding=(63, 63), stride=(33, 63), dilation=(2, 63))
    engine.convolve((3, 4000), 1, 1, (1, 63), stride=(63, 63), dilation=(1, 63), padding=(0, 63))
    engine.convolve((4000, 1), 1, 1, (63, 1), stride=(63, 1), dilation=(63, 1), padding=(63, 0))
    # More output pixels than accumulators, so a block ends in the middle of a line.
    engine.convolve((19, 15), 1, 2, (2, 1), padding=(1, 0))
    await engine.check()
    await engine.bench.finish()


@cocotb.test()
async def tiles_of_one_row_while_both_buffers_are_slow(dut):
    engine = await Engine.start(dut, stall=0.5)
    rows = engine.array.rows
    engine.bench.stalls["activation_request"] = 1 - 0.5 / max(rows, 2)
    engine.multiply(engine.random(1, 40 * rows), engine.random(40 * rows, 1))
    await engine.check()
    await engine.bench.finish()


@cocotb.test()
async def the_largest_sums(dut):
    engine = await Engine.start(dut)
    for a, b in ((-128, -128), (127, -128)):
        engine.multiply(np.full((2, 1536), a), np.full((1536, 2), b))
    await engine.check()
    await engine.bench.finish()


@cocotb.test()
@cocotb.parametrize(latency=[1, MAX_BUFFER_LATENCY])
async def cycles_equal_the_models(dut, latency):
    engine = await Engine.start(dut, latency)
    bench, array = engine.bench, engine.array
    rows, cols, depth = array.rows, array.cols, bench.unit.accumulator_rows
    shapes = [
        (1, 1, 1),
        (1, 5 * rows, 1),
        (1, 1, 12 * cols),
        (rows + 1, 2 * rows + 1, cols + 1),
        (90, 1, 2 * cols),
    ]
    if array.double_buffer:
        shapes += [(depth + 1, rows + 1, 1), (depth + rows, 1, cols + 1)]
    for m, k, n, transposed in [(*shape, False) for shape in shapes] + [
        (max(rows, cols), 2 * rows, 2 * cols, True)
    ]:
        engine.multiply(engine.random(m, k), engine.random(k, n), transposed, biased=True)
        cycles = gemm_cycles(m, k, n, array)
        assert await engine.check() == [cycles], (m, k, n)
        overhead = latency + 12 + transposed * (cols + 1)
        assert bench.times["done"][-1] - bench.times["command"][-1] == cycles + overhead, (m, k, n)
    await bench.finish()


@cocotb.test()
async def a_reset_in_mid_flight(dut):
    engine = await Engine.start(dut, stall=0.2)
    bench, rows, cols = engine.bench, engine.array.rows, engine.array.cols
    for index, cycles in enumerate((2, 9, rows + 12, 2 * rows + cols + 15, 4 * rows + cols + 25)):
        engine.multiply(engine.random(9, rows + 1), engine.random(rows + 1, 3 * cols), index % 2, biased=True)
        await bench.step(cycles)
        await bench.reset()
        engine.due.clear()
        engine.in_flight.clear()
        engine.multiply(engine.random(3, rows + 1), engine.random(rows + 1, 2), index % 3 == 0, biased=True)
        await engine.check()
    await bench.finish()


@cocotb.test()
async def rows_far_apart_and_long_sides(dut):
    engine = await Engine.start(dut)
    for m, n in ((2100, 1), (1, 1100)):
        engine.multiply(engine.random(m, 1), engine.random(1, n), biased=True)
    engine.gap = 2**16 + 2**9
    for transposed in (False, True):
        engine.multiply(engine.random(2, 3), engine.random(3, 2), transposed)
    await engine.check()
    await engine.bench.finish()


@cocotb.test()
async def an_empty_command_moves_no_data(dut):
    engine = await Engine.start(dut)
    command = asdict(matrix_product(GemmOperand(0, 1), GemmOperand(0, 1), m=2, k=2, n=2, bias=0))
    engine.bench.send("command", [command | {size: 0} for size in ("m", "n", "channels", "taps_x", "taps_y")])
    assert await engine.bench.receive("done", 5) == [0] * 5
    engine.multiply(engine.random(2, 2), engine.random(2, 2))
    await engine.check()
    await engine.bench.finish()
