"""The whole accelerator, with cocotbext-axi on both of its buses."""

import cocotb
import numpy as np
from chip import BASE, COPY, Chip
from cocotb.triggers import ClockCycles, RisingEdge
from cocotbext.axi import AxiResp
from oracle.frame import run_frame
from programs import DATA, PARAMETERS, RESULTS, SIZE, SMALL, RawProgram, image_of, random_esnet
from random_graphs import covering_networks

from foveate.hw.compiler.graph.evaluation import evaluate
from foveate.hw.cost.programs import compile_graph
from foveate.hw.isa import instructions as isa
from foveate.hw.isa.instructions import Buffer, Extent, Operand, Operands, ScaleSource, Type, VectorOp
from foveate.hw.isa.machine import MemoryTiming
from foveate.hw.isa.numbers import Combine
from foveate.hw.isa.registers import DEFAULT_WATCHDOG, PAGE_BYTES, Register, Status
from foveate.hw.rtl.units import UNITS

USUAL = ("4x4",)
KEYS = SMALL
COVERED_ELSEWHERE = (*UNITS, "array", "pe", "lane", "digit_lane", "depthwise_lane")


def vector(first=0, second=0, target=0, *, columns=8, first_row=0, **fields):
    operands = Operands(Extent(4, columns, first_row), *(Operand(at, 8) for at in (first, second, target)))
    return isa.Vector(operands, **{"finish": isa.PointwiseArguments()} | fields)


@cocotb.test()
@cocotb.parametrize((("stall", "separable"), [(0, False), (0.3, True)]))
async def a_small_esnet_over_three_frames(dut, stall, separable):
    chip = await Chip.start(dut, stall)
    frames = random_esnet(chip.rng, chip.config, tiny=True, separable=separable)
    left, state, reused = None, None, []
    for number, inputs in enumerate(frames.inputs):
        assert await chip.run(frames.memory(number, left)) is Status.DONE
        outcome = run_frame(frames.network, frames.settings, *inputs, state)
        left, state = chip.memory, outcome.memory
        expected, reads = frames.expected(outcome, chip.layout)
        assert (frames.outputs_in(left), chip.reads) == (expected, reads)
        assert await chip.host.read_dword(Register.TOKENS) == len(expected.tokens[-1])
        slots = 1 + max(read.round for read in chip.reads) if chip.reads else 0
        assert await chip.host.read_dword(Register.SLOTS) == slots
        reused.append(await chip.host.read_dword(Register.REUSED))
    assert reused == [0, 1, 0]


@cocotb.test()
@cocotb.parametrize(stall=[0, 0.5])
async def random_instructions(dut, stall):
    chip = await Chip.start(dut, stall)
    await chip.check(RawProgram(chip.rng, chip.machine, most=18).made(20))


@cocotb.test()
async def random_graphs_over_every_operator(dut):
    chip = await Chip.start(dut, 0.1)
    for network in covering_networks(chip.rng, most=3):
        program = compile_graph(network.integer, chip.machine, MemoryTiming(0, 1024)).program
        assert await chip.run(program.with_inputs(program.memory(), network.inputs)) is Status.DONE
        found = program.named(chip.memory)
        for name, expected in evaluate(network.integer, network.inputs).items():
            assert np.array_equal(found[name][: len(expected)], expected), name


@cocotb.test()
async def a_selection_takes_the_models_cycles(dut):
    chip, tokens = await Chip.start(dut), 24
    bank = chip.machine.activations.bank
    scores = Operands(
        Extent(tokens, tokens), Operand(0, 2 * tokens, Type.INT16), target=Operand(bank, tokens)
    )
    await chip.check(
        [
            isa.Load(Extent(1, 2 * tokens**2), DATA, 0, 0, 0),
            isa.SetTokens(tokens),
            isa.StartTokenScores(1, 0),
            isa.Vector(scores, isa.PointwiseArguments(), VectorOp.SOFTMAX, scored=True),
            isa.Select(Operands(Extent(1, tokens + 1), target=Operand(bank, 0, Type.INT16))),
            isa.Store(Extent(1, 2 * tokens + 2), RESULTS, 0, bank, 0),
            isa.End(),
        ]
    )


