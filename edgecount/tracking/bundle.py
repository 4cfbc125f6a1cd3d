"""Bundle adjustment: the lens, the last few key views and their fruit, all fitted together.

One frame cannot tell a turn from a step, or a wide lens from a deep row. Several can.
"""

from typing import NamedTuple

import cv2
import numpy as np

from edgecount.tracking import priors
from edgecount.tracking.geometry import Lens, Pose, cross, dot, length, motion_slopes
from edgecount.tracking.tracks import change_parallax

_NOISE_SHARES = (0.05, 4.0)  # of the detections' stated variance, that their errors may show
_NOISE_OVER_MEDIAN = 2.0  # since the fit has taken up part of each error
_FEWEST_ERRORS = 20  # to tell the noise by
_FEW_FRUIT = 8  # in a view; so few can fit a wrong answer closely, and are believed the less
_FOCAL_WIDTHS = (0.15, 1.6)
_MOST_FOCAL_STEP = 0.4  # of its logarithm
_DISTORTIONS = (-1.2, 0.15)
_POSE, _LENS, _FRUIT, _ERROR = slice(0, 6), slice(6, 8), slice(8, 11), 11  # a sighting's terms


class Observations(NamedTuple):
    """(views, fruit): where each fruit was detected in each key view."""

    place: np.ndarray
    weight: np.ndarray
    """One over its variance, or 0 where it was not detected."""


class Adjusted(NamedTuple):
    """The camera after one adjustment."""

    poses: Pose
    """Its arrays have a row for each key view."""
    lens: Lens
    lens_information: np.ndarray
    """(2, 2): what these views say of the focal length's logarithm and the distortion."""


def adjust(
    fruit: np.ndarray,
    rows: np.ndarray,
    observed: Observations,
    poses: Pose,
    lens: Lens,
    lens_information: np.ndarray,
) -> Adjusted:
    """Takes one step of Gauss and Newton's method, and moves the fruit in `rows` in place.

    The caller must then stretch the world about the last view, by the change of focal length.
    """
    points, origins = fruit["point"][rows], fruit["origin"][rows]
    across = _across(points - origins, poses.axes[-1])
    terms = _linearised(points, origins, across, observed, poses, lens)
    views, count = observed.weight.shape
    sightings = (observed.weight > 0).sum(0)

    scene_range = float(length(points - origins).mean())
    firmness, pull = priors.of_poses(poses, lens, scene_range, sightings.sum() / views)
    of_lens = priors.of_lens(lens, lens_information)
    by_view = _products(terms, terms)
    _add_views(firmness, pull, by_view)
    firmness[-2:, -2:] += of_lens.firmness
    pull[-2:] += of_lens.pull

    # Each fruit's three numbers are eliminated, by the Schur complement.
    fruit_firmness, fruit_pull = priors.of_fruit(fruit, rows, across, sightings)
    each_sighting = terms.transpose(2, 0, 1, 3)
    by_fruit = _products(terms[..., _FRUIT].swapaxes(0, 2), terms.swapaxes(0, 2))
    own_inverse = np.linalg.inv(fruit_firmness + by_fruit[..., _FRUIT])
    fruit_pull += by_fruit[..., _ERROR]
    with_poses = each_sighting[..., _POSE].swapaxes(2, 3) @ each_sighting[..., _FRUIT]
    shared = np.concatenate(
        [with_poses.reshape(count, -1, 3), by_fruit[..., _LENS].swapaxes(1, 2)], 1
    )
    through = (shared @ own_inverse).swapaxes(0, 1).reshape(len(pull), -1)
    shared = shared.swapaxes(0, 1).reshape(len(pull), -1)
    variance = np.linalg.inv(firmness - through @ shared.T)
    step = variance @ (pull - through @ fruit_pull.ravel())

    moves = dot(own_inverse, (fruit_pull - (step @ shared).reshape(-1, 3))[:, None])
    moved = change_parallax(fruit, rows, moves[:, 0])
    fruit["point"][rows] = moved + (moves[:, 1:, None] * across).sum(1)
    learnt = np.linalg.inv(variance[-2:, -2:]) - of_lens.firmness
    return Adjusted(_moved(poses, step[:-2].reshape(views, 6)), _changed(lens, step[-2:]), learnt)


