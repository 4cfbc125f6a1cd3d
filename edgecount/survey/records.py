"""The small values that a survey keeps. Their fields are its columns' names."""

import hashlib
from collections.abc import Iterable, Sequence
from typing import Literal, NamedTuple

from edgecount.common import defaults

Side = Literal["left", "right", "unknown"]
Clock = Literal["gps", "system"]

LIVE = "live"
"""The key of the one drive that holds all that a unit's cameras recorded."""

# The causes of gaps that are not a camera's own.
NO_OVERLAP = "the pictures do not overlap"
NOT_RECORDING = "the unit was not recording"


class Mount(NamedTuple):
    """Where a camera is on the vehicle."""

    side: Side = "unknown"
    """Which way the camera looks, as the driver sits."""
    ahead_m: float = 0.0
    """From the antenna forwards to the camera."""
    aside_m: float = 0.0
    """From the antenna to the camera, towards the side that it looks."""
    distance_m: float = defaults.DISTANCE_M
    """From the camera to the row."""


class Position(NamedTuple):
    """Where the antenna was, at a time along the drive."""

    time_s: float
    latitude: float
    longitude: float
    quality: str


class RowMark(NamedTuple):
    """The driver's name for the row that begins at that time."""

    time_s: float
    name: str


class DriveLog(NamedTuple):
    """What is known of a drive apart from its pictures."""

    positions: Sequence[Position] = ()
    utc_at_zero: float | None = None
    clock: Clock = "gps"
    marks: Sequence[RowMark] = ()


class Look(NamedTuple):
    """A moment at which the camera was seeing."""

    frame: int
    time_s: float
    moved: float
    """How far the scene had gone by, in widths of the picture."""
    flaw: str | None
    unfamiliar: bool | None = None


class Keyframe(NamedTuple):
    """A picture that is kept, to be audited or counted again."""

    frame: int
    time_s: float
    points: str
    """JSON: the track, x and y of each detection."""
    jpeg: bytes


class Piece(NamedTuple):
    """A sample of what a pass was read from. `scanning.copies` says how they are compared."""

    name: str
    size: int
    digest: str


def track_digest(positions: Iterable[Position]) -> str | None:
    """Gives a short hash of the positions, by which two GPS logs are told apart, or None."""
    numbers = [(float(p.time_s), float(p.latitude), float(p.longitude)) for p in positions]
    return hashlib.sha256(repr(sorted(numbers)).encode()).hexdigest()[:16] if numbers else None