@cocotb.test()
async def rows_at_every_alignment_and_across_pages(dut):
    chip = await Chip.start(dut, 0.3)
    listing = [isa.Load(Extent(1, 6000), DATA, 0, 0, 0)]
    for number, (rows, size) in enumerate([(17, 1), (17, 16), (17, 35), (1, 5000)]):
        page = RESULTS + (2 * number + 1) * PAGE_BYTES
        listing += [
            isa.Load(Extent(rows, size), DATA + PAGE_BYTES - 150, size + 1 | 1, 3, size + 2),
            isa.Store(Extent(rows, size + 2), page - 150, size + 3 | 1, 1, size + 1),
        ]
    skipped = isa.Store(Extent(3, 9, first_row=2, token_rows=True), RESULTS, 9, 0, 9)
    await chip.check([*listing, skipped, isa.End(if_reused=True), isa.SetTokens(4), skipped, isa.End()])


@cocotb.test()
async def a_load_runs_under_a_product_and_a_store_waits_for_it(dut):
    chip = await Chip.start(dut)
    bank, rows = chip.machine.activations.bank, chip.machine.rows
    operands = Operands(Extent(200, 4), Operand(0, 1), target=Operand(bank, 4))
    product = isa.Gemm(operands, isa.PointwiseArguments(scale=isa.Factor(1, 9)), 4 * rows, 0, 4)
    cycles = []
    for overlap in (False, True):
        weights = isa.Load(Extent(1, 2048), DATA, 0, 2048, 0, Buffer.WEIGHTS, overlap)
        before = [isa.Load(Extent(1, 500), DATA, 0, 0, 0), weights._replace(address=0)]
        await chip.check(
            [*before, product, weights, isa.Store(Extent(1, 800), RESULTS, 0, bank, 0), isa.End()]
        )
        cycles.append(await chip.host.read_dword(Register.CYCLES))
    assert cycles[0] - cycles[1] > 2048 // 16


@cocotb.test()
async def activations_move_under_an_operator_that_leaves_their_port_free(dut):
    chip = await Chip.start(dut)
    bank, size = chip.machine.activations.bank, 2048
    operands = Operands(Extent(700, 4), Operand(0, 4), Operand(2 * bank, 4), Operand(bank, 4))
    before = [isa.Load(Extent(1, 3 * bank), DATA, 0, 0, 0)]
    kept = isa.Store(Extent(1, 3 * bank), RESULTS + 2 * size, 0, 0, 0)

    async def cycles(combine, overlap):
        work = isa.Vector(operands, isa.PointwiseArguments(combine=combine))
        store = isa.Store(Extent(1, size), RESULTS, 0, 2 * bank + 5, 0, overlap)
        load = isa.Load(
            Extent(1, size), DATA + 9, 0, 2 * bank + 3, 0, overlap=overlap and combine is Combine.NONE
        )
        await chip.check([*before, work, store, load, kept, isa.End()])
        return await chip.host.read_dword(Register.CYCLES)

    assert await cycles(Combine.NONE, False) - await cycles(Combine.NONE, True) > 2 * size // 16
    assert await cycles(Combine.ADD, False) == await cycles(Combine.ADD, True)
    into_target = isa.Load(Extent(1, size), DATA, 0, bank, 0, overlap=True)
    assert (
        await chip.run(
            image_of([isa.Vector(operands, isa.PointwiseArguments()), into_target, isa.End()], chip.rng)
        )
        is Status.BANK_CONFLICT
    )


