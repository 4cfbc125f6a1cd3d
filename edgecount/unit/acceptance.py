"""The test that an engineer runs on a unit before leaving it: build, compare, time and examine."""

from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from edgecount.common.errors import EdgecountError
from edgecount.common.progress import Progress
from edgecount.export.job import export_again
from edgecount.runtime.model import open_model
from edgecount.scanning.live import CameraSetup, open_cameras
from edgecount.scanning.models import ModelChoice
from edgecount.unit.bench.job import BenchPlan, bench
from edgecount.unit.bench.workloads import BenchSubject
from edgecount.unit.doctor import examine
from edgecount.unit.doctor.check import Check, UnitSetup
from edgecount.unit.trial_run import trial_run

FORMAT_VERSION = 1

_SPEED_FIX = "try --precision int8, or allow more with --budget-ms and drive more slowly"
_FULL_TREES_S = 20.0


@dataclass
class Acceptance:
    """One unit's test. `images` are what its counts are compared on."""

    unit: UnitSetup
    cameras: list[CameraSetup]
    keyframes_mb: int
    images: list[Path]
    plan: BenchPlan
    progress: Progress
    record: dict[str, Any] = field(default_factory=dict)
    """The full results behind the checks."""

    def checks(self) -> Iterator[Check]:
        """Takes each step, and gives its check. A step that fails does not stop the others."""
        steps = {"engine's counts": self._counts, "speed": self._speed, "live run": self._live}
        for name, step in steps.items():
            try:
                passed, found, fix = step()
                yield (Check(name, "pass", found) if passed else Check(name, "fail", found, fix))
            except (EdgecountError, OSError) as error:
                yield Check(name, "fail", str(error))
        yield from examine(self.unit)

    def _counts(self) -> tuple[bool, str, str]:
        card = export_again(open_model(self.unit.model), self.unit.precision, self.images).card
        engine, gate = card.last_engine, card.gate
        assert gate is not None
        self.record["export"] = card.model_dump(include={"name", "precision", "gate", "files"}) | {
            "engine": engine.build.model_dump() if engine else None,
            "rung": engine.rung if engine else None,
        }
        pictures = "real photos" if gate.frames == "photos" else "drawn scenes, and no real tree"
        for check in gate.checks:
            if check.name == "engine" and check.source_count:
                return True, f"on {pictures}, {check}", ""
        fix = "run this on the Jetson, with --images if the model does not count apples"
        return False, "no engine has counted anything", fix

    def _speed(self) -> tuple[bool, str, str]:
        """On simulated full trees, since a camera in the shed has no fruit to follow."""
        unit, plan = self.unit, self.plan
        if unit.cameras:  # the long run is the live one
            plan = replace(plan, soak_s=min(plan.soak_s or _FULL_TREES_S, _FULL_TREES_S))
        result = bench(
            BenchSubject(unit.model, unit.backend, unit.precision, scan=True), plan, self.progress
        )
        self.record["bench"] = result.model_dump()
        found = (
            f"on simulated trees, p99 is {result.worst_p99_ms:.1f} ms against {plan.budget_ms:g},"
            f" at {result.sustained_fps:.0f} frames a second in {result.precision} on"
            f" {result.backend}"
        )
        limits = " ".join((result.jetson or {}).get("held_back_by", ()))
        return result.within_budget, found, limits or _SPEED_FIX

    def _live(self) -> tuple[bool, str, str]:
        unit, budget_ms = self.unit, self.plan.budget_ms
        if not unit.cameras:
            return False, "no camera was tried", "give the unit's --config, or --camera"
        with ExitStack() as owned:
            live = self.record["live"] = trial_run(
                open_cameras(
                    owned, self.cameras, ModelChoice(unit.model, unit.backend, unit.precision)
                ),
                unit.gps,
                unit.surveys,
                self.keyframes_mb,
                self.plan.soak_s or self.plan.seconds,
                lambda share: self.progress(share, "recording"),
            )
        timed = [camera["latency_ms"] for camera in live["cameras"]]
        if live["problems"] or not all(timed):
            found = " ".join(live["problems"]) or "a camera gave too few frames to time"
            return False, found, "see each camera's own check below"
        p99_ms = max(latency["p99"] for latency in timed)
        frames, dropped = (sum(c[key] for c in live["cameras"]) for key in ("frames", "dropped"))
        found = (
            f"with {len(timed)} camera(s), the recorder and a viewer, p99 is {p99_ms:.1f} ms"
            f" against {budget_ms:g}; {frames} frames were counted and {dropped} dropped"
        )
        return p99_ms <= budget_ms, found, _SPEED_FIX
