"""Laying the remembered constellation of fruit over a frame's detections."""

import math
from typing import NamedTuple

import cv2
import numpy as np

from edgecount.tracking import association, evidence
from edgecount.tracking.association import Expected, Pairs
from edgecount.tracking.motion import CameraPath, Motion, Prior, refine
from edgecount.tracking.tracks import Detections, beyond

# How a shift differs from the last one, as standard deviations.
_JOLT_SD = 0.01  # widths of the picture, for a bump
_SPEED_SD = 0.25  # share of the shift, for a change of speed
_FIRST_SHIFT_SD = 0.2  # widths, when there is no last one
_ANY_SHIFT_CHANCE = 0.05  # that it is nothing like the last one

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

# The guessed shift is kept without a vote if it is this good.
_GUESS_WITHIN_SIZES = 0.3  # it is first tried to within this share of a fruit's size
_CLEAR_FOUND_SHARE = 0.8
_CLEAR_LOG_ODDS = 25
_CLEAR_LOG_ODDS_A_DETECTION = 0.5  # more, since a crowd matches more by chance

# The vote on the shift.
_VOTE_CELL = 0.02  # widths of the picture, at most
_VOTE_CELL_SPACINGS = 0.15  # of the gap between fruit, at most, or chance would fill every cell
_VOTERS_WITHIN = 0.2  # widths outside the picture
_MOST_VOTERS = 60  # which bounds the time
_PEAK_CELLS, _BACKGROUND_CELLS = 0.8, 4  # Gaussian sigmas, between which a peak of votes stands out
_NEAR_GUESS_BONUS = 0.5  # share of its votes that a peak at the guess gains
_SHIFTS_TRIED = 4


class Alignment(NamedTuple):
    """One guess at a frame's motion, with the matches that follow from it and how good they are."""

    motion: Motion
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


