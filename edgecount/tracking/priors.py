"""What bundle adjustment believes before it looks at the key views, as normal equations."""

from typing import NamedTuple

import cv2
import numpy as np

from edgecount.tracking.geometry import Lens, Pose, dot

# Each SD is a standard deviation.
_DIAMETER_SD = 0.3  # of the logarithm, about the world's unit; this alone holds the world's scale
_UNSIZED_DIAMETER_SD = 1.0  # for points, which all have the front row's size
_FEWEST_SIGHTINGS = 3  # in the window, to overrule what a fruit's filter has learnt
_SHAKE_SD = 0.0025  # widths of the picture, about the mean attitude
_EDGE_SQUARED = 0.1  # the same squared, from the centre to where a turn is judged
_SWING_SHARE, _SWEEP_SHARE = 0.5, 0.2  # of the window's own unsteady and whole turning
_SURE_CROWD = 15  # fruit in a view, for half of that to be believed
_USUAL_LENS_SD = np.array([0.15, 0.2])  # of the focal length's logarithm, and of the distortion
_PINCUSHION_SD = 0.01  # a distortion of that sign is seldom more than noise

# How far one adjustment may take each, where the views leave it open.
_LENS_STEP_SD = np.array([0.05, 0.08])
_POSE_STEP_SD = 0.1  # radians, as it moves the scene
_PLACE_STEP_SD = 5.0  # in the fruit's diameters
_PARALLAX_STEP_SD = 0.25


class Normal(NamedTuple):
    """The step that they call for solves `firmness @ step = pull`."""

    firmness: np.ndarray
    pull: np.ndarray


def of_fruit(
    fruit: np.ndarray, rows: np.ndarray, across: np.ndarray, sightings: np.ndarray
) -> Normal:
    """Gives each fruit's, for its parallax and its two moves `across` its ray."""
    points, rays, diameter = fruit["point"][rows], fruit["rays"][rows], fruit["diameter"][rows]
    moves = np.concatenate([(fruit["origin"][rows] - points)[:, None], across], 1)
    firmness = moves @ rays @ moves.swapaxes(1, 2)
    pull = dot(moves, (fruit["rays_pull"][rows] - dot(rays, points[:, None]))[:, None])
    is_measured = sightings >= _FEWEST_SIGHTINGS
    is_sized = np.isfinite(fruit["size_var"][rows])
    by_size = is_measured / np.where(is_sized, _DIAMETER_SD, _UNSIZED_DIAMETER_SD) ** 2
    too_large = np.log(diameter)
    pull[:, 0] += by_size * np.where(is_sized, too_large, too_large.mean())
    step_var = fruit["parallax_var"][rows] + is_measured * _PARALLAX_STEP_SD**2
    firmness[:, 0, 0] += by_size + 1 / step_var
    firmness[:, [1, 2], [1, 2]] += (_PLACE_STEP_SD * diameter[:, None]) ** -2
    return Normal(firmness, pull)


def of_lens(lens: Lens, information: np.ndarray) -> Normal:
    """Gives the lens's, for its focal length's logarithm and its distortion."""
    usual_sd = (
        np.array([_USUAL_LENS_SD[0], _PINCUSHION_SD]) if lens.distortion > 0 else _USUAL_LENS_SD
    )
    firmness = information + np.diag(usual_sd**-2.0 + _LENS_STEP_SD**-2.0)
    return Normal(firmness, -np.array([np.log(lens.times_usual), lens.distortion]) / usual_sd**2)


def of_poses(poses: Pose, lens: Lens, scene_range: float, crowd: float) -> Normal:
    """Gives each pose's six and then the lens's two, for a camera that keeps about one attitude.

    Where the views cannot tell a turn from a step, it does no harm to take it for a step. So it
    takes a `crowd` of fruit in each to believe in more than shaking.
    """
    views, last = len(poses.axes), poses.axes[-1]
    turns = np.array([cv2.Rodrigues(axes)[0] for axes in last.T @ poses.axes])[..., 0]
    turns -= turns.sum(0) / views
    focal = lens.focal_px / lens.width_px
    own_var = _SWING_SHARE * np.square(np.diff(turns, 2, axis=0)).sum(0) / views
    own_var += _SWEEP_SHARE * np.square(turns).sum(0) / views
    shake_sd = _SHAKE_SD / (focal + _EDGE_SQUARED / focal)
    sd = np.sqrt(shake_sd**2 + own_var / (1 + (_SURE_CROWD / crowd) ** 4))
    slopes = np.zeros((views, 3, views + 1, 6))
    slopes[:, :, :-1, 3:] = (np.eye(views) - 1 / views)[:, None, :, None] * last.T[:, None]
    # It is the picture that holds steady, or another lens would be a way to turn less.
    slopes[:, :2, -1, 0] = turns[:, :2] * (focal**2 - _EDGE_SQUARED) / (focal**2 + _EDGE_SQUARED)
    weighted = (slopes / sd[:, None, None]).reshape(turns.size, -1)[:, : 6 * views + 2]
    step_sd = _POSE_STEP_SD * np.array(([scene_range] * 3 + [1.0] * 3) * views + [np.inf] * 2)
    return Normal(weighted.T @ weighted + np.diag(step_sd**-2), -weighted.T @ (turns / sd).ravel())
