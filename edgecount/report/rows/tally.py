"""Each row's fruit, with every place on each side of it taken from one visit only."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from scipy.ndimage import maximum_filter1d

from edgecount.report.rows.layout import Block, Row, Visit, fruit_during
from edgecount.report.rows.overlap import ahead_s, at_once, seen_by_both, span_s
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
        self._overlaps: dict[tuple[PassRecord, PassRecord], np.ndarray] = {}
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
                located |= any(block.is_schematic for block in blocks)
                self.left_out["outside_rows"] += int(located.sum())
                self.left_out["no_position"] += int((1 - located).sum())

    @property
    def count(self) -> int:
        """The fruit in all the rows."""
        return sum(row.count for row in self.rows)

    def _side(self, index: int, visits: list[Visit]) -> SideTally:
        """The visit that saw the most comes first, and of two alike, the later.

        Cameras that looked at the side at once are one visit, which saw where they all did.
        """
        tally = self.rows[index]
        groups = at_once(visits)
        views = [np.all([_view(tally, visit) for visit in group], 0) for group in groups]

        def rank(number: int) -> tuple[float, int, float]:
            tenths = round(_ALIKE_TENTHS * views[number].mean())
            return tenths, len(groups[number]), span_s(groups[number][0])[0]

        ranked = sorted(range(len(groups)), key=rank, reverse=True)
        owner = np.full(len(views[0]), -1)
        if tally.row.line is None:  # seconds of two videos do not line up
            owner[:], seen = ranked[0], views[ranked[0]]
        else:
            for number in ranked:
                owner[(owner < 0) & views[number]] = number
            for number in ranked:  # a camera sees a little way past where it has been
                reach = round(_HALF_VIEW * groups[number][0].camera.mount.distance_m / CELL)
                owner[(owner < 0) & maximum_filter1d(views[number], 2 * reach + 1)] = number
            seen = owner >= 0
        kept = []
        for number, group in enumerate(groups):
            for along, is_blind in (self._take_fruit(index, visit, group) for visit in group):
                cells = tally.cells(along)
                is_repeat = (owner[cells] >= 0) & (owner[cells] != number)
                is_unseen = ~is_repeat & ~seen[cells] & (is_blind | tally.block.mapped)
                self.left_out["driven_again"] += int(is_repeat.sum())
                self.left_out["not_seen"] += int(is_unseen.sum())
                kept.append(along[~is_repeat & ~is_unseen])
        return SideTally(np.concatenate(kept), seen)

    def _take_fruit(
        self, index: int, visit: Visit, group: list[Visit]
    ) -> tuple[np.ndarray, np.ndarray]:
        """Where the visit's own fruit is along the row, and whether a camera was blind there."""
        camera, length = visit.camera, self.rows[index].row.length
        during = fruit_during(camera, visit.times_s)
        along = np.interp(camera.fruit_s[during], visit.times_s, visit.along)
        row_of = self.row_of[camera][during]
        taken = (row_of < 0) & (along > -_OVERHANG) & (along < length + _OVERHANG)
        row_of[taken] = index
        for other in group[: group.index(visit)]:
            if (pair := (camera, other.camera)) not in self._overlaps:
                self._overlaps[pair] = seen_by_both(*pair, ahead_s(other, visit))
            is_shared = taken & self._overlaps[pair][during]
            self.left_out["seen_by_two_cameras"] += int(is_shared.sum())
            taken &= ~is_shared
        times_s = camera.fruit_s[during][taken]
        is_blind = np.any([one.camera.was_blind(times_s + ahead_s(one, visit)) for one in group], 0)
        return along[taken].clip(0, length), is_blind


def _view(tally: RowTally, visit: Visit) -> np.ndarray:
    """Whether the camera was seeing at each cell."""
    inside = (visit.along >= -CELL) & (visit.along <= tally.row.length + CELL)
    cells = tally.cells(visit.along[inside & visit.camera.was_seeing(visit.times_s)])
    return np.bincount(cells, minlength=len(tally.cell_edges) - 1) > 0
