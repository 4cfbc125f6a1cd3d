"""A way out of a wrong solution, in which a steady turn stands in for the camera's travel.

A few far fruit at the picture's edge can lead there, and least squares never leads back: the turn
comes with depths that are inside out. So a turn is tried against a fresh start that has none.
"""

import numpy as np

from edgecount.tracking import bundle
from edgecount.tracking.bundle import Observations
from edgecount.tracking.geometry import Lens, Pose

_SUSPECT_SHARE = 0.3
_ROUNDS = 5
_FIXED_LENS = 1e6 * np.eye(2)
_SIZE_POWER = 0.7  # of the first guess at parallax
_PARALLAX_SD = 0.3
_MISFIT_SHARE = 0.85  # a fresh start must fit this much better, or it would undo real swings


def is_suspect(observed: Observations, poses: Pose, lens: Lens) -> bool:
    """Says whether much of the scene's shift over the window has been put down to turning."""
    first, last = (Pose(poses.position[view], poses.axes[view]) for view in (0, -1))
    turn_px = lens.focal_px * np.hypot(*first.motion_to(last)[3:5])
    return bool(turn_px > _SUSPECT_SHARE * np.abs(np.diff(_shifts_to_last(observed))).sum())


def without_turn(
    fruit: np.ndarray, observed: Observations, poses: Pose, lens: Lens
) -> tuple[np.ndarray, Pose] | None:
    """Gives the window's fruit and poses from a fresh start, if those are to be believed."""
    last = Pose(poses.position[-1], poses.axes[-1])
    shifts = _shifts_to_last(observed)
    rows = np.arange(len(fruit))
    latest = len(shifts) - 1 - (observed.weight > 0)[::-1].argmax(0)
    shown = lens.project((fruit["point"] - poses.position[latest])[:, None] @ poses.axes[latest])
    size = fruit["diameter"] * shown.magnification[:, 0]
    usual = np.median(size)
    magnification = usual * (size / usual) ** _SIZE_POWER
    steps = np.column_stack([shifts.real, shifts.imag, np.zeros(len(shifts))]) / usual
    fresh_poses = Pose(last.position + steps @ last.axes.T, np.array([last.axes] * len(shifts)))
    fresh = fruit.copy()
    fresh["origin"] = fresh_poses.position[latest]
    offsets = lens.points_at(observed.place[latest, rows], magnification)
    fresh["point"] = fresh["origin"] + offsets @ last.axes.T
    fresh["diameter"], fresh["parallax_var"] = size / magnification, _PARALLAX_SD**2
    for name in ("rays", "rays_pull", "whole_views", "whole_diameter"):
        fresh[name] = 0
    fresh["nearest_range"] = np.inf
    for _ in range(_ROUNDS):
        fresh_poses = bundle.adjust(fresh, rows, observed, fresh_poses, lens, _FIXED_LENS).poses
    allowed = _MISFIT_SHARE * _misfit(fruit, observed, poses, lens)
    return (fresh, fresh_poses) if _misfit(fresh, observed, fresh_poses, lens) < allowed else None


def _shifts_to_last(observed: Observations) -> np.ndarray:
    """How far the scene has moved from each view to the last, in pixels."""
    in_both = (observed.weight[1:] * observed.weight[:-1]) > 0
    steps = (np.diff(observed.place, axis=0) * in_both).sum(1) / np.maximum(in_both.sum(1), 1)
    return np.append(steps[::-1].cumsum()[::-1], 0)


def _misfit(fruit: np.ndarray, observed: Observations, poses: Pose, lens: Lens) -> float:
    place = lens.project((fruit["point"] - poses.position[:, None]) @ poses.axes).place
    return float(np.log1p(observed.weight * np.abs(observed.place - place) ** 2).sum())
