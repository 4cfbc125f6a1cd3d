"""Counting each fruit once along a row. docs/scan.md explains the method."""

from collections.abc import Callable

import numpy as np

from edgecount.common import defaults, pictures
from edgecount.common.errors import EdgecountError
from edgecount.common.mask import Mask
from edgecount.common.progress import ignore
from edgecount.runtime.result import Found
from edgecount.tracking import appearance, association, image_motion
from edgecount.tracking.alignment import Alignment
from edgecount.tracking.archive import TrackBatch
from edgecount.tracking.interface import Fruit, links_between
from edgecount.tracking.row_memory import RowMemory
from edgecount.tracking.snapshot import Snapshot, SnapshotPart, Totals, prefixed, within
from edgecount.tracking.tracks import Detections, detections_of

MOST_IN_FRAME = 5000

SNAPSHOT_NAME = "row memory"
SNAPSHOT_VERSION = 1
"""Raise it whenever `snapshot` changes. docs/formats.md says what becomes of older ones."""

_SURE_LOG_ODDS = 8.0  # of an alignment, above which the pixels are not asked
_LOST_LOG_ODDS = -1.5  # below which the frame shares nothing with the memory
_FEWEST_TO_BE_LOST = 3  # detections; fewer say nothing either way
_SECOND_CHANCE_FRAMES = 30  # a second of video, for the picture from before a break to come back
_BRIEF_TIMES = 5  # an interruption is brief if what came before it lasted this many times as long
_MOST_STEPS_DROPPED = 8  # over a longer wait, the speed may have changed
_NEARER_BY_SIZES = 0.5  # shaking moves a fruit by less, and does not bring it nearer the centre


