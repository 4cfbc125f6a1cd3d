"""Calibrate, then keep the most sensitive layers in FP16 until the gate passes."""

import logging
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import onnx

from edgecount.common import defaults
from edgecount.common.choices import CalibrationMethod
from edgecount.common.errors import EdgecountError
from edgecount.export import gate
from edgecount.export.footage import Footage
from edgecount.export.graph import resized
from edgecount.export.half import to_half
from edgecount.export.int8.qdq import Quantiser
from edgecount.export.int8.ranges import Ranges, measure_ranges
from edgecount.export.probes import Reading, inputs_from, small_probe
from edgecount.export.readers import Graph, read_on_cpu
from edgecount.export.references import References
from edgecount.runtime.card import Card
from edgecount.runtime.card_records import CalibrationRecord, GateLimits

_log = logging.getLogger(__name__)

_INT8_SHARES = (0.9, 0.8, 0.65, 0.5)  # few tries, or one would pass the gate by chance
_SENSITIVITY_FRAMES, _SENSITIVITY_GFLOPS = 4, 1.5


@dataclass(frozen=True)
class CalibrationSettings:
    """How INT8 ranges are chosen."""

    method: CalibrationMethod = defaults.CALIBRATION_METHOD
    percentile: float = defaults.CALIBRATION_PERCENTILE
    frames: int = defaults.CALIBRATION_FRAMES
    """The most to calibrate on."""


def int8_layers(quantiser: Quantiser, ranges: Ranges) -> list[str]:
    """Gives the layers that may be INT8 and have not proved too sensitive."""
    return [name for name in quantiser.layers.eligible if name not in ranges.fp16_layers]


def calibrate(
    source: Graph,
    card: Card,
    footage: Footage,
    held_out: References,
    calibration: CalibrationSettings,
    limits: GateLimits,
) -> tuple[Ranges, CalibrationRecord]:
    """Gives the ranges from `footage`, and the card's record of them. `held_out` only judges."""
    reference, frames = held_out.readings, held_out.frames
    model, count = onnx.load_from_string(source.data), len(footage)
    _log.info("Calibrating on %d frames, with %d more kept for the gate.", count, len(frames))
    inputs = inputs_from(footage.pictures(), card, frames[0].shape)
    ranges = measure_ranges(
        model, card.identity, inputs, count, calibration.method, calibration.percentile
    )
    quantiser = Quantiser(model, ranges)
    for kept in _attempts(quantiser, card, footage, frames[0].shape):
        ranges = ranges.model_copy(update={"fp16_layers": kept})
        layers = int8_layers(quantiser, ranges)
        share = quantiser.layers.share(layers)
        graph = Graph(to_half(quantiser.graph(layers)).SerializeToString(), "int8")
        check = gate.compare("held out", reference, read_on_cpu(graph, card, frames), limits)
        if check.passed:
            return ranges, CalibrationRecord(
                method=calibration.method,
                percentile=calibration.percentile,
                frames=count,
                int8_share=round(share, 4),
                int8_layers=len(layers),
                sensitive_layers=kept,
                check=check,
            )
        _log.info("With %.0f%% of the work in INT8 it fails %s.", 100 * share, check)
    raise EdgecountError(
        f"int8 does not count as the source model does, even with only {share:.0%} of the work in"
        f" INT8, so nothing was exported ({check}). {limits} Export with --fp16."
    )


def _attempts(
    quantiser: Quantiser, card: Card, footage: Footage, shape: tuple[int, ...]
) -> Iterator[list[str]]:
    """Longer and longer lists of layers to keep in FP16."""
    layers = quantiser.layers
    yield []
    _log.info("Finding the sensitive layers.")
    few = inputs_from(footage.first(_SENSITIVITY_FRAMES).pictures(), card, shape)
    harm = _harm_of_each(quantiser, card, list(few))
    ranked = sorted(harm, key=lambda name: -harm[name] / (layers.share([name]) + 0.005))
    kept: list[str] = []
    for least in _INT8_SHARES:
        before = len(kept)
        for name in ranked:
            if name not in kept and layers.share(harm.keys() - {name, *kept}) >= least:
                kept.append(name)
        if len(kept) > before:
            yield list(kept)


def _harm_of_each(quantiser: Quantiser, card: Card, inputs: list[np.ndarray]) -> dict[str, float]:
    """The squared error of the output with one layer in INT8, on the frames' busiest parts."""

    def read(model: onnx.ModelProto, frames: list[np.ndarray]) -> list[Reading]:
        data = resized(model, frames[0].shape).SerializeToString()
        return read_on_cpu(Graph(data, "int8"), card, frames)

    whole = zip(inputs, read(quantiser.balanced, inputs), strict=True)
    crops = [small_probe(card, [one], [reading], _SENSITIVITY_GFLOPS) for one, reading in whole]
    exact = np.array([one.main_map for one in read(quantiser.balanced, crops)])
    return {
        name: float(
            np.square(exact - [r.main_map for r in read(quantiser.graph([name]), crops)]).sum()
        )
        for name in quantiser.layers.eligible
    }