@cocotb.test()
async def every_bank_serves_every_port(dut):
    chip = await Chip.start(dut)
    machine, listing, size = chip.machine, [], 2 * chip.machine.activations.line
    starts = range(0, machine.activations.capacity, machine.activations.bank)
    weight_starts = range(0, machine.weights.capacity, machine.weights.bank)
    listing += [isa.Load(Extent(1, size), DATA + at % 999, 0, at, 0) for at in starts]
    for number, at in enumerate(starts):
        operands = Operands(Extent(1, size), Operand(at), Operand(starts[number - 1]), Operand(at + size))
        listing.append(isa.Vector(operands, isa.PointwiseArguments(combine=Combine.ADD)))
        listing.append(isa.Store(Extent(1, size), RESULTS + number * size, 0, at + size, 0))
    for number, at in enumerate(weight_starts):
        operands = Operands(Extent(1, size), Operand(0), target=Operand(size))
        listing.append(isa.Load(Extent(1, size), DATA + number, 0, at, 0, Buffer.WEIGHTS))
        listing.append(isa.Gemm(operands, isa.PointwiseArguments(scale=isa.Factor(1, 7)), 1, at, 0))
        listing.append(isa.Store(Extent(1, size), RESULTS + PAGE_BYTES + number * size, 0, size, 0))
    await chip.check([*listing, isa.End()])


@cocotb.test()
async def a_read_that_ends_with_a_bank_leaves_the_next_one_free(dut):
    chip = await Chip.start(dut)
    bank = chip.machine.activations.bank
    operands = Operands(Extent(1, 4), Operand(bank - 4), Operand(bank), Operand(2 * bank))
    await chip.check(
        [
            isa.Load(Extent(1, 8), DATA, 0, bank - 4, 0),
            isa.Vector(operands, isa.PointwiseArguments(combine=Combine.ADD)),
            isa.Store(Extent(1, 4), RESULTS, 0, 2 * bank, 0),
            isa.End(),
        ]
    )


@cocotb.test()
async def a_bad_opcode(dut):
    chip = await Chip.start(dut, 0.2)
    for first_byte in (0, len(isa.OPCODES) + 1, 0xFF):
        memory = image_of([vector(), vector(), isa.End()], chip.rng)
        memory[isa.INSTRUCTION_BYTES] = first_byte
        await chip.fails(Status.BAD_OPCODE, at=1, memory=memory)


