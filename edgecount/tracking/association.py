"""Which detection is which remembered fruit: gate, weigh, then Kuhn-Munkres."""

from typing import NamedTuple

import numpy as np
from scipy.optimize import linear_sum_assignment
from scipy.sparse import coo_matrix
from scipy.sparse.csgraph import connected_components

from edgecount.tracking.tracks import Detections, Expected

_GATE_SDS = 6.0  # standard deviations; wide, since leaves give a box's centre long tails
_SIZES_SD = 0.3  # of the logarithm, between two different fruit
_SOLVE_TOGETHER = 120  # contested pairs; below this, finding the groups costs more than it saves


class Pairs(NamedTuple):
    """Pairs of a remembered fruit and a detection."""

    rows: np.ndarray
    """Indices of remembered fruit."""
    columns: np.ndarray
    """Indices of detections."""

    def where(self, kept: np.ndarray) -> "Pairs":
        """Gives only the pairs that `kept` picks."""
        return Pairs(self.rows[kept], self.columns[kept])


def gate(expected: Expected, seen: Detections, axis: complex, extra_var: float) -> Pairs:
    """Gives the pairs that are close enough to weigh.

    `axis` is the direction of travel, of length 1.

    Gates are long along the travel and narrow across it, so a sort across it finds them quickly.
    """
    turn = axis.conjugate()
    ours, theirs, baseline = expected.place * turn, seen.place * turn, expected.baseline * turn
    base = expected.place_var + (extra_var + seen.place_var.sum() / len(seen.place_var))
    across = _GATE_SDS * np.sqrt(base + expected.parallax_var * baseline.imag**2)
    along = _GATE_SDS * np.sqrt(base + expected.parallax_var * baseline.real**2)
    order = theirs.imag.argsort()
    levels = theirs.imag[order]
    first, last = levels.searchsorted(ours.imag - across), levels.searchsorted(ours.imag + across)
    counts = last - first
    rows = np.arange(len(ours)).repeat(counts)
    columns = order[np.arange(len(rows)) + (last - counts.cumsum())[rows]]
    return Pairs(rows, columns).where(np.abs(ours.real[rows] - theirs.real[columns]) < along[rows])


def size_likelihood(
    fruit: np.ndarray, expected: Expected, seen: Detections, pairs: Pairs
) -> np.ndarray:
    """Says how much likelier each pair's sizes are for one fruit than for two."""
    variance = fruit["size_var"][pairs.rows] + seen.size_var[pairs.columns]
    unlike = np.log(expected.size[pairs.rows] / seen.size[pairs.columns]) ** 2 / variance
    return np.sqrt(1 + _SIZES_SD**2 / variance) / (1 + unlike / 4) ** 2


class Errors(NamedTuple):
    """From where each pair's fruit was expected to its detection."""

    turned: np.ndarray
    """Along the fruit's baseline as the real part, and across it as the imaginary part."""
    turn: np.ndarray
    along_var: np.ndarray
    across_var: np.ndarray

    def widened(self, turned: np.ndarray, extra_var: float) -> "Errors":
        """Gives other errors of the same pairs, with `extra_var` for doubt about the motion."""
        return Errors(turned, self.turn, self.along_var + extra_var, self.across_var + extra_var)

    def density(self) -> np.ndarray:
        """Gives each error's probability for a square pixel.

        It is Student's with 4 degrees, since leaves move a box's centre.
        """
        squared = self.turned.real**2 / self.along_var + self.turned.imag**2 / self.across_var
        spread = 1 + squared / 4
        return 1 / (
            2 * np.pi * spread * spread * spread * np.sqrt(self.along_var * self.across_var)
        )


def errors(expected: Expected, seen: Detections, pairs: Pairs) -> Errors:
    """Gives each pair's error."""
    rows, columns = pairs
    baseline = expected.baseline + 1e-9
    length = np.abs(baseline)
    turn = (baseline.conj() / length)[rows]
    across_var = expected.place_var[rows] + seen.place_var[columns]
    along_var = across_var + (expected.parallax_var * length**2)[rows]
    return Errors((seen.place[columns] - expected.place[rows]) * turn, turn, along_var, across_var)


def contested(pairs: Pairs) -> np.ndarray:
    """Says whether each pair shares its fruit or its detection with another."""
    rows, columns = pairs
    return np.bincount(rows)[rows] + np.bincount(columns)[columns] > 2


def assign(pairs: Pairs, gains: np.ndarray) -> np.ndarray:
    """Gives the indices of the one-to-one pairs with the most gain. Staying unmatched gains 0."""
    worthwhile = (gains > 0).nonzero()[0]
    doubtful = contested(pairs.where(worthwhile))
    chosen, open_pairs = [worthwhile[~doubtful]], worthwhile[doubtful]
    for group in _groups(pairs.where(open_pairs)):
        members = open_pairs[group]
        rows, columns = (_renumbered(side) for side in pairs.where(members))
        table = np.zeros((rows.max() + 1, columns.max() + 1))
        table[rows, columns] = gains[members]
        partner = np.full(len(table), -1)
        matched_rows, matched_columns = linear_sum_assignment(table, maximize=True)
        partner[matched_rows] = matched_columns
        chosen.append(members[partner[rows] == columns])
    return np.concatenate(chosen)


def _renumbered(indices: np.ndarray) -> np.ndarray:
    return (np.bincount(indices) > 0).cumsum()[indices] - 1


def _groups(pairs: Pairs) -> list[np.ndarray]:
    """Sets of pairs that share nothing with each other. Small ones are bundled, to save calls."""
    count = len(pairs.rows)
    if count <= _SOLVE_TOGETHER:
        return [np.arange(count)] if count else []
    columns = pairs.columns + pairs.rows.max() + 1
    links = coo_matrix((np.ones(count), (pairs.rows, columns)), shape=(columns.max() + 1,) * 2)
    group = connected_components(links, directed=False)[1][pairs.rows]
    order = group.argsort()
    starts = np.flatnonzero(np.diff(group[order])) + 1
    return np.split(order, starts[np.diff(starts // _SOLVE_TOGETHER, prepend=0) > 0])
