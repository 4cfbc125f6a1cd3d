"""What is remembered of a fruit, and the filter that keeps it up to date.

Places are complex numbers, in pixels from the picture's centre, so that turning and zooming are one
multiplication. Fruit stands still and differs only in `parallax`: how far it moves for each pixel
that the scene does, which is its inverse depth. Given its parallax, a fruit's place is Gaussian
with `place_var` in each direction, and an error in parallax moves it by `lever` times that error.
"""

from typing import NamedTuple

import numpy as np

from edgecount.runtime.result import Found

FRUIT = np.dtype(
    [
        ("place", "c16"),
        ("lever", "c16"),
        ("place_var", "f8"),
        ("parallax", "f8"),
        ("parallax_var", "f8"),
        ("pace", "f8"),  # its parallax, at most, when it was last detected on the move
        ("front", "f8"),  # and the front row's then
        ("size", "f8"),
        ("size_var", "f8"),  # of its logarithm
        ("seen_lately", "f8"),  # a running mean of whether it is detected when in the picture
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
        ("abeam_s", "f8"),  # when it was detected nearest to the picture's centre
        ("abeam_px", "f8"),
        ("class_id", "i8"),
        ("colour", "f4", 3),
    ],
    align=True,
)

_CENTRE_SD, _CUT_CENTRE_SD = 0.07, 0.3  # shares of the size
_LOG_SIZE_VAR = 0.02
_CERTAIN_STRENGTH = 4.0
_NEAR_WIDTHS, _ALIKE_LOG_SIZE = 0.15, 0.3
_PARALLAX_SD, _LONE_PARALLAX_SD, _LONE_WEIGHT = 0.08, 0.2, 0.003


class Detections(NamedTuple):
    """One frame's, as arrays of one length."""

    place: np.ndarray
    place_var: np.ndarray
    size: np.ndarray
    size_var: np.ndarray
    strength: np.ndarray
    """The score, on a scale where 1 is the detector's threshold and 4 is certainty."""


def beyond(place: np.ndarray, half: complex) -> np.ndarray:
    """How far outside the picture each place is; negative inside it."""
    return np.maximum(np.abs(place.real) - half.real, np.abs(place.imag) - half.imag)


def detections_of(found: Found, half: complex, threshold: float) -> Detections:
    place = found.points_xy[:, 0] + 1j * found.points_xy[:, 1] - half
    if found.boxes_xyxy is None:
        width = height = size = np.full(
            found.count, found.size_px or max(half.real, half.imag) / 20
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
    cut = room < 0.1 * size
    size_var[cut] *= 9
    place_var = 1 + (np.where(cut, _CUT_CENTRE_SD, _CENTRE_SD) * size) ** 2
    strength = np.interp(found.scores, (0, min(threshold, 0.99), 1), (0, 1, _CERTAIN_STRENGTH))
    return Detections(place, place_var, size, size_var, strength)


def new_fruit(
    seen: Detections, which: np.ndarray, known: np.ndarray, width_px: float
) -> np.ndarray:
    """Fruit first seen now. It is likely to be as deep as known fruit that is near and alike."""
    fruit = np.zeros(len(which), FRUIT)
    for name in ("place", "place_var", "size", "size_var"):
        fruit[name] = getattr(seen, name)[which]
    apart = np.abs(fruit["place"][:, None] - known["place"]) / (_NEAR_WIDTHS * width_px)
    unlike = np.log(fruit["size"][:, None] / known["size"]) / _ALIKE_LOG_SIZE
    weights = 1 / np.square(1 + apart**2 + unlike**2) / (1 + known["parallax_var"] / 0.05**2)
    total = weights.sum(1) + _LONE_WEIGHT
    mean = (weights @ known["parallax"] + _LONE_WEIGHT) / total
    square = weights @ (known["parallax"] ** 2 + known["parallax_var"]) + _LONE_WEIGHT * (
        1 + _LONE_PARALLAX_SD**2
    )
    fruit["parallax"] = mean
    fruit["parallax_var"] = square / total - mean**2 + (_PARALLAX_SD * mean) ** 2
    fruit["seen_lately"], fruit["abeam_px"] = 0.6, np.inf
    return fruit


def correct(fruit: np.ndarray, rows: np.ndarray, seen: Detections, columns: np.ndarray) -> None:
    """The Kalman update of the fruit in `rows`, in place, by the detections in `columns`."""
    lever, place_var = fruit["lever"][rows], fruit["place_var"][rows]
    error = seen.place[columns] - fruit["place"][rows]
    error_var = place_var + seen.place_var[columns]
    parallax_var = 1 / (1 / fruit["parallax_var"][rows] + (lever * lever.conj()).real / error_var)
    change = parallax_var * (lever.conj() * error).real / error_var
    gain = place_var / error_var
    fruit["place"][rows] += lever * change + gain * (error - lever * change)
    fruit["lever"][rows], fruit["place_var"][rows] = lever * (1 - gain), place_var * (1 - gain)
    fruit["parallax"][rows] = np.maximum(fruit["parallax"][rows] + change, 0.05)
    fruit["parallax_var"][rows] = parallax_var
    fruit["size"][rows] += 0.5 * (seen.size[columns] - fruit["size"][rows])
    fruit["size_var"][rows] = seen.size_var[columns]
    fruit["away_px"][rows] = 0
