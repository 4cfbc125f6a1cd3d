"""Whether a remembered object is a real fruit.

A fruit's evidence is its detections' mean strength over the views that could have shown it, those
before its first detection among them; a miss has no strength. A view is all the frames from about
one spot, so a higher frame rate or a long stop adds no weight.
"""

from collections import deque

import numpy as np

from edgecount.tracking.motion import CameraPath
from edgecount.tracking.snapshot import Arrays

_VIEW_WIDTHS = 0.03  # of travel; closer spots see a fruit through the same leaves
_VIEWS_KEPT = round(1.2 / _VIEW_WIDTHS)  # a little over the time that a fruit takes to cross
_FRAMES_A_VIEW = 30  # later ones are not weighed, so the count cannot move during a stop
_BLIND_BELOW = 4  # detections; a frame with fewer, where many were due, was hidden as a whole
_STEADY_STRENGTH = 0.7  # under the threshold's 1, since leaves hide real fruit in some views
_CLEAR_STRENGTH = 3.0  # enough in one view alone, as through a gap in the leaves
_NO_FLUKE_DETECTIONS = 3  # false detections seldom land on one place this often
_RATE_WEIGHT = 0.4  # of each frame in a fruit's running detection rate
_FORGET_FLUKE_BELOW = 0.03  # a detection rate that about 7 misses running leave
_FORGET_BELOW = 1e-9  # and that about 40 leave


class Views:
    """The spots that the camera has lately seen from, and the evidence that each frame adds."""

    def __init__(self, camera: CameraPath, state: Arrays | None = None) -> None:
        """With a `state`, it carries on from where that was taken."""
        self._camera = camera
        self._past: deque[tuple[complex, int]] = deque(maxlen=_VIEWS_KEPT)
        self._spot, self._frames = camera.travelled, 0
        if state:
            views = zip(state["spots"].tolist(), state["frames"].tolist(), strict=True)
            *past, (self._spot, self._frames) = views
            self._past.extend(past)

    def begin_frame(self, fruit: np.ndarray) -> None:
        """Begins a frame, and a new view with it if the camera has moved on."""
        if abs(self._camera.travelled - self._spot) > _VIEW_WIDTHS * self._camera.width_px:
            fruit["strength"], fruit["views"], fruit["best_view"] = _totals(fruit)
            fruit["view_strength"] = fruit["view_frames"] = 0
            self._past.append((self._spot, self._frames))
            self._spot, self._frames = self._camera.travelled, 0
        self._frames += 1
        if self._frames == _FRAMES_A_VIEW:  # so that shaking is not enough to leave the view
            self._spot = self._camera.travelled

    @property
    def standing(self) -> bool:
        """Whether the camera has stood here for so long that frames are no longer weighed."""
        return self._frames > _FRAMES_A_VIEW

    def state(self) -> Arrays:
        """Gives each view's spot and its number of frames, the one that is still open last."""
        spots, frames = zip(*self._past, (self._spot, self._frames), strict=True)
        return {"spots": np.array(spots, complex), "frames": np.array(frames)}

    def add_earlier_misses(self, new: np.ndarray) -> None:
        """Charges new tracks with the earlier views that could have shown them."""
        spots, frames = np.array([*self._past, (self._spot, self._frames - 1)]).T
        then = new["place"][:, None] + new["parallax"][:, None] * (spots - self._camera.travelled)
        could = self._camera.shows(then)
        new["views"], new["view_frames"] = could[:, :-1].sum(1), could[:, -1] * frames[-1].real
        new["misses"] = could @ frames.real

    def record(self, fruit: np.ndarray, rows: np.ndarray, strengths: np.ndarray) -> None:
        """Adds this frame, in which the fruit in `rows` was detected with those strengths."""
        missed = self._camera.shows(fruit["place"])
        missed[rows] = False
        if len(rows) < _BLIND_BELOW:
            known = missed & (fruit["detections"] >= _NO_FLUKE_DETECTIONS)
            if fruit["detection_rate"] @ known > _BLIND_BELOW + 2 * len(rows):
                missed[:] = False  # glare or a branch hides the frame, and says nothing of a fruit
        could = missed.copy()
        could[rows] = True
        fruit["detection_rate"] *= 1 - _RATE_WEIGHT * could
        fruit["detection_rate"][rows] += _RATE_WEIGHT
        if not self.standing:
            fruit["misses"] += missed
            fruit["view_frames"] += could
            fruit["view_strength"][rows] += strengths
            fruit["detections"][rows] += 1


def _totals(fruit: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Summed strength, views, and the best view's strength, with the view that is still open."""
    frames = fruit["view_frames"]
    mean = fruit["view_strength"] / np.maximum(frames, 1)
    return (
        fruit["strength"] + mean,
        fruit["views"] + (frames > 0),
        np.maximum(fruit["best_view"], mean),
    )


def confirmed(fruit: np.ndarray) -> np.ndarray:
    """Says which tracks are real fruit, by their evidence so far."""
    strength, views, best_view = _totals(fruit)
    # With hardly a second view there is no hiding to allow for, and the threshold itself decides.
    steady = strength >= np.maximum(_STEADY_STRENGTH * views, 1)
    return (steady | (best_view >= _CLEAR_STRENGTH)) & ~may_be_fluke(fruit)


def may_be_fluke(fruit: np.ndarray) -> np.ndarray:
    """Says which tracks were detected once or twice, in frames enough for false ones to do that."""
    detections = fruit["detections"]
    return (detections < _NO_FLUKE_DETECTIONS) & (fruit["misses"] > 2 * detections**2)


def forgettable(fruit: np.ndarray) -> np.ndarray:
    """Says which tracks are not real so far, and have been missed for too long to become so."""
    is_more_than_fluke = fruit["detections"] >= _NO_FLUKE_DETECTIONS
    least_rate = np.where(is_more_than_fluke, _FORGET_BELOW, _FORGET_FLUKE_BELOW)
    stale = fruit["detection_rate"] < least_rate
    return stale & ~confirmed(fruit) if stale.any() else stale
