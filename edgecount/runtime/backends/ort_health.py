"""Whether ONNX Runtime can run here, found without letting it end this process.

On ARM with cores offline, as in some of a Jetson's power modes, it can abort as it is imported or
as it opens a session (microsoft/onnxruntime#24221 and #25103).
"""

import functools
import subprocess
import sys

from edgecount.common.errors import EdgecountError
from edgecount.common.machine import is_jetson, read_system_file

_SMALLEST_GRAPH = """<ir_version: 10, opset_import: ["" : 20]>
    floats (uint8[1] pixels) => (float[1] values) { values = Cast<to = 1>(pixels) }"""


def _has_cores_offline() -> bool:
    online, present = (
        read_system_file(f"sys/devices/system/cpu/{name}") for name in ("online", "present")
    )
    return online != present


@functools.cache
def _fault_in_a_child() -> str | None:
    ran = subprocess.run([sys.executable, "-m", __name__], capture_output=True, text=True)
    if ran.returncode < 0:
        return (
            "it crashes on this machine, as it does on ARM with cores offline. A power mode with"
            " all cores on (`sudo nvpmodel -m`) may mend that"
        )
    return ran.stderr.strip().rpartition("\n")[2] or "it fails" if ran.returncode else None


def onnxruntime_fault() -> str | None:
    """Says why ONNX Runtime cannot be used, or None if it can."""
    if (is_jetson() or _has_cores_offline()) and (fault := _fault_in_a_child()):
        return fault
    try:
        import onnxruntime  # noqa: F401
    except ImportError as error:
        return f"it cannot be imported ({error})"
    return None


def require_onnxruntime(purpose: str) -> None:
    """Raises an error that names `purpose`, if ONNX Runtime cannot be used."""
    if fault := onnxruntime_fault():
        raise EdgecountError(f"{purpose} needs ONNX Runtime, and {fault}.")


if __name__ == "__main__":
    import onnx.parser

    from edgecount.runtime.backends.ort import OnnxRuntimeBackend

    OnnxRuntimeBackend(onnx.parser.parse_model(_SMALLEST_GRAPH).SerializeToString(), "fp32").run()
