"""Each row's fruit, with every place on each side of it taken from one visit only."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from scipy.ndimage import maximum_filter1d

from edgecount.report.rows.layout import Block, Row, Visit, fruit_during
from edgecount.report.rows.track import GpsTrack
from edgecount.survey.reader import DriveRecord, PassRecord

CELL = 0.5
"""Metres, or seconds in a row that has no place."""

_OVERHANG = 3.0  # metres past a row's end from which its last tree is still in view
_HALF_VIEW = 0.7  # of the camera's distance, for a lens of 70 degrees
_ALIKE_TENTHS = 10  # visits that saw the same tenths of a row are alike, and the later wins
_ENOUGH_SEEN = 0.5  # of one side, for a stretch to have a load


@dataclass(eq=False)
class SideTally:
    """The fruit on one side of a row, and what was seen of it."""

    along: np.ndarray
    """Of each fruit."""
    seen: np.ndarray
    """For each cell."""


@dataclass(eq=False)
class Stretches:
    """Arrays, with one value for each stretch of a row. All its sides are taken together."""

    edges: np.ndarray
    count: np.ndarray
    seen: np.ndarray
    """Length, summed over the sides."""

    def counts_where_seen(self) -> list[int | None]:
        """Gives each stretch's count, or None where it was not seen."""
        pairs = zip(self.count.tolist(), self.seen.tolist(), strict=True)
        return [count if count or seen else None for count, seen in pairs]

    @property
    def load(self) -> np.ndarray:
        """Fruit a unit of length on one side; NaN where too little was seen."""
        enough = self.seen >= _ENOUGH_SEEN * np.diff(self.edges)
        return np.where(enough, self.count / np.maximum(self.seen, 1e-9), np.nan)


@dataclass(eq=False)
class RowTally:
    """One row's fruit, by its sides."""

    block: Block
    row: Row
    sides: dict[str, SideTally] = field(default_factory=dict)

    @cached_property
    def cell_edges(self) -> np.ndarray:
        """The ends of the cells by which it is seen or not."""
        return np.linspace(0, self.row.length, max(1, round(self.row.length / CELL)) + 1)

    def cells(self, along: np.ndarray) -> np.ndarray:
        """Gives the cell that each of these places along the row is in."""
        return np.asarray(self.cell_edges[1:-1].searchsorted(along))

    @property
    def count(self) -> int:
        """Its fruit on all sides."""
        return sum(len(side.along) for side in self.sides.values())

    def edges(self, length: float) -> np.ndarray:
        """Gives the ends of its stretches of that length. The last takes up the remainder."""
        return np.append(
            np.arange(max(1, round(self.row.length / length))) * length, self.row.length
        )

    def stretches(self, edges: np.ndarray, only: str | None = None) -> Stretches:
        """Gives the fruit between each two of `edges`, on all sides or `only` that one."""
        count, seen = np.zeros(len(edges) - 1, int), np.zeros(len(edges) - 1)
        for name, side in self.sides.items():
            if only in (None, name):
                count += np.histogram(side.along, edges)[0]
                so_far = np.r_[0, (side.seen * np.diff(self.cell_edges)).cumsum()]
                seen += np.diff(np.interp(edges, self.cell_edges, so_far))
        return Stretches(edges, count, seen)


class Tally:
    """Of one date's drives. `left_out` says why the rest of their fruit is in no row."""

    def __init__(
        self, blocks: list[Block], drives: list[DriveRecord], tracks: list[GpsTrack]
    ) -> None:
        self._drives, self.left_out = set(drives), Counter[str]()
        cameras = [camera for drive in drives for camera in drive.passes]
        self.row_of: dict[PassRecord, np.ndarray] = {
            c: np.full(len(c.fruit_s), -1) for c in cameras
        }
        """For each fruit, its row's index in `rows`, also if it is a repeat; or else -1."""
        self.raw_count = sum(len(camera.fruit_s) for camera in cameras)
        self.rows = [RowTally(block, row) for block in blocks for row in block.rows]
        for index, tally in enumerate(self.rows):
            by_side = defaultdict(list)
            for visit in tally.row.visits:
                if visit.drive in self._drives:
                    by_side[visit.side].append(visit)
            for name in sorted(by_side):
                tally.sides[name] = self._side(index, by_side[name])
        for drive in drives:
            spans = np.ravel([t.times_s[[0, -1]] for t in tracks if t.drive is drive])
            for camera in drive.passes:
                located = spans.searchsorted(camera.fruit_s[self.row_of[camera] < 0]) % 2
                self.left_out["outside_rows"] += int(located.sum())
                self.left_out["no_position"] += int((1 - located).sum())

    @property
    def count(self) -> int:
        """The fruit in all the rows."""
        return sum(row.count for row in self.rows)

    def _side(self, index: int, visits: list[Visit]) -> SideTally:
        """The visit that saw the most comes first, and of two alike, the later."""
        tally, views = self.rows[index], {}
        for visit in visits:
            inside = (visit.along >= -CELL) & (visit.along <= tally.row.length + CELL)
            cells = tally.cells(visit.along[inside & visit.camera.was_seeing(visit.times_s)])
            views[visit] = np.bincount(cells, minlength=len(tally.cell_edges) - 1) > 0

        def rank(visit: Visit) -> tuple[float, float]:
            start_s = float(visit.times_s[0])
            return round(_ALIKE_TENTHS * views[visit].mean()), visit.drive.utc(start_s) or start_s

        ranked = sorted(visits, key=rank, reverse=True)
        owner, seen = (
            np.full(len(tally.cell_edges) - 1, -1),
            np.zeros(len(tally.cell_edges) - 1, bool),
        )
        for number, visit in enumerate(ranked):
            if tally.row.line is None and number:  # seconds of two videos do not line up
                owner[owner < 0] = 0
                break
            owner[(owner < 0) & views[visit]] = number
            reach = (
                round(_HALF_VIEW * visit.camera.mount.distance_m / CELL) if tally.row.line else 0
            )
            seen |= maximum_filter1d(views[visit], 2 * reach + 1)
        kept = []
        for number, visit in enumerate(ranked):
            along = self._take_fruit(index, visit)
            cells = tally.cells(along)
            owner[cells[owner[cells] < 0]] = number
            kept.append(along[owner[cells] == number])
            self.left_out["driven_again"] += len(along) - len(kept[-1])
        return SideTally(np.concatenate(kept), seen)

    def _take_fruit(self, index: int, visit: Visit) -> np.ndarray:
        during, length = fruit_during(visit.camera, visit.times_s), self.rows[index].row.length
        along = np.interp(visit.camera.fruit_s[during], visit.times_s, visit.along)
        row_of = self.row_of[visit.camera][during]
        taken = (row_of < 0) & (along > -_OVERHANG) & (along < length + _OVERHANG)
        row_of[taken] = index
        return np.asarray(along[taken].clip(0, length))
