"""What is remembered of a fruit, and the filter that keeps it up to date.

Fruit stands still at a `point`. It is known best as seen from `origin`, a mean of the spots that it
was lately detected from: there its place is Gaussian, with `place_var` in each direction, and does
not depend on its depth. Its parallax, or inverse depth from there, has the relative variance
`parallax_var`. An error in that moves it along its `baseline` in any other view.
"""

from typing import NamedTuple

import numpy as np

from edgecount.runtime.result import Found
from edgecount.tracking.geometry import Lens, Pose, Projection, dot, warped
from edgecount.tracking.motion import CameraPath

TRACK = np.dtype(
    [
        ("point", "f8", 3),
        ("origin", "f8", 3),
        ("place_var", "f8"),  # in squares of its own size
        ("parallax_var", "f8"),
        ("diameter", "f8"),
        ("size_var", "f8"),  # of its logarithm
        ("detection_rate", "f8"),  # a running mean of whether it is detected when in the picture
        # The rays to it from key views that have left the window, as normal equations of its point.
        ("rays", "f8", (3, 3)),
        ("rays_pull", "f8", 3),
        ("left_from", "f8", 3),  # where the camera was when it could last have shown it
        ("smallest_px", "f8"),  # the sizes at which it has been detected
        ("largest_px", "f8"),
        # Its row, which layers.py explains.
        ("nearest_range", "f8"),
        ("distance", "f8"),
        ("layer", "f8"),
        # The evidence, which evidence.py explains.
        ("strength", "f8"),
        ("views", "f8"),
        ("view_strength", "f8"),
        ("recent_strength", "f8"),
        ("best_strength", "f8"),
        ("view_frames", "f8"),
        ("view_weight", "f8"),
        ("detections", "i8"),
        ("misses", "i8"),
        ("was_counted", "?"),  # by an earlier release, in a survey that is being added to
        # For the report.
        ("track", "i8"),
        ("first_frame", "i8"),
        ("last_frame", "i8"),
        ("best_frame", "i8"),
        ("best_place", "c16"),
        ("best_score", "f8"),
        ("passed_s", "f8"),  # when it was nearest to the picture's centre
        ("off_centre_px", "f8"),
        ("whole_views", "i8"),
        ("whole_diameter", "f8"),  # the mean over those views
        ("size_px", "f8"),
        ("class_id", "i8"),
        ("colour", "f4", 3),
    ],
    align=True,
)

NO_FLUKE_DETECTIONS = 3
"""False detections seldom land on one place this often."""

# Each SD is a standard deviation.
_CUT_CENTRE_SD = 0.3  # share of the size, by which the picture's border moves the centre of a box
_CUT_WITHIN = 0.1  # share of the size; a box this near the border is taken as cut
_LOG_SIZE_VAR = 0.02  # of a whole box, from frame to frame
_CUT_SIZE_VAR_TIMES = 9  # a cut box's size is three times as unsure
_POINT_SIZE_SHARE = 1 / 40  # of the picture's longer side, for points that come with no size
_WHOLE_ASPECT = 1.15  # a box that is longer than this many times its breadth is of part of a fruit
_CERTAIN_STRENGTH = 4.0  # that of a score of 1
_HIGHEST_THRESHOLD = 0.99  # keeps the scale of strength rising
_FIRST_DETECTION_RATE = 0.6  # between a fluke's and a steady fruit's
_SIZE_WEIGHT = 0.3  # of each detection in a fruit's running diameter
_PARALLAX_TIMES = (0.25, 3.0)  # the most that one step of least squares is believed
_DIAMETERS = (0.1, 20.0)  # which bound the depth of what moves with the camera, or by itself
_WITHIN_REACH = 0.5  # widths outside the picture; fruit further out cannot be matched

# What the model leaves out.
_SWAY_SD = 0.04  # share of a fruit's size in each frame, for wind and for leaves that move its box
_SWAY_FRAMES = 10  # after its last detection; it sways about one spot, and does not walk away
_WANDER_SD = 0.25  # of its size, in one width of travel or turn
_PARALLAX_WANDER_SD = 0.03  # the same for its parallax
_STEP_SD = 0.02  # share of a step, for the error of measuring it
_PARALLAX_STEP_SD = 0.1  # of a parallax, for a step of one width


