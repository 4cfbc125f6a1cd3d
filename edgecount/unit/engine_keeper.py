"""Seeing to it that the service has an engine, after a change of power mode, TensorRT or GPU.

The build runs in a process of its own: TensorRT can crash or run out of memory, and the page must
outlive that. The installer runs the same: python -m edgecount.unit.engine_keeper MODEL PRECISION
"""

import logging
import subprocess
import sys
import threading
import time
from collections.abc import Callable
from contextlib import ExitStack
from typing import TypeVar, cast

from edgecount.common.choices import Precision
from edgecount.common.errors import EdgecountError
from edgecount.runtime.backends.trt import NoEngineError
from edgecount.runtime.model import open_model
from edgecount.unit import systemd
from edgecount.unit.alarms import Alarm

_log = logging.getLogger(__name__)

T = TypeVar("T")

_POLL_S = 0.25
_BETWEEN_TRIES_S = (15.0, 600.0)
_LONGEST_BUILD_S = 3600.0
_BUILDING = Alarm(
    "Building the engine", "Do not drive yet. It takes minutes; leave the power on.", passes=True
)


def _wait(shutdown: threading.Event, seconds: float, is_over: Callable[[], bool]) -> None:
    deadline = time.monotonic() + seconds
    while not (is_over() or time.monotonic() > deadline or shutdown.wait(_POLL_S)):
        systemd.notify("WATCHDOG=1")


def _build(model: str, precision: Precision | None, shutdown: threading.Event) -> None:
    command = [sys.executable, "-m", __name__, model, precision or ""]
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, text=True, start_new_session=True
    ) as child:
        _wait(shutdown, _LONGEST_BUILD_S, lambda: child.poll() is not None)
        child.kill()
        said = child.communicate()[0].strip()
    if child.returncode and not shutdown.is_set():
        raise EdgecountError(said or "the build crashed, hung or ran out of memory.")


def open_with_engine(
    open_it: Callable[[ExitStack], T],
    model: str,
    precision: Precision | None,
    owned: ExitStack,
    shutdown: threading.Event,
    show: Callable[[Alarm], None],
) -> T | None:
    """Gives what `open_it` opens once the model loads, building an engine if it must.

    `show` is told why it does not load yet. At `shutdown` it gives None.
    """
    pause_s, is_built = _BETWEEN_TRIES_S[0], False
    while not shutdown.is_set():
        try:
            try:
                with ExitStack() as attempt:
                    opened = open_it(attempt)
                    owned.push(attempt.pop_all())
                return opened
            except NoEngineError as error:
                if is_built:
                    raise
                _log.warning("Building an engine, since %s.", str(error).partition(". ")[0])
            show(_BUILDING)
            systemd.notify("READY=1")  # TensorRT and the GPU work, so the release is sound
            _build(model, precision, shutdown)
            is_built = True
        except (EdgecountError, OSError) as error:
            if not systemd.is_watching():  # whoever typed the command is there to read it
                raise
            _log.error("%s", error)
            do = "Do not drive. It keeps trying; if this stays, call the engineer."
            show(Alarm("The unit cannot count", do, detail=str(error)))
            _wait(shutdown, pause_s, lambda: False)
            pause_s, is_built = min(2 * pause_s, _BETWEEN_TRIES_S[1]), False
    return None


def _main(model: str, precision: str) -> None:
    from edgecount.export.job import export_again

    logging.basicConfig(level=logging.INFO, format="%(message)s")
    try:
        export_again(open_model(model), cast(Precision, precision) or None, [], unattended=True)
    except (EdgecountError, OSError) as error:
        print(error)
        sys.exit(1)


if __name__ == "__main__":
    _main(*sys.argv[1:])
