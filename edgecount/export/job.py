"""The whole of `export`. The output folder changes only after every check has passed."""

import logging
from dataclasses import asdict
from pathlib import Path

from edgecount.calibration.ranges import Ranges
from edgecount.device.isolation import isolated
from edgecount.errors import EdgecountError
from edgecount.export import gate
from edgecount.export.builder import Engine, build_engine, can_build
from edgecount.export.convert import Checked, Request, checked_graphs
from edgecount.export.gate import Check
from edgecount.runtime.backends.trt import TensorRTBackend
from edgecount.runtime.card import Card, Role
from edgecount.runtime.model import CARD_NAME, SHIPPED, Model, open_model, save_model

_log = logging.getLogger(__name__)

_ADVICE = {"fp32": "", "fp16": " Export with --fp32.", "int8": " Give --images, or use --fp16."}


def export_model(model: Model, request: Request, out: Path) -> Model:
    _check_replaceable(out, model)
    builds = can_build()
    calibrates = request.precision == "int8" and request.images and request.calibrates
    made = isolated(checked_graphs, model, request, None if calibrates else _calibrated(model, out))
    _require(made.checks, request)
    if "weights" in model.card.files:
        made.contents["weights"] = model.read("weights")
    engine = built_from = None
    if builds:
        engine, built_from = _checked_engine(made, model.card, request, out)
        made.contents["engine"] = engine.plan
    for check in made.checks:
        _log.info("Passed %s.", check)
    changes = {
        "precision": request.precision,
        "gate": {
            "passed": True,
            "frames": "photos" if request.images else "synthetic",
            "limits": asdict(request.limits),
            "jetpack": request.target.name,
            "checks": [asdict(check) for check in made.checks],
        },
        "calibration": made.calibration,
        "engine": engine.build if engine else None,
        "engine_graph": built_from,
    }
    return save_model(out, model.card.model_copy(update=changes), made.contents)


def _calibrated(model: Model, out: Path) -> Model | None:
    """What holds ranges of these very weights: the last export here, or else the model itself."""
    holders = [open_model(out), model] if (out / CARD_NAME).exists() else [model]
    for holder in holders:
        has_ranges = "ranges" in holder.card.files and holder.card.calibration
        if has_ranges and Ranges.parse(holder.read("ranges")).model_sha256 == model.identity:
            return holder
    return None


def _checked_engine(made: Checked, card: Card, request: Request, out: Path) -> tuple[Engine, Role]:
    def build(role: Role) -> tuple[Engine, Role]:
        _log.info("Building the TensorRT engine, which can take minutes on a Jetson.")
        engine = build_engine(made.contents[role], out, half_by_flag=role == "int8_fp32")
        if engine.build.has_gpu:
            readings = gate.read(TensorRTBackend(engine.plan, request.precision), card, made.frames)
            check = gate.compare("engine", made.reference, readings, request.limits)
            _require([check], request)
            made.checks.append(check)
        return engine, role

    try:
        return build(request.precision)
    except EdgecountError as error:
        if "int8_fp32" not in made.contents:
            raise
        # Q/DQ with FP16 scales is reported to fail on Orin: NVIDIA/TensorRT#4832.
        _log.info("The FP16-typed INT8 graph failed: %s Trying the FP32-typed one.", error)
        return build("int8_fp32")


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


def _require(checks: list[Check], request: Request) -> None:
    if failed := [str(check) for check in checks if not check.passed]:
        raise EdgecountError(
            f"{request.precision} does not count as the source model does, so nothing was exported"
            f" ({'; '.join(failed)}). {request.limits}{_ADVICE[request.precision]}"
        )
