"""Questions about libraries that may crash or hang, each asked in a process of its own."""

import json
import subprocess
import sys
from collections.abc import Callable
from typing import Any

from edgecount.common.errors import EdgecountError

_LONGEST_S = 600


class ProbeError(Exception):
    """The probe failed, crashed or hung."""


def numpy_version() -> str:
    """Imports NumPy, and gives its version."""
    import numpy

    return numpy.__version__


def opencv() -> dict[str, Any]:
    """Imports OpenCV, and gives its version, its file, and whether it has GStreamer."""
    import cv2

    from edgecount.sources.cameras.reader_process import has_gstreamer

    return {"version": cv2.__version__, "file": cv2.__file__, "gstreamer": has_gstreamer()}


def tensorrt_version() -> str:
    """Imports TensorRT, and gives its version."""
    from edgecount.runtime.backends import facts

    return facts.tensorrt_version()


def cuda() -> dict[str, Any]:
    """Gives the GPU's name, and the CUDA versions of the bindings and the driver."""
    from edgecount.runtime.backends import facts

    return facts.cuda_facts()


def running_model(model: str, backend: Any, precision: Any) -> dict[str, Any]:
    """Has the model count its reference pictures, and gives the fields of the `Recheck`."""
    from edgecount.export.recheck import recheck
    from edgecount.runtime.model import open_model

    return recheck(open_model(model), backend, precision)._asdict()


def ask(probe: Callable[..., Any], *arguments: str | None) -> Any:
    """Runs that function of this module in a new process. A failure raises its last words."""
    command = [sys.executable, "-c", f"from {__name__} import answer; answer()"]
    question = json.dumps([probe.__name__, *arguments])
    try:
        ran = subprocess.run(
            command, input=question, capture_output=True, text=True, timeout=_LONGEST_S
        )
    except subprocess.TimeoutExpired as error:
        raise ProbeError("it hangs") from error
    lines = (ran.stderr if ran.returncode else ran.stdout).strip().splitlines()
    if ran.returncode or not lines:
        crashed = ran.returncode < 0 or not lines
        raise ProbeError(f"it crashes ({ran.returncode})" if crashed else lines[-1])
    return json.loads(lines[-1])


def answer() -> None:
    """Runs the probe that `ask` names on stdin, and prints what it gives."""
    name, *arguments = json.load(sys.stdin)
    try:
        print(json.dumps(globals()[name](*arguments)))
    except EdgecountError as error:
        sys.exit(str(error))
