"""The cycles for which each instruction keeps the core busy. The constants are depths of pipelines."""

from foveate.hw.isa import instructions as isa
from foveate.hw.isa.instructions import IndexOp, Type, VectorOp
from foveate.hw.isa.machine import ACCUMULATOR_ROWS, DEPTHWISE_MACS, READ_LATENCY, Machine, ceil_div
from foveate.hw.reference.index_map import RATIO_BITS
from foveate.hw.reference.schedule import SensorLayout

SETTLING_CYCLES = 12
"""The cycles that `Select` and `Decide` wait, which is enough for their unit to finish any earlier work."""
_OPERAND_CYCLES = READ_LATENCY + 1
_SFU_CYCLES = 21
_ENGINE_CYCLES = READ_LATENCY + 12
_DEPTHWISE_CYCLES = READ_LATENCY + 10
_GATHER_CYCLES = 2
_LOCATOR_CYCLES = RATIO_BITS + 7
_SENSOR_CYCLES = 9


def _row_blocks(m: int, rows: int) -> list[tuple[int, int]]:
    """The blocks in which the accumulators take M rows, as (length, count) pairs in running order."""
    whole, left = divmod(m - 1, ACCUMULATOR_ROWS)
    if whole and left + 1 < rows:
        return [(ACCUMULATOR_ROWS, whole - 1), (ACCUMULATOR_ROWS + left + 1 - rows, 1), (rows, 1)]
    return [(ACCUMULATOR_ROWS, whole), (left + 1, 1)]


def _behind_transposer(lengths: list[int], rows: int, cols: int) -> int:
    """The cycle in which the last tile enters the array. The transposer runs up to two tiles ahead."""
    handed = loading = 0
    entering = rows
    for length in lengths[:-1]:
        handed = max(handed + cols, loading + rows)
        loading = max(handed, entering)
        entering = max(loading + rows, entering + length)
    return entering


def array_cycles(machine: Machine, *, m: int, k_tiles: int, n_tiles: int, transposed: bool) -> int:
    """The array's cycles on one product, from the first weight in to the last sum out."""
    rows, cols, tiles = machine.rows, machine.cols, k_tiles * n_tiles
    # An array too tall for the RTL is taken to have accumulators to match.
    blocks = _row_blocks(m, rows) if 2 * rows <= ACCUMULATOR_ROWS else [(m, 1)]
    fill, least, last = 2 * rows + cols - 2, max(rows, cols * transposed), blocks[-1][0]
    if not machine.double_buffer:
        return tiles * sum((length + fill) * count for length, count in blocks)
    if last < min(m, least):
        lengths = [length for length, count in blocks for _ in range(count * k_tiles)] * n_tiles
        return _behind_transposer(lengths, rows, cols) + last + fill - rows
    return (
        tiles * sum(max(length, least) * count for length, count in blocks) - max(last, least) + last + fill
    )


def gemm_duration(given: isa.Gemm, machine: Machine, array: int) -> int:
    finishing = 0 if given.operands.target.type is Type.INT32 else _SFU_CYCLES
    return array + _ENGINE_CYCLES + (machine.cols + 1) * given.transposed + finishing


def depthwise_reads(window: isa.Window, rows: int) -> int:
    """The vectors of pixels that one tile of channels reads. A line takes two more than its outputs."""
    places = rows + (DEPTHWISE_MACS - 1) * ceil_div(rows, window.output_width)
    return window.taps_x * window.taps_y * places


def depthwise_duration(given: isa.Depthwise, machine: Machine, rows: int, columns: int) -> int:
    kernel = DEPTHWISE_MACS * given.window.taps_x * given.window.taps_y
    finishing = 0 if given.operands.target.type is Type.INT32 else _SFU_CYCLES
    return (
        machine.tiles(columns) * (kernel + depthwise_reads(given.window, rows))
        + _DEPTHWISE_CYCLES
        + finishing
    )


def vector_duration(given: isa.Vector, machine: Machine, rows: int, columns: int) -> int:
    beats, levels = machine.tiles(columns), (machine.cols - 1).bit_length()
    measuring = {
        VectorOp.POINTWISE: 0,
        VectorOp.LAYER_NORM: beats + levels + 10,
        VectorOp.SOFTMAX: 2 * beats + 2 * levels + 17,
    }[given.operator]
    return _OPERAND_CYCLES + _GATHER_CYCLES * given.gathered + rows * beats + measuring + _SFU_CYCLES


def select_duration(machine: Machine, tokens: int) -> int:
    # With one lane, the second token's sums are fetched while the first waits to be taken.
    return SETTLING_CYCLES + tokens + machine.tiles(tokens) - (machine.cols == 1 < tokens)


def index_cycles(op: IndexOp, rows: int, columns: int, lanes: int) -> int:
    """The cycles of the index unit alone, from one command to the next."""
    tiles = ceil_div(columns, lanes)
    if 0 in (rows, columns):
        return 2
    if op is IndexOp.SPLIT:
        return 2 + 8 * rows * tiles
    if op is IndexOp.MAXIMA:
        return 2 + (rows + 1) * tiles
    return 3 + _LOCATOR_CYCLES + rows * (2 * op.products * tiles + columns)


def planning_duration(given: isa.Instruction, machine: Machine, rows: int, columns: int) -> int:
    if isinstance(given, isa.Index):
        drains = given.op in (IndexOp.LOCATE, IndexOp.LOCATE_LINE)
        return index_cycles(given.op, rows, columns, machine.cols) + _OPERAND_CYCLES - 2 - drains
    if isinstance(given, isa.Compare):
        return _OPERAND_CYCLES + rows * machine.tiles(columns)
    if isinstance(given, isa.Decide):
        return SETTLING_CYCLES + columns
    return _OPERAND_CYCLES + rows * columns + 1


def sensor_wait(layout: SensorLayout, samples: int, passes: int) -> int:
    """The cycles for which the sensor controller works alone, after `passes` passes over the samples."""
    if passes == 0:
        return max(layout.frame[0], layout.adcs[0] * layout.adcs[1]) + layout.block_rows + 3
    if passes == 1:
        return layout.block_rows
    return 3 * layout.block_rows + layout.block**2 * samples + _SENSOR_CYCLES
