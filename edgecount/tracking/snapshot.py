"""What a tracker hands over to be stored, so that a pass can carry on after a power cut."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from edgecount.tracking.interface import Fruit

Arrays = Mapping[str, np.ndarray]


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


def prefixed(prefix: str, arrays: Arrays) -> dict[str, np.ndarray]:
    """Gives the arrays under names that `within` finds."""
    return {f"{prefix}.{name}": value for name, value in arrays.items()}
