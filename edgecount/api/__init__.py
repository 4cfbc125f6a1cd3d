"""Every command as a function, with its flags as keywords and the same defaults.

Each gives back a result whose attributes are the keys that the command prints with `--json`. What a
user can put right raises `EdgecountError`. Notes and warnings go to the `edgecount` logger.
"""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from edgecount.api.accepting import AcceptanceResult, accept
    from edgecount.api.benching import bench
    from edgecount.api.counting import PhotoResult, count
    from edgecount.api.evaluating import evaluate
    from edgecount.api.examining import UnitChecks, doctor
    from edgecount.api.exporting import ExportResult, export
    from edgecount.api.inspecting import LabelFacts, inspect
    from edgecount.api.reporting import ReportResult, report
    from edgecount.api.scanning import scan
    from edgecount.api.serving import serve
    from edgecount.api.training import train
    from edgecount.modelling.evaluation.scores import Scores
    from edgecount.scanning.result import ScanResult
    from edgecount.unit.bench.result import BenchResult

__all__ = [
    "AcceptanceResult",
    "BenchResult",
    "ExportResult",
    "LabelFacts",
    "PhotoResult",
    "ReportResult",
    "ScanResult",
    "Scores",
    "UnitChecks",
    "accept",
    "bench",
    "count",
    "doctor",
    "evaluate",
    "export",
    "inspect",
    "report",
    "scan",
    "serve",
    "train",
]

_HOMES = {
    "AcceptanceResult": "api.accepting",
    "BenchResult": "unit.bench.result",
    "ExportResult": "api.exporting",
    "LabelFacts": "api.inspecting",
    "PhotoResult": "api.counting",
    "ReportResult": "api.reporting",
    "ScanResult": "scanning.result",
    "Scores": "modelling.evaluation.scores",
    "UnitChecks": "api.examining",
    "accept": "api.accepting",
    "bench": "api.benching",
    "count": "api.counting",
    "doctor": "api.examining",
    "evaluate": "api.evaluating",
    "export": "api.exporting",
    "inspect": "api.inspecting",
    "report": "api.reporting",
    "scan": "api.scanning",
    "serve": "api.serving",
    "train": "api.training",
}


def __getattr__(name: str) -> Any:
    """Each name is imported when it is first used, so that counting does not wait for training."""
    if name not in _HOMES:
        raise AttributeError(f"module 'edgecount.api' has no attribute '{name}'")
    return getattr(importlib.import_module(f"edgecount.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
