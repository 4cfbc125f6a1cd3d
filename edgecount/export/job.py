"""The whole of `export`. The output folder changes only after every check has passed."""

import logging
from dataclasses import asdict
from pathlib import Path

import numpy as np
import onnx

from edgecount.device.jetson import JetPack
from edgecount.errors import EdgecountError
from edgecount.export import gate
from edgecount.export.builder import build_engine, can_build
from edgecount.export.gate import Check, Graph
from edgecount.export.graph import shape_of, with_card
from edgecount.export.half import to_half
from edgecount.export.lint import lint
from edgecount.export.probes import Reading, probes, small_probe
from edgecount.runtime.backends.trt import TensorRTBackend
from edgecount.runtime.card import Card, Precision, Role
from edgecount.runtime.model import CARD_NAME, SHIPPED, Model, open_model, save_model

_log = logging.getLogger(__name__)


def export_model(
    model: Model, precision: Precision, out: Path, photos: list[Path], target: JetPack
) -> Model:
    _check_replaceable(out, model)
    builds = can_build()
    source, exported = _graphs(model, precision)
    graph = onnx.load_from_string(exported.data)
    lint(graph, target)
    _log.info("Checking counts on %s.", "the photos" if photos else "synthetic scenes")
    frames = probes(model.card, tuple(shape_of(graph.graph.input[0])), photos)
    reference, checks = gate.isolated(_check_on_cpu, source, exported, model.card, frames)
    _require(checks, precision)
    contents: dict[Role, bytes] = {source.precision: source.data, precision: exported.data}
    if "weights" in model.card.files:
        contents["weights"] = model.read("weights")
    engine = None
    if builds:
        _log.info("Building the TensorRT engine, which can take minutes on a Jetson.")
        engine = build_engine(exported.data, out)
        contents["engine"] = engine.plan
        if engine.build.has_gpu:
            readings = gate.read(TensorRTBackend(engine.plan, precision), model.card, frames)
            checks.append(gate.compare("engine", reference, readings))
            _require(checks, precision)
    result = {
        "passed": True,
        "frames": "photos" if photos else "synthetic",
        "limit_percent": gate.COUNT_LIMIT_PERCENT,
        "jetpack": target.name,
        "checks": [asdict(check) for check in checks],
    }
    for check in checks:
        _log.info("Passed %s.", check)
    changes = {"precision": precision, "gate": result, "engine": engine.build if engine else None}
    return save_model(out, model.card.model_copy(update=changes), contents)


def _check_replaceable(out: Path, model: Model) -> None:
    if SHIPPED in out.resolve().parents:
        raise EdgecountError(f"{out} is inside the edgecount package. Choose another --out.")
    if (out / CARD_NAME).exists():
        there = open_model(out)
        trained_there = there.card.gate is None or any(out.glob("checkpoint.*"))
        same = there.identity == model.identity and (
            "weights" in model.card.files or "weights" not in there.card.files
        )
        if trained_there and not same:
            raise EdgecountError(
                f"{out} holds a trained model that this would replace. Choose another --out."
            )
    out.mkdir(parents=True, exist_ok=True)


def _graphs(model: Model, precision: Precision) -> tuple[Graph, Graph]:
    """The source, and what is exported from it."""
    if "fp32" not in model.card.files:
        if precision == "fp32":
            raise EdgecountError(f"{model.called} is FP16. Export FP32 from the FP32 model.")
        return (only := Graph(model.read("fp16"), "fp16")), only
    source = Graph(model.read("fp32"), "fp32")
    if precision == "fp32":
        return source, source
    half = to_half(onnx.load_from_string(source.data))
    return source, Graph(
        with_card(half, model.card.model_copy(update={"precision": "fp16"})), "fp16"
    )


def _check_on_cpu(
    source: Graph, exported: Graph, card: Card, frames: list[np.ndarray]
) -> tuple[list[Reading], list[Check]]:
    reference = gate.read_on_cpu(source, card, frames)
    if not all(np.isfinite(reading.main_map).all() for reading in reference):
        raise EdgecountError("the source model's own output is not finite. Train it again.")
    if not any(reading.count for reading in reference):
        _log.warning("The model finds nothing in these frames. --images makes a better check.")
    if exported == source:
        _log.info("The graph is the source model's own, byte for byte.")
        return reference, []
    crop = small_probe(card, frames, reference)
    return reference, [
        gate.compare("graph", reference, gate.read_on_cpu(exported, card, frames)),
        gate.true_half_check(source, exported, card, [crop]),
    ]


def _require(checks: list[Check], precision: Precision) -> None:
    if failed := [str(check) for check in checks if not check.passed]:
        advice = " Export with --fp32." if precision == "fp16" else ""
        raise EdgecountError(
            f"{precision} does not count as the source model does, so nothing was exported"
            f" ({'; '.join(failed)}). The limits are {gate.COUNT_LIMIT_PERCENT}% on count and sum,"
            f" and {gate.MAP_LIMIT_PERCENT}% cell by cell; nan means an overflow.{advice}"
        )
