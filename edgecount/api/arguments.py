"""The types and limits of the arguments that several functions share, and reading typed ones."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any, TypeAlias, TypeVar

from pydantic import Field

from edgecount.common.choices import ZOOM_LIMITS
from edgecount.common.errors import UsageError, refuse_if

T = TypeVar("T")

Many: TypeAlias = T | Sequence[T] | None
"""What a repeatable flag takes: one value, several, or none."""
AnyPath = str | Path
Positive = Annotated[float, Field(gt=0)]
Zoom = Annotated[float, Field(ge=ZOOM_LIMITS[0], le=ZOOM_LIMITS[1])]
Score = Annotated[float, Field(gt=0, le=1)]
Megabytes = Annotated[int, Field(ge=0)]
OffsetM = Annotated[float, Field(ge=-20, le=20)]
DistanceM = Annotated[float, Field(gt=0, le=20)]
CameraWidth = Annotated[int, Field(ge=320, le=4096)]
ShutterMs = Annotated[float, Field(gt=0, le=100)]
Gain = Annotated[float, Field(gt=0, le=1000)]

_SIDE_STEP, _SMALLEST_SIDE, _LARGEST_SIDE = 32, 64, 4096
InputSide = Annotated[int, Field(ge=_SMALLEST_SIDE, le=_LARGEST_SIDE, multiple_of=_SIDE_STEP)]

_LONGEST_SOAK_HOURS = 8
_SECONDS_IN = {"s": 1, "m": 60, "h": 3600}


def many(value: Any) -> list[Any]:
    """Gives what a repeatable argument was given as a list."""
    if value is None:
        return []
    return list(value) if isinstance(value, Sequence) and not isinstance(value, str) else [value]


def as_paths(value: Many[AnyPath]) -> list[Path]:
    """Gives the paths that a repeatable argument was given."""
    return list(map(Path, many(value)))


def as_path(value: AnyPath | None) -> Path | None:
    """Gives the path that an optional argument was given."""
    return None if value is None else Path(value)


def input_size(text: str) -> tuple[int, int]:
    """Reads a network's width and height from text such as 1024x768."""
    if not (found := re.fullmatch(r"(\d+) *x *(\d+)", text.strip().lower())):
        raise UsageError(f"--size is '{text}'; write width and height, as in 1024x768.")
    width, height = int(found[1]), int(found[2])
    for side in (width, height):
        refuse_if(
            side % _SIDE_STEP or not _SMALLEST_SIDE <= side <= _LARGEST_SIDE,
            f"{side} is not a multiple of {_SIDE_STEP} from {_SMALLEST_SIDE} to {_LARGEST_SIDE}.",
        )
    return width, height


def soak_seconds(text: str) -> float:
    """Reads a time such as 90s, 20m, 20 min or 1.5h. A bare number could be any of them."""
    form = r"(\d+(?:\.\d+)?) *(s|sec|second|m|min|minute|h|hour)s?"
    parts = re.fullmatch(form, text.strip().lower())
    if not parts or text.lower().endswith("ms"):
        raise UsageError(f"'{text}' is not a time. Write it as 90s, 20m or 1.5h.")
    seconds = float(parts[1]) * _SECONDS_IN[parts[2][0]]
    refuse_if(
        not 0 < seconds <= _LONGEST_SOAK_HOURS * _SECONDS_IN["h"],
        f"{text} is not between 0 and {_LONGEST_SOAK_HOURS} hours.",
    )
    return seconds
