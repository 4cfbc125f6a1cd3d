"""Whether a remembered object is a real fruit.

A fruit's evidence is its detections' mean strength over the views that could have shown it, those
before its first detection among them; a miss has no strength. A view is all the frames from about
one spot, so a higher frame rate or a long stop adds no weight.
"""

from collections import deque

import numpy as np

from edgecount.tracking.motion import Camera

_VIEW_WIDTHS = 0.03
_FRAMES_A_VIEW = 30  # later ones are not weighed, so the count cannot move during a stop
_BLIND_BELOW = 4  # detections
_STEADY_STRENGTH = 0.7  # under the threshold's 1, since leaves hide real fruit in some views
_CLEAR_STRENGTH = 3.0  # enough in one view alone, as through a gap in the leaves
_NO_FLUKE_DETECTIONS = 3
_LATELY_RATE = 0.4


class Views:
    def __init__(self, camera: Camera) -> None:
        self._camera = camera
        self._spot, self._frames = camera.travelled, 0
        self._past: deque[tuple[complex, int]] = deque(maxlen=round(1.2 / _VIEW_WIDTHS))

    def begin_frame(self, fruit: np.ndarray) -> None:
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
        return self._frames > _FRAMES_A_VIEW

    @property
    def state(self) -> np.ndarray:
        return np.array([*self._past, (self._spot, self._frames)], complex)

    @state.setter
    def state(self, values: np.ndarray) -> None:
        self._past.extend((spot, int(frames.real)) for spot, frames in values[:-1].tolist())
        self._spot, self._frames = complex(values[-1, 0]), int(values[-1, 1].real)

    def add_earlier_misses(self, new: np.ndarray) -> None:
        spots, frames = np.array([*self._past, (self._spot, self._frames - 1)]).T
        then = new["place"][:, None] + new["parallax"][:, None] * (spots - self._camera.travelled)
        could = self._camera.shows(then)
        new["views"], new["view_frames"] = could[:, :-1].sum(1), could[:, -1] * frames[-1].real
        new["misses"] = could @ frames.real

    def record(self, fruit: np.ndarray, rows: np.ndarray, strengths: np.ndarray) -> None:
        """Add this frame, in which the fruit in `rows` was detected."""
        missed = self._camera.shows(fruit["place"])
        missed[rows] = False
        if len(rows) < _BLIND_BELOW:
            known = missed & (fruit["detections"] >= _NO_FLUKE_DETECTIONS)
            if fruit["seen_lately"] @ known > _BLIND_BELOW + 2 * len(rows):
                missed[:] = False  # glare or a branch hides the frame, and says nothing of a fruit
        could = missed.copy()
        could[rows] = True
        fruit["seen_lately"] *= 1 - _LATELY_RATE * could
        fruit["seen_lately"][rows] += _LATELY_RATE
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
    strength, views, best_view = _totals(fruit)
    # With hardly a second view there is no hiding to allow for, and the threshold itself decides.
    steady = strength >= np.maximum(_STEADY_STRENGTH * views, 1)
    return (steady | (best_view >= _CLEAR_STRENGTH)) & ~may_be_fluke(fruit)


def may_be_fluke(fruit: np.ndarray) -> np.ndarray:
    """Detected once or twice, among frames enough that false detections would do that."""
    detections = fruit["detections"]
    return (detections < _NO_FLUKE_DETECTIONS) & (fruit["misses"] > 2 * detections**2)


def forgettable(fruit: np.ndarray) -> np.ndarray:
    """Not real so far, and missed about 7 times running, or 40 if it was more than a fluke."""
    stale = fruit["seen_lately"] < np.where(fruit["detections"] >= _NO_FLUKE_DETECTIONS, 1e-9, 0.03)
    return stale & ~confirmed(fruit) if stale.any() else stale
