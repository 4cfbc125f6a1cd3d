"""The graphs of one precision, made from the source model and checked on the CPU."""

import logging
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import onnx

from edgecount.calibration.layers import Layers
from edgecount.calibration.qdq import Quantiser
from edgecount.calibration.ranges import Ranges
from edgecount.calibration.search import Recipe, calibrate, int8_layers
from edgecount.device.jetson import OLDEST_JETPACK, JetPack, jetpack
from edgecount.errors import EdgecountError
from edgecount.export import gate
from edgecount.export.footage import MOST_HELD_OUT, Footage, varied_frames
from edgecount.export.gate import Check, Graph, Limits
from edgecount.export.graph import shape_of, with_card
from edgecount.export.half import to_half
from edgecount.export.lint import lint
from edgecount.export.probes import Reading, inputs_from, small_probe, synthetic_pictures
from edgecount.runtime.card import Precision, Role
from edgecount.runtime.model import Model

_log = logging.getLogger(__name__)

_FEWEST_INT8_FRAMES, _FEWEST_INT8_OBJECTS = 12, 100
_MOST_PHOTOS, _SCENES, _HEAVY_FRAMES, _HEAVY_GFLOPS = 32, 8, 2, 50


@dataclass(frozen=True)
class Request:
    precision: Precision
    limits: Limits
    images: list[Path] = field(default_factory=list)
    recipe: Recipe = field(default_factory=Recipe)
    target: JetPack = field(default_factory=lambda: jetpack(OLDEST_JETPACK))
    calibrates: bool = True
    """Whether INT8 takes its ranges from `images`, or only checks stored ones on them."""


@dataclass
class Checked:
    contents: dict[Role, bytes]
    frames: list[np.ndarray]
    reference: list[Reading]
    """The source's readings of `frames`, for an engine to be compared with."""
    checks: list[Check] = field(default_factory=list)
    calibration: dict[str, Any] | None = None


def _source(model: Model, precision: Precision) -> Graph:
    """A lone FP16 or INT8 file can only be built as it is."""
    held = "fp32" if "fp32" in model.card.files else model.card.precision
    if held not in ("fp32", precision):
        raise EdgecountError(
            f"{model.called} is {held.upper()}. Export {precision.upper()} from the FP32 model."
        )
    return Graph(model.read(held), held)


def _frames(model: Model, request: Request) -> tuple[Footage | None, Iterator[np.ndarray]]:
    """The frames to calibrate on, if any, and the pictures to check on."""
    int8, heavy = request.precision == "int8", model.card.gflops > _HEAVY_GFLOPS
    if not request.images:
        _log.info("Checking counts on synthetic scenes.")
        return None, synthetic_pictures(
            model.card, _HEAVY_FRAMES if heavy and not int8 else _SCENES
        )
    if not (int8 and request.calibrates):
        most = _HEAVY_FRAMES if heavy else _MOST_PHOTOS
        return None, varied_frames(request.images, most, 1).pictures()
    most = request.recipe.frames
    footage, held_out = varied_frames(
        request.images, most + MOST_HELD_OUT, _FEWEST_INT8_FRAMES
    ).split()
    return footage.first(most), held_out.pictures()


def checked_graphs(model: Model, request: Request, calibrated: Model | None) -> Checked:
    """`calibrated` holds ranges for this model, which serve if there are no images."""
    precision, card, limits = request.precision, model.card, request.limits
    source = _source(model, precision)
    graph = onnx.load_from_string(source.data)
    lint(graph, request.target)
    if precision == "int8" and source.precision == "fp32":
        _check_can_quantise(graph, model, bool(request.images or calibrated))
    footage, pictures = _frames(model, request)
    frames = list(inputs_from(pictures, card, tuple(shape_of(graph.graph.input[0]))))
    reference = gate.read_on_cpu(source, card, frames)
    _check_can_judge(reference, precision)
    result = Checked({source.precision: source.data}, frames, reference)
    if calibrated:
        result.contents["ranges"] = calibrated.read("ranges")
        result.calibration = calibrated.card.calibration
    if precision == source.precision:
        _log.info("The graph is the source model's own, byte for byte.")
        return result
    unrounded = to_half(graph)
    made: dict[Role, onnx.ModelProto] = {"fp16": unrounded}
    if precision == "int8":
        if footage:
            ranges, result.calibration = calibrate(
                source, card, footage, reference, frames, request.recipe, limits
            )
            result.contents["ranges"] = ranges.model_dump_json().encode()
        ranges = Ranges.parse(result.contents["ranges"])
        assert result.calibration is not None
        result.checks.append(limits.judge(Check(**result.calibration["check"])))
        quantiser = Quantiser(graph, ranges)
        full = quantiser.graph(int8_layers(quantiser, ranges))
        made, unrounded = {"int8": to_half(full), "int8_fp32": full}, to_half(quantiser.balanced)
    for role, one in made.items():
        lint(one, request.target)
        result.contents[role] = with_card(one, card.model_copy(update={"precision": precision}))
    if not footage:  # else this is the check that calibration has just passed
        readings = gate.read_on_cpu(Graph(result.contents[precision], precision), card, frames)
        result.checks.append(gate.compare("graph", reference, readings, limits))
    half, crop = Graph(unrounded.SerializeToString(), "fp16"), small_probe(card, frames, reference)
    result.checks.append(gate.true_half_check(source, half, card, [crop]))
    return result


def _check_can_quantise(graph: onnx.ModelProto, model: Model, has_data: bool) -> None:
    if not Layers(graph).eligible:
        raise EdgecountError(f"{model.called} has no layer that could be INT8. Export --fp16.")
    if not has_data:
        raise EdgecountError(
            f"{model.called} has no INT8 ranges for these weights. Give --images, with photos or a"
            " video like those that it will count. They need no labels."
        )


def _check_can_judge(reference: list[Reading], precision: Precision) -> None:
    if not all(np.isfinite(reading.main_map).all() for reading in reference):
        raise EdgecountError("the source model's own output is not finite. Train it again.")
    found = sum(reading.count for reading in reference)
    if precision == "int8" and found < _FEWEST_INT8_OBJECTS:
        raise EdgecountError(
            f"the model finds {found} objects in the gate's frames, and it takes"
            f" {_FEWEST_INT8_OBJECTS} to show that INT8 counts the same. Give --images with more"
            " of what it counts."
        )
    if not found:
        _log.warning("The model finds nothing in these frames. --images makes a better check.")
