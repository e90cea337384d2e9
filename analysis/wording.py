"""How stages and figures are named and rounded, in tables, plots and reports alike."""

import math

STAGE_LABELS = {
    "exposure": "Exposure",
    "readout": "ADC readout",
    "tsv": "TSV or wire",
    "mipi": "MIPI",
    "uplink": "Uplink",
    "hold": "Analog hold",
    "dram": "DRAM",
    "isp": "ISP",
    "eye_camera": "Eye camera",
    "esnet": "ESNet",
    "segmentation": "Segmentation",
    "display": "Display",
    "idle": "Idle",
}


def rounded(value: float | None, digits: int = 3) -> str:
    """At least `digits` significant digits, and an exponent only for a very small value."""
    if value is None or math.isnan(value):
        return "–"
    if value == 0:
        return "0"
    if abs(value) < 1e-4:
        return f"{value:.1e}"
    magnitude = math.floor(math.log10(abs(float(f"{value:.{digits}g}"))))
    return f"{value:,.{max(0, digits - 1 - magnitude)}f}"


def percent(fraction: float) -> str:
    if 0.995 <= fraction < 1 - 1e-9:
        return ">99%"
    return "<1%" if 0 < fraction < 0.005 else f"{fraction:.0%}"
