"""Motions that many pairs of a remembered fruit and a detection would agree with.

A motion has six numbers and a pair gives two, so each vote is on a plane of motions.
"""

from typing import NamedTuple

import cv2
import numpy as np

from edgecount.tracking import association
from edgecount.tracking.association import Pairs
from edgecount.tracking.geometry import motion_slopes
from edgecount.tracking.motion import CameraPath
from edgecount.tracking.tracks import Detections, Expected

_MOST_VOTERS = 60  # which bounds the time
_VOTERS_WITHIN = 0.2  # widths outside the picture
_PEAK_CELLS, _BACKGROUND_CELLS = 0.8, 4  # Gaussian sigmas, between which a peak of votes stands out
_NEAR_GUESS_BONUS = 0.5  # share of its votes that a peak at the guess gains
_PEAKS_A_PLANE = 3
_MOST_TURN_WIDTHS = 0.25
_MOST_LEAN = 2.0  # a camera 63 degrees off square
_ANY_LEANS: tuple[complex, ...] = (0, 0.45, -0.45, 1, -1, 0.6j, -0.6j)


class Candidate(NamedTuple):
    """A motion from the expected pose, and how far its votes stand out."""

    votes: float
    motion: np.ndarray


class Ballot:
    """Pairs the likeliest fruit with each detection. Each has its `chance` of being detected."""

    def __init__(
        self,
        camera: CameraPath,
        fruit: np.ndarray,
        expected: Expected,
        chance: np.ndarray,
        seen: Detections,
    ) -> None:
        self._camera = camera
        near = camera.lens.beyond(expected.place) < _VOTERS_WITHIN * camera.lens.width_px
        worth = chance * near * np.sqrt(expected.size)
        voters = np.argsort(-worth)[: min(_MOST_VOTERS, np.count_nonzero(near))]
        ours, columns = np.indices((len(voters), len(seen.place))).reshape(2, -1)
        pairs = Pairs(voters[ours], columns)
        self._weights = association.size_likelihood(fruit, expected, seen, pairs)
        self._weights *= chance[pairs.rows]
        self._detected = seen.place[columns]
        self._errors = self._detected - expected.place[pairs.rows]
        self._magnification = expected.shown.magnification[pairs.rows]
        slopes = motion_slopes(expected.slopes[voters], expected.shown.points[voters])
        self._turn_slopes = slopes[:, 3:5][ours].T

    def turns(self, cell_px: float, guess_sd: float) -> list[Candidate]:
        """Votes on pitch and yaw, as from a bump."""
        lens = self._camera.lens
        plane = np.eye(6)[3:5] / lens.focal_px
        reach_px = _MOST_TURN_WIDTHS * lens.width_px
        return self._peaks(plane, self._turn_slopes / lens.focal_px, cell_px, reach_px, guess_sd)

    def steps(self, cell_px: float, guess_sd: float) -> list[Candidate]:
        """Votes on the step: along the camera's heading, or along several if it has none yet.

        A heading's lean is its step along the line of sight for each one to the right, and as the
        imaginary part for each one down.
        """
        camera, leans = self._camera, _ANY_LEANS
        if camera.heading is not None:
            right, down, ahead = camera.heading @ camera.pose.axes
            leans = (ahead * complex(right, down) / max(1 - ahead**2, 1 / (1 + _MOST_LEAN**2)),)
        candidates = []
        for lean in map(complex, leans):
            plane = np.zeros((2, 6))
            plane[:, :3] = [[1, 0, lean.real], [0, 1, lean.imag]]
            outwards = plane[:, 2:3] * self._detected / camera.lens.focal_px
            slopes = (outwards - [[1], [1j]]) * self._magnification / camera.magnification
            plane /= camera.magnification
            candidates += self._peaks(plane, slopes, cell_px, camera.lens.width_px, guess_sd)
        return candidates

    def _peaks(
        self,
        plane: np.ndarray,
        slopes: np.ndarray,
        cell_px: float,
        reach_px: float,
        guess_sd: float,
    ) -> list[Candidate]:
        """`plane` has two motions of about a pixel, and `slopes` says how they move each pair."""
        first, second = slopes
        area = (first.conj() * second).imag * cell_px + 1e-12
        amounts = np.array(
            [(self._errors.conj() * second).imag, (first.conj() * self._errors).imag]
        )
        reach = int(reach_px / cell_px)
        side = 2 * reach + 1
        x, y = np.rint((amounts / area).clip(-reach, reach)).astype(int) + reach
        votes = np.bincount(y * side + x, self._weights, side * side).reshape(side, side)
        votes = votes.astype(np.float32)
        votes[[0, -1]] = votes[:, [0, -1]] = 0
        background = cv2.GaussianBlur(votes, (0, 0), _BACKGROUND_CELLS)
        tally = cv2.GaussianBlur(votes, (0, 0), _PEAK_CELLS) - background
        down, across = np.nonzero((tally == cv2.dilate(tally, np.ones((3, 3)))) & (tally > 0))
        tops = (np.column_stack([across, down]) - reach) * cell_px
        nearness = 1 + _NEAR_GUESS_BONUS / (1 + np.square(tops / (2 * guess_sd)).sum(1))
        heights = tally[down, across] * nearness
        best = np.argsort(-heights)[:_PEAKS_A_PLANE]
        return [Candidate(float(heights[index]), tops[index] @ plane) for index in best]
