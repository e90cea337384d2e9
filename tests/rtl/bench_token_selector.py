import cocotb
import numpy as np
from bench import PACING, Bench, beats

from foveate.hw.reference.tokens import PROBABILITY_ONE, importance, surviving


def send(bench, attention, threshold):
    rows, tokens = attention.shape
    bench.send("command", [{"tokens": tokens, "rows": rows, "threshold": threshold}])
    bench.send("attention", beats(attention, bench.lanes, fill=0xFFFF))


async def expect(bench, attention, threshold):
    kept = surviving(importance(attention), threshold).tolist()
    assert await bench.receive("count", 1) == [len(kept)]
    # The count comes only once the last survivor has been taken.
    assert bench.take("survivors") == [{"source": s, "target": t} for t, s in enumerate(kept)]


@cocotb.test()
@cocotb.parametrize(PACING)
async def ragged_sizes_back_to_back(dut, idle, stall):
    bench = await Bench.start(dut, idle=idle, stall=stall)
    jobs = []
    for tokens in (1, 2, bench.lanes, bench.lanes + 1, 2 * bench.lanes, 50, bench.unit.max_tokens):
        attention = bench.rng.integers(0, PROBABILITY_ONE + 1, (bench.rng.integers(1, 7), tokens))
        # One token is exactly at the threshold, then just under it; then all stay, and then none.
        middle = int(np.sort(importance(attention))[tokens // 2])
        jobs += [
            (attention, threshold)
            for threshold in (middle, middle + 1, 0, 1 << 20)[: 2 if tokens > 40 else 4]
        ]
    for job in jobs:
        send(bench, *job)
    for job in jobs:
        await expect(bench, *job)
    await bench.finish()


@cocotb.test()
async def the_largest_sum_and_the_stated_duration(dut):
    bench = await Bench.start(dut)
    for rows, tokens in ((bench.unit.max_rows, 3), (5, 41)):
        attention = np.full((rows, tokens), 0xFFFF)
        attention[-1, 1] -= 1
        send(bench, attention, rows * 0xFFFF)
        await expect(bench, attention, rows * 0xFFFF)
        words = -(-tokens // bench.lanes)
        assert bench.times["count"][-1] - bench.times["command"][-1] == rows * words + tokens + words + 3
    await bench.finish()


@cocotb.test()
async def a_reset_in_mid_flight(dut):
    bench = await Bench.start(dut, stall=0.3)
    attention = bench.rng.integers(0, 999, (3, 30))
    for cycles in (2, 5, 12, 30, 45):
        send(bench, attention[::-1] + 7, 1)
        await bench.step(cycles)
        await bench.reset()
        send(bench, attention, 1500)
        await expect(bench, attention, 1500)
    await bench.finish()


@cocotb.test()
async def an_empty_or_oversized_command_takes_no_attention(dut):
    bench = await Bench.start(dut)
    unit, attention = bench.unit, bench.rng.integers(0, 999, (2, 9))
    sizes = [(0, 2), (2, 0), (unit.max_tokens + 1, 2), (2, unit.max_rows + 1)]
    bench.send("command", [{"tokens": tokens, "rows": rows} for tokens, rows in sizes])
    send(bench, attention, 999)
    assert await bench.receive("count", 4) == [0] * 4
    await expect(bench, attention, 999)
    await bench.finish()
