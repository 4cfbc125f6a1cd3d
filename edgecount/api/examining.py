"""`api.doctor`. Nothing that this imports may need NumPy or OpenCV, which it is there to check."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from edgecount.api.arguments import AnyPath, CameraWidth, Gain, Many, ShutterMs, many
from edgecount.api.command import command
from edgecount.common import defaults
from edgecount.common.choices import BackendName, Precision
from edgecount.common.progress import ignore
from edgecount.common.results import Result
from edgecount.scanning.rig import Rig
from edgecount.unit.doctor import examine
from edgecount.unit.doctor.check import Check, UnitSetup


@dataclass(frozen=True)
class UnitChecks(Result):
    """What was checked on a unit.

    Attributes:
        ok: Whether nothing failed.
        ready: Whether every check that a unit needs really ran and passed.
        checks: Each check, with its fix if it did not pass.
    """

    ok: bool
    ready: bool
    checks: list[Check]

    def as_json(self) -> dict[str, Any]:
        """Gives the object that the command prints with `--json`."""
        checks = [check._asdict() | {"ok": check.ok} for check in self.checks]
        return super().as_json() | {"checks": checks}


def run_checks(checks: Iterable[Check], on_check: Callable[[Check], None]) -> UnitChecks:
    """Hands on each check as it is made, and gives the verdict on them all."""
    done = []
    for check in checks:
        done.append(check)
        on_check(check)
    is_ready = not any(check.is_wanting for check in done)
    return UnitChecks(ok=all(check.ok for check in done), ready=is_ready, checks=done)


@command
def doctor(
    *,
    camera: Many[str] = None,
    width: CameraWidth = defaults.CAMERA_WIDTH_PX,
    shutter_ms: ShutterMs | None = None,
    gain: Gain | None = None,
    sensor_mode: Many[str] = None,
    gps: str | None = None,
    surveys: AnyPath = defaults.SURVEY_FOLDER,
    model: AnyPath = defaults.SCAN_MODEL,
    backend: BackendName = defaults.BACKEND,
    precision: Precision | None = None,
    on_check: Callable[[Check], None] = ignore,
) -> UnitChecks:
    """Checks that this unit is fit for the field. Each failure comes with its fix.

    Args:
        camera: Each live camera: csi://0, /dev/video0, rtsp://… or a GStreamer pipeline.
        width: Live frames are scaled down to this longer side.
        shutter_ms: The longest exposure of a CSI or USB camera.
        gain: A CSI camera's highest gain, or a USB camera's fixed one.
        sensor_mode: Each CSI or USB camera's mode, such as `1640x1232@30`, in place of its widest.
        gps: The receiver: /dev/ttyACM0, /dev/ttyUSB0@38400, gpsd or gpsd://HOST:PORT.
        surveys: The folder that the service records into.
        model: A shipped model's name, a folder from `train` or `export`, or an ONNX file from one.
        backend: What runs the model. On a Jetson, `auto` is always TensorRT.
        precision: The default is the one that was last exported, and FP32 on a CPU.
        on_check: Gets each check as it is made.
    """
    rig = Rig(width=width, shutter_ms=shutter_ms, gain=gain, sensor_mode=many(sensor_mode))
    unit = UnitSetup(str(model), backend, precision, rig.cameras(many(camera)), gps, Path(surveys))
    return run_checks(examine(unit), on_check)
