from dataclasses import asdict

import cocotb
import numpy as np
from bench import PACING
from bench_gemm_engine import Engine

from foveate.hw.isa.gemm_command import convolution
from foveate.hw.isa.machine import MAX_DEPTHWISE_TAPS

VARIANTS = {"as-1x3": {"accelerator.rows": 1, "accelerator.cols": 3}}


def by_loops(image, kernel, size, stride, dilation, padding, padding_value, maximum):
    """`kernel` is taps down × taps across × 3 × channels."""
    results = np.full((*size[::-1], image.shape[2]), -128 if maximum else 0)
    for down, across, tap_y, tap_x, mac in np.ndindex(*size[::-1], *kernel.shape[:3]):
        y = down * stride[1] - padding[1] + tap_y * dilation[1]
        x = (across + mac) * stride[0] - padding[0] + tap_x * dilation[0]
        pixel = image[y, x] if 0 <= y < image.shape[0] and 0 <= x < image.shape[1] else padding_value
        weight, so_far = kernel[tap_y, tap_x, mac], results[down, across]
        so_far[:] = np.maximum(so_far, np.where(weight, pixel, -128)) if maximum else so_far + pixel * weight
    return results.reshape(-1, image.shape[2])


class Depthwise(Engine):
    def __init__(self, bench, latency):
        super().__init__(bench, latency)
        self.ports = dict.fromkeys(("activation", "weight"), (bench.lanes, "i1"))
        self.biases = []

    def filter(self, size, channels, taps, *, maximum=False, biased=True, fill=None, **changes):
        rng, lanes = self.bench.rng, self.bench.lanes
        geometry = {"stride": (1, 1), "dilation": (1, 1), "padding": (0, 0), **changes}
        geometry["padding_value"] = int(rng.integers(-128, 128)) if fill is None else fill
        image, kernel = self.random(*size[::-1], channels), self.random(*taps[::-1], 3, channels)
        if maximum:
            kernel *= rng.integers(0, 2, kernel.shape)
        if fill is not None:
            image[:], kernel[:] = fill, fill
        stored = self.store(image.reshape(size[1], -1)), self.store(kernel.reshape(-1, channels))
        command = convolution(*stored, size=size, channels=channels, outputs=channels, taps=taps, **geometry)
        outputs = command.output_width, command.m // command.output_width
        sums = by_loops(image, kernel, outputs, maximum=maximum, **geometry)
        if biased:
            bias = rng.integers(-(2**30), 2**30, channels)
            self.biases += np.pad(bias, (0, -channels % lanes)).reshape(-1, lanes).tolist()
            sums = sums + bias
        fields = {k: v for k, v in asdict(command).items() if k not in ("channels", "transposed", "bias")}
        self.bench.send("command", [fields | {"maximum": maximum, "has_bias": biased}])
        self.due.append([row[at : at + lanes] for at in range(0, channels, lanes) for row in sums.tolist()])

    async def check(self):
        self.bench.send("bias", self.biases)
        self.biases = []
        while self.due:
            expected = self.due.popleft()
            results = await self.bench.receive("results", len(expected))
            assert [beat["sums"][: len(row)] for beat, row in zip(results, expected, strict=True)] == expected
            assert [beat["last"] for beat in results] == [0] * (len(expected) - 1) + [1]


@cocotb.test()
@cocotb.parametrize(PACING)
async def filters_and_pools(dut, idle, stall):
    engine = await Depthwise.start(dut, idle=idle, stall=stall)
    lanes = engine.bench.lanes
    for maximum in (False, True):
        engine.filter((1, 1), 1, (1, 1), maximum=maximum)
        engine.filter((6, 4), 2 * lanes + 1, (1, 3), padding=(1, 1), maximum=maximum, biased=not maximum)
        engine.filter((9, 7), lanes, (2, 3), stride=(2, 3), padding=(1, 2), maximum=maximum)
        engine.filter(
            (9, 6), lanes + 2, (3, 2), dilation=(3, 2), padding=(3, 0), maximum=maximum, biased=maximum
        )
    await engine.check()
    await engine.bench.finish()


@cocotb.test()
async def the_sums_wait_for_a_late_bias(dut):
    engine = await Depthwise.start(dut)
    engine.filter((4, 2), engine.bench.lanes + 1, (1, 1))
    await engine.bench.step(60)
    await engine.check()
    await engine.bench.finish()


@cocotb.test()
async def results_of_consecutive_cycles_wait_their_turn(dut):
    engine = await Depthwise.start(dut, stall=0.6)
    engine.filter((12, 2), engine.bench.lanes, (1, 1))
    await engine.check()
    await engine.bench.finish()


@cocotb.test()
async def the_largest_sum_fits(dut):
    engine = await Depthwise.start(dut)
    engine.filter((9, 8), 2, (8, MAX_DEPTHWISE_TAPS // 8), fill=-128)
    await engine.check()
    await engine.bench.finish()


@cocotb.test()
@cocotb.parametrize(latency=[1, 4])
async def it_takes_the_documented_cycles(dut, latency):
    engine = await Depthwise.start(dut, latency)
    bench = engine.bench
    engine.filter((7, 5), bench.lanes + 1, (1, 3), padding=(0, 1))
    await engine.check()
    assert bench.times["results"][-1] - bench.times["command"][0] == 2 * 3 * (3 + 35 + 2 * 5) + latency + 9
    await bench.finish()


@cocotb.test()
async def a_command_that_cannot_run_is_refused(dut):
    engine = await Depthwise.start(dut)
    sound = dict.fromkeys(("m", "n", "output_width", "taps_x", "taps_y"), 1)
    for change in [*({name: 0} for name in sound), {"taps_x": 5, "taps_y": 13}]:
        engine.bench.send("command", [sound | change])
        await engine.bench.step(3)
        assert dut.refused.value
        engine.filter((3, 1), 1, (1, 1))
        await engine.check()
        assert not dut.refused.value
    await engine.bench.finish()
