"""The test that an engineer runs on a unit before leaving it: build, compare, time and examine."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from edgecount.bench.job import Plan, Progress, bench
from edgecount.bench.workloads import Subject
from edgecount.errors import EdgecountError
from edgecount.export.convert import Request
from edgecount.export.gate import LIMITS
from edgecount.export.gate import Check as GateCheck
from edgecount.export.job import export_model
from edgecount.runtime.card import Precision
from edgecount.runtime.model import open_model
from edgecount.runtime.store import export_folder, exports_of, put_in_use
from edgecount.unit.doctor import Check, Unit, examine

FORMAT_VERSION = 1


def _counts(unit: Unit, images: list[Path], record: dict[str, Any]) -> Check:
    model = open_model(unit.model)
    in_use = [one.card.precision for one in (model, *exports_of(model)) if one.card.gate]
    precision: Precision = unit.precision or next(iter(in_use), "fp16")
    request = Request(precision, LIMITS[precision], images, calibrates=False)
    export = export_model(model, request, export_folder(model, precision))
    put_in_use(export)
    record["export"] = export.card.model_dump(
        include={"name", "precision", "gate", "engine", "files"}
    )
    for check in record["export"]["gate"]["checks"]:
        if check["name"] == "engine" and check["source_count"]:
            return Check("engine's counts", "pass", str(GateCheck(**check)))
    fix = "run this on the Jetson, with --images if the model does not count apples"
    return Check("engine's counts", "fail", "no engine has counted anything", fix)


def _speed(unit: Unit, plan: Plan, show: Progress, record: dict[str, Any]) -> Check:
    result = bench(Subject(unit.model, unit.backend, unit.precision, scan=True), plan, show)
    record["bench"] = result.model_dump()
    found = (
        f"p99 is {result.worst_p99_ms:.1f} ms against {plan.budget_ms:g}, at"
        f" {result.sustained_fps:.0f} frames a second in {result.precision} on {result.backend}"
    )
    limits = " ".join((result.jetson or {}).get("held_back_by", ()))
    fix = limits or "try --precision int8, or allow more with --budget-ms and drive more slowly"
    return (
        Check("speed", "pass", found)
        if result.within_budget
        else Check("speed", "fail", found, fix)
    )


def acceptance(
    unit: Unit, images: list[Path], plan: Plan, show: Progress, record: dict[str, Any]
) -> Iterator[Check]:
    """Adds the full results to `record`. A step that fails does not stop the others."""
    for name, step in (
        ("engine's counts", lambda: _counts(unit, images, record)),
        ("speed", lambda: _speed(unit, plan, show, record)),
    ):
        try:
            yield step()
        except EdgecountError as error:
            yield Check(name, "fail", str(error))
    yield from examine(unit)
