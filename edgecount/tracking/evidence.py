"""Whether a remembered object is a real fruit.

Its evidence is its detections' mean strength over the views that could have shown it, those before
its first detection among them; a miss has no strength. A view is all the frames from about one
spot, so a higher frame rate or a long stop adds no weight. A view weighs as much as the fruit's
area in it, so that the many from far down the row do not outvote the near ones.
"""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from edgecount.common.mask import Mask
from edgecount.tracking.geometry import Pose
from edgecount.tracking.motion import CameraPath
from edgecount.tracking.settings import TrackerSettings
from edgecount.tracking.tracks import NO_FLUKE_DETECTIONS

_VIEW_WIDTHS = 0.03  # of travel; closer spots see a fruit through the same leaves
_VIEW_TURN_WIDTHS = 0.06  # the same for a turn, which shaking must not reach
_VIEWS_KEPT = round(1.2 / _VIEW_WIDTHS)  # a little over the time that a fruit takes to cross
_FRAMES_A_VIEW = 30  # later ones are not weighed, so the count cannot move during a stop
_BLIND_BELOW = 4  # detections; a frame with fewer, where many were due, was hidden as a whole
_DUE_MARGIN = 0.1  # of a fruit's size; nearer to the picture's edge, a miss says nothing
_DUE_SIZE = 0.75  # of the smallest that a fruit has been detected at; the same
_EARLIER_DUE_SIZE = 0.9  # for the views before its first detection, when it was coming nearer
_VIEW_WEIGHT = 0.4  # of each view in a fruit's recent strength
_RATE_WEIGHT = 0.4  # of each frame in a fruit's running detection rate
_FORGET_FLUKE_BELOW = 0.03  # a detection rate that about 7 misses running leave
_FORGET_BELOW = 1e-9  # and that about 40 leave


@dataclass
class Views:
    """The spots that the camera has lately seen from, the one that is still open last."""

    positions: np.ndarray = field(default_factory=lambda: np.zeros((0, 3)))
    axes: np.ndarray = field(default_factory=lambda: np.zeros((0, 3, 3)))
    frames: np.ndarray = field(default_factory=lambda: np.zeros(0, int))

    def begin_frame(self, camera: CameraPath, fruit: np.ndarray) -> None:
        """Begins a frame, and a new view with it if the camera has moved on."""
        if self._has_moved_on(camera):
            for name, values in _with_open_view(fruit)._asdict().items():
                fruit[name] = values
            fruit["view_strength"] = fruit["view_frames"] = 0
            position, axes = camera.pose
            self.positions = np.concatenate([self.positions[-_VIEWS_KEPT:], position[None]])
            self.axes = np.concatenate([self.axes[-_VIEWS_KEPT:], axes[None]])
            self.frames = np.concatenate([self.frames[-_VIEWS_KEPT:], [0]])
        self.frames[-1] += 1
        if self.frames[-1] == _FRAMES_A_VIEW:  # so that shaking is not enough to leave the view
            self.positions[-1], self.axes[-1] = camera.pose

    def _has_moved_on(self, camera: CameraPath) -> bool:
        if not len(self.frames):
            return True
        travel, turn = camera.widths_from(Pose(self.positions[-1], self.axes[-1]))
        return travel > _VIEW_WIDTHS * (1 + self.standing) or turn > _VIEW_TURN_WIDTHS

    @property
    def standing(self) -> bool:
        """Whether the camera has stood here for so long that frames are no longer weighed."""
        return bool(self.frames[-1] > _FRAMES_A_VIEW)

    def add_earlier_misses(self, camera: CameraPath, mask: Mask | None, new: np.ndarray) -> None:
        """Charges new tracks with the earlier views that could have shown them."""
        then = camera.lens.project((new["point"] - self.positions[:, None]) @ self.axes)
        size = new["diameter"] * then.magnification
        could = camera.lens.shows(then.place, mask, _DUE_MARGIN * size)
        could &= size > _EARLIER_DUE_SIZE * new["smallest_px"]
        new["views"] = could[:-1].sum(0) * new["largest_px"] ** 2
        new["misses"] = self.frames @ could - could[-1]

    def record(
        self,
        fruit: np.ndarray,
        due: np.ndarray,
        size: np.ndarray,
        rows: np.ndarray,
        strengths: np.ndarray,
    ) -> None:
        """Adds this frame, in which the fruit in `rows` was detected with those strengths.

        `due` says which fruit it could have shown, and `size` how large.
        """
        detected = np.zeros(len(fruit), bool)
        detected[rows] = True
        missed = due & ~detected
        if len(rows) < _BLIND_BELOW:
            known = missed & (fruit["detections"] >= NO_FLUKE_DETECTIONS)
            if fruit["detection_rate"] @ known > _BLIND_BELOW + 2 * len(rows):
                missed[:] = False  # glare or a branch hides the frame, and says nothing of a fruit
        could = missed | detected
        fruit["detection_rate"] += _RATE_WEIGHT * could * (detected - fruit["detection_rate"])
        if not self.standing:
            np.minimum(fruit["smallest_px"], size, out=fruit["smallest_px"], where=detected)
            np.maximum(fruit["largest_px"], size, out=fruit["largest_px"], where=detected)
            np.square(np.minimum(size, fruit["largest_px"]), out=fruit["view_weight"], where=could)
            fruit["misses"] += missed
            fruit["detections"] += detected
            fruit["view_frames"] += could
            fruit["view_strength"][rows] += strengths