class Aligner:
    """For one frame. `guess` is the shift that is likeliest before looking at the fruit."""

    def __init__(
        self, camera: CameraPath, fruit: np.ndarray, seen: Detections, guess: complex | None
    ) -> None:
        self._camera, self._fruit, self._seen = camera, fruit, seen
        self._clamped = camera.clamped(fruit["place"])
        low = np.where(fruit["detections"] > _OFTEN_DETECTIONS, _HIDDEN_CHANCE, _LOST_CHANCE)
        self._detected = low + (_SEEN_CHANCE - low) * fruit["detection_rate"]
        self._guess = guess or 0j
        jolt = _FIRST_SHIFT_SD if guess is None else _JOLT_SD
        self._guess_sd = jolt * camera.width_px + _SPEED_SD * abs(self._guess)
        self._crowding = max(len(seen.place), _LEAST_CROWD) / (
            4 * camera.half.real * camera.half.imag
        )

    def best(self, measured: bool) -> Alignment:
        """Gives the likeliest alignment.

        If the guess was `measured` in the pixels, only odds in its own favour let another overrule
        it.
        """
        seen = self._seen
        best = self.align(
            Motion(self._guess),
            min(self._guess_sd, _GUESS_WITHIN_SIZES * seen.size.sum() / len(seen.size)),
        )
        clear_log_odds = _CLEAR_LOG_ODDS + _CLEAR_LOG_ODDS_A_DETECTION * len(seen.place)
        if best.found_share > _CLEAR_FOUND_SHARE and best.log_odds > clear_log_odds:
            return best
        cell = _VOTE_CELL * self._camera.width_px
        others = [self.align(Motion(shift), cell / 2) for shift in self._votes()]
        others = [other for other in others if other.log_odds > 0 or not measured]
        best = max([best, *others], key=lambda alignment: alignment.log_odds)
        # A sudden roll or zoom leaves only the middle of the picture matched at first.
        return max(best, self.align(best.motion, cell), key=lambda alignment: alignment.log_odds)

    def align(self, motion: Motion, shift_sd: float) -> Alignment:
        """Gives the alignment near `motion`, whose shift may be out by about `shift_sd` pixels."""
        camera, fruit, seen, shift = self._camera, self._fruit, self._seen, motion.shift
        prior = Prior(self._guess, 2 * self._guess_sd, camera.zoom_roll_sd(shift))
        expected = camera.expect(fruit, self._clamped, motion)
        doubt = shift_sd**2 + (prior.zoom_roll_sd * camera.width_px / 4) ** 2
        pairs = association.gate(
            expected, seen, shift / abs(shift) if shift else 1, _GATE_DOUBT_SHARE * doubt
        )
        rows, columns = pairs
        detected = self._detected[rows]
        odds = (
            association.size_likelihood(fruit, seen, pairs)
            * detected
            / (1 - detected)
            / self._crowding
        )
        slopes = (
            fruit["parallax"][rows] if camera.travel_in(shift) else np.ones(len(rows)),
            self._clamped[rows],
        )
        for extra_var in (doubt, doubt / 9):
            errors = association.errors(expected, seen, pairs, extra_var)
            weights = odds * errors.density()
            rivals = np.bincount(rows, weights)[rows] + np.bincount(columns, weights)[columns]
            motion = refine(
                motion, errors, weights / (_UNMATCHED_WEIGHT + rivals - weights), slopes, prior
            )
            expected = camera.expect(fruit, self._clamped, motion)
        fit = np.log(odds * association.errors(expected, seen, pairs, 0.0).density())
        in_old_view = camera.shows(seen.place - shift, seen.size)
        gains = fit - math.log(_REVEALED) * in_old_view[columns]
        # A fluke that took a known fruit's detections would grow into its twin.
        gains[evidence.may_be_fluke(fruit)[rows]] *= _FLUKE_GAIN_SHARE
        chosen = association.assign(pairs, gains)

        matched, lately = rows[chosen], fruit["detection_rate"]
        due = camera.shows(expected.place, fruit["size"] / 2)
        found_share = lately[matched].sum() / max(lately @ (lately * due), 1)
        due[matched], in_old_view[columns[chosen]] = True, False
        log_odds = np.maximum(fit[chosen], 0).sum() + np.log1p(-self._detected) @ due
        log_odds += np.count_nonzero(in_old_view) * math.log(_UNEXPLAINED)
        log_odds += self._log_prior(motion, expected.place_var[matched])
        return Alignment(
            motion, expected, pairs, gains, chosen, float(log_odds), float(found_share)
        )

    def _log_prior(self, motion: Motion, place_vars: np.ndarray) -> float:
        """Of a shift that fits this well: the nearer the guess, the less it could be chance."""
        guess_var = self._guess_sd**2
        near = (1 + abs(motion.shift - self._guess) ** 2 / guess_var / 2) ** -2 / guess_var
        anywhere = 2 * math.pi * _ANY_SHIFT_CHANCE / self._camera.width_px**2
        fitted_var = place_vars.sum() / len(place_vars) if len(place_vars) else guess_var
        twisted = abs(motion.zoom_roll) / self._camera.zoom_roll_sd(motion.shift)
        return math.log((near + anywhere) * min(fitted_var, guess_var)) - twisted**2 / 2

    def _votes(self) -> list[complex]:
        """The shifts that most pairs of a remembered fruit and a detection would agree with."""
        fruit, seen, camera = self._fruit, self._seen, self._camera
        recent = self._detected * (
            beyond(fruit["place"], camera.half) < _VOTERS_WITHIN * camera.width_px
        )
        voters = np.argsort(-recent * (1 + 0.01 * np.log(fruit["size"])))[:_MOST_VOTERS]
        rows, columns = np.indices((len(voters), len(seen.place))).reshape(2, -1)
        pairs = Pairs(voters[rows], columns)
        shifts = (seen.place[columns] - fruit["place"][pairs.rows]) / fruit["parallax"][pairs.rows]
        weights = association.size_likelihood(fruit, seen, pairs) * self._detected[pairs.rows]
        cell = min(_VOTE_CELL * camera.width_px, _VOTE_CELL_SPACINGS / math.sqrt(self._crowding))
        reach = int(camera.width_px / cell)
        side = 2 * reach + 1
        x, y = (
            np.rint(shifts.view(float) / cell).astype(int).clip(-reach, reach).reshape(-1, 2).T
            + reach
        )
        votes = (
            np.bincount(y * side + x, weights, side * side).reshape(side, side).astype(np.float32)
        )
        votes[[0, -1]] = votes[:, [0, -1]] = 0
        background = cv2.GaussianBlur(votes, (0, 0), _BACKGROUND_CELLS)
        tally = cv2.GaussianBlur(votes, (0, 0), _PEAK_CELLS) - background
        down, across = np.nonzero((tally == cv2.dilate(tally, np.ones((3, 3)))) & (tally > 0))
        tops = ((across - reach) + 1j * (down - reach)) * cell
        nearness = 1 + _NEAR_GUESS_BONUS / (
            1 + (np.abs(tops - self._guess) / (2 * self._guess_sd)) ** 2
        )
        return tops[np.argsort(-tally[down, across] * nearness)[:_SHIFTS_TRIED]].tolist()
