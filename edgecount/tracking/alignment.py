"""Laying the remembered constellation of fruit over a frame's detections."""

import math
from typing import NamedTuple

import cv2
import numpy as np

from edgecount.tracking import association, evidence
from edgecount.tracking.association import Expected, Pairs
from edgecount.tracking.fruit import Detections, beyond
from edgecount.tracking.motion import Camera, Motion, Prior, refine

# How a shift differs from the last one: in widths of the picture, and as a share of itself.
_JOLT_SD, _SPEED_SD, _FIRST_SHIFT_SD = 0.01, 0.25, 0.2
_ANY_SHIFT_CHANCE = 0.05
# The chance of detection: for what has lately always been detected, and for what has not, which is
# likelier to be only hidden if it was detected often before.
_SEEN_CHANCE, _HIDDEN_CHANCE, _LOST_CHANCE = 0.85, 0.2, 0.03
_LEAST_CROWD = 5
_REVEALED = 0.5  # new fruit where the last frame already looked, against where it did not
_VOTE_CELL, _MOST_VOTERS, _SHIFTS_TRIED = 0.02, 60, 4


class Alignment(NamedTuple):
    motion: Motion
    expected: Expected
    pairs: Pairs
    """All that passed the gate."""
    gains: np.ndarray
    """For each, the log odds of one fruit against a miss and a new fruit."""
    chosen: np.ndarray
    support: float
    """The log odds of this alignment against a frame that shares nothing with the memory."""
    found_share: float
    """Fruit matched, over what the last frames lead one to expect."""


class Aligner:
    """For one frame. `guess` is the shift that is likeliest before looking at the fruit."""

    def __init__(
        self, camera: Camera, fruit: np.ndarray, seen: Detections, guess: complex | None
    ) -> None:
        self._camera, self._fruit, self._seen = camera, fruit, seen
        self._arm = camera.arm(fruit["place"])
        low = np.where(fruit["detections"] > 3, _HIDDEN_CHANCE, _LOST_CHANCE)
        self._detected = low + (_SEEN_CHANCE - low) * fruit["seen_lately"]
        self._guess = guess or 0j
        jolt = _FIRST_SHIFT_SD if guess is None else _JOLT_SD
        self._guess_sd = jolt * camera.width_px + _SPEED_SD * abs(self._guess)
        self._crowding = max(len(seen.place), _LEAST_CROWD) / (
            4 * camera.half.real * camera.half.imag
        )

    def best(self, measured: bool) -> Alignment:
        """If the guess was `measured` in the pixels, only real support can overrule it."""
        seen = self._seen
        best = self.align(
            Motion(self._guess), min(self._guess_sd, 0.3 * seen.size.sum() / len(seen.size))
        )
        if best.found_share > 0.8 and best.support > 25 + 0.5 * len(seen.place):
            return best
        cell = _VOTE_CELL * self._camera.width_px
        others = [self.align(Motion(shift), cell / 2) for shift in self._votes()]
        others = [other for other in others if other.support > 0 or not measured]
        best = max([best, *others], key=lambda alignment: alignment.support)
        # A sudden roll or zoom leaves only the middle of the picture matched at first.
        return max(best, self.align(best.motion, cell), key=lambda alignment: alignment.support)

    def align(self, motion: Motion, shift_sd: float) -> Alignment:
        """The alignment near `motion`."""
        camera, fruit, seen, shift = self._camera, self._fruit, self._seen, motion.shift
        prior = Prior(self._guess, 2 * self._guess_sd, camera.twist_sd(shift))
        expected = camera.expect(fruit, self._arm, motion)
        doubt = shift_sd**2 + (prior.twist_sd * camera.width_px / 4) ** 2
        pairs = association.gate(expected, seen, shift / abs(shift) if shift else 1, 0.4 * doubt)
        rows, columns = pairs
        detected = self._detected[rows]
        odds = association.likeness(fruit, seen, pairs) * detected / (1 - detected) / self._crowding
        slopes = (
            fruit["parallax"][rows] if camera.travel_in(shift) else np.ones(len(rows)),
            self._arm[rows],
        )
        for extra_var in (doubt, doubt / 9):
            errors = association.errors(expected, seen, pairs, extra_var)
            weights = odds * errors.density()
            rivals = np.bincount(rows, weights)[rows] + np.bincount(columns, weights)[columns]
            motion = refine(motion, errors, weights / (3 + rivals - weights), slopes, prior)
            expected = camera.expect(fruit, self._arm, motion)
        fit = np.log(odds * association.errors(expected, seen, pairs, 0.0).density())
        in_old_view = camera.shows(seen.place - shift, seen.size)
        gains = fit - math.log(_REVEALED) * in_old_view[columns]
        # A possible fluke takes only what no known fruit wants, or it would grow into a twin.
        gains[evidence.may_be_fluke(fruit)[rows]] *= 0.05
        chosen = association.assign(pairs, gains)

        matched, lately = rows[chosen], fruit["seen_lately"]
        due = camera.shows(expected.place, fruit["size"] / 2)
        found_share = lately[matched].sum() / max(lately @ (lately * due), 1)
        due[matched], in_old_view[columns[chosen]] = True, False
        support = np.maximum(fit[chosen], 0).sum() + np.log1p(-self._detected) @ due
        support += np.count_nonzero(in_old_view) * math.log(0.4)
        support += self._log_prior(motion, expected.place_var[matched])
        return Alignment(motion, expected, pairs, gains, chosen, float(support), float(found_share))

    def _log_prior(self, motion: Motion, place_vars: np.ndarray) -> float:
        """Of a shift that fits this well: the nearer the guess, the less it could be chance."""
        guess_var = self._guess_sd**2
        near = (1 + abs(motion.shift - self._guess) ** 2 / guess_var / 2) ** -2 / guess_var
        anywhere = 2 * math.pi * _ANY_SHIFT_CHANCE / self._camera.width_px**2
        fitted_var = place_vars.sum() / len(place_vars) if len(place_vars) else guess_var
        twisted = abs(motion.twist) / self._camera.twist_sd(motion.shift)
        return math.log((near + anywhere) * min(fitted_var, guess_var)) - twisted**2 / 2

    def _votes(self) -> list[complex]:
        """The shifts that most pairs of a remembered fruit and a detection would agree with."""
        fruit, seen, camera = self._fruit, self._seen, self._camera
        recent = self._detected * (beyond(fruit["place"], camera.half) < 0.2 * camera.width_px)
        voters = np.argsort(-recent * (1 + 0.01 * np.log(fruit["size"])))[:_MOST_VOTERS]
        rows, columns = np.indices((len(voters), len(seen.place))).reshape(2, -1)
        pairs = Pairs(voters[rows], columns)
        shifts = (seen.place[columns] - fruit["place"][pairs.rows]) / fruit["parallax"][pairs.rows]
        weights = association.likeness(fruit, seen, pairs) * self._detected[pairs.rows]
        # Cells are finer where fruit is crowded, or chance would fill them all.
        cell = min(_VOTE_CELL * camera.width_px, 0.15 / math.sqrt(self._crowding))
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
        tally = cv2.GaussianBlur(votes, (0, 0), 0.8) - cv2.GaussianBlur(votes, (0, 0), 4)
        down, across = np.nonzero((tally == cv2.dilate(tally, np.ones((3, 3)))) & (tally > 0))
        tops = ((across - reach) + 1j * (down - reach)) * cell
        nearness = 1 + 0.5 / (1 + (np.abs(tops - self._guess) / (2 * self._guess_sd)) ** 2)
        return tops[np.argsort(-tally[down, across] * nearness)[:_SHIFTS_TRIED]].tolist()
