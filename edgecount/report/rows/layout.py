"""Blocks, their rows, and which camera passed which side of a row when."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import shapely

from edgecount.report.rows.ground import as_line, as_points, compass, places_of
from edgecount.report.rows.track import Leg
from edgecount.survey.reader import DriveRecord, PassRecord

_RUN_OUT_M = 200.0  # a row's line is drawn on this far, to place what is beyond its ends
_LEAST_REACH_M = 0.6  # half of the narrowest alley


@dataclass(eq=False)
class Visit:
    """One camera's way past one side of a row."""

    drive: DriveRecord
    camera: PassRecord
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
    side_names: tuple[str, str] | None = None
    """Where its line is only schematic, and so has no points of the compass."""

    @cached_property
    def _endless(self) -> shapely.LineString:
        places = places_of(self.line)
        out = places[[0, -1]] - places[[1, -2]]
        before, after = places[[0, -1]] + _RUN_OUT_M * out / np.abs(out)
        return as_line(np.r_[before, places, after])

    def along(self, places: np.ndarray) -> np.ndarray:
        """Gives how far along the row each place is, which is negative before its start."""
        return np.asarray(shapely.line_locate_point(self._endless, as_points(places))) - _RUN_OUT_M

    def at(self, along: np.ndarray, left_m: float = 0.0) -> np.ndarray:
        """Gives the places that far along the row, and `left_m` to its left."""
        corners = places_of(self._endless)
        way = np.r_[0, np.abs(np.diff(corners)).cumsum()] - _RUN_OUT_M
        ahead = np.interp(along + 0.5, way, corners) - np.interp(along - 0.5, way, corners)
        return np.asarray(np.interp(along, way, corners) + 1j * left_m * ahead / np.abs(ahead))

    @cached_property
    def direction(self) -> complex:
        """From its start to its end, at length 1."""
        start, end = places_of(self.line)[[0, -1]]
        return complex((end - start) / abs(end - start))

    @property
    def sides(self) -> tuple[str, str]:
        """The names of its left and its right."""
        return self.side_names or (compass(1j * self.direction), compass(-1j * self.direction))

    @property
    def start_name(self) -> str:
        """The point of the compass that its start lies at."""
        return "near" if self.side_names else compass(-self.direction)

    def add_visit(self, leg: Leg, camera: PassRecord) -> None:
        """Notes that this camera looked at the row during this leg."""
        lens = leg.places + camera.mount.ahead_m * leg.facing * leg.axes
        view = looks_left(leg, camera) * 1j * leg.axes.mean()
        side = self.sides[int((view / self.direction).imag > 0)]
        self.visits.append(Visit(leg.drive, camera, side, leg.times_s, self.along(lens), leg))


@dataclass(eq=False)
class Block:
    """Rows that lie side by side, or that have no place and come from one survey."""

    name: str
    rows: list[Row]
    spacing_m: float | None = None
    """None if it cannot be told, as from one alley."""
    is_schematic: bool = False
    """Whether its rows have lengths in metres, but lie on no real ground."""

    @property
    def mapped(self) -> bool:
        """Whether its rows have places."""
        return self.rows[0].line is not None


def placed_cameras(leg: Leg) -> list[PassRecord]:
    """Gives the cameras that were running during the leg, and whose side is known."""
    first_s, last_s = leg.times_s[[0, -1]]
    running = (p for p in leg.drive.passes if p.look_s[0] < last_s and p.look_s[-1] > first_s)
    return [camera for camera in running if camera.mount.side != "unknown"]


def looks_left(leg: Leg, camera: PassRecord) -> int:
    """Gives 1 if the camera looks to the left of the rows' direction, and -1 if to the right."""
    return leg.facing * (1 if camera.mount.side == "left" else -1)


def reach_m(legs: list[Leg]) -> float:
    """Gives the usual distance from the antenna to the row, by these legs' mounts."""
    reaches = [c.mount.aside_m + c.mount.distance_m for leg in legs for c in placed_cameras(leg)]
    return max(float(np.median(reaches)), _LEAST_REACH_M)


def fruit_during(camera: PassRecord, times_s: np.ndarray) -> slice:
    """Gives the slice of the camera's `fruit_s` from the first of these times to the last."""
    return slice(
        camera.fruit_s.searchsorted(times_s[0]), camera.fruit_s.searchsorted(times_s[-1], "right")
    )
