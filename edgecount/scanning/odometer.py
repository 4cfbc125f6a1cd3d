"""Where the vehicle is at each frame's time, for the tracker to put metres to its depths."""

import bisect
import math
from collections.abc import Iterable

from edgecount.survey.records import Position

_METRES_A_DEGREE = 111_200  # of latitude, to within a percent
_LONGEST_WAIT_S = 2.0  # from a fix


class Odometer:
    """Keeps positions in order of time. One thread may add to it while others ask."""

    def __init__(self, positions: Iterable[Position] = (), keeps_only_last: bool = False) -> None:
        self._fixes: list[tuple[float, complex]] = []
        self._keeps_only_last = keeps_only_last
        self._first: Position | None = None
        for position in positions:
            self.add(position)

    def add(self, position: Position) -> None:
        """Takes the next position."""
        first = self._first = self._first or position
        east = (position.longitude - first.longitude + 180) % 360 - 180
        north = position.latitude - first.latitude
        place = complex(east * math.cos(math.radians(first.latitude)), north) * _METRES_A_DEGREE
        if self._keeps_only_last:
            self._fixes = [(position.time_s, place)]
        else:
            self._fixes.append((position.time_s, place))

    def place_m(self, time_s: float) -> complex | None:
        """Gives metres east and north as x + yj, or None where the GPS had no fix."""
        fixes = self._fixes
        after = bisect.bisect(fixes, time_s, key=lambda fix: fix[0])
        near = [
            fix
            for fix in fixes[max(after - 1, 0) : after + 1]
            if abs(fix[0] - time_s) < _LONGEST_WAIT_S
        ]
        if len(near) < 2:
            return near[0][1] if near else None
        (before_s, before), (after_s, later) = near
        return before + (later - before) * (time_s - before_s) / (after_s - before_s)
