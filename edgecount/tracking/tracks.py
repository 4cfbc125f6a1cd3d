"""What is remembered of a fruit, and the filter that keeps it up to date.

Places are complex numbers, in pixels from the picture's centre, so that turning and zooming are one
multiplication. Fruit stands still and differs only in `parallax`: how far it moves for each pixel
that the scene does, which is its inverse depth. Given its parallax, a fruit's place is Gaussian
with `place_var` in each direction. An error in parallax moves it by that error times `baseline`,
the camera's travel since the place was measured.
"""

from typing import NamedTuple

import numpy as np

from edgecount.runtime.result import Found

TRACK = np.dtype(
    [
        ("place", "c16"),
        ("baseline", "c16"),
        ("place_var", "f8"),
        ("parallax", "f8"),
        ("parallax_var", "f8"),
        ("parallax_bound", "f8"),  # its parallax, at most, when it was last detected on the move
        ("front_parallax", "f8"),  # and the front row's then
        ("size", "f8"),
        ("size_var", "f8"),  # of its logarithm
        ("detection_rate", "f8"),  # a running mean of whether it is detected when in the picture
        ("away_px", "f8"),  # how far the camera has gone since it was last detected
        # The evidence, which evidence.py explains.
        ("strength", "f8"),
        ("views", "f8"),
        ("view_strength", "f8"),
        ("best_view", "f8"),
        ("view_frames", "f8"),
        ("detections", "i8"),
        ("misses", "i8"),
        # For the report.
        ("track", "i8"),
        ("first_frame", "i8"),
        ("last_frame", "i8"),
        ("best_frame", "i8"),
        ("best_place", "c16"),
        ("best_score", "f8"),
        ("passed_s", "f8"),  # when it was detected nearest to the picture's centre
        ("off_centre_px", "f8"),
        ("class_id", "i8"),
        ("colour", "f4", 3),
    ],
    align=True,
)

# Each SD is a standard deviation.
_CENTRE_SD = 0.07  # share of the size, by which leaves move a box's centre
_CUT_CENTRE_SD = 0.3  # the same for a box that the picture's border cuts
_CUT_WITHIN = 0.1  # share of the size; a box this near the border is taken as cut
_LOG_SIZE_VAR = 0.02  # of a whole box, from frame to frame
_CUT_SIZE_VAR_TIMES = 9  # a cut box's size is three times as unsure
_POINT_SIZE_SHARE = 1 / 40  # of the picture's longer side, for points that come with no size
_CERTAIN_STRENGTH = 4.0  # that of a score of 1
_HIGHEST_THRESHOLD = 0.99  # keeps the scale of strength rising
_NEAR_WIDTHS = 0.15  # of the picture; fruit this near is on one tree, and so about as deep
_ALIKE_LOG_SIZE = 0.3  # and so is fruit within this of its size
_KNOWN_PARALLAX_SD = 0.05  # a neighbour's weight falls once its own parallax is less sure
_PARALLAX_SD = 0.08  # share of the neighbours' parallax: the depth of a canopy
_LONE_PARALLAX_SD = 0.2  # with no neighbours, about the front row's 1
_LONE_WEIGHT = 0.003  # of that guess, against a near neighbour's 1
_LEAST_PARALLAX = 0.05  # twenty times as far as the front row
_FIRST_DETECTION_RATE = 0.6  # between a fluke's and a steady fruit's
_SIZE_WEIGHT = 0.5  # of each detection in a fruit's running size


class Detections(NamedTuple):
    """One frame's, as arrays of one length."""

    place: np.ndarray
    place_var: np.ndarray
    size: np.ndarray
    size_var: np.ndarray
    strength: np.ndarray
    """The score, on a scale where 1 is the detector's threshold and 4 is certainty."""


def beyond(place: np.ndarray, half: complex) -> np.ndarray:
    """Says how far outside the picture each place is, which is negative inside it."""
    return np.maximum(np.abs(place.real) - half.real, np.abs(place.imag) - half.imag)


