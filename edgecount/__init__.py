"""Count flowers and fruit in orchards.

`edgecount.api` has every command as a function. The classes here count frame by frame.
"""

import importlib
import os
from typing import TYPE_CHECKING, Any

from edgecount.common.errors import EdgecountError, IncompleteError, UsageError
from edgecount.common.version import __version__ as __version__

if TYPE_CHECKING:
    from edgecount import api
    from edgecount.runtime.counter import Counter
    from edgecount.runtime.result import Found
    from edgecount.runtime.video_detector import VideoDetector
    from edgecount.tracking.interface import Fruit
    from edgecount.tracking.row_counter import RowCounter
    from edgecount.tracking.settings import TrackerSettings

__all__ = [
    "Counter",
    "EdgecountError",
    "Found",
    "Fruit",
    "IncompleteError",
    "RowCounter",
    "TrackerSettings",
    "UsageError",
    "VideoDetector",
    "api",
]

# ONNX Runtime otherwise keeps a device id and uploads events. It reads this when it is imported.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")

_HOMES = {
    "Counter": "runtime.counter",
    "Found": "runtime.result",
    "Fruit": "tracking.interface",
    "RowCounter": "tracking.row_counter",
    "TrackerSettings": "tracking.settings",
    "VideoDetector": "runtime.video_detector",
}


def __getattr__(name: str) -> Any:
    """Each name is imported when it is first used, so that the command starts quickly."""
    if name == "api":
        return importlib.import_module("edgecount.api")
    if name not in _HOMES:
        raise AttributeError(f"module 'edgecount' has no attribute '{name}'")
    return getattr(importlib.import_module(f"edgecount.{_HOMES[name]}"), name)
