"""Finding the pose from which the remembered fruit lies over a frame's detections."""

import math
from typing import NamedTuple

import cv2
import numpy as np

from edgecount.common.mask import Mask
from edgecount.tracking import association, evidence
from edgecount.tracking.association import Errors, Pairs
from edgecount.tracking.geometry import Pose, motion_slopes
from edgecount.tracking.motion import CameraPath
from edgecount.tracking.tracks import Detections, Expected, expect
from edgecount.tracking.voting import Ballot

SURE_LOG_ODDS = 8.0
"""An alignment with more needs no second opinion."""

_ANY_SHIFT_CHANCE = 0.05  # that a motion is nothing like the last one
_LEAST_SHIFT_SD = 0.01  # widths of the picture, for a bump

# The chance that a remembered fruit in the picture is detected.
_SEEN_CHANCE = 0.85  # if it has lately always been
_HIDDEN_CHANCE = 0.2  # if not, but it was often before, and so is likely behind a leaf
_LOST_CHANCE = 0.03  # if it never was often
_OFTEN_DETECTIONS = 3

_LEAST_CROWD = 5  # detections a frame, or a chance match in an empty frame would look certain
_REVEALED = 0.5  # new fruit where the last frame already looked, against where it did not
_UNEXPLAINED = 0.4  # the odds that each such new fruit costs an alignment
_FLUKE_GAIN_SHARE = 0.05  # so that a possible fluke takes only what no known fruit wants
_GATE_DOUBT_SHARE = 0.4  # of the motion's variance; the gate is six deviations wide already
_UNMATCHED_WEIGHT = 3  # the odds that a pair competes with when the motion is fitted
_DOUBT_SHARES = (
    1,
    1 / 5,
    1 / 25,
)  # of the motion's variance, in one round of fitting after another
_PRIOR_VAR_TIMES = 2.0  # motions have long tails

# The expected pose is kept without a vote if it is this good.
_GUESS_WITHIN_SPACINGS = 0.15  # it is first tried to within this share of the gap between fruit
_CLEAR_FOUND_SHARE = 0.8
_CLEAR_LOG_ODDS = 25
_CLEAR_LOG_ODDS_A_DETECTION = 0.5  # more, since a crowd matches more by chance

_VOTE_CELL = 0.02  # widths of the picture, at most
_VOTE_CELL_SPACINGS = 0.15  # of the gap between fruit, at most, or chance would fill every cell
_MOTIONS_TRIED = 5
_TURN_COST = 1.5  # the power by which a sudden turn is less likely than a sudden step


class Alignment(NamedTuple):
    """One guess at a frame's pose, with the matches that follow from it and how good they are."""

    pose: Pose
    off_guess: np.ndarray
    """The motion to it from the pose that was expected."""
    expected: Expected
    pairs: Pairs
    """All that passed the gate."""
    gains: np.ndarray
    """For each, the log odds of one fruit against a miss and a new fruit."""
    chosen: np.ndarray
    log_odds: float
    """The log odds of this alignment against a frame that shares nothing with the memory."""
    found_share: float
    """Fruit matched, over what the last frames lead one to expect."""

    @property
    def matched(self) -> Pairs:
        """The pairs that were chosen."""
        return self.pairs.where(self.chosen)


def _likeliest(*alignments: Alignment) -> Alignment:
    return max(alignments, key=lambda alignment: alignment.log_odds)