def detections_of(found: Found, half: complex, threshold: float) -> Detections:
    """Gives a frame's objects as the tracker weighs them. `half` is half the picture's size."""
    place = found.points_xy[:, 0] + 1j * found.points_xy[:, 1] - half
    if found.boxes_xyxy is None:
        width = height = size = np.full(
            found.count, found.size_px or 2 * max(half.real, half.imag) * _POINT_SIZE_SHARE
        )
        size_var = np.full(found.count, np.inf)
    else:
        width, height = np.maximum(found.boxes_xyxy[:, 2:] - found.boxes_xyxy[:, :2], 1).T
        size = np.sqrt(width * height)
        size_var = np.full(found.count, _LOG_SIZE_VAR)
    # The border cuts a box short, which moves its centre and shrinks it.
    room = np.minimum(
        half.real - np.abs(place.real) - width / 2, half.imag - np.abs(place.imag) - height / 2
    )
    cut = room < _CUT_WITHIN * size
    size_var[cut] *= _CUT_SIZE_VAR_TIMES
    place_var = 1 + (np.where(cut, _CUT_CENTRE_SD, _CENTRE_SD) * size) ** 2
    strength = np.interp(
        found.scores, (0, min(threshold, _HIGHEST_THRESHOLD), 1), (0, 1, _CERTAIN_STRENGTH)
    )
    return Detections(place, place_var, size, size_var, strength)


def new_tracks(
    seen: Detections, which: np.ndarray, known: np.ndarray, width_px: float
) -> np.ndarray:
    """Makes tracks of the detections `which`.

    Each is taken to be as deep as `known` fruit that is near and alike.
    """
    fruit = np.zeros(len(which), TRACK)
    for name in ("place", "place_var", "size", "size_var"):
        fruit[name] = getattr(seen, name)[which]
    apart = np.abs(fruit["place"][:, None] - known["place"]) / (_NEAR_WIDTHS * width_px)
    unlike = np.log(fruit["size"][:, None] / known["size"]) / _ALIKE_LOG_SIZE
    weights = (
        1
        / np.square(1 + apart**2 + unlike**2)
        / (1 + known["parallax_var"] / _KNOWN_PARALLAX_SD**2)
    )
    total = weights.sum(1) + _LONE_WEIGHT
    mean = (weights @ known["parallax"] + _LONE_WEIGHT) / total
    square = weights @ (known["parallax"] ** 2 + known["parallax_var"]) + _LONE_WEIGHT * (
        1 + _LONE_PARALLAX_SD**2
    )
    fruit["parallax"] = mean
    fruit["parallax_var"] = square / total - mean**2 + (_PARALLAX_SD * mean) ** 2
    fruit["detection_rate"] = _FIRST_DETECTION_RATE
    fruit["off_centre_px"] = np.inf
    return fruit


def correct(fruit: np.ndarray, rows: np.ndarray, seen: Detections, columns: np.ndarray) -> None:
    """Makes the Kalman update of the fruit in `rows`, in place, by the detections in `columns`."""
    baseline, place_var = fruit["baseline"][rows], fruit["place_var"][rows]
    error = seen.place[columns] - fruit["place"][rows]
    error_var = place_var + seen.place_var[columns]
    parallax_var = 1 / (
        1 / fruit["parallax_var"][rows] + (baseline * baseline.conj()).real / error_var
    )
    change = parallax_var * (baseline.conj() * error).real / error_var
    gain = place_var / error_var
    fruit["place"][rows] += baseline * change + gain * (error - baseline * change)
    fruit["baseline"][rows], fruit["place_var"][rows] = (
        baseline * (1 - gain),
        place_var * (1 - gain),
    )
    fruit["parallax"][rows] = np.maximum(fruit["parallax"][rows] + change, _LEAST_PARALLAX)
    fruit["parallax_var"][rows] = parallax_var
    fruit["size"][rows] += _SIZE_WEIGHT * (seen.size[columns] - fruit["size"][rows])
    fruit["size_var"][rows] = seen.size_var[columns]
    fruit["away_px"][rows] = 0