class Detections(NamedTuple):
    """One frame's, as arrays of one length."""

    place: np.ndarray
    place_var: np.ndarray
    size: np.ndarray
    size_var: np.ndarray
    strength: np.ndarray
    """The score, on a scale where 1 is the detector's threshold and 4 is certainty."""
    is_cut: np.ndarray
    """Whether the picture's border cuts its box."""
    is_whole: np.ndarray
    """Whether its box seems to be of all of the fruit."""


def detections_of(found: Found, lens: Lens, threshold: float, centre_sd: float) -> Detections:
    """Gives a frame's objects as the tracker weighs them."""
    half = lens.half
    place = found.points_xy[:, 0] + 1j * found.points_xy[:, 1] - half
    if found.boxes_xyxy is None:
        side_px = found.size_px or lens.width_px * _POINT_SIZE_SHARE
        width = height = size = np.full(found.count, float(side_px))
        size_var = np.full(found.count, np.inf)
        is_round = np.zeros(found.count, bool)
    else:
        width, height = np.maximum(found.boxes_xyxy[:, 2:] - found.boxes_xyxy[:, :2], 1.0).T
        size = np.sqrt(width * height)
        size_var = np.full(found.count, _LOG_SIZE_VAR)
        is_round = np.maximum(width, height) < _WHOLE_ASPECT * np.minimum(width, height)
    # The border cuts a box short, which moves its centre and shrinks it.
    room = np.minimum(
        half.real - np.abs(place.real) - width / 2, half.imag - np.abs(place.imag) - height / 2
    )
    cut = room < _CUT_WITHIN * size
    size_var[cut] *= _CUT_SIZE_VAR_TIMES
    place_var = 1 + (np.where(cut, _CUT_CENTRE_SD, centre_sd) * size) ** 2
    strength = np.interp(
        found.scores, (0, min(threshold, _HIGHEST_THRESHOLD), 1), (0, 1, _CERTAIN_STRENGTH)
    )
    return Detections(place, place_var, size, size_var, strength, cut, is_round & ~cut)


class Expected(NamedTuple):
    """Where remembered fruit should be in one view. Lengths are in pixels."""

    shown: Projection
    slopes: np.ndarray
    """As `Lens.slopes` gives them."""
    place: np.ndarray
    size: np.ndarray
    baseline: np.ndarray
    place_var: np.ndarray
    parallax_var: np.ndarray


def expect(fruit: np.ndarray, pose: Pose, lens: Lens) -> Expected:
    """Says where each fruit would be, seen from the pose."""
    shown = lens.project(pose.sees(fruit["point"]))
    slopes = lens.slopes(shown)
    in_reach = lens.beyond(shown.place) < _WITHIN_REACH * lens.width_px
    size = np.where(in_reach, fruit["diameter"] * shown.magnification, 1.0)
    baseline = in_reach * dot(slopes, pose.sees(fruit["origin"]))
    place_var = fruit["place_var"] * size * size
    return Expected(shown, slopes, shown.place, size, baseline, place_var, fruit["parallax_var"])


def new_tracks(
    seen: Detections, which: np.ndarray, camera: CameraPath, depths: tuple[np.ndarray, np.ndarray]
) -> np.ndarray:
    """Makes tracks of the detections `which`. `depths` is as `depth_guess.guess` gives them."""
    magnification, parallax_var = depths
    pose, lens = camera.pose, camera.lens
    size = seen.size[which]
    fruit = np.zeros(len(which), TRACK)
    fruit["point"] = pose.position + lens.points_at(seen.place[which], magnification) @ pose.axes.T
    fruit["origin"] = pose.position
    fruit["place_var"] = seen.place_var[which] / size**2
    fruit["parallax_var"] = parallax_var
    fruit["diameter"] = size / magnification
    fruit["size_var"] = seen.size_var[which]
    fruit["detection_rate"] = _FIRST_DETECTION_RATE
    fruit["smallest_px"] = fruit["largest_px"] = size
    fruit["off_centre_px"] = fruit["nearest_range"] = np.inf
    return fruit


