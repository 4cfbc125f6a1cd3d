"""Does the exported graph, or its engine, count what the source model counts?"""

import numpy as np
import onnx

from edgecount.common.choices import Precision
from edgecount.export.graph import resized
from edgecount.export.probes import Reading
from edgecount.export.readers import numpy_reader
from edgecount.runtime.card import Card
from edgecount.runtime.card_records import GateCheck, GateLimits

FEWEST_INT8_OBJECTS = 100

_SAME_PLACE_CELLS = 2.5
_FEWEST_IN_FRAME = 40  # a frame's error is a share of at least this many, so one flip is not 100%

_FLOAT_LIMITS = GateLimits(0.5, 1, 5, 98, 0.5, 3, spare_objects=2)
LIMITS: dict[Precision, GateLimits] = {
    "fp32": _FLOAT_LIMITS,
    "fp16": _FLOAT_LIMITS,
    "int8": GateLimits(1, 2, 10, 95, 3, 12, spare_objects=0),
}


def limits_of(card: Card, precision: Precision) -> GateLimits:
    """Gives the limits that the model was exported under at this precision, or the usual ones."""
    if card.gate and card.precision == precision:
        return card.gate.limits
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


def compare(
    name: str, source: list[Reading], exported: list[Reading], limits: GateLimits
) -> GateCheck:
    """Compares two graphs' readings of the same frames, as the check of that name."""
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
    return limits.judge(
        GateCheck(name, len(source), int(before.sum()), int(after.sum()), *percents)
    )


def true_half_check(
    source: onnx.ModelProto, half: onnx.ModelProto, card: Card, probes: list[np.ndarray]
) -> GateCheck:
    """Compares an FP16 graph with its source on small inputs, in real half arithmetic.

    ONNX Runtime's CPU computes FP16 graphs in FP32, which hides overflow. This does not.
    """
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
