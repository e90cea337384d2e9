"""Field types that read values as people write them, and can say what they accept."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

from annotated_types import Ge, GroupedMetadata, Le, MinLen
from pydantic import BaseModel, BeforeValidator, ConfigDict, StringConstraints

MAX_SIDE_PX = 16_384

_THOUSANDS = re.compile(r"([1-9]|1[0-6]),[0-9]{3}")


class Section(BaseModel):
    """A frozen group of keys."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, coerce_numbers_to_str=True)


@dataclass(frozen=True)
class Accepts:
    """Field metadata: the valid values, in words, for error messages."""

    text: str


class Ambiguous(ValueError):
    """A value with two readings. The message says which, and how to write it."""


def _number(value: Any) -> Any:
    if isinstance(value, bool):
        raise ValueError("not a number")
    return float(value) if isinstance(value, str) else value


def _size(value: Any) -> Any:
    if isinstance(value, str):
        if _THOUSANDS.fullmatch(value.strip()):
            raise Ambiguous("the comma may mark thousands or part two sides; write WIDTHxHEIGHT")
        value = re.split(r"\s*[xX×,]\s*", value.strip())
    if not isinstance(value, list | tuple):
        value = [value]
    return [*value, *value] if len(value) == 1 else value


def _word(value: Any) -> Any:
    return value.strip().lower().replace("_", "-") if isinstance(value, str) else value


def _names(value: Any) -> Any:
    names = value if isinstance(value, list | tuple) else [value]
    return [word for name in names for word in str(name).split(",")]


def _network_name(value: Any) -> Any:
    return value.strip() if isinstance(value, str) and ":" in value else _word(value)


@dataclass(frozen=True)
class Within(GroupedMetadata):
    """Field metadata for a number in a closed range: `Annotated[int, Within(1, 64)]`."""

    low: float
    high: float

    def __iter__(self) -> Iterator[object]:
        yield Ge(self.low)
        yield Le(self.high)
        yield BeforeValidator(_number)


AnyCase = BeforeValidator(_word)
"""Field metadata for a choice of words: `Per-ADC` and `per_adc` mean `per-adc`."""

_Side = Annotated[int, Within(1, MAX_SIDE_PX)]
Size = Annotated[
    tuple[_Side, _Side],
    BeforeValidator(_size),
    Accepts(f"a size [width, height] with each side a whole number from 1 to {MAX_SIDE_PX:,}"),
]
Amount = Annotated[float, Within(0, 1e9)]
Rate = Annotated[float, Within(1e-3, 1e9)]
NetworkName = Annotated[
    str,
    StringConstraints(min_length=1),
    BeforeValidator(_network_name),
    Accepts("a network's name or package.module:factory"),
]
SchemeNames = Annotated[
    tuple[str, ...], BeforeValidator(_names), MinLen(1), Accepts("a list of schemes, such as [solo, sub+acc]")
]
WeightsName = Annotated[
    str,
    StringConstraints(min_length=1, strip_whitespace=True),
    BeforeValidator(lambda value: str(value) if isinstance(value, Path) else value),
    Accepts("the name of shipped weights, or a file that `foveate train` wrote"),
]
FinishedNetworkName = Annotated[
    str,
    StringConstraints(min_length=1, strip_whitespace=True),
    BeforeValidator(lambda value: str(value) if isinstance(value, Path) else value),
    Accepts("shipped weights, a weights file, an .onnx file, package.module:factory"),
]