class RowCounter:
    """Counts each fruit once along one side of a row.

    Give `update` each frame's detections in order, and then call `finish`.

    Attributes:
        frames: The number of the last frame that it was given.
        breaks: The frames, counted from 1, that had nothing in common with the one before.
        behind: How much fruit was left out as the row behind. It is complete after `finish`.
        moved: How far the scene has gone by, as x + yj in widths of the picture.
    """

    least_score = 0.0

    def __init__(
        self,
        size_wh: tuple[int, int],
        threshold: float = defaults.GIVEN_THRESHOLD,
        on_fruit: Callable[[Fruit], None] = ignore,
        use_colour: bool = False,
        mask: Mask | None = None,
        snapshot: Snapshot | None = None,
    ) -> None:
        """Begins a row.

        Args:
            size_wh: The frames' width and height, in pixels.
            threshold: The score at which the detector would count an object in one photo.
            on_fruit: Gets each counted fruit once, when it passes out of the memory's reach or
                at `finish`.
            use_colour: Whether colour settles matches that are in doubt.
            mask: Where fruit can be seen, so that what passes behind the rest is not missed.
            snapshot: From `snapshot`, to carry on from.
        """
        self._size_wh = size_wh
        self._threshold = threshold
        self._on_fruit = on_fruit
        self._use_colour = use_colour
        self._mask = mask
        self._memory = RowMemory(size_wh, mask)
        self._before_break: RowMemory | None = None
        self._shift: complex | None = None
        self._thumbnail: np.ndarray | None = None
        self._time_s: float | None = None
        self._step_s: float | None = None
        self._last_identities = (np.zeros(0, int), np.zeros(0, int))
        self._tracks = 0
        self._retired = 0
        self.frames = 0
        self.breaks: list[int] = []
        self.behind = 0
        self.moved = 0j
        if snapshot:
            self._restore(snapshot)

    @property
    def count(self) -> int:
        """The count so far. It can fall, when a fruit proves false or in the row behind."""
        memories = filter(None, (self._memory, self._before_break))
        return self._retired + sum(memory.count for memory in memories)

    @property
    def links(self) -> np.ndarray:
        """For each of the last frame's detections, its index in the frame before, or -1."""
        return links_between(*self._last_identities)

    def counted_tracks(self) -> np.ndarray:
        """Gives the identities in or near the picture that are in `count`."""
        return self._memory.fruit["track"][self._memory.verdicts()[0]]

    def update(
        self,
        found: Found,
        bgr: np.ndarray | None = None,
        time_s: float | None = None,
        *,
        frame_number: int | None = None,
        after_gap: bool = False,
    ) -> np.ndarray:
        """Takes the next frame, and gives each detection's identity.

        Args:
            found: The frame's detections, the doubtful ones too.
            bgr: Its picture, which tells the motion where fruit is scarce.
            time_s: Its time, which tells how many frames were dropped before it.
            frame_number: Its number, if that is not the one after the last.
            after_gap: Whether the camera may have moved any distance since the last frame.
        """
        frame_number = frame_number or self.frames + 1
        if found.count > MOST_IN_FRAME:
            raise EdgecountError(
                f"frame {frame_number} has {found.count} detections, and the limit is"
                f" {MOST_IN_FRAME}. Drop the weakest."
            )
        if bgr is not None and bgr.shape[1::-1] != tuple(self._size_wh):
            raise EdgecountError(
                "the picture is {}x{}, and this row's width and height are {}x{}.".format(
                    *bgr.shape[1::-1], *self._size_wh
                )
            )
        self.frames = frame_number
        if after_gap:  # which the last step says nothing about
            self._shift = self._step_s = self._time_s = None
        seen = detections_of(found, self._memory.camera.half, self._threshold)
        self._scale_shift_to(time_s)
        alignment = self._find_place(seen, bgr)
        colours = None
        if self._use_colour and bgr is not None and found.count:
            colours = appearance.colours(bgr, seen.place, seen.size)
            alignment = alignment and self._settle_by_colour(alignment, colours)
        camera, before = self._memory.camera, self._memory.camera.travelled
        rows, new = self._memory.advance(seen, alignment, self._shift or 0j)
        self.moved += (camera.travelled - before) / camera.width_px
        if alignment and len(alignment.chosen):
            self._shift = alignment.motion.shift
        identities = self._note(found, seen, rows, new)
        if colours is not None:
            self._memory.fruit["colour"][rows] = colours
        for batch in self._memory.tidy():
            self._retire(batch)
        self._last_identities = self._last_identities[1], identities
        return identities

    def finish(self) -> int:
        """Ends the row, and gives its count."""
        self._begin_new_memory()
        self._retire_memory_before_break()
        return self._retired

    def snapshot(self) -> Snapshot:
        """Gives a copy of all that it knows, from which a new counter can carry on."""
        values = {
            "size_wh": self._size_wh,
            "retired": self._retired,
            "shift": self._shift,
            "thumbnail": self._thumbnail,
            "time_s": self._time_s,
            "step_s": self._step_s,
        }
        state = {name: np.array(value) for name, value in values.items() if value is not None}
        parts: dict[int, SnapshotPart] = {}
        for name, memory in (("now", self._memory), ("before_break", self._before_break)):
            if memory:
                batches = list(memory.batches())
                state |= prefixed(name, memory.state(batches))
                parts |= {batch.key: batch.snapshot_part for batch in batches}
        totals = Totals(
            frames=self.frames,
            identities=self._tracks,
            counted=self._retired + sum(len(part.counted) for part in parts.values()),
            behind=self.behind,
            breaks=list(self.breaks),
            moved_xy=(self.moved.real, self.moved.imag),
        )
        return Snapshot(SNAPSHOT_NAME, SNAPSHOT_VERSION, totals, state, parts)

    @staticmethod
    def can_restore(snapshot: Snapshot) -> bool:
        """Says whether it can read the snapshot's memory. If not, only the totals carry over."""
        return (snapshot.tracker, snapshot.version) == (SNAPSHOT_NAME, SNAPSHOT_VERSION)

    def _restore(self, snapshot: Snapshot) -> None:
        totals, state = snapshot.totals, snapshot.state
        self.frames = totals.frames
        self.behind = totals.behind
        self.breaks = list(totals.breaks)
        self.moved = complex(*totals.moved_xy)
        self._tracks = totals.identities
        if not self.can_restore(snapshot):
            self._retired = totals.counted
            for part in snapshot.parts.values():
                for fruit in part.counted:
                    self._on_fruit(fruit)
            return
        self._retired = state["retired"].item()
        parts = snapshot.parts.items()
        batches = {key: TrackBatch.from_arrays(key, part.arrays) for key, part in parts}
        if tuple(state["size_wh"]) != tuple(self._size_wh):  # its places mean nothing now
            for batch in batches.values():
                self._retire(batch)
            return
        self._thumbnail = state.get("thumbnail")
        self._shift, self._time_s, self._step_s = (
            state[name].item() if name in state else None for name in ("shift", "time_s", "step_s")
        )
        self._memory = RowMemory(self._size_wh, self._mask, within("now", state), batches)
        if before_break := within("before_break", state):
            self._before_break = RowMemory(self._size_wh, self._mask, before_break, batches)

    def _scale_shift_to(self, time_s: float | None) -> None:
        """A dropped frame makes the next step that much longer."""
        if time_s is not None and self._time_s is not None and time_s > self._time_s:
            step_s = time_s - self._time_s
            if self._step_s and self._shift:
                self._shift *= min(step_s / self._step_s, _MOST_STEPS_DROPPED)
            self._step_s = step_s
        self._time_s = time_s

    def _find_place(self, seen: Detections, bgr: np.ndarray | None) -> Alignment | None:
        alignment = self._memory.align(seen, self._shift)
        before = self._thumbnail
        now = self._thumbnail = None if bgr is None else pictures.thumbnail(bgr)
        if again := self._back_before_the_break(seen, alignment):
            return again
        if alignment and alignment.log_odds > _SURE_LOG_ODDS:
            return alignment
        lost = (
            alignment is not None
            and alignment.log_odds < _LOST_LOG_ODDS
            and len(seen.place) >= _FEWEST_TO_BE_LOST
        )
        if before is not None and now is not None and pictures.has_detail(now):
            shift = image_motion.picture_shift(before, now, self._mask)
            if shift is not None:
                self._shift = shift * self._memory.camera.width_px
                return self._memory.align(seen, self._shift, measured=True)
            if pictures.has_detail(before):
                lost = alignment is None or alignment.log_odds < _SURE_LOG_ODDS / 2
        if lost:
            self._begin_new_memory()
            self.breaks.append(self.frames)
            return None
        return alignment

    def _back_before_the_break(self, seen: Detections, since: Alignment | None) -> Alignment | None:
        """What broke the row may have been only a jolt, or a branch across the lens."""
        camera = self._memory.camera
        moved_on = abs(camera.travelled) > camera.width_px  # so a likeness is only chance
        if self._before_break and (
            moved_on or self.frames > self.breaks[-1] + _SECOND_CHANCE_FRAMES
        ):
            self._retire_memory_before_break()
        again = self._before_break and self._before_break.align(seen, self._shift)
        if not (self._before_break and again and again.log_odds > _SURE_LOG_ODDS):
            return None
        self._memory, self._before_break = self._before_break, self._memory
        same_fruit = since is not None and since.log_odds > _SURE_LOG_ODDS
        frames_before = self.breaks[-1] - (self.breaks[-2] if len(self.breaks) > 1 else 1)
        if same_fruit or frames_before > _BRIEF_TIMES * (self.frames - self.breaks[-1]):
            self._before_break = None  # it was no new stretch, and so has no fruit of its own
            self.breaks.pop()
        self._retire_memory_before_break()
        return again

    def _settle_by_colour(self, alignment: Alignment, colours: np.ndarray) -> Alignment:
        pairs, gains = alignment.pairs, alignment.gains.copy()
        possible = np.flatnonzero(gains > 0)
        doubtful = possible[association.contested(pairs.where(possible))]
        remembered = self._memory.fruit["colour"]
        gains[doubtful] += appearance.colour_gains(remembered, colours, pairs.where(doubtful))
        return alignment._replace(chosen=association.assign(pairs, gains))

    def _note(
        self, found: Found, seen: Detections, rows: np.ndarray, new: np.ndarray
    ) -> np.ndarray:
        fruit = self._memory.fruit
        fruit["track"][rows[new]] = self._tracks + 1 + np.arange(len(new))
        self._tracks += len(new)
        fruit["first_frame"][rows[new]] = fruit["last_frame"][rows] = self.frames
        better = np.flatnonzero(found.scores > fruit["best_score"][rows])
        best = rows[better]
        fruit["best_score"][best], fruit["best_frame"][best] = found.scores[better], self.frames
        fruit["best_place"][best] = seen.place[better] + self._memory.camera.half
        off_centre = np.abs(seen.place)
        nearer = off_centre < fruit["off_centre_px"][rows] - _NEARER_BY_SIZES * seen.size
        fruit["off_centre_px"][rows[nearer]] = off_centre[nearer]
        fruit["passed_s"][rows[nearer]] = self.frames - 1 if self._time_s is None else self._time_s
        if found.class_ids is not None:
            fruit["class_id"][best] = found.class_ids[better]
        return fruit["track"][rows]

    def _begin_new_memory(self) -> None:
        self._retire_memory_before_break()
        self._before_break, self._memory = self._memory, RowMemory(self._size_wh, self._mask)

    def _retire_memory_before_break(self) -> None:
        for batch in self._before_break.batches() if self._before_break else ():
            self._retire(batch)
        self._before_break = None

    def _retire(self, batch: TrackBatch) -> None:
        self._retired += int(batch.counted.sum())
        self.behind += batch.behind
        for fruit in batch.counted_fruit():
            self._on_fruit(fruit)
