"""The whole of `export`. The output folder changes only after every check has passed."""

import logging
from pathlib import Path

from edgecount.common import defaults
from edgecount.common.choices import Precision
from edgecount.common.errors import EdgecountError
from edgecount.export.builder import Engine, can_build, can_run
from edgecount.export.convert import convert
from edgecount.export.gate import limits_of
from edgecount.export.ladder import first_sound_engine
from edgecount.export.request import ExportRequest
from edgecount.runtime.card import Card, StoredEngine
from edgecount.runtime.card_records import GateCheck, GateRecord
from edgecount.runtime.model import CARD_NAME, SHIPPED, Model, open_model, save_card, store_file
from edgecount.runtime.rungs import RUNGS
from edgecount.runtime.store import (
    export_folder,
    exports_of,
    is_in_store,
    put_in_use,
    stored_folder,
)

_log = logging.getLogger(__name__)

_ADVICE = {"fp32": "", "fp16": " Export with --fp32.", "int8": " Give --images, or use --fp16."}
_MOST_ENGINES = 8  # more than a module has power modes with different GPUs


def export_model(model: Model, request: ExportRequest, out: Path) -> Model:
    """Converts, builds and gates the model as requested, and then writes it into `out`."""
    there = _replaceable(out, model)
    builds = can_build()
    # Photos that were given for the store stay there, and go into no other folder.
    in_use = exports_of(model)[:1] if is_in_store(out) else []
    same_weights = [there] if there and there.identity == model.identity else []
    holders = [model] if model.card.gate else []
    made = convert(model, request, [*holders, *in_use, *same_weights, model], on_cpu=not can_run())
    _require(made.checks, request)
    if "weights" in model.card.files:
        made.contents["weights"] = model.read("weights")
    engine, check = first_sound_engine(made, model.card, request, out) if builds else (None, None)
    checks = made.checks + ([check] if check else [])
    for one in checks:
        _log.info("%s", one.verdict)
    changes = {
        "precision": request.precision,
        "gate": GateRecord(
            passed=True,
            frames=made.references.kind,
            limits=request.limits,
            jetpack=request.target.name,
            checks=checks,
        ),
        "calibration": made.calibration,
        "engine_graph": RUNGS[engine.rung].graph if engine else None,
        "files": {role: store_file(out, role, data) for role, data in made.contents.items()},
    }
    card = model.card.model_copy(update=changes)
    return save_card(out, card.model_copy(update={"engines": _engines(out, card, engine, there)}))


def export_again(
    model: Model, precision: Precision | None, images: list[Path], unattended: bool = False
) -> Model:
    """Repeats the export that is in use, with its ranges and limits, for this machine now.

    An `unattended` one goes to the store, and leaves a user's own folder as it is: an update that
    is rolled back must find it in the format that it knows.
    """
    before = next(iter(exports_of(model, precision)), None)
    precision = before.card.precision if before else precision or defaults.EXPORT_PRECISION
    limits = limits_of((before or model).card, precision)
    request = ExportRequest(precision, limits, images, calibrates=False, unattended=unattended)
    out = stored_folder(model, precision) if unattended else export_folder(model, precision)
    export = export_model(before or model, request, out)
    if not exports_of(model):
        put_in_use(export)
    return export


def _engines(
    out: Path, card: Card, engine: Engine | None, there: Model | None
) -> list[StoredEngine]:
    """The new one first, and then those that other power modes and TensorRTs still need."""
    kept = there.card.engines if there and there.card.computes_as(card) else []
    kept = [old for old in kept if old.build.has_gpu and not (engine and old.build == engine.build)]
    if engine:
        file = store_file(out, "engine", engine.plan)
        kept.insert(0, StoredEngine(build=engine.build, rung=engine.rung, file=file))
    return kept[:_MOST_ENGINES]


def _replaceable(out: Path, model: Model) -> Model | None:
    """The model that is in `out` now, if it may be replaced."""
    if SHIPPED in out.resolve().parents:
        raise EdgecountError("it is inside the edgecount package. Choose another --out.", out)
    there = open_model(out) if (out / CARD_NAME).exists() else None
    if there:
        trained_there = there.card.gate is None or any(out.glob("checkpoint.*"))
        same = there.identity == model.identity and (
            "weights" in model.card.files or "weights" not in there.card.files
        )
        if trained_there and not same:
            raise EdgecountError(
                "it holds a trained model that this would replace. Choose another --out.", out
            )
    out.mkdir(parents=True, exist_ok=True)
    return there


def _require(checks: list[GateCheck], request: ExportRequest) -> None:
    if failed := [str(check) for check in checks if not check.passed]:
        raise EdgecountError(
            f"{request.precision} does not count as the source model does, so nothing was exported"
            f" ({'; '.join(failed)}). {request.limits}{_ADVICE[request.precision]}"
        )
