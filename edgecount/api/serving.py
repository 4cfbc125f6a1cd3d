"""`api.serve`"""

import os
import re
from pathlib import Path
from typing import Annotated

from pydantic import Field

from edgecount.api.arguments import (
    AnyPath,
    CameraWidth,
    DistanceM,
    Gain,
    Many,
    Megabytes,
    OffsetM,
    ShutterMs,
    Zoom,
    many,
)
from edgecount.api.command import command
from edgecount.common import defaults
from edgecount.common.choices import BackendName, Precision
from edgecount.common.errors import refuse_if
from edgecount.runtime.model import open_model
from edgecount.scanning.live import camera_setups
from edgecount.scanning.models import ModelChoice
from edgecount.scanning.rig import Rig

_TOKEN = re.compile(r"[\w.~+-]{12,200}", re.ASCII)


@command
def serve(
    *,
    camera: Many[str] = None,
    side: Many[str] = None,
    ahead: Many[OffsetM] = None,
    aside: Many[OffsetM] = None,
    distance: Many[DistanceM] = None,
    mask: Many[AnyPath] = None,
    rotate: Many[int] = None,
    width: CameraWidth = defaults.CAMERA_WIDTH_PX,
    shutter_ms: ShutterMs | None = None,
    gain: Gain | None = None,
    sensor_mode: Many[str] = None,
    gps: str | None = None,
    surveys: AnyPath = defaults.SURVEY_FOLDER,
    keyframes_mb: Megabytes = defaults.KEYFRAMES_MB,
    record: bool = True,
    listen: str = defaults.LISTEN,
    port: Annotated[int, Field(ge=0, le=65535)] = defaults.PORT,
    token: str | None = None,
    check: bool = False,
    model: AnyPath = defaults.SCAN_MODEL,
    zoom: Zoom | None = None,
    backend: BackendName = defaults.BACKEND,
    precision: Precision | None = None,
) -> None:
    """Runs the scan as a service, with a page for a phone, until Ctrl-C or termination.

    It needs the `field` extra. An argument about the cameras takes one value for all, or one for
    each.

    Args:
        camera: Each live camera: csi://0, /dev/video0, rtsp://… or a GStreamer pipeline.
        side: `left` or `right`: the way that each camera looks, as the driver sits.
        ahead: Metres from the antenna forwards to each camera.
        aside: Metres from the antenna to each camera, towards the side that it looks.
        distance: Metres from each camera to the row.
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
        record: Whether it records from the start, with no button.
        listen: The page's address. Any but loopback needs a token.
        port: The page's port.
        token: The page's password, of 12 characters or more. The default is $EDGECOUNT_TOKEN.
        check: Only validates the settings.
        model: A shipped model's name, a folder from `train` or `export`, or an ONNX file from one.
        zoom: Fixes the scale, which is otherwise found from the fruit. 2 suits objects of half the
            usual size.
        backend: What runs the model. On a Jetson, `auto` is always TensorRT.
        precision: The default is the one that was last exported, and FP32 on a CPU.
    """
    from edgecount.common.web_guard import is_loopback  # these need the extra
    from edgecount.sources.gps.receiver import check_receiver
    from edgecount.unit.serving import PageAddress, run_service

    token = token or os.environ.get("EDGECOUNT_TOKEN") or None
    refuse_if(
        not camera, "give a --camera: csi://0, /dev/video0, rtsp://… or a GStreamer pipeline."
    )
    refuse_if(
        not (_TOKEN.fullmatch(token) if token else is_loopback(listen)),
        f"listening on {listen} needs a token of at least 12 letters, digits or dashes."
        " Make one with: openssl rand -hex 8",
    )
    rig = Rig(
        side=many(side),
        ahead=many(ahead),
        aside=many(aside),
        distance=many(distance),
        mask=many(mask),
        rotate=many(rotate),
        width=width,
        shutter_ms=shutter_ms,
        gain=gain,
        sensor_mode=many(sensor_mode),
    )
    setups = camera_setups(rig, many(camera), zoom, has_gps=bool(gps))
    open_model(model)
    if gps:
        check_receiver(gps)
    if not check:
        models, page = ModelChoice(model, backend, precision), PageAddress(listen, port, token)
        run_service(setups, models, gps, Path(surveys), keyframes_mb, record, page)