def is_due(
    fruit: np.ndarray, place: np.ndarray, size: np.ndarray, camera: CameraPath, mask: Mask | None
) -> np.ndarray:
    """Says whether each fruit would be detected at that place and size, if nothing hid it."""
    is_large_enough = size > _DUE_SIZE * fruit["smallest_px"]
    return np.asarray(camera.lens.shows(place, mask, _DUE_MARGIN * size) & is_large_enough)


class _Evidence(NamedTuple):
    """With the names of `tracks.TRACK`."""

    strength: np.ndarray
    views: np.ndarray
    recent_strength: np.ndarray
    best_strength: np.ndarray


def _with_open_view(fruit: np.ndarray) -> _Evidence:
    frames, recent = fruit["view_frames"], fruit["recent_strength"]
    mean, is_in_view = fruit["view_strength"] / np.maximum(frames, 1), frames > 0
    recent = recent + _VIEW_WEIGHT * is_in_view * (mean - recent)
    return _Evidence(
        strength=fruit["strength"] + fruit["view_weight"] * mean,
        views=fruit["views"] + fruit["view_weight"] * is_in_view,
        recent_strength=recent,
        best_strength=np.maximum(fruit["best_strength"], recent),
    )


def confirmed(fruit: np.ndarray, settings: TrackerSettings) -> np.ndarray:
    """Says which tracks are real fruit, by their evidence so far, and not counted before."""
    now = _with_open_view(fruit)
    # With hardly a second view there is no hiding to allow for, and the threshold itself decides.
    enough = np.maximum(settings.steady_strength * now.views, fruit["largest_px"] ** 2)
    is_strong = (now.strength >= enough) | (now.best_strength >= settings.clear_strength)
    return np.asarray(is_strong & ~may_be_fluke(fruit) & ~fruit["was_counted"])


def may_be_fluke(fruit: np.ndarray) -> np.ndarray:
    """Says which tracks were detected once or twice, in frames enough for false ones to do that."""
    detections = fruit["detections"]
    return (detections < NO_FLUKE_DETECTIONS) & (fruit["misses"] > 2 * detections**2)


def forgettable(fruit: np.ndarray, settings: TrackerSettings) -> np.ndarray:
    """Says which tracks are not real so far, and have been missed for too long to become so."""
    is_more_than_fluke = fruit["detections"] >= NO_FLUKE_DETECTIONS
    least_rate = np.where(is_more_than_fluke, _FORGET_BELOW, _FORGET_FLUKE_BELOW)
    stale = fruit["detection_rate"] < least_rate
    return stale & ~confirmed(fruit, settings) if stale.any() else stale