@cocotb.test()
async def a_bad_address(dut):
    chip = await Chip.start(dut, 0.2)
    machine, beyond = chip.machine, bytes(range(256))
    end, records = machine.activations.capacity, 16 * machine.parameter_tiles * machine.tile_records
    chip.ram.write(BASE + SIZE, beyond)
    for instruction in (
        isa.Load(Extent(1, 64), SIZE - 63, 0, 0, 0),
        isa.Store(Extent(9, 20), SIZE - 100, 30, 0, 20),
        isa.Load(Extent(1, 64), DATA, 0, end - 63, 0),
        isa.Store(Extent(1, 64), RESULTS, 0, end - 63, 0),
        isa.Load(Extent(1, 64), DATA, 0, machine.weights.capacity - 63, 0, Buffer.WEIGHTS, overlap=True),
        isa.Load(Extent(1, 32), DATA, 0, records - 16, 0, Buffer.PARAMETERS),
        isa.Load(Extent(1, 16), DATA, 0, 8, 0, Buffer.PARAMETERS),
        vector(first=end - 31),
        vector(target=end - 31),
        vector(finish=isa.PointwiseArguments(channel_gain=True, parameters=machine.parameter_tiles)),
        vector(operator=VectorOp.SOFTMAX, first_row=isa.MAX_TOKENS - 3),
    ):
        await chip.fails(Status.BAD_ADDRESS, vector(), instruction)
    assert chip.ram.read(BASE + SIZE, len(beyond)) == beyond
    endless = np.frombuffer(isa.encode(isa.SetTokens(1)) * (PAGE_BYTES // isa.INSTRUCTION_BYTES), np.uint8)
    await chip.fails(Status.BAD_ADDRESS, at=PAGE_BYTES // isa.INSTRUCTION_BYTES, memory=endless)


@cocotb.test()
async def a_write_past_a_buffers_end_is_not_made(dut):
    chip = await Chip.start(dut)
    end, weights_end = chip.machine.activations.capacity, chip.machine.weights.capacity
    product = Operands(Extent(1, 4), Operand(0), target=Operand(64, type=Type.INT32))
    reading = [
        isa.Load(Extent(1, 64), DATA, 0, 0, 0),
        isa.Gemm(product, isa.PointwiseArguments(), 1, weights_end - 12, 0),
        isa.Store(Extent(1, 16), RESULTS, 0, 64, 0),
        isa.Store(Extent(1, 3), RESULTS + 16, 0, end - 3, 0),
        isa.End(),
    ]
    memory = image_of(reading, chip.rng)
    memory[DATA] = 1
    assert await chip.run(memory) is Status.DONE
    before = chip.memory
    for instruction in (
        isa.Load(Extent(1, 16), DATA, 0, end - 15, 0),
        isa.Load(Extent(1, 16), DATA, 0, weights_end - 15, 0, Buffer.WEIGHTS),
        isa.Vector(Operands(Extent(1, 4), Operand(0), target=Operand(end - 3)), isa.PointwiseArguments()),
    ):
        await chip.fails(Status.BAD_ADDRESS, instruction)
    await chip.fails(Status.BAD_ADDRESS, reading[1]._replace(weights=weights_end))
    assert await chip.run(memory) is Status.DONE
    assert np.array_equal(chip.memory, before)


@cocotb.test()
async def a_refused_record_changes_no_columns_parameters(dut):
    chip = await Chip.start(dut)
    cols, finish = chip.machine.cols, isa.PointwiseArguments(ScaleSource.CHANNEL, channel_gain=True)
    product = Operands(Extent(8, cols), Operand(0, 1), target=Operand(64, 2 * cols, Type.INT16))
    reading = [
        isa.Load(Extent(1, 16 * cols), PARAMETERS, 0, 0, 0, Buffer.PARAMETERS),
        isa.Load(Extent(1, 8), DATA, 0, 0, 0),
        isa.Load(Extent(1, 64), DATA, 0, 0, 0, Buffer.WEIGHTS),
        isa.Gemm(product, finish, 1, 0, 0, has_bias=True),
        isa.Store(Extent(1, 16 * cols), RESULTS, 0, 64, 0),
        isa.End(),
    ]
    memory = image_of(reading, chip.rng)
    memory[PARAMETERS:DATA].view(isa.PARAMETER)[["scale_shift", "gain_shift"]] = 15, 15
    assert await chip.run(memory) is Status.DONE
    before = chip.memory[RESULTS:]
    for column in range(cols):
        misplaced = isa.Load(Extent(1, 16), DATA, 0, 16 * column + 8, 0, Buffer.PARAMETERS)
        assert await chip.run(image_of([misplaced, isa.End()], chip.rng)) is Status.BAD_ADDRESS
    memory[: isa.INSTRUCTION_BYTES] = np.frombuffer(isa.encode(isa.SetTokens(0)), np.uint8)
    assert await chip.run(memory) is Status.DONE
    assert np.array_equal(chip.memory[RESULTS:], before)


@cocotb.test()
async def a_bus_error(dut):
    chip = await Chip.start(dut, 0.2)
    broken = range(0)

    def failing(access):
        async def checked(address, argument):
            if address - BASE in broken:
                raise OSError
            return await access(address, argument)

        return checked

    chip.ram.read_if._read, chip.ram.write_if._write = (
        failing(chip.ram.read_if._read),
        failing(chip.ram.write_if._write),
    )
    broken = range(SIZE - 600, SIZE - 500)
    for kind in (isa.Load, isa.Store):
        await chip.fails(Status.BUS_ERROR, kind(Extent(8, 100), SIZE - 1000, 120, 0, 100))
    broken = range(5 * isa.INSTRUCTION_BYTES - 16, 5 * isa.INSTRUCTION_BYTES)
    await chip.fails(Status.BUS_ERROR, *[vector()] * 5)


@cocotb.test()
async def operands_that_a_unit_refuses_or_that_share_a_bank(dut):
    chip = await Chip.start(dut)
    await chip.fails(Status.BAD_OPERAND, vector(operator=VectorOp.LAYER_NORM, columns=isa.MAX_TOKENS + 1))
    await chip.fails(Status.BAD_OPERAND, isa.Schedule(10**6))
    wide = isa.Window(taps_x=5, taps_y=13)
    await chip.fails(Status.BAD_OPERAND, isa.Depthwise(*vector()[:2], 0, 8, window=wide))
    await chip.fails(
        Status.BANK_CONFLICT, vector(second=100, finish=isa.PointwiseArguments(combine=Combine.ADD))
    )


@cocotb.test()
async def nothing_hangs(dut):
    chip = await Chip.start(dut)
    await chip.host.write_dword(Register.WATCHDOG, 200)
    # A long transfer is progress, and so is a long operator, each on its own.
    work = isa.Vector(
        Operands(Extent(400, 4), target=Operand(chip.machine.activations.bank)), isa.PointwiseArguments()
    )
    await chip.check([isa.Load(Extent(1, 6000), DATA, 0, 0, 0), work, isa.End()])
    await chip.fails(Status.TIMEOUT, isa.Select(Operands(Extent(1, 9), target=Operand(type=Type.INT16))))
    for channel, at in ((chip.ram.read_if.ar_channel, 0), (chip.ram.write_if.aw_channel, 1)):
        channel.pause = True
        assert await chip.run(image_of(COPY, chip.rng)) is Status.TIMEOUT
        assert await chip.host.read_dword(Register.INSTRUCTION) == at
        channel.pause = False


@cocotb.test()
async def the_registers_and_a_reset_in_mid_flight(dut):
    chip = await Chip.start(dut, 0.3)
    host, word = chip.host, (1).to_bytes(4, "little")
    assert [await host.read_dword(each) for each in Register] == [
        DEFAULT_WATCHDOG * (each is Register.WATCHDOG) for each in Register
    ]
    await host.write(Register.WATCHDOG + 1, b"\x12")
    assert await host.read_dword(Register.WATCHDOG) == DEFAULT_WATCHDOG + 0x1200
    for value in (0xFFFF_F000, 0x1234_5000):
        await host.write_dword(Register.BASE, value)
    await host.write(Register.BASE + 3, b"\x08")
    assert await host.read_dword(Register.BASE) == 0x0834_5000
    assert (await host.read(0xF0, 4)).resp == (await host.write(Register.CYCLES, word)).resp == AxiResp.SLVERR
    await chip.begin(image_of([isa.Load(Extent(1, 9000), DATA, 0, 0, 0), isa.End()], chip.rng))
    for register in (Register.START, Register.BASE, Register.PAGES):
        assert (await host.write(register, word)).resp == AxiResp.SLVERR
    assert [await host.read_dword(each) for each in (Register.STATUS, Register.BASE)] == [
        Status.RUNNING,
        BASE,
    ]
    assert await chip.end() is Status.DONE
    assert (await host.read_dword(Register.INTERRUPT), dut.irq.value) == (1, 1)
    await host.write_dword(Register.INTERRUPT, 1)
    assert (await host.read_dword(Register.INTERRUPT), dut.irq.value) == (0, 0)

    await chip.begin(image_of(RawProgram(chip.rng, chip.machine).made(3), chip.rng))
    await ClockCycles(dut.clk, 3000)
    dut.rst.value = 1
    await RisingEdge(dut.clk)
    dut.rst.value = 0
    assert await host.read_dword(Register.STATUS) == Status.IDLE
    await chip.check(COPY)
