"""Count flowers and fruit in orchards."""

import importlib
import os
from typing import TYPE_CHECKING, Any

from edgecount.errors import EdgecountError

if TYPE_CHECKING:
    from edgecount.runtime.counter import Counter
    from edgecount.runtime.result import Found
    from edgecount.tracking.row_counter import RowCounter

__all__ = ["Counter", "EdgecountError", "Found", "RowCounter"]
__version__ = "0.1.0"

# ONNX Runtime otherwise keeps a device id and uploads events. It reads this when it is imported.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")

_HOMES = {
    "Counter": "runtime.counter",
    "Found": "runtime.result",
    "RowCounter": "tracking.row_counter",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'edgecount' has no attribute '{name}'")
    return getattr(importlib.import_module(f"edgecount.{_HOMES[name]}"), name)