def _add_views(firmness: np.ndarray, pull: np.ndarray, by_view: np.ndarray) -> None:
    """Adds each view's sums of products to the normal equations of all poses and the lens."""
    views = len(by_view)
    own = np.arange(6 * views).reshape(views, 6)
    firmness[own[..., None], own[:, None]] += by_view[:, _POSE, _POSE]
    with_lens = by_view[:, _POSE, _LENS].reshape(-1, 2)
    firmness[:-2, -2:] += with_lens
    firmness[-2:, :-2] += with_lens.T
    firmness[-2:, -2:] += by_view[:, _LENS, _LENS].sum(0)
    pull[:-2] += by_view[:, _POSE, _ERROR].ravel()
    pull[-2:] += by_view[:, _LENS, _ERROR].sum(0)


def _across(rays: np.ndarray, axes: np.ndarray) -> np.ndarray:
    """(fruit, 2, 3): two directions of length 1 that are square to each ray and to each other."""
    rays = rays / length(rays)[:, None]
    first = cross(rays, axes[:, 1] - axes[:, 2]) + 1e-9
    first /= length(first)[:, None]
    return np.stack([first, cross(rays, first)], 1)


def _products(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """The sums of products of terms, over the two middle axes."""
    first, second = (terms.reshape(len(terms), -1, terms.shape[-1]) for terms in (first, second))
    return np.asarray(first.swapaxes(1, 2) @ second)


def _weights(errors: np.ndarray, observed: Observations, lens: Lens) -> np.ndarray:
    """One over each error's standard deviation, by Student's law and the noise that they show."""
    squares = observed.weight * np.abs(errors) ** 2
    is_tested = observed.weight > 0
    is_tested &= is_tested.sum(0) > 2
    tested, noise = np.sort(squares[is_tested]), 1.0
    if len(tested) > _FEWEST_ERRORS:
        noise = np.clip(_NOISE_OVER_MEDIAN * tested[len(tested) // 2], *_NOISE_SHARES)
    noise += (_FEW_FRUIT * len(errors) / max(len(tested), _FEWEST_ERRORS / 2)) ** 2
    is_plausible = np.abs(errors) < lens.width_px / 4
    return np.asarray(is_plausible * np.sqrt(observed.weight / (noise + squares / 4)))


def _linearised(
    points: np.ndarray,
    origins: np.ndarray,
    across: np.ndarray,
    observed: Observations,
    poses: Pose,
    lens: Lens,
) -> np.ndarray:
    """(views, 2, fruit, terms): the weighted slopes and error of each sighting's x and y."""
    offsets = points - poses.position[:, None]
    shown = lens.project(offsets @ poses.axes)
    errors = observed.place - shown.place
    weights = _weights(errors, observed, lens)
    own_slopes = _as_pairs(lens.slopes(shown) * weights[..., None])
    slopes, offsets = own_slopes @ poses.axes.swapaxes(1, 2)[:, None], offsets[:, None]
    # A longer lens comes with a deeper world, so that only a turn can tell one from another.
    sight = poses.axes[-1, :, 2]
    by_focal = dot(own_slopes[..., :2], shown.points[:, None, :, :2])
    by_focal += (slopes @ sight) * (offsets @ sight)
    others = [
        by_focal,
        _as_pairs(lens.distortion_slopes(shown) * weights),
        dot(slopes, (origins - poses.position[:, None])[:, None]),
        dot(slopes, across[:, 0]),
        dot(slopes, across[:, 1]),
        _as_pairs(errors * weights),
    ]
    return np.concatenate([motion_slopes(slopes, offsets), np.stack(others, -1)], -1)


def _as_pairs(values: np.ndarray) -> np.ndarray:
    return np.stack([values.real, values.imag], 1)


def _moved(poses: Pose, motions: np.ndarray) -> Pose:
    """The motions are in the world's axes."""
    turns = np.array([cv2.Rodrigues(turn)[0] for turn in motions[:, 3:]])
    return Pose(poses.position + motions[:, :3], turns @ poses.axes)


def _changed(lens: Lens, step: np.ndarray) -> Lens:
    focal_widths = (
        lens.focal_px / lens.width_px * np.exp(step[0].clip(-_MOST_FOCAL_STEP, _MOST_FOCAL_STEP))
    )
    return lens._replace(
        focal_px=float(np.clip(focal_widths, *_FOCAL_WIDTHS) * lens.width_px),
        distortion=float(np.clip(lens.distortion + step[1], *_DISTORTIONS)),
    )
