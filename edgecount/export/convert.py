"""The graphs of one precision, made from the source model and checked."""

import logging
from dataclasses import dataclass, field, replace

import numpy as np
import onnx

from edgecount.common.choices import Precision
from edgecount.common.errors import EdgecountError
from edgecount.export import gate
from edgecount.export.evidence import gather_evidence
from edgecount.export.graph import with_card
from edgecount.export.half import to_half
from edgecount.export.int8.layers import Layers
from edgecount.export.int8.qdq import Quantiser
from edgecount.export.int8.ranges import Ranges
from edgecount.export.int8.search import calibrate, int8_layers
from edgecount.export.lint import lint
from edgecount.export.probes import small_probe
from edgecount.export.readers import Graph, cpu_reader
from edgecount.export.references import References
from edgecount.export.request import ExportRequest
from edgecount.runtime.backends.ort_health import onnxruntime_fault, require_onnxruntime
from edgecount.runtime.card import Card, Role
from edgecount.runtime.card_records import CalibrationRecord, GateCheck, GateLimits
from edgecount.runtime.model import Model

_log = logging.getLogger(__name__)


@dataclass
class Converted:
    """The files of an export, by their roles, and the checks made on them so far."""

    contents: dict[Role, bytes]
    references: References
    """What the graphs and their engine are checked on."""
    checks: list[GateCheck] = field(default_factory=list)
    calibration: CalibrationRecord | None = None


def _source(model: Model, precision: Precision) -> Graph:
    """A lone FP16 or INT8 file can only be built as it is."""
    held = "fp32" if "fp32" in model.card.files else model.card.precision
    if held not in ("fp32", precision):
        raise EdgecountError(
            f"it is {held.upper()}. Export {precision.upper()} from the FP32 model.", model.called
        )
    return Graph(model.read(held), held)


def convert(model: Model, request: ExportRequest, holders: list[Model], on_cpu: bool) -> Converted:
    """Makes the graphs that the request asks for.

    `holders` are folders of these weights, whose ranges and references serve if no images do.

    The graphs are checked `on_cpu` where there will be no engine to check.
    """
    precision, card = request.precision, model.card
    source = _source(model, precision)
    graph = onnx.load_from_string(source.data)
    lint(graph, request.target)
    calibrated = None if request.calibrates_int8 else next(filter(_has_ranges, holders), None)
    if precision == "int8" and source.precision == "fp32":
        _check_can_quantise(graph, model, request.calibrates_int8 or bool(calibrated))
    if request.calibrates_int8:
        require_onnxruntime("calibrating INT8, which another machine can do,")
    references, references_file, footage = gather_evidence(source, card, request, holders)
    _check_can_judge(references, request)
    result = Converted({source.precision: source.data, "references": references_file}, references)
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
                source, card, footage, references, request.calibration, request.limits
            )
            result.contents["ranges"] = ranges.model_dump_json().encode()
        ranges = Ranges.parse(result.contents["ranges"])
        assert result.calibration is not None
        held_out = replace(result.calibration.check, stored=not footage)
        result.checks.append(request.limits.judge(held_out))
        quantiser = Quantiser(graph, ranges)
        full = quantiser.graph(int8_layers(quantiser, ranges))
        made = made if request.unattended else {}  # FP16 is there for the ladder to go down to
        made["int8"], made["int8_fp32"] = to_half(full), full
        unrounded = to_half(quantiser.balanced)
    for role, one in made.items():
        lint(one, request.target)
        typed = "fp16" if role == "fp16" else precision
        result.contents[role] = with_card(one, card.model_copy(update={"precision": typed}))
    if on_cpu:
        if not footage:  # else this is the check that calibration has just passed
            exported = Graph(result.contents[precision], precision)
            result.checks += _graph_check(exported, card, references, request.limits)
        crop = small_probe(card, references.frames, references.readings)
        result.checks.append(gate.true_half_check(graph, unrounded, card, [crop]))
    return result


def _graph_check(
    graph: Graph, card: Card, references: References, limits: GateLimits
) -> list[GateCheck]:
    if fault := onnxruntime_fault():  # NumPy would take many minutes in FP16
        _log.info(
            "Only the engine will be checked on whole pictures. As for ONNX Runtime, %s.", fault
        )
        return []
    with cpu_reader(graph, card) as read:
        return [references.check("graph", read, limits, graph.precision)]


def _has_ranges(holder: Model) -> bool:
    """A folder's weights may have been replaced, and its ranges left."""
    if not ("ranges" in holder.card.files and holder.card.calibration):
        return False
    return Ranges.parse(holder.read("ranges")).model_sha256 == holder.identity


def _check_can_quantise(graph: onnx.ModelProto, model: Model, has_data: bool) -> None:
    if not Layers(graph).eligible:
        raise EdgecountError("it has no layer that could be INT8. Export --fp16.", model.called)
    if not has_data:
        raise EdgecountError(
            "it has no INT8 ranges for these weights. Give --images, with photos or a"
            " video like those that it will count. They need no labels.",
            model.called,
        )


def can_judge_int8(references: References) -> bool:
    """Says whether these pictures hold enough objects to gate INT8.

    A model's own few photos will do: its ranges have passed on enough objects already.
    """
    return references.count >= (1 if references.are_carried_photos else gate.FEWEST_INT8_OBJECTS)


def _check_can_judge(references: References, request: ExportRequest) -> None:
    if not all(np.isfinite(reading.main_map).all() for reading in references.readings):
        raise EdgecountError("the source model's own output is not finite. Train it again.")
    if request.precision == "int8" and not (request.unattended or can_judge_int8(references)):
        raise EdgecountError(
            f"the model finds {references.count} objects in the gate's frames, and it takes"
            f" {gate.FEWEST_INT8_OBJECTS} to show that INT8 counts the same. Give --images with"
            " more of what it counts."
        )
    if not references.count:
        _log.warning("The model finds nothing in these frames. --images makes a better check.")
