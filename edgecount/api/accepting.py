"""`api.accept`"""

import datetime
import json
import logging
import platform
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from edgecount.api.arguments import (
    AnyPath,
    CameraWidth,
    Gain,
    Many,
    Megabytes,
    Positive,
    ShutterMs,
    Zoom,
    as_path,
    as_paths,
    many,
    soak_seconds,
)
from edgecount.api.command import command
from edgecount.api.examining import UnitChecks, run_checks
from edgecount.common import defaults
from edgecount.common.choices import BackendName, Precision
from edgecount.common.files import write_whole
from edgecount.common.output_paths import check_output_path, unused_name
from edgecount.common.progress import Progress, ignore
from edgecount.scanning.live import camera_setups
from edgecount.scanning.rig import Rig
from edgecount.unit.acceptance import FORMAT_VERSION, Acceptance
from edgecount.unit.bench.job import BenchPlan
from edgecount.unit.doctor.check import Check, UnitSetup

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class AcceptanceResult(UnitChecks):
    """The checks of `accept`, with the full results behind them. A step that failed has none.

    Attributes:
        format_version: That of `acceptance.json`.
        unit: The machine's name.
        unit_clock: When the test began, by the unit's own clock.
        export: The engine and its gate.
        bench: The timing on simulated trees.
        live: The timing on the unit's cameras.
    """

    _LEFT_OUT_IF_NONE = ("export", "bench", "live")

    format_version: int
    unit: str
    unit_clock: str
    export: dict[str, Any] | None = None
    bench: dict[str, Any] | None = None
    live: dict[str, Any] | None = None


@command
def accept(
    *,
    out: AnyPath | None = None,
    images: Many[AnyPath] = None,
    soak: str = defaults.ACCEPT_SOAK,
    budget_ms: Positive = defaults.BUDGET_MS,
    camera: Many[str] = None,
    side: Many[str] = None,
    mask: Many[AnyPath] = None,
    rotate: Many[int] = None,
    width: CameraWidth = defaults.CAMERA_WIDTH_PX,
    shutter_ms: ShutterMs | None = None,
    gain: Gain | None = None,
    sensor_mode: Many[str] = None,
    gps: str | None = None,
    surveys: AnyPath = defaults.SURVEY_FOLDER,
    keyframes_mb: Megabytes = defaults.KEYFRAMES_MB,
    model: AnyPath = defaults.SCAN_MODEL,
    zoom: Zoom | None = None,
    backend: BackendName = defaults.BACKEND,
    precision: Precision | None = None,
    progress: Progress = ignore,
    on_check: Callable[[Check], None] = ignore,
) -> AcceptanceResult:
    """Tests a unit before it is handed over, and writes one file to keep.

    It builds the engine, compares its counts with known ones, times it on simulated trees and then
    on the unit's own cameras while it records, and runs `doctor`.

    Args:
        out: The file to write. The default is a new acceptance.json.
        images: Photos or videos to compare counts on.
        soak: How long to time it for.
        budget_ms: The limit on a whole frame's p99.
        camera: Each live camera: csi://0, /dev/video0, rtsp://… or a GStreamer pipeline.
        side: `left` or `right`: the way that each camera looks, as the driver sits.
        mask: What each camera leaves out: edges such as `bottom=20% left=5%`, or a picture that is
            black there.
        rotate: Degrees clockwise that make each live camera upright.
        width: Live frames are scaled down to this longer side.
        shutter_ms: The longest exposure of a CSI or USB camera.
        gain: A CSI camera's highest gain, or a USB camera's fixed one.
        sensor_mode: Each CSI or USB camera's mode, such as `1640x1232@30`, in place of its widest.
        gps: The receiver: /dev/ttyACM0, /dev/ttyUSB0@38400, gpsd or gpsd://HOST:PORT.
        surveys: The folder that the service records into.
        keyframes_mb: The most that a survey keeps of pictures.
        model: A shipped model's name, a folder from `train` or `export`, or an ONNX file from one.
        zoom: Fixes the scale, which is otherwise found from the fruit. 2 suits objects of half the
            usual size.
        backend: What runs the model. On a Jetson, `auto` is always TensorRT.
        precision: The default is the one that was last exported, and FP32 on a CPU.
        progress: Gets the share that is done, and a note.
        on_check: Gets each check as it is made.
    """
    path = as_path(out) or unused_name("acceptance", ".json")
    check_output_path(path, ".json")
    rig = Rig(
        side=many(side),
        mask=many(mask),
        rotate=many(rotate),
        width=width,
        shutter_ms=shutter_ms,
        gain=gain,
        sensor_mode=many(sensor_mode),
    )
    setups = camera_setups(rig, many(camera), zoom, has_gps=False) if camera else []
    cameras = [setup.camera for setup in setups]
    unit = UnitSetup(str(model), backend, precision, cameras, gps, Path(surveys))
    plan = BenchPlan(soak_s=soak_seconds(soak), budget_ms=budget_ms)
    began = datetime.datetime.now(datetime.timezone.utc)
    test = Acceptance(unit, setups, keyframes_mb, as_paths(images), plan, progress)
    result = AcceptanceResult(
        **vars(run_checks(test.checks(), on_check)),
        format_version=FORMAT_VERSION,
        unit=platform.node(),
        unit_clock=began.isoformat(timespec="seconds"),
        **test.record,
    )
    write_whole(path, json.dumps(result.as_json(), indent=2).encode() + b"\n")
    _log.info("%s. The record is %s.", "Accepted" if result.ok else "Not accepted", path)
    return result
