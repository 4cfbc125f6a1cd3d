"""Counting each fruit once along a row. docs/tracker.md explains the method."""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

from edgecount.common import defaults, pictures
from edgecount.common.errors import EdgecountError
from edgecount.common.mask import Mask
from edgecount.common.mount_faults import MountFault
from edgecount.common.progress import ignore
from edgecount.runtime.result import Found
from edgecount.tracking import appearance, association, image_motion
from edgecount.tracking.alignment import SURE_LOG_ODDS, Alignment
from edgecount.tracking.archive import TrackBatch
from edgecount.tracking.interface import Fruit, links_between
from edgecount.tracking.interruption import Interruption
from edgecount.tracking.motion import CameraPath
from edgecount.tracking.mount import MountWatch
from edgecount.tracking.row_memory import RowMemory
from edgecount.tracking.settings import TrackerSettings
from edgecount.tracking.snapshot import COUNTED_IN_VIEW, Snapshot, Totals, flattened, rebuilt
from edgecount.tracking.tracks import Detections, detections_of

MOST_IN_FRAME = 5000

SNAPSHOT_NAME = "row memory"
SNAPSHOT_VERSION = 2
"""Raise it whenever `snapshot` changes. docs/formats.md says what becomes of older ones."""

_LOST_LOG_ODDS = -4.0  # below which the frame shares nothing with the memory
_FEWEST_TO_BE_LOST = 3  # detections; fewer say nothing either way
_FIRM_HOLD = 8  # matched fruit; with fewer, the camera's pose may drift


@dataclass
class _Progress:
    """What the counter itself carries from one frame to the next."""

    mount: MountWatch = field(default_factory=MountWatch)
    interruption: Interruption | None = None
    thumbnail: np.ndarray | None = None
    time_s: float | None = None
    step_s: float | None = None
    matched: int = 0
    """The remembered fruit that the last frame was surely matched with."""
    retired: int = 0
    retired_behind: int = 0
    """The fruit that has left the memory for good: counted, and in other rows."""