class Aligner:
    """For one frame."""

    def __init__(
        self, camera: CameraPath, mask: Mask | None, fruit: np.ndarray, seen: Detections
    ) -> None:
        self._camera, self._mask, self._fruit, self._seen = camera, mask, fruit, seen
        self._prior = camera.prior()
        self._shift_sd = self._prior.shift_sd + _LEAST_SHIFT_SD * camera.lens.width_px
        low = np.where(fruit["detections"] > _OFTEN_DETECTIONS, _HIDDEN_CHANCE, _LOST_CHANCE)
        self._detected = low + (_SEEN_CHANCE - low) * fruit["detection_rate"]
        self._may_be_fluke = evidence.may_be_fluke(fruit)
        half = camera.lens.half
        self._crowding = max(len(seen.place), _LEAST_CROWD) / (4 * half.real * half.imag)

    def best(self, measured: bool = False) -> Alignment:
        """Gives the likeliest alignment.

        If the camera's step was `measured` in the pixels, only odds in its own favour let another
        overrule it.
        """
        camera, prior, spacing_px = self._camera, self._prior, self._crowding**-0.5
        best = self.align(prior.pose, min(prior.shift_sd, _GUESS_WITHIN_SPACINGS * spacing_px))
        clear_log_odds = _CLEAR_LOG_ODDS + _CLEAR_LOG_ODDS_A_DETECTION * len(self._seen.place)
        is_clear = best.found_share > _CLEAR_FOUND_SHARE and best.log_odds > clear_log_odds
        if is_clear and camera.velocity is not None:
            return best
        cell_px = min(_VOTE_CELL * camera.lens.width_px, _VOTE_CELL_SPACINGS * spacing_px)
        expected = expect(self._fruit, prior.pose, camera.lens)
        ballot = Ballot(camera, self._fruit, expected, self._detected, self._seen)
        candidates = ballot.steps(cell_px, self._shift_sd) + ballot.turns(cell_px, self._shift_sd)
        candidates.sort(key=lambda candidate: -candidate.votes)
        poses = (prior.pose.moved(candidate.motion) for candidate in candidates[:_MOTIONS_TRIED])
        others = (self.align(pose, cell_px / 2) for pose in poses)
        best = _likeliest(best, *(other for other in others if other.log_odds > 0 or not measured))
        # A sudden roll or zoom leaves only the middle of the picture matched at first.
        return _likeliest(best, self.align(best.pose, cell_px))

    def align(self, pose: Pose, shift_sd: float) -> Alignment:
        """Gives the alignment near `pose`, which may put the scene about `shift_sd` pixels out."""
        camera, fruit, seen, lens = self._camera, self._fruit, self._seen, self._camera.lens
        expected = expect(fruit, pose, lens)
        off_guess = self._prior.pose.motion_to(pose)
        variance = self._prior.variance + camera.step_variance(off_guess[:3])
        doubt = shift_sd**2 + variance[5, 5] * (lens.width_px / 4) ** 2
        shift = camera.shift_of(camera.pose.motion_to(pose))
        axis = shift / abs(shift) if shift else 1
        pairs = association.gate(expected, seen, axis, _GATE_DOUBT_SHARE * doubt)
        detected = self._detected[pairs.rows]
        odds = association.size_likelihood(fruit, expected, seen, pairs)
        odds *= detected / (1 - detected) / self._crowding
        variance += np.outer(off_guess, off_guess)  # so that the guess does not pull a vote back
        firmness = cv2.invert(_PRIOR_VAR_TIMES * variance)[1]
        pose = pose.moved(self._fitted(expected, pairs, odds, doubt, (off_guess, firmness)))
        return self._judged(pose, pairs, odds, variance)

    def _fitted(
        self,
        expected: Expected,
        pairs: Pairs,
        odds: np.ndarray,
        doubt: float,
        prior: tuple[np.ndarray, np.ndarray],
    ) -> np.ndarray:
        """The motion that fits all pairs, each weighed against its rivals, by least squares."""
        rows, columns = pairs
        off_guess, firmness = prior
        first = association.errors(expected, self._seen, pairs)
        slopes = motion_slopes(expected.slopes, expected.shown.points)[rows] * first.turn[:, None]
        along, across = slopes.real.copy(), slopes.imag.copy()
        motion = np.zeros(6)
        for share in _DOUBT_SHARES:
            errors = first.widened(first.turned - slopes @ motion, share * doubt)
            weights = odds * errors.density()
            rivals = np.bincount(rows, weights)[rows] + np.bincount(columns, weights)[columns]
            weights /= _UNMATCHED_WEIGHT + rivals - weights
            motion += _least_squares(along, across, errors, weights, (off_guess + motion, firmness))
        return motion

    def _judged(
        self, pose: Pose, pairs: Pairs, odds: np.ndarray, variance: np.ndarray
    ) -> Alignment:
        camera, fruit, seen, lens = self._camera, self._fruit, self._seen, self._camera.lens
        expected = expect(fruit, pose, lens)
        fit = np.log(odds * association.errors(expected, seen, pairs).density())
        before = seen.place - camera.shift_of(camera.pose.motion_to(pose))
        in_old_view = lens.shows(before, self._mask, seen.size)
        gains = fit - math.log(_REVEALED) * in_old_view[pairs.columns]
        # A fluke that took a known fruit's detections would grow into its twin.
        gains[self._may_be_fluke[pairs.rows]] *= _FLUKE_GAIN_SHARE
        chosen = association.assign(pairs, gains)

        matched, lately = pairs.where(chosen), fruit["detection_rate"]
        due = evidence.is_due(fruit, expected.place, expected.size, camera, self._mask)
        found_share = lately[matched.rows].sum() / max(lately @ (lately * due), 1)
        due[matched.rows], in_old_view[matched.columns] = True, False
        log_odds = np.maximum(fit[chosen], 0).sum() + np.log1p(-self._detected) @ due
        log_odds += np.count_nonzero(in_old_view) * math.log(_UNEXPLAINED)
        off_guess = self._prior.pose.motion_to(pose)
        log_odds += self._log_prior(off_guess, expected.place_var[matched.rows], variance)
        return Alignment(
            pose, off_guess, expected, pairs, gains, chosen, float(log_odds), float(found_share)
        )

    def _log_prior(
        self, off_guess: np.ndarray, place_vars: np.ndarray, variance: np.ndarray
    ) -> float:
        """Of a pose that fits this well: the nearer the guess, the less it could be chance."""
        guess_var = self._shift_sd**2
        near = (1 + abs(self._camera.shift_of(off_guess)) ** 2 / guess_var / 2) ** -2 / guess_var
        anywhere = 2 * math.pi * _ANY_SHIFT_CHANCE / self._camera.lens.width_px**2
        fitted_var = place_vars.sum() / len(place_vars) if len(place_vars) else guess_var
        twisted = off_guess @ cv2.solve(variance, off_guess[:, None])[1][:, 0]
        turned = off_guess[3:5] ** 2 @ (1 / self._prior.variance.diagonal()[3:5])
        log_prior = math.log((near + anywhere) * min(fitted_var, guess_var))
        return float(log_prior - twisted / 2 - _TURN_COST * math.log1p(turned / 4))


def _least_squares(
    along: np.ndarray,
    across: np.ndarray,
    errors: Errors,
    weights: np.ndarray,
    prior: tuple[np.ndarray, np.ndarray],
) -> np.ndarray:
    """One step. `along` and `across` are how each pair moves with the motion, by its baseline."""
    off_guess, firmness = prior
    by_along = along.T * (weights / errors.along_var)
    by_across = across.T * (weights / errors.across_var)
    pull = by_along @ errors.turned.real + by_across @ errors.turned.imag - firmness @ off_guess
    # For a system this small, NumPy's solver spends most of its time on checks.
    return cv2.solve(by_along @ along + by_across @ across + firmness, pull[:, None])[1][:, 0]
