"""A small synthetic block, driven with two cameras and GPS. All of it is simulated."""

from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np

from edgecount.common.csv_files import write_csv
from edgecount.sources.frames import Frame, FrameSource, frame_of
from edgecount.sources.mot import SequenceInfo
from edgecount.survey.records import Position
from edgecount.synthetic.orchard import backdrop, draw_trees
from edgecount.synthetic.route import on_earth, serpentine

ROWS, LENGTH_M, SPACING_M, TREE_M = 5, 16, 3.5, 2
STRETCH_M = 4

_SIZE_WH, _PX_A_METRE, _RADIUS_PX = (1024, 448), 400, 13
_SPEED_M_S, _FPS, _BEARING = 1.5, 2.0, 24
_HIDDEN = 1.4  # fruit on the trees for each that shows from either side
_DEAD = {"left": (2, 5.0, 11.0)}  # a camera that drops out: in which alley, and between what metres


class DemoBlock:
    """The block's route, and the fruit on each of its trees."""

    def __init__(self) -> None:
        self.route = serpentine(range(ROWS + 1), LENGTH_M, SPACING_M)
        row, tree = np.mgrid[:ROWS, : LENGTH_M // TREE_M]
        vigour = 0.75 + 0.06 * row + 0.4 * np.sin(0.6 * tree + 0.5 * row)
        self.shown = np.random.default_rng(0).poisson(34 * vigour[..., None], (*row.shape, 2))
        """For each row, tree and side."""

    def positions(self) -> list[Position]:
        """Gives the drive's track, as an RTK receiver would."""
        times_s = np.arange(0, self.route.way_m[-1] / _SPEED_M_S, 0.2)
        places = np.interp(times_s * _SPEED_M_S, self.route.way_m, self.route.places)
        places += np.random.default_rng(1).normal(0, 0.02, (len(places), 2)) @ [1, 1j]
        fixes = zip(times_s, *on_earth(places, _BEARING), strict=True)
        return [Position(time_s, north, east, "rtk") for time_s, north, east in fixes]

    def write_hand_counts(self, path: Path) -> None:
        """Writes simulated hand counts of every second stretch."""
        rng, trees = np.random.default_rng(2), STRETCH_M // TREE_M
        on_trees = _HIDDEN * self.shown.reshape(ROWS, -1, 2 * trees).sum(2)
        picks = [divmod(n, on_trees.shape[1]) for n in range(1, on_trees.size, 2)]
        lines = [(ROWS - r, s + 1, round(on_trees[r, s] * rng.normal(1, 0.07))) for r, s in picks]
        write_csv(path, ("row", "stretch", "count"), sorted(lines))

    def wall(self, row: int, look: int) -> np.ndarray:
        """Draws one side of a row, with a picture's width of headland at each end."""
        width, height = _SIZE_WH
        rng = np.random.default_rng([row + 1, look + 1])
        bgr = backdrop((LENGTH_M * _PX_A_METRE + 4 * width, height), rng)
        for tree, count in enumerate(self.shown[row, :, int(look > 0)] if 0 <= row < ROWS else ()):
            left = 2 * width + tree * TREE_M * _PX_A_METRE
            draw_trees(bgr[:, left : left + TREE_M * _PX_A_METRE], rng, count, _RADIUS_PX)
        return np.asarray(cv2.GaussianBlur(bgr, (0, 0), 0.5))


class DemoBlockFootage(FrameSource):
    """What the camera on one side sees of the block."""

    has_pictures = True

    def __init__(self, block: DemoBlock, side: str) -> None:
        self._block, self._side = block, side
        self._times_s = np.arange(0, block.route.way_m[-1] / _SPEED_M_S, 1 / _FPS)
        super().__init__(
            f"synthetic {side} camera", SequenceInfo(_SIZE_WH, len(self._times_s), _FPS)
        )

    def frames(self) -> Iterator[Frame]:
        """Gives the frames. There are none while turning, or where there is no row to see."""
        route, walled, number, missed = self._block.route, None, 0, True
        dead_alley, dead_from, dead_to = _DEAD.get(self._side, (-1, 0, 0))
        for time_s in self._times_s.tolist():
            at = route.way_m.searchsorted(time_s * _SPEED_M_S)
            alley, along_m = route.alleys[at], route.places[at].real
            look = route.facings[at] * (1 if self._side == "left" else -1)
            row = alley - (look < 0)
            if not (look and 0 <= row < ROWS) or (
                alley == dead_alley and dead_from < along_m < dead_to
            ):
                missed = True
                continue
            if walled != (row, look):
                walled, wall = (row, look), self._block.wall(row, look)
            left = round(along_m * _PX_A_METRE + 1.5 * _SIZE_WH[0])
            bgr, number = wall[:, left : left + _SIZE_WH[0]][:, ::look].copy(), number + 1
            yield frame_of(number, bgr, time_s)._replace(after_gap=missed)
            missed = False
