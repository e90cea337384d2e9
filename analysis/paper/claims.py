"""The paper's claims beside our figures, each with the reason for any gap."""

from collections.abc import Callable, Iterator
from itertools import product
from statistics import mean
from typing import NamedTuple

from foveate.analysis.paper.study import (
    BACKBONES,
    DATASETS,
    LIGHT_EXPOSURE_MS,
    SimulatedDesign,
    SimulatedTable,
    sensing_cost,
)
from foveate.hw.cost.accelerator import area_by_unit_mm2

# SOLO §2.2: 32% of frames change by under 5%, and in 87% the gaze moves by under 20 px. It takes the
# other 13% for saccades, and gives no other rate for them.
_P_VIEW, _P_GAZE, _P_SACCADE = 0.68, 0.13, 0.13


class Claim(NamedTuple):
    """A figure that the paper states, with ours and a note on any gap."""

    claim: str
    paper: float
    ours: float
    unit: str
    note: str


def _mean_ratio(
    table: SimulatedTable, numerator: str, denominator: str, value: Callable[[SimulatedDesign], float]
) -> float:
    return mean(
        value(table[numerator, *case]) / value(table[denominator, *case])
        for case in product(BACKBONES, DATASETS)
    )


def _end_to_end(table: SimulatedTable) -> Iterator[Claim]:
    speed_up = _mean_ratio(table, "fr+gpu", "solo", lambda design: design.result.latency_ms)
    yield Claim("Mean speed-up of solo over fr+gpu", 8.6, speed_up, "×", "A fit: both are calibration cells.")
    yield Claim(
        "Mean energy saving of solo over fr+gpu",
        9.1,
        _mean_ratio(table, "fr+gpu", "solo", lambda design: design.result.energy_mj),
        "×",
        "The GPU's power is not published. We assume one figure at every input size, "
        "so our saving follows the GPU's busy time.",
    )
    from_table = _mean_ratio(table, "sub+gpu", "sbs+gpu", lambda design: design.paper_ms)
    yield Claim(
        "Mean speed-up of sbs+gpu over sub+gpu",
        1.2,
        _mean_ratio(table, "sub+gpu", "sbs+gpu", lambda design: design.result.latency_ms),
        "×",
        f"The paper's own Table 4 gives {from_table:.2f}×.",
    )


def sensing_gain(table: SimulatedTable, light: str, quantity: str = "latency_ms") -> float:
    """The ratio of a full read's cost to a sparse read's, averaged over the datasets."""

    def total(scheme: str, dataset: str) -> float:
        return float(sum(getattr(sensing_cost(table, scheme, dataset, light), quantity).values()))

    return mean(total("sub+gpu", dataset) / total("sbs+gpu", dataset) for dataset in DATASETS)


def _sensing(per_adc: SimulatedTable, by_row: SimulatedTable) -> Iterator[Claim]:
    full, sparse = (
        sensing_cost(per_adc, scheme, "aria", "bright").latency_ms for scheme in ("sub+gpu", "sbs+gpu")
    )
    yield Claim("Readout of 960×960", 5.8, full["readout"], "ms", "A fit: it sets the conversion time.")
    yield Claim("Transfer of 960×960", 10.5, full["mipi"], "ms", "A fit: it sets the lane rate.")
    yield Claim("Transfer of 120×120", 0.6, sparse["mipi"], "ms", "A fit: it sets the overhead of a line.")
    notes = {
        "per-adc": "Ours follows from the map of a gaze-centred prior; the paper does not give its map.",
        "row": "As §4.1 describes it. A 2-D warp touches most rows, and each costs whole slots.",
    }
    for (mode, note), table in zip(notes.items(), (per_adc, by_row), strict=True):
        readout_ms = sensing_cost(table, "sbs+gpu", "aria", "bright").latency_ms["readout"]
        yield Claim(f"Readout of 120×120, {mode} addressing", 0.7, readout_ms, "ms", note)
        for light, paper in (("bright", 4.3), ("dim", 1.9)):
            name = f"Sensing gain, {light}, {mode} addressing"
            yield Claim(name, paper, sensing_gain(table, light), "×", "It follows the sparse readout above.")
    yield Claim(
        "Sensing energy saving",
        8.9,
        mean(sensing_gain(per_adc, light, "energy_mj") for light in LIGHT_EXPOSURE_MS),
        "×",
        "The mean of bright and dim. A sparse read leaves mostly the exposure's energy, which the paper "
        "gives only as 4% of a sensor's power.",
    )


def reuse_speed_up(design: SimulatedDesign, p_saccade: float) -> float:
    """The speed-up from reusing masks. A skipped frame stops after the gaze network, and is displayed."""
    result, gaze = design.result, design.cell.workload.graphs["gaze"].name
    decided_ms = max(span.end_ms for span in result.spans if span.activity.label == gaze)
    skip_ms = decided_ms + design.cell.config.display.latency_ms
    p_skip = (1 - _P_VIEW) * (p_saccade + (1 - p_saccade) * (1 - _P_GAZE))
    return result.latency_ms / (result.latency_ms * (1 - p_skip) + skip_ms * p_skip)


def _reuse(table: SimulatedTable) -> Iterator[Claim]:
    solo = [design for (scheme, _, _), design in table.items() if scheme == "solo"]
    yield Claim(
        "Speed-up from reuse",
        1.35,
        mean(reuse_speed_up(design, 0.0) for design in solo),
        "×",
        "From the paper's §2.2 rates, not from video. A skipped frame still pays for the exposure, the "
        f"preview, the gaze and the display; if it were free, they would give "
        f"{1 / (1 - (1 - _P_VIEW) * (1 - _P_GAZE)):.2f}×.",
    )
    yield Claim(
        "Speed-up from reuse, with saccades",
        1.49,
        mean(reuse_speed_up(design, _P_SACCADE) for design in solo),
        "×",
        f"We assume saccades in {_P_SACCADE:.0%} of frames. With the view changing in {_P_VIEW:.0%}, "
        f"no saccade rate can give more than {1 / _P_VIEW:.2f}×.",
    )


def _area(table: SimulatedTable) -> Iterator[Claim]:
    config = next(iter(table.values())).cell.config
    area = area_by_unit_mm2(config.accelerator, config.costs.accelerator, config.accelerator.node_nm)
    total = sum(area.values())
    kib = config.accelerator.weight_kib + config.accelerator.activation_kib
    yield Claim(
        "Accelerator area at 22 nm",
        4.7,
        total,
        "mm²",
        f"The paper gives no buffer size. Ours is {kib / 1024:g} MiB, and our logic is before layout.",
    )
    shares = (
        ("buffers", 69, area["buffers"], "Ours is larger as a share because our logic is smaller."),
        (
            "engine",
            24,
            area["array"] + area["sfu"],
            "The array, its controller and accumulators, and the SFU.",
        ),
        (
            "pre-processor and sensor controller",
            7,
            area["control"],
            "6% and 1% in the paper. Ours has the DMA, the sequencer and all other control too.",
        ),
    )
    for name, paper, mm2, note in shares:
        yield Claim(f"Share of that area: {name}", paper, 100 * mm2 / total, "%", note)


def claims(per_adc: SimulatedTable, by_row: SimulatedTable) -> list[Claim]:
    """Every claim, from the tables simulated with per-ADC and with row addressing."""
    return [*_end_to_end(per_adc), *_sensing(per_adc, by_row), *_reuse(per_adc), *_area(per_adc)]
