"""Counting each fruit once along a row. docs/scan.md explains the method."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from edgecount.capture.mask import Mask
from edgecount.errors import EdgecountError
from edgecount.runtime.result import Found
from edgecount.tracking import appearance, association, image_motion
from edgecount.tracking.alignment import Alignment
from edgecount.tracking.archive import Block
from edgecount.tracking.fruit import Detections, detections_of
from edgecount.tracking.results import Fruit
from edgecount.tracking.stretch import Stretch

MOST_IN_FRAME = 5000
GIVEN_THRESHOLD = 0.3
"""For detections from elsewhere: the score at which a detection is as likely false as true."""

_SURE_SUPPORT, _LOST_SUPPORT = 8.0, -1.5
_SECOND_CHANCE_FRAMES = 30
_UNSURE = ("_shift", "_thumbnail", "_time_s", "_step_s")  # each may be None


class Memory(NamedTuple):
    state: dict[str, np.ndarray]
    blocks: dict[int, Block]
    """All the fruit that has not gone to `on_fruit` yet."""

    @property
    def frames(self) -> int:
        return int(self.state["tallies"][2])


class RowCounter:
    """Give it each frame's detections in order, and read `count`.

    `threshold` is the score at which the detector would count an object in one photo.
    `on_fruit` gets each counted fruit when it passes out of the memory's reach, or at `finish`.
    """

    def __init__(
        self,
        size_wh: tuple[int, int],
        threshold: float = GIVEN_THRESHOLD,
        on_fruit: Callable[[Fruit], None] = lambda fruit: None,
        use_colour: bool = False,
        mask: Mask | None = None,
    ) -> None:
        self._size_wh, self._threshold, self._mask = size_wh, threshold, mask
        self._on_fruit, self._use_colour = on_fruit, use_colour
        self._stretch = Stretch(size_wh, mask)
        self._before_break: Stretch | None = None
        self._shift: complex | None = None
        self._thumbnail: np.ndarray | None = None
        self._time_s: float | None = None
        self._step_s: float | None = None
        self._tracks = self._retired = 0
        self.frames = 0
        self.breaks: list[int] = []
        """The frames, counted from 1, that had nothing in common with the one before."""
        self.behind = 0
        """Fruit left out as the row behind. It is complete after `finish`."""
        self.moved = 0j
        """How far the scene has gone by, in widths of the picture. Backing up takes it back."""

    @property
    def count(self) -> int:
        """So far. It can fall, when a fruit in view turns out to be false or in the row behind."""
        stretches = filter(None, (self._stretch, self._before_break))
        return self._retired + sum(stretch.count for stretch in stretches)

    def counted_tracks(self) -> np.ndarray:
        """The identities, among those in or near the picture, that are in `count`."""
        return self._stretch.fruit["track"][self._stretch.verdicts()[0]]

    def update(
        self, found: Found, bgr: np.ndarray | None = None, time_s: float | None = None
    ) -> np.ndarray:
        """Returns each detection's identity. The picture and its time help, but are not needed."""
        if found.count > MOST_IN_FRAME:
            raise EdgecountError(
                f"frame {self.frames + 1} has {found.count} detections, and the limit is"
                f" {MOST_IN_FRAME}. Drop the weakest."
            )
        if bgr is not None and bgr.shape[1::-1] != tuple(self._size_wh):
            raise EdgecountError(
                "the picture is {}x{}, and this row's width and height are {}x{}.".format(
                    *bgr.shape[1::-1], *self._size_wh
                )
            )
        self.frames += 1
        seen = detections_of(found, self._stretch.camera.half, self._threshold)
        self._scale_shift_to(time_s)
        alignment = self._find_place(seen, bgr)
        colours = None
        if self._use_colour and bgr is not None and found.count:
            colours = appearance.colours(bgr, seen.place, seen.size)
            alignment = alignment and self._settle_by_colour(alignment, colours)
        camera, before = self._stretch.camera, self._stretch.camera.travelled
        rows, new = self._stretch.advance(seen, alignment, self._shift or 0j)
        self.moved += (camera.travelled - before) / camera.width_px
        if alignment and len(alignment.chosen):
            self._shift = alignment.motion.shift
        identities = self._note(found, seen, rows, new)
        if colours is not None:
            self._stretch.fruit["colour"][rows] = colours
        for block in self._stretch.tidy():
            self._retire(block)
        return identities

    def finish(self) -> int:
        """Ends the row, and returns its count."""
        self._end_stretch()
        self._drop_stretch_before_break()
        return self._retired

    def forget_pace(self) -> None:
        """After a gap in the frames, which the last step says nothing about."""
        self._shift = self._step_s = self._time_s = None

    def memory(self) -> Memory:
        """A copy of all that it knows, from which `restore` carries on."""
        state = {
            "size_wh": np.array(self._size_wh),
            "tallies": np.array([self._tracks, self._retired, self.frames, self.behind]),
            "breaks": np.array(self.breaks, int),
            "moved": np.array(self.moved),
        }
        unsure = {name: getattr(self, name) for name in _UNSURE}
        state |= {name: np.array(value) for name, value in unsure.items() if value is not None}
        blocks: list[Block] = []
        for name, stretch in (("now", self._stretch), ("before", self._before_break)):
            if stretch:
                own = list(stretch.blocks())
                state |= {f"{name}.{key}": value for key, value in stretch.state(own).items()}
                blocks += own
        return Memory(state, {block.key: block for block in blocks})

    def restore(self, memory: Memory) -> None:
        """Into a new counter. If the picture's size has changed, only the totals carry over."""
        state = memory.state
        self._tracks, self._retired, self.frames, self.behind = state["tallies"].tolist()
        self.breaks, self.moved = state["breaks"].tolist(), state["moved"].item()
        if tuple(state["size_wh"]) != self._size_wh:
            for block in memory.blocks.values():
                self._retire(block)
            return
        for name in state.keys() & _UNSURE:
            setattr(self, name, state[name] if state[name].ndim else state[name].item())
        if "before.blocks" in state:
            self._before_break = Stretch(self._size_wh, self._mask)
        for name, stretch in (("now.", self._stretch), ("before.", self._before_break)):
            if stretch:
                stretch.restore({k.removeprefix(name): v for k, v in state.items()}, memory.blocks)

    def _scale_shift_to(self, time_s: float | None) -> None:
        """A dropped frame makes the next step that much longer."""
        if time_s is not None and self._time_s is not None and time_s > self._time_s:
            step_s = time_s - self._time_s
            if self._step_s and self._shift:
                self._shift *= min(step_s / self._step_s, 8)
            self._step_s = step_s
        self._time_s = time_s

    def _find_place(self, seen: Detections, bgr: np.ndarray | None) -> Alignment | None:
        alignment = self._stretch.align(seen, self._shift)
        before = self._thumbnail
        now = self._thumbnail = None if bgr is None else image_motion.thumbnail(bgr)
        if again := self._back_before_the_break(seen, alignment):
            return again
        if alignment and alignment.support > _SURE_SUPPORT:
            return alignment
        lost = alignment is not None and alignment.support < _LOST_SUPPORT and len(seen.place) >= 3
        if before is not None and now is not None and image_motion.has_detail(now):
            shift = image_motion.picture_shift(before, now, self._mask)
            if shift is not None:
                self._shift = shift * self._stretch.camera.width_px
                return self._stretch.align(seen, self._shift, measured=True)
            if image_motion.has_detail(before):
                lost = alignment is None or alignment.support < _SURE_SUPPORT / 2
        if lost:
            self._end_stretch()
            self.breaks.append(self.frames)
            return None
        return alignment

    def _back_before_the_break(self, seen: Detections, since: Alignment | None) -> Alignment | None:
        """What broke the row may have been only a jolt, or a branch across the lens."""
        camera = self._stretch.camera
        moved_on = abs(camera.travelled) > camera.width_px  # so a likeness is only chance
        if self._before_break and (
            moved_on or self.frames > self.breaks[-1] + _SECOND_CHANCE_FRAMES
        ):
            self._drop_stretch_before_break()
        again = self._before_break and self._before_break.align(seen, self._shift)
        if not (self._before_break and again and again.support > _SURE_SUPPORT):
            return None
        self._stretch, self._before_break = self._before_break, self._stretch
        same_fruit = since is not None and since.support > _SURE_SUPPORT
        frames_before = self.breaks[-1] - (self.breaks[-2] if len(self.breaks) > 1 else 1)
        if same_fruit or frames_before > 5 * (self.frames - self.breaks[-1]):
            self._before_break = None  # it was no new stretch, and so has no fruit of its own
            self.breaks.pop()
        self._drop_stretch_before_break()
        return again

    def _settle_by_colour(self, alignment: Alignment, colours: np.ndarray) -> Alignment:
        pairs, gains = alignment.pairs, alignment.gains.copy()
        possible = np.flatnonzero(gains > 0)
        doubtful = possible[association.contested(pairs.where(possible))]
        remembered = self._stretch.fruit["colour"]
        gains[doubtful] += appearance.colour_gains(remembered, colours, pairs.where(doubtful))
        return alignment._replace(chosen=association.assign(pairs, gains))

    def _note(
        self, found: Found, seen: Detections, rows: np.ndarray, new: np.ndarray
    ) -> np.ndarray:
        fruit = self._stretch.fruit
        fruit["track"][rows[new]] = self._tracks + 1 + np.arange(len(new))
        self._tracks += len(new)
        fruit["first_frame"][rows[new]] = fruit["last_frame"][rows] = self.frames
        better = np.flatnonzero(found.scores > fruit["best_score"][rows])
        best = rows[better]
        fruit["best_score"][best], fruit["best_frame"][best] = found.scores[better], self.frames
        fruit["best_place"][best] = seen.place[better] + self._stretch.camera.half
        off_centre = np.abs(seen.place)
        nearer = off_centre < fruit["abeam_px"][rows] - 0.5 * seen.size  # shaking is not nearer
        fruit["abeam_px"][rows[nearer]] = off_centre[nearer]
        fruit["abeam_s"][rows[nearer]] = self.frames - 1 if self._time_s is None else self._time_s
        if found.class_ids is not None:
            fruit["class_id"][best] = found.class_ids[better]
        return fruit["track"][rows]

    def _end_stretch(self) -> None:
        self._drop_stretch_before_break()
        self._before_break, self._stretch = self._stretch, Stretch(self._size_wh, self._mask)

    def _drop_stretch_before_break(self) -> None:
        for block in self._before_break.blocks() if self._before_break else ():
            self._retire(block)
        self._before_break = None

    def _retire(self, block: Block) -> None:
        self._retired += int(block.counted.sum())
        self.behind += block.behind
        for fruit in block.counted_fruit():
            self._on_fruit(fruit)
