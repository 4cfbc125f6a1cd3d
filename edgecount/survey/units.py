"""Metric and US units. Everything inside is metres and kilograms."""

import re
from typing import Literal, NamedTuple

from edgecount.capture.typed_numbers import parse_number

_FOOT_M, _POUND_KG = 0.3048, 0.45359237
LENGTHS_M = {"m": 1.0, "cm": 0.01, "ft": _FOOT_M, "in": 0.0254, "yd": 0.9144}
WEIGHTS_KG = {"g": 0.001, "kg": 1.0, "oz": _POUND_KG / 16, "lb": _POUND_KG, "lbs": _POUND_KG}


class Units(NamedTuple):
    length: str
    length_m: float
    area: str
    area_m2: float
    weight: str
    weight_kg: float
    bin: str
    fruit_weight: str


UNITS: dict[Literal["metric", "us"], Units] = {
    "metric": Units("m", 1.0, "ha", 1e4, "t", 1000.0, "400 kg", "g"),
    "us": Units("ft", _FOOT_M, "acre", 43560 * _FOOT_M**2, "ton", 2000 * _POUND_KG, "900 lb", "oz"),
}


def quantity(text: str, known: dict[str, float], usual: str) -> float:
    """`3.5`, `3,5 m` or `12ft`. Raises ValueError."""
    parts = re.fullmatch(r"(.*?)\s*([a-z]*)", text.strip().lower(), re.DOTALL)
    if not parts or (parts[2] or usual) not in known:
        raise ValueError(f"'{text}' is not a number in {', '.join(known)}")
    return parse_number(parts[1], False) * known[parts[2] or usual]
