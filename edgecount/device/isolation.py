"""ONNX Runtime is reported to abort on a Jetson with cores offline, so there it gets a process."""

import logging
import multiprocessing
import signal
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from typing import Any, TypeVar

from edgecount.device.jetson import is_jetson
from edgecount.errors import EdgecountError

T = TypeVar("T")


def _start_child(level: int) -> None:
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # Ctrl-C ends it at once, with no traceback
    log = logging.getLogger("edgecount")
    log.addHandler(logging.StreamHandler())
    log.setLevel(level)


def isolated(job: Callable[..., T], *arguments: Any) -> T:
    if not is_jetson():
        return job(*arguments)
    spawn, level = multiprocessing.get_context("spawn"), logging.getLogger("edgecount").level
    try:
        with ProcessPoolExecutor(1, spawn, _start_child, (level,)) as child:
            return child.submit(job, *arguments).result()
    except BrokenProcessPool as error:
        raise EdgecountError(
            "ONNX Runtime crashed, or memory ran out. Close other programs, choose a power mode"
            " with all cores on (`sudo nvpmodel -m`), and try again."
        ) from error
