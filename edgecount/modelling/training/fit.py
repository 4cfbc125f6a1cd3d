"""Fitting the read-out, so that the photos set aside add up to their labels."""

import numpy as np
import onnx

from edgecount.export.graph import with_readout
from edgecount.modelling.labels.dataset import Dataset
from edgecount.runtime.backends.ort import OnnxRuntimeBackend
from edgecount.runtime.card import Card, Readout
from edgecount.runtime.counter import Counter
from edgecount.sources.photos import read_photo

LEAST_THRESHOLD = 0.01

_FLOOR = 0.002  # objects a cell; a fiftieth of a peak, and above what empty views give
_GAIN_LIMITS = (0.2, 5.0)


def matching_threshold(scores: np.ndarray, labelled: int) -> float:
    """Gives the threshold that leaves as many peaks as labels, or all if there are fewer."""
    ranked = np.append(np.sort(scores)[::-1], [LEAST_THRESHOLD] * 2)
    last = min(labelled, len(scores) + 1) - 1
    return float(ranked[last : last + 2].mean())


def fit_readout(
    network: onnx.ModelProto, card: Card, samples: Dataset
) -> tuple[Readout, onnx.ModelProto]:
    """Fits the read-out to these photos' counts, and gives it and the graph with it."""
    labelled = sum(len(sample.points_xy) for sample in samples)
    if card.task == "boxes":
        scores, _ = _peaks(network, card, samples)
        return Readout(threshold=round(matching_threshold(scores, labelled), 5)), network
    scores, total = _peaks(with_readout(network, _FLOOR, 1.0), card, samples)
    gain = round(float(np.clip(labelled / max(total, 1e-6), *_GAIN_LIMITS)), 4)
    threshold = round(gain * matching_threshold(scores, labelled), 5)
    return Readout(threshold=threshold, floor=_FLOOR, gain=gain), with_readout(
        network, _FLOOR, gain
    )


def _peaks(graph: onnx.ModelProto, card: Card, samples: Dataset) -> tuple[np.ndarray, float]:
    """The score of every peak in the photos, and their summed density."""
    everything = card.model_copy(update={"readout": Readout(threshold=LEAST_THRESHOLD)})
    scores, total = [], 0.0
    with Counter(everything, OnnxRuntimeBackend(graph.SerializeToString(), "fp32")) as counter:
        for sample in samples:
            found = counter(read_photo(sample.path))
            scores.append(found.scores)
            total += found.density.total if found.density else 0.0
    return np.concatenate(scores), total
