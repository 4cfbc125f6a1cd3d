"""Finding the scale at which a picture's objects have the size that the model knows best."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

from edgecount.common.choices import ZOOM_LIMITS
from edgecount.runtime.familiarity import Impression
from edgecount.runtime.result import Found

CLEAR_TIMES = 1.6
"""An object that scores this many times the threshold is seldom anything but fruit."""

_USUAL_SIZES = (0.7, 1.45)  # of the model's usual size; between them it counts about as well
_SHRUNK_TO = 1.3
_MOST_RETRIES = 3  # each corrects what is left of the last one's error
_PROBE_TIMES = 3.0  # under a third of their usual size objects vanish, and so does their size
_MOST_ENLARGEMENT = 2.0  # a smaller picture is first believed at its own resolution
_NEW_ZOOM_TIMES = 1.5  # a zoom that is nearer than this to one that was tried shows nothing new
_FEW = 20  # objects; with fewer, the picture may hold fruit of a size that was not looked for
_FEWEST_CLEAR = 3  # objects, before a closer look or a frame's size is believed
_SEARCH_EVERY_FRAMES = 30
_MOST_VOTERS = 5000  # objects in a video's running mean of the size: about 50 full frames
_SMALL_POWER = 6  # of its size, that an object weighs where it is smaller than usual


class Inference(NamedTuple):
    """What one run of a picture at one scale has found."""

    found: Found
    sure: int
    """How many of those found score above the model's threshold."""
    clear: int
    """How many score `CLEAR_TIMES` that."""
    zoom: float
    relative_size: float | None
    """The objects' size in the input, over their usual size; None if the model cannot tell."""
    impression: Impression | None = None


class Reach(NamedTuple):
    """The zooms that a picture's own size marks out."""

    fitted: float
    """The picture just fits the input."""
    full_resolution: float
    """A pixel of the input is one of the picture."""

    @property
    def closest(self) -> float:
        """The largest zoom that is worth its time."""
        return min(max(self.full_resolution, _PROBE_TIMES * max(self.fitted, 1)), ZOOM_LIMITS[1])

    def within(self, zoom: float) -> float:
        """Gives the nearest zoom to that one that may be tried."""
        return min(max(zoom, ZOOM_LIMITS[0]), self.closest)


def infer_at_best_zoom(infer_at: Callable[[float], Inference], reach: Reach) -> Inference:
    """Calls `infer_at` with one zoom after another, and gives the inference at the best."""
    tried: list[float] = []

    def infer(zoom: float) -> Inference:
        tried.append(zoom)
        return infer_at(zoom)

    def settled(inference: Inference) -> Inference:
        for _ in range(_MOST_RETRIES):
            size = inference.relative_size or 1.0
            zoom = reach.within(inference.zoom * _correction(size))
            # Enlarged, leaves pass for fruit, so it takes clear fruit to ask for that.
            is_doubtful = size < 1 and inference.clear < _FEWEST_CLEAR
            if is_usual(size) or is_doubtful or zoom == inference.zoom:
                break
            inference = infer(zoom)
        return inference

    first = infer(1.0)
    if first.relative_size is None:
        return first
    if reach.full_resolution * _MOST_ENLARGEMENT < 1:  # it may be a tile of a frame
        best = settled(infer(reach.within(reach.full_resolution)))
        best = first if is_usual(first.relative_size) and _is_better(first, best) else best
    else:
        best = settled(first)
    for zoom, is_last_resort in _probes(reach):
        is_new = all(max(zoom / other, other / zoom) >= _NEW_ZOOM_TIMES for other in tried)
        if is_new and best.sure < _FEW and not (is_last_resort and best.clear):
            other = infer(zoom)
            if other.clear >= max(best.clear, 1):
                other = settled(other)
                best = other if _is_better(other, best) else best
    return best


def _probes(reach: Reach) -> list[tuple[float, bool]]:
    """Zooms to try when little is found, the quickest first, and whether each is a last resort.

    Those are the ones that take many windows and show no more of the picture's detail.
    """
    zooms = {reach.fitted / _PROBE_TIMES, reach.fitted, reach.fitted * _PROBE_TIMES}
    zooms = set(map(reach.within, zooms | {reach.full_resolution}))
    return [(zoom, zoom > max(reach.fitted, reach.full_resolution)) for zoom in sorted(zooms)]


def _is_better(other: Inference, best: Inference) -> bool:
    """A closer look must find far more, since it also brings the row behind up to size."""
    if other.zoom < best.zoom:
        return other.clear > best.clear
    if not best.clear:
        return other.clear >= max(_FEWEST_CLEAR, other.sure / 2)
    return other.sure >= _FEW + best.sure and other.clear >= 2 * best.clear


@dataclass
class FollowingZoom:
    """For a video: one inference a frame, at a zoom that follows the objects' size slowly.

    Slowly, so that a gap in the front row does not bring the row behind up to its size.
    """

    zoom: float
    log_size: float = 0.0
    """The running mean of the objects' size at zoom 1."""
    voters: float = 0
    empty_frames: float = 0

    @property
    def is_due_to_search(self) -> bool:
        """Whether to try other zooms again, since a pass may begin with sky or a headland."""
        return not self.voters and self.empty_frames >= _SEARCH_EVERY_FRAMES

    def follow(self, inference: Inference, reach: Reach) -> None:
        """Takes in the objects' size in this frame, and sets `zoom` for the next."""
        if inference.relative_size is None or inference.clear < _FEWEST_CLEAR:
            self.empty_frames += 1
            return
        unzoomed = math.log(inference.relative_size / inference.zoom)
        # Far trees seen from a headland have many small fruit, which must not outvote the row's.
        votes = inference.sure * min(math.exp(unzoomed) / _USUAL_SIZES[0], 1) ** _SMALL_POWER
        self.voters = min(self.voters + votes, max(_MOST_VOTERS, votes))
        self.log_size += (unzoomed - self.log_size) * votes / self.voters
        size = math.exp(self.log_size)
        if is_usual(size):
            self.zoom = 1.0  # the quickest
        elif not is_usual(size * self.zoom):
            self.zoom = min(reach.within(_correction(size)), _PROBE_TIMES * max(reach.fitted, 1))


def _correction(size: float) -> float:
    """Large objects are shrunk no more than they must be, since that throws detail away."""
    return (_SHRUNK_TO if size > 1 else 1) / size


def is_usual(size: float) -> bool:
    """Says whether objects of that many times the usual size need no other zoom."""
    return _USUAL_SIZES[0] <= size <= _USUAL_SIZES[1]
