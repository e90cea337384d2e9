"""Fitting the constants of the accelerator's area and energy to its gates, at one or more geometries."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np
from scipy.optimize import nnls

from foveate.analysis.hardware.silicon.measurement import UNITS, Measurement
from foveate.hw.cost.accelerator import area_terms, energy_terms

_OWN_WEIGHT = 1000
"""The design's own geometry counts so much more than another, so that its figures stay as measured."""
_FEEDING = ("activation_buffer", "weight_buffer", "dma")


class _Share(NamedTuple):
    """A part of the area or the energy, with the factor of each constant that may explain it."""

    measured: float
    factors: dict[str, float]


def _area_mm2(gates: Measurement, *units: str) -> float:
    """The two large buffers' macros are left out, since the model takes them from CACTI as synthesis does."""
    areas = {unit: gates.areas(unit) for unit in units}
    return sum(each["logic_mm2"] + each["sram_mm2"] * (unit not in _FEEDING) for unit, each in areas.items())


def _shares(gates: Measurement) -> Iterator[_Share]:
    machine, dense, units = gates.machine, gates.dense, gates.dense.units
    terms = area_terms(machine) | energy_terms(machine, dense.cycles, dense.counts)

    def share(measured: float, *keys: str) -> _Share:
        return _Share(measured, {key: terms[key] for key in keys})

    def besides(*names: str) -> list[str]:
        return [unit for unit in UNITS if unit not in names]

    def working_pj(*names: str) -> float:
        return sum(units[name].gated_pj + units[name].data_pj for name in names)

    yield share(_area_mm2(gates, "array"), "pe_area_um2")
    yield share(_area_mm2(gates, *_FEEDING), "word_area_um2", "control_area_mm2")
    yield share(_area_mm2(gates, *besides("array", *_FEEDING)), "sfu_lane_area_um2", "control_area_mm2")
    yield share(units["array"].idle_pj, "pe_clock_pj")
    yield share(sum(units[name].idle_pj for name in besides("array")), "sfu_lane_clock_pj", "control_pj")
    yield share(units["array"].gated_pj, "pe_active_pj")
    yield share(units["array"].data_pj, "mac_pj")
    yield share(working_pj("gemm_engine"), "column_pj", "control_pj")
    yield share(working_pj("sfu"), "sfu_pj")
    yield share(working_pj(*besides("array", "gemm_engine", "sfu")), "buffer_byte_pj", "control_pj")
    engine = gates.depthwise.units["depthwise_engine"]
    yield _Share(
        engine.gated_pj + engine.data_pj, {"depthwise_mac_pj": gates.depthwise.counts["depthwise_macs"]}
    )


def fitted_costs(geometries: Sequence[Measurement]) -> dict[str, float]:
    """The constants that minimise each share's squared relative error. The design's own geometry is first.

    A share has its second constant only if the geometries tell the two apart.
    """
    costs: Counter[str] = Counter()
    for shares in zip(*map(_shares, geometries), strict=True):
        keys = list(shares[0].factors)
        costs.update(dict.fromkeys(keys, 0))
        if not all(each.measured for each in shares):
            continue
        rows = np.array([[each.factors[key] / each.measured for key in keys] for each in shares])
        rows = rows[:, : np.linalg.matrix_rank(rows / rows[0], tol=0.05)]
        weights = np.array([_OWN_WEIGHT, *[1] * (len(shares) - 1)])
        costs.update(dict(zip(keys, nnls(rows * weights[:, None], weights)[0].tolist(), strict=False)))
    return {key: float(f"{value:.4g}") for key, value in costs.items()}


def compared(gates: Measurement, costs: Mapping[str, float]) -> dict[str, float]:
    """A geometry's area and the dense workload's energy, from its gates and from the model."""
    machine, dense = gates.machine, gates.dense
    area_mm2, energy_pj = (
        sum(costs[key] * factor for key, factor in terms.items())
        for terms in (area_terms(machine), energy_terms(machine, dense.cycles, dense.counts))
    )
    return {
        "rows": machine.rows,
        "cols": machine.cols,
        "area_mm2": _area_mm2(gates, *UNITS),
        "model_area_mm2": area_mm2,
        "cycle_pj": dense.total_pj / dense.cycles,
        "model_cycle_pj": energy_pj / dense.cycles,
    }
