"""Does the exported graph, or its engine, count what the source model counts?"""

from dataclasses import dataclass, replace

import numpy as np
import onnx

from edgecount.export.graph import resized
from edgecount.export.probes import Reading
from edgecount.export.readers import numpy_reader
from edgecount.runtime.card import Card, Precision

FEWEST_INT8_OBJECTS = 100

_SAME_PLACE_CELLS = 2.5
_FEWEST_IN_FRAME = 40  # a frame's error is a share of at least this many, so one flip is not 100%


@dataclass(frozen=True)
class Check:
    """Against the source graph on the same frames. Not a number means an overflow."""

    name: str
    frames: int
    source_count: int
    count: int
    bias_percent: float
    drift_percent: float
    """The frames' absolute errors, summed, over the source's count."""
    worst_frame_percent: float
    agreement_percent: float
    """Of both graphs' points, those that the other has too."""
    sum_drift_percent: float
    map_drift_percent: float
    """Cell by cell, which also shows errors that cancel in a sum."""
    passed: bool = False
    stored: bool = False
    """It was measured by an earlier export, and has only been held to the limits again."""

    @property
    def verdict(self) -> str:
        """One sentence on a check that passed."""
        return f"Not measured again: {self}." if self.stored else f"Passed {self}."

    def __str__(self) -> str:
        when = ", as stored when it was calibrated" if self.stored else ""
        return (
            f"{self.name}{when}: {self.count} against {self.source_count} objects, bias"
            f" {self.bias_percent:+.2f}%, drift {self.drift_percent:.2f}%, worst frame"
            f" {self.worst_frame_percent:.1f}%, points agree {self.agreement_percent:.1f}%, map's"
            f" sum {self.sum_drift_percent:+.2f}%, cell by cell {self.map_drift_percent:.2f}%"
        )


@dataclass(frozen=True)
class Limits:
    bias_percent: float
    drift_percent: float
    worst_frame_percent: float
    agreement_percent: float
    sum_drift_percent: float
    map_drift_percent: float
    spare_objects: int
    """On the threshold they fall either way, however good the graph. It matters to small checks."""

    def judge(self, check: Check) -> Check:
        spare = 100 * self.spare_objects / max(check.source_count, 1) + 0.001
        passed = (
            abs(check.bias_percent) <= max(self.bias_percent, spare)
            and check.drift_percent <= max(self.drift_percent, spare)
            and check.worst_frame_percent <= self.worst_frame_percent
            and check.agreement_percent >= min(self.agreement_percent, 100 - spare)
            and abs(check.sum_drift_percent) <= self.sum_drift_percent
            and check.map_drift_percent <= self.map_drift_percent
        )
        return replace(check, passed=passed)

    def __str__(self) -> str:
        return (
            f"The limits are {self.bias_percent}% bias, {self.drift_percent}% drift,"
            f" {self.worst_frame_percent}% in a frame, {self.agreement_percent}% agreement,"
            f" {self.sum_drift_percent}% on the sum and {self.map_drift_percent}% cell by cell;"
            " nan means an overflow."
        )


_FLOAT_LIMITS = Limits(0.5, 1, 5, 98, 0.5, 3, spare_objects=2)
LIMITS: dict[Precision, Limits] = {
    "fp32": _FLOAT_LIMITS,
    "fp16": _FLOAT_LIMITS,
    "int8": Limits(1, 2, 10, 95, 3, 12, spare_objects=0),
}


def limits_of(card: Card, precision: Precision) -> Limits:
    """Those that the model was exported under, if that was at this precision."""
    if card.gate and card.precision == precision:
        return Limits(**card.gate["limits"])
    return LIMITS[precision]


def _shared(first: np.ndarray, second: np.ndarray) -> int:
    """How many points are in both, each used once."""
    from scipy.sparse.csgraph import maximum_bipartite_matching
    from scipy.spatial import KDTree

    near = KDTree(first).sparse_distance_matrix(
        KDTree(second), _SAME_PLACE_CELLS, output_type="coo_matrix"
    )
    near.data[:] = 1
    return int((maximum_bipartite_matching(near.tocsr()) >= 0).sum())


def compare(name: str, source: list[Reading], exported: list[Reading], limits: Limits) -> Check:
    before, after = (np.array([one.count for one in each]) for each in (source, exported))
    pairs, objects = list(zip(source, exported, strict=True)), max(before.sum(), 1)
    shared = sum(_shared(a.points, b.points) for a, b in pairs if a.count and b.count)
    # Against at least one object a frame, or the rounding of an empty map would look large.
    mass = max(sum(float(one.main_map.sum()) for one in source), len(source))
    errors = [b.main_map - a.main_map for a, b in pairs]
    shares = [
        (after - before).sum() / objects,
        np.abs(after - before).sum() / objects,
        (np.abs(after - before) / np.maximum(before, _FEWEST_IN_FRAME)).max(),
        1 - ((before + after).sum() - 2 * shared) / max((before + after).sum(), 1),
        sum(error.sum(dtype=float) for error in errors) / mass,
        sum(np.abs(error).sum(dtype=float) for error in errors) / mass,
    ]
    percents = np.round(np.multiply(shares, 100), 3).tolist()
    return limits.judge(Check(name, len(source), int(before.sum()), int(after.sum()), *percents))


def true_half_check(
    source: onnx.ModelProto, half: onnx.ModelProto, card: Card, probes: list[np.ndarray]
) -> Check:
    """ONNX Runtime's CPU computes FP16 graphs in FP32, which hides overflow. This does not."""
    read_source, read_half = (
        numpy_reader(resized(one, probes[0].shape), card) for one in (source, half)
    )
    reference, in_half = list(map(read_source, probes)), []
    for probe, expected in zip(probes, reference, strict=True):
        try:
            in_half.append(read_half(probe))
        except ValueError:  # how its MaxPool meets a window of NaN, before onnx 1.24
            in_half.append(Reading(expected.points[:0], expected.main_map * np.nan))
    return compare("half arithmetic", reference, in_half, LIMITS["fp16"])
