"""One fruit that has become two tracks, because it was not known again when it came back.

While the second track is young its depth is a guess, and so it cannot be compared. Later it can.
"""

import numpy as np
from scipy.spatial import KDTree

from edgecount.tracking.geometry import dot, length
from edgecount.tracking.tracks import NO_FLUKE_DETECTIONS

_NEIGHBOURS = 8
# Each SD is a standard deviation.
_ASIDE_SD = 0.25  # diameters, between the two as the first was last seen
_DEPTH_SD = 0.04  # share of the range, beside what the filter gives
_SIZE_SD = 0.25  # of the logarithm
_MOST_SDS = 2.5


def merged(fruit: np.ndarray) -> np.ndarray:
    """Gives the tracks with each earlier twin taken into the later one."""
    tracks = np.flatnonzero(fruit["detections"] >= NO_FLUKE_DETECTIONS)
    if len(tracks) < 2:
        return fruit
    points = fruit["point"][tracks]
    nearest = KDTree(points).query(points, min(_NEIGHBOURS, len(tracks)))[1]
    first, second = tracks.repeat(nearest.shape[1]), tracks[nearest.ravel()]
    in_turn = fruit["last_frame"][first] < fruit["first_frame"][second]
    first, second = first[in_turn], second[in_turn]
    unlike = _squared_deviations(fruit[first], fruit[second])
    kept, is_used = np.ones(len(fruit), bool), np.zeros(len(fruit), bool)
    for pair in np.argsort(unlike)[: np.count_nonzero(unlike < _MOST_SDS**2)]:
        both = [first[pair], second[pair]]
        if not is_used[both].any():
            is_used[both], kept[first[pair]] = True, False
            _take_in(fruit[second[pair]], fruit[first[pair]])
    return fruit.compress(kept)


def _squared_deviations(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    ours, theirs = first["point"] - first["origin"], second["point"] - first["origin"]
    our_range, their_range = length(ours), length(theirs)
    apart = ours - theirs * (our_range / their_range)[:, None]
    swung = second["parallax_var"] * length(second["origin"] - first["origin"]) ** 2
    aside = dot(apart, apart) / ((_ASIDE_SD * first["diameter"]) ** 2 + swung / 4)
    deeper = np.log(their_range / our_range)
    depth = deeper**2 / (_DEPTH_SD**2 + first["parallax_var"] + second["parallax_var"])
    size = (np.log(second["diameter"] / first["diameter"]) - deeper) / _SIZE_SD
    return np.asarray(aside + depth + size**2 * np.isfinite(first["size_var"]))


def _take_in(track: np.void, earlier: np.void) -> None:
    track["first_frame"] = earlier["first_frame"]
    track["best_strength"] = max(track["best_strength"], earlier["best_strength"])
    track["was_counted"] |= earlier["was_counted"]
    track["detections"] += earlier["detections"]
    track["strength"] += earlier["strength"]
