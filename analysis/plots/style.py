"""The look of every figure, and how one is saved."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

import matplotlib.style
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from foveate.analysis.wording import STAGE_LABELS

PAGE_WIDTH_IN = 7.0

# The sensor is warm, the links are green and the SoC is blue; neighbours also differ in lightness.
STAGE_COLOURS = {
    "exposure": "#F0C63C",
    "readout": "#D55E00",
    "tsv": "#7A3B00",
    "mipi": "#009E73",
    "uplink": "#A6DBA0",
    "hold": "#F4B69B",
    "dram": "#332288",
    "isp": "#882255",
    "eye_camera": "#CC79A7",
    "esnet": "#7CC4EE",
    "segmentation": "#0063A0",
    "display": "#444444",
    "idle": "#BBBBBB",
}

_STYLE = Path(__file__).with_name("foveate.mplstyle")
# Without dates, the same input gives the same file.
_METADATA: dict[str, dict[str, None]] = {"pdf": {"CreationDate": None}, "svg": {"Date": None}}


@contextmanager
def styled() -> Iterator[None]:
    """Figures are drawn and saved inside this. Users' names are never parsed as maths."""
    with matplotlib.style.context(["default", _STYLE, {"text.parse_math": False}]):
        yield


def new_figure(height_in: float, width_in: float = PAGE_WIDTH_IN) -> Figure:
    return Figure(figsize=(width_in, height_in), layout="constrained")


def stage_legend(figure: Figure, stages: Iterable[str]) -> None:
    handles = [Patch(color=STAGE_COLOURS[stage], label=STAGE_LABELS[stage]) for stage in stages]
    rows = -(-len(handles) // max(1, int(figure.get_figwidth() / 1.05)))
    figure.legend(handles=handles, loc="outside upper center", ncols=-(-len(handles) // max(rows, 1)))


def save(figure: Figure, folder: Path, name: str, formats: Iterable[str] = ("png", "pdf")) -> None:
    for extension in formats:
        figure.savefig(folder / f"{name}.{extension}", metadata=_METADATA.get(extension))
        # The layout is the slow part, and the next format can keep it.
        figure.set_layout_engine("none")
