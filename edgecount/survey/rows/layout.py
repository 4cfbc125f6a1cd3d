"""Blocks, their rows, and which camera passed which side of a row when."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import shapely

from edgecount.survey.passes import DriveRecord, Pass
from edgecount.survey.rows.ground import as_line, as_points, compass, places_of
from edgecount.survey.rows.track import Leg

_RUN_OUT_M = 200.0


@dataclass(eq=False)
class Visit:
    drive: DriveRecord
    camera: Pass
    side: str
    times_s: np.ndarray
    along: np.ndarray
    """Where the camera was along the row at those times."""
    leg: Leg | None = None


@dataclass(eq=False)
class Row:
    """With no `line`, it has no place, and its lengths are seconds of video."""

    name: str
    line: shapely.LineString | None
    length: float
    visits: list[Visit] = field(default_factory=list)

    @cached_property
    def _endless(self) -> shapely.LineString:
        places = places_of(self.line)
        out = places[[0, -1]] - places[[1, -2]]
        before, after = places[[0, -1]] + _RUN_OUT_M * out / np.abs(out)
        return as_line(np.r_[before, places, after])

    def along(self, places: np.ndarray) -> np.ndarray:
        """Negative before the row's start."""
        return np.asarray(shapely.line_locate_point(self._endless, as_points(places))) - _RUN_OUT_M

    def at(self, along: np.ndarray, left_m: float = 0.0) -> np.ndarray:
        """The places there, or that far to the row's left."""
        corners = places_of(self._endless)
        way = np.r_[0, np.abs(np.diff(corners)).cumsum()] - _RUN_OUT_M
        ahead = np.interp(along + 0.5, way, corners) - np.interp(along - 0.5, way, corners)
        return np.asarray(np.interp(along, way, corners) + 1j * left_m * ahead / np.abs(ahead))

    @cached_property
    def direction(self) -> complex:
        start, end = places_of(self.line)[[0, -1]]
        return complex((end - start) / abs(end - start))

    @property
    def sides(self) -> tuple[str, str]:
        """The names of its left and its right."""
        return compass(1j * self.direction), compass(-1j * self.direction)

    @property
    def start_name(self) -> str:
        return compass(-self.direction)

    def add_visit(self, leg: Leg, camera: Pass) -> None:
        lens = leg.places + camera.mount.ahead_m * leg.facing * leg.axes
        view = looks_left(leg, camera) * 1j * leg.axes.mean()
        side = self.sides[int((view / self.direction).imag > 0)]
        self.visits.append(Visit(leg.drive, camera, side, leg.times_s, self.along(lens), leg))


@dataclass(eq=False)
class Block:
    name: str
    rows: list[Row]
    spacing_m: float | None = None
    """None if it cannot be told, as from one alley."""

    @property
    def mapped(self) -> bool:
        return self.rows[0].line is not None


def placed_cameras(leg: Leg) -> list[Pass]:
    """Those that were running during it."""
    first_s, last_s = leg.times_s[[0, -1]]
    running = (p for p in leg.drive.passes if p.look_s[0] < last_s and p.look_s[-1] > first_s)
    return [camera for camera in running if camera.mount.side != "unknown"]


def looks_left(leg: Leg, camera: Pass) -> int:
    """1 if it looks to the left of the rows' direction, and -1 if to the right."""
    return leg.facing * (1 if camera.mount.side == "left" else -1)


def reach_m(legs: list[Leg]) -> float:
    reaches = [c.mount.aside_m + c.mount.distance_m for leg in legs for c in placed_cameras(leg)]
    return max(float(np.median(reaches)), 0.6)


def fruit_during(camera: Pass, times_s: np.ndarray) -> slice:
    return slice(
        camera.fruit_s.searchsorted(times_s[0]), camera.fruit_s.searchsorted(times_s[-1], "right")
    )