class RowCounter:
    """Counts each fruit once along one side of a row, from a camera at any angle.

    Give `update` each frame's detections in order, and then call `finish`.

    Attributes:
        breaks: The frames, counted from 1, that had nothing in common with the one before.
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
        settings: TrackerSettings = TrackerSettings(),  # noqa: B008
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
            settings: What counts as a fruit, and as the front row.
        """
        self._size_wh = size_wh
        self._threshold = threshold
        self._on_fruit = on_fruit
        self._use_colour = use_colour
        self._memory = RowMemory(settings, mask, CameraPath.first(size_wh))
        self._progress = _Progress()
        self._last_identities = (np.zeros(0, int), np.zeros(0, int))
        self.breaks: list[int] = []
        if snapshot:
            self._restore(snapshot)

    @property
    def frames(self) -> int:
        """The number of the last frame that it was given."""
        return self._memory.frame

    @property
    def moved(self) -> complex:
        """How far the scene has gone by, as x + yj in widths of the picture."""
        return self._memory.camera.moved

    @property
    def count(self) -> int:
        """The count so far. It can fall, when a fruit proves false or in the row behind."""
        return self._progress.retired + self._memory.count

    @property
    def behind(self) -> int:
        """How much fruit has been left out as in other rows: behind, or across the alley."""
        batches = *self._memory.archive.batches, self._memory.batch_of(self._memory.fruit)
        return self._progress.retired_behind + sum(batch.behind for batch in batches)

    @property
    def mount_fault(self) -> MountFault | None:
        """What has kept the row from being counted for much of the way so far, if anything."""
        if self._memory.layers.is_too_far:  # which is known late, and undoes all that came before
            return "too far from the row"
        return self._progress.mount.of_the_pass

    @property
    def mount_fault_now(self) -> MountFault | None:
        """The same for the last stretch, so that it clears once the camera has been mended."""
        return self._progress.mount.now

    @property
    def links(self) -> np.ndarray:
        """For each of the last frame's detections, its index in the frame before, or -1."""
        return links_between(*self._last_identities)

    def counted_tracks(self) -> np.ndarray:
        """Gives the identities in or near the picture that are in `count`."""
        return self._memory.fruit["track"][self._memory.counted()]

    def update(
        self,
        found: Found,
        bgr: np.ndarray | None = None,
        time_s: float | None = None,
        *,
        frame_number: int | None = None,
        after_gap: bool = False,
        place_m: complex | None = None,
    ) -> np.ndarray:
        """Takes the next frame, and gives each detection's identity.

        Args:
            found: The frame's detections, the doubtful ones too.
            bgr: Its picture, which tells the motion where fruit is scarce.
            time_s: Its time, which tells how many frames were dropped before it.
            frame_number: Its number, if that is not the one after the last.
            after_gap: Whether the camera may have moved any distance since the last frame.
            place_m: Where the camera is on the ground, as x + yj in metres from anywhere. It is
                used with the settings' `row_distance_m`.
        """
        memory, progress = self._memory, self._progress
        frame_number = frame_number or self.frames + 1
        self._check(found, bgr, frame_number)
        memory.frame = frame_number
        if after_gap:  # which the last step says nothing about
            memory.camera.velocity = progress.step_s = progress.time_s = None
        seen = detections_of(found, memory.camera.lens, self._threshold, memory.settings.centre_sd)
        self._scale_step_to(time_s)
        alignment = self._find_place(seen, bgr)
        colours = None
        if self._use_colour and bgr is not None and found.count:
            colours = appearance.colours(bgr, seen.place, seen.size)
            alignment = alignment and self._settle_by_colour(alignment, colours)
        rows = memory.advance(seen, alignment, self.frames - 1 if time_s is None else time_s)
        identities = self._note(found, seen, rows)
        if colours is not None:
            memory.fruit["colour"][rows] = colours
        self._watch_mount(found, place_m)
        for batch in memory.tidy():
            self._retire(batch)
        self._last_identities = self._last_identities[1], identities
        return identities

    def finish(self) -> int:
        """Ends the row, and gives its count."""
        memory = self._memory
        memory.begin_segment(self.frames + 1)
        while memory.archive.batches:
            self._retire(memory.archive.take(0).judged_again(memory.layers))
        return self._progress.retired

    def snapshot(self) -> Snapshot:
        """Gives a copy of all that it knows, from which a new counter can carry on."""
        memory = self._memory
        batches = [*memory.archive.batches, memory.batch_of(memory.fruit.copy())]
        state = flattened(self._progress) | {"size_wh": np.array(self._size_wh)}
        state |= flattened(memory, but=("settings", "mask", "fruit", "archive"))
        state["parts"] = np.array([batch.key for batch in batches])
        totals = Totals(
            frames=self.frames,
            identities=memory.identities,
            counted=self.count,
            behind=self.behind,
            breaks=list(self.breaks),
            moved_xy=(self.moved.real, self.moved.imag),
        )
        parts = {batch.key: batch.snapshot_part for batch in batches}
        return Snapshot(SNAPSHOT_NAME, SNAPSHOT_VERSION, totals, state, parts)

    @staticmethod
    def can_restore(snapshot: Snapshot) -> bool:
        """Says whether it can read the snapshot's memory. If not, only the totals carry over."""
        return (snapshot.tracker, snapshot.version) == (SNAPSHOT_NAME, SNAPSHOT_VERSION)

    def _restore(self, snapshot: Snapshot) -> None:
        state, memory = snapshot.state, self._memory
        self.breaks = list(snapshot.totals.breaks)
        is_same_size = tuple(state.get("size_wh", ())) == tuple(self._size_wh)
        if not (self.can_restore(snapshot) and is_same_size):
            self._carry_totals_over(snapshot)
            if is_same_size and COUNTED_IN_VIEW in state:
                self._remember_as_counted(Found.from_boxes(state[COUNTED_IN_VIEW]))
            return
        keys = state["parts"].tolist()
        *archived, near = (rebuilt(TrackBatch, snapshot.parts[key].arrays) for key in keys)
        for batch in archived:
            memory.archive.put(batch)
        given = {name: getattr(memory, name) for name in ("settings", "mask", "archive")}
        self._memory = rebuilt(RowMemory, state, fruit=near.fruit, **given)
        self._progress = rebuilt(_Progress, state)

    def _carry_totals_over(self, snapshot: Snapshot) -> None:
        totals, memory = snapshot.totals, self._memory
        memory.frame = memory.tidied_frame = totals.frames
        memory.identities = totals.identities
        memory.camera.moved = memory.tidied_moved = complex(*totals.moved_xy)
        self._progress = _Progress(retired=totals.counted, retired_behind=totals.behind)
        for part in snapshot.parts.values():
            for fruit in part.counted:
                self._on_fruit(fruit)

    def _remember_as_counted(self, found: Found) -> None:
        memory = self._memory
        seen = detections_of(found, memory.camera.lens, self._threshold, memory.settings.centre_sd)
        memory.advance(seen, None, 0.0)
        memory.fruit["was_counted"] = True

    def _check(self, found: Found, bgr: np.ndarray | None, frame_number: int) -> None:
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

    def _scale_step_to(self, time_s: float | None) -> None:
        """A dropped frame makes the next step that much longer."""
        progress = self._progress
        if time_s is not None and progress.time_s is not None and time_s > progress.time_s:
            step_s = time_s - progress.time_s
            if progress.step_s:
                self._memory.camera.wait_longer(step_s / progress.step_s)
            progress.step_s = step_s
        progress.time_s = time_s

    def _find_place(self, seen: Detections, bgr: np.ndarray | None) -> Alignment | None:
        memory, progress = self._memory, self._progress
        alignment = memory.align(seen)
        before = progress.thumbnail
        now = progress.thumbnail = None if bgr is None else pictures.thumbnail(bgr)
        if again := self._follow_interruption(seen, alignment):
            return again
        if alignment and alignment.log_odds > SURE_LOG_ODDS:
            return alignment
        lost = (
            alignment is not None
            and alignment.log_odds < _LOST_LOG_ODDS
            and len(seen.place) >= _FEWEST_TO_BE_LOST
        )
        if before is not None and now is not None and pictures.has_detail(now):
            shift = image_motion.picture_shift(before, now, memory.mask)
            if shift is not None:
                memory.camera.follow_picture(shift * memory.camera.lens.width_px)
                return memory.align(seen, measured=True)
            if pictures.has_detail(before):
                lost = alignment is None or alignment.log_odds < SURE_LOG_ODDS / 2
        if lost:
            self._note_matched(0)
            memory.begin_segment(self.frames)
            self.breaks.append(self.frames)
            return None
        return alignment

    def _note_matched(self, matched: int) -> None:
        """Begins an interruption if the camera is losing its hold."""
        progress = self._progress
        is_losing_hold = matched < _FIRM_HOLD <= progress.matched or matched < 1 <= progress.matched
        if is_losing_hold and not progress.interruption:
            progress.interruption = Interruption.of(self._memory)
        progress.matched = matched

    def _follow_interruption(self, seen: Detections, since: Alignment | None) -> Alignment | None:
        """Gives the alignment with the fruit from before an interruption, if that is back."""
        memory, progress = self._memory, self._progress
        interruption = progress.interruption
        if interruption and interruption.is_over(memory, seen, since):
            interruption = progress.interruption = None
        self._note_matched(len(since.chosen) if since and since.log_odds > 0 else 0)
        if not (interruption and (again := interruption.find_again(memory, seen, since))):
            return None
        is_followed = since is not None and since.log_odds > SURE_LOG_ODDS
        if interruption.go_back(memory, again, is_followed):
            self.breaks = [frame for frame in self.breaks if frame <= interruption.frame]
        progress.interruption = None
        progress.matched = len(again.chosen)
        alignment = memory.align(seen)
        memory.camera.velocity = None
        return alignment

    def _watch_mount(self, found: Found, place_m: complex | None) -> None:
        memory, progress = self._memory, self._progress
        camera, is_break = memory.camera, self.breaks[-1:] == [self.frames]
        place_m = place_m if progress.matched else None
        memory.scale.add(place_m, camera.pose.position, camera.width, memory.distances.unit)
        if found.count and not memory.views.standing:
            progress.mount.add(camera, is_break, memory.layers.is_too_far)

    def _settle_by_colour(self, alignment: Alignment, colours: np.ndarray) -> Alignment:
        pairs, gains = alignment.pairs, alignment.gains.copy()
        possible = np.flatnonzero(gains > 0)
        doubtful = possible[association.contested(pairs.where(possible))]
        remembered = self._memory.fruit["colour"]
        gains[doubtful] += appearance.colour_gains(remembered, colours, pairs.where(doubtful))
        return alignment._replace(chosen=association.assign(pairs, gains))

    def _note(self, found: Found, seen: Detections, rows: np.ndarray) -> np.ndarray:
        fruit = self._memory.fruit
        better = np.flatnonzero(found.scores > fruit["best_score"][rows])
        best = rows[better]
        fruit["best_score"][best], fruit["best_frame"][best] = found.scores[better], self.frames
        fruit["best_place"][best] = seen.place[better] + self._memory.camera.lens.half
        if found.class_ids is not None:
            fruit["class_id"][best] = found.class_ids[better]
        return fruit["track"][rows]

    def _retire(self, batch: TrackBatch) -> None:
        self._progress.retired += int(batch.counted.sum())
        self._progress.retired_behind += batch.behind
        for fruit in batch.counted_fruit():
            self._on_fruit(fruit)
