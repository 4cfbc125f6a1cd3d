"""What a tracker hands over to be stored, so that a pass can carry on after a power cut."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, is_dataclass
from functools import cache
from types import NoneType
from typing import Any, NamedTuple, TypeVar, get_args, get_type_hints

import numpy as np

from edgecount.tracking.interface import Fruit

Arrays = Mapping[str, np.ndarray]
Value = TypeVar("Value")

COUNTED_IN_VIEW = "counted_in_view"
"""In a state whose memory can no longer be read, the boxes of the last frame's counted fruit."""


@dataclass(frozen=True)
class Totals:
    """The part of a snapshot that any tracker can carry on from."""

    frames: int
    identities: int
    """The highest that has been given out."""
    counted: int
    behind: int
    breaks: list[int]
    moved_xy: tuple[float, float]
    """How far the scene had gone by, in widths of the picture."""


class SnapshotPart(NamedTuple):
    """Some of the fruit in a tracker's memory. A part never changes, so it is stored only once."""

    arrays: Arrays
    counted: list[Fruit]
    """That of its fruit which is counted so far."""


@dataclass(frozen=True)
class Snapshot:
    """Only a tracker of this name and version can read `state` and the parts' arrays."""

    tracker: str
    version: int
    totals: Totals
    state: Arrays
    parts: Mapping[int, SnapshotPart]
    """All the fruit that has not gone to the tracker's callback yet, by keys of its choosing."""


def within(prefix: str, arrays: Arrays) -> dict[str, np.ndarray]:
    """Gives the arrays whose names start with `prefix` and a dot, without that start."""
    start = f"{prefix}."
    return {name[len(start) :]: value for name, value in arrays.items() if name.startswith(start)}


def _field_types(kind: Any) -> dict[str, Any]:
    """The fields of a dataclass or a named tuple, without their None. Anything else has none."""
    if not (is_dataclass(kind) or hasattr(kind, "_fields")):
        return {}
    hints = get_type_hints(kind).items()
    return {name: get_args(hint)[0] if NoneType in get_args(hint) else hint for name, hint in hints}


_fields_of: Callable[[Any], dict[str, Any]] = cache(_field_types)


def flattened(value: Any, but: Collection[str] = ()) -> dict[str, np.ndarray]:
    """Gives a copy of each field as an array, with dotted names for the fields of fields."""
    arrays: dict[str, np.ndarray] = {}
    for name, kind in _fields_of(type(value)).items():
        if name in but or (part := getattr(value, name)) is None:
            continue
        if _fields_of(kind):
            arrays |= {f"{name}.{inner}": array for inner, array in flattened(part).items()}
        else:
            arrays[name] = np.array(part)
    return arrays


def rebuilt(kind: type[Value], arrays: Arrays, **given: Any) -> Value:
    """Makes again what was `flattened`, with the fields that were left out `given`."""
    values: dict[str, Any] = {}
    for name, own_kind in _fields_of(kind).items():
        if name in arrays:
            values[name] = arrays[name].copy() if own_kind is np.ndarray else arrays[name].item()
        else:
            inner = within(name, arrays)
            values[name] = rebuilt(own_kind, inner) if inner else None
    return kind(**values | given)
