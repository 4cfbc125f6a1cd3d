"""Building an engine in one way after another, until one counts as the source model does."""

import logging
from contextlib import closing
from pathlib import Path

from edgecount.common.errors import EdgecountError
from edgecount.export import gate
from edgecount.export.builder import Engine, build_engine, has_precision_flags
from edgecount.export.convert import Converted, can_judge_int8
from edgecount.export.readers import backend_reader
from edgecount.export.request import ExportRequest
from edgecount.runtime.backends.trt import TensorRTBackend
from edgecount.runtime.card import Card, RungName
from edgecount.runtime.card_records import GateCheck
from edgecount.runtime.rungs import LADDERS, RUNGS

_log = logging.getLogger(__name__)


def _rungs(made: Converted, request: ExportRequest) -> list[RungName]:
    names = list(LADDERS[request.precision])
    if request.precision == "int8" and request.unattended and "fp32" in made.contents:
        names = (names if can_judge_int8(made.references) else []) + [*LADDERS["fp16"]]
    if "fp16_by_flag" in names and not has_precision_flags():  # it would be the FP32 engine
        names.remove("fp16_by_flag")
    return [name for name in names if RUNGS[name].graph in made.contents]


def _check(engine: Engine, made: Converted, card: Card, request: ExportRequest) -> GateCheck:
    precision = RUNGS[engine.rung].precision
    limits = gate.LIMITS[precision] if request.precision == "int8" != precision else request.limits
    with closing(TensorRTBackend(engine.plan, engine.rung)) as backend:
        check = made.references.check("engine", backend_reader(backend, card), limits, precision)
    if not check.passed:
        raise EdgecountError(f"it does not count as the source model does ({check}). {limits}")
    return check


def first_sound_engine(
    made: Converted, card: Card, request: ExportRequest, cache_folder: Path
) -> tuple[Engine, GateCheck | None]:
    """Gives the first engine that builds and passes the gate. With no GPU, it cannot be checked."""
    failures = []
    for name in _rungs(made, request):
        rung = RUNGS[name]
        _log.info("Building the engine in %s. On a Jetson that takes minutes.", rung.described)
        try:
            engine = build_engine(made.contents[rung.graph], cache_folder, name)
            check = _check(engine, made, card, request) if engine.build.has_gpu else None
        except EdgecountError as error:
            _log.warning("That failed: %s", error)
            failures.append(error)
            continue
        if rung.precision != request.precision:
            _log.warning(
                "No %s engine passed, so %s will run, which is slower.",
                *(precision.upper() for precision in (request.precision, rung.precision)),
            )
        return engine, check
    advice = " Give --images, or use --fp16." if request.precision == "int8" else ""
    raise EdgecountError(
        f"TensorRT made no engine that passes, so nothing was exported: {failures[-1]}{advice}"
    )
