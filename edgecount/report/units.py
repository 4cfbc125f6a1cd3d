"""Metric and US units. Everything inside is metres and kilograms."""

import re
from typing import NamedTuple

from edgecount.common.choices import UnitSystemName
from edgecount.common.numbers import parse_number

_FOOT_M, _POUND_KG = 0.3048, 0.45359237
LENGTHS_M = {"m": 1.0, "cm": 0.01, "ft": _FOOT_M, "in": 0.0254, "yd": 0.9144}
WEIGHTS_KG = {"g": 0.001, "kg": 1.0, "oz": _POUND_KG / 16, "lb": _POUND_KG, "lbs": _POUND_KG}


class UnitSystem(NamedTuple):
    """The units that a report shows, each with its size, and those that a bare number is in."""

    length: str
    length_m: float
    area: str
    area_m2: float
    weight: str
    weight_kg: float
    fruit_weight: str
    bin_weight: str
    bin_kg: float
    """What a bin holds, unless the user says."""


UNIT_SYSTEMS: dict[UnitSystemName, UnitSystem] = {
    "metric": UnitSystem(
        length="m",
        length_m=1.0,
        area="ha",
        area_m2=1e4,
        weight="t",
        weight_kg=1000.0,
        fruit_weight="g",
        bin_weight="kg",
        bin_kg=400.0,
    ),
    "us": UnitSystem(
        length="ft",
        length_m=_FOOT_M,
        area="acre",
        area_m2=43560 * _FOOT_M**2,
        weight="ton",
        weight_kg=2000 * _POUND_KG,
        fruit_weight="oz",
        bin_weight="lb",
        bin_kg=900 * _POUND_KG,
    ),
}


def quantity(text: str, known: dict[str, float], usual: str) -> float:
    """Reads `3.5`, `3,5 m` or `12ft` by the `known` units' sizes, or raises ValueError.

    A bare number is in the `usual` unit.
    """
    parts = re.fullmatch(r"(.*?)\s*([a-z]*)", text.strip().lower(), re.DOTALL)
    if not parts or (parts[2] or usual) not in known:
        raise ValueError(f"'{text}' is not a number in {', '.join(known)}")
    return parse_number(parts[1], False) * known[parts[2] or usual]