def change_parallax(fruit: np.ndarray, rows: np.ndarray, change: np.ndarray) -> np.ndarray:
    """Changes the parallax of the fruit in `rows` by these shares, and gives its points then."""
    diameter = fruit["diameter"][rows]
    times = np.minimum(np.maximum(1 + change, _PARALLAX_TIMES[0]), _PARALLAX_TIMES[1])
    deeper = np.minimum(np.maximum(diameter / times, _DIAMETERS[0]), _DIAMETERS[1]) / diameter
    fruit["diameter"][rows] = diameter * deeper
    fruit["whole_diameter"][rows] *= deeper
    origin = fruit["origin"][rows]
    return np.asarray(origin + (fruit["point"][rows] - origin) * deeper[:, None])


def correct(
    fruit: np.ndarray,
    rows: np.ndarray,
    seen: Detections,
    columns: np.ndarray,
    expected: Expected,
    camera: CameraPath,
) -> None:
    """Makes the Kalman update of the fruit in `rows`, in place, by the detections in `columns`."""
    pose, lens = camera.pose, camera.lens
    baseline = expected.baseline[rows]
    place_var, place = expected.place_var[rows], seen.place[columns]
    error_var = place_var + seen.place_var[columns]
    parallax_var = 1 / (1 / fruit["parallax_var"][rows] + np.abs(baseline) ** 2 / error_var)
    change = parallax_var * (baseline.conj() * (place - expected.place[rows])).real / error_var
    shown = lens.project(pose.sees(change_parallax(fruit, rows, change)))
    gain = place_var / error_var
    place = shown.place + gain * (place - shown.place)
    fruit["point"][rows] = pose.position + lens.points_at(place, shown.magnification) @ pose.axes.T
    origin = fruit["origin"][rows]
    fruit["origin"][rows] = origin + gain[:, None] * (pose.position - origin)
    fruit["place_var"][rows] *= 1 - gain
    fruit["parallax_var"][rows] = parallax_var
    diameter = seen.size[columns] / shown.magnification
    fruit["diameter"][rows] += _SIZE_WEIGHT * (diameter - fruit["diameter"][rows])
    fruit["size_var"][rows] = seen.size_var[columns]
    is_whole = seen.is_whole[columns]
    whole = rows[is_whole]
    fruit["whole_views"][whole] += 1
    excess = diameter[is_whole] - fruit["whole_diameter"][whole]
    fruit["whole_diameter"][whole] += excess / fruit["whole_views"][whole]


def grow_doubt(fruit: np.ndarray, frame: int, widths: float, width: float) -> None:
    """Adds the doubt of one frame, in which the scene moved by `widths` of that much travel."""
    sways = fruit["detection_rate"] * (fruit["last_frame"] > frame - _SWAY_FRAMES)
    astray = _WANDER_SD**2 * widths + (_STEP_SD * widths * width) ** 2
    fruit["place_var"] += _SWAY_SD**2 * sways + astray
    fruit["parallax_var"] += _PARALLAX_WANDER_SD**2 * widths + (_PARALLAX_STEP_SD * widths) ** 2


def warp_tracks(fruit: np.ndarray, warp: np.ndarray) -> None:
    """Applies a (4, 4) affine warp of the world to the fruit, in place."""
    for name in ("point", "origin", "left_from"):
        fruit[name] = warped(fruit[name], warp)
    back = np.linalg.inv(warp)
    rays = fruit["rays"].reshape(-1, 3)
    pull = fruit["rays_pull"] - (rays @ back[:3, 3]).reshape(-1, 3)
    fruit["rays_pull"] = pull @ back[:3, :3]
    fruit["rays"] = (rays.reshape(-1, 9) @ np.kron(back[:3, :3], back[:3, :3])).reshape(-1, 3, 3)


def joined(*parts: np.ndarray) -> np.ndarray:
    """Joins arrays of tracks as bytes, since NumPy otherwise copies the fields one by one."""
    return np.concatenate([part.view(np.uint8) for part in parts]).view(TRACK)
