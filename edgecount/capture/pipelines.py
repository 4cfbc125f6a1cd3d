"""What a live source's name means, as a GStreamer pipeline."""

import re
from dataclasses import dataclass, field
from typing import Literal

from edgecount.capture.passwords import without_passwords
from edgecount.errors import EdgecountError

Kind = Literal["csi", "usb", "rtsp", "pipeline"]

RTSP_LATENCY_MS = 200
SENSOR_WH, SENSOR_FPS = (1920, 1080), 30

_KINDS: dict[Kind, str] = {
    "pipeline": r".*\s!\s.*",
    "csi": r"csi://.*",
    "usb": r"/dev/(video\d+|v4l/.+)",
    "rtsp": r"rtsps?://.*",
}


def live_kind(source: str) -> Kind | None:
    flags = re.IGNORECASE | re.DOTALL
    return next((kind for kind, form in _KINDS.items() if re.fullmatch(form, source, flags)), None)


@dataclass(frozen=True)
class CameraSettings:
    source: str = field(repr=False)
    width: int = 1024
    """Larger frames are scaled down to this longer side, which saves the CPU doing it."""
    rotate: int = 0
    """Degrees clockwise that make the picture upright."""
    shutter_ms: float | None = None
    gain: float | None = None

    def __post_init__(self) -> None:
        if self.kind is None or (self.kind == "csi" and not self.source[6:].isdecimal()):
            raise EdgecountError(
                f"'{self.name}' is not a camera. Give csi://0, /dev/video0, rtsp://… or a"
                " GStreamer pipeline."
            )
        if self.locks_exposure and self.kind not in ("csi", "usb"):
            raise EdgecountError(
                f"{self.name}: shutter and gain can be locked on CSI and USB cameras only. Set them"
                " in this camera's own page or pipeline."
            )

    @property
    def kind(self) -> Kind | None:
        return live_kind(self.source)

    @property
    def name(self) -> str:
        return without_passwords(self.source)

    @property
    def locks_exposure(self) -> bool:
        return self.shutter_ms is not None or self.gain is not None

    @property
    def ends(self) -> bool:
        """A pipeline of a file would count the same trees again if it were reconnected."""
        return self.kind == "pipeline" and bool(
            re.search(r"filesrc|file://|num-buffers=", self.source)
        )


def _quoted(text: str) -> str:
    return '"' + re.sub(r'(["\\])', r"\\\1", text) + '"'


def _csi(settings: CameraSettings) -> str:
    parts = [f"nvarguscamerasrc sensor-id={int(settings.source[6:])}"]
    if settings.shutter_ms is not None:
        parts.append('exposuretimerange="{0} {0}"'.format(round(settings.shutter_ms * 1e6)))
    if settings.gain is not None:
        parts.append(f'gainrange="{settings.gain:g} {settings.gain:g}" ispdigitalgainrange="1 1"')
    caps = "width={},height={},framerate={}/1".format(*SENSOR_WH, SENSOR_FPS)
    return f"{' '.join(parts)} ! video/x-raw(memory:NVMM),{caps}"


def _usb(settings: CameraSettings) -> str:
    # JPEG first, since USB 2 carries only a few raw frames of this size a second.
    kinds = ("image/jpeg", "video/x-raw")
    wanted = [f"{kinds[0]},width={SENSOR_WH[0]},height={SENSOR_WH[1]}", *kinds]
    caps = _quoted(";".join(f"{one},framerate=[15/1,60/1]" for one in wanted))
    return f"v4l2src device={_quoted(settings.source)} ! capsfilter caps={caps} ! decodebin"


def _rtsp(settings: CameraSettings) -> str:
    # Over UDP, a lost packet smears the picture up to the next key frame.
    return (
        f"rtspsrc location={_quoted(settings.source)} latency={RTSP_LATENCY_MS} protocols=tcp"
        " ! application/x-rtp,media=video ! decodebin"
    )


def pipeline(settings: CameraSettings, on_jetson: bool, size_wh: tuple[int, int] | None) -> str:
    """On a Jetson, decodebin picks the hardware video decoder and nvvidconv scales in hardware."""
    size = ",width={},height={}".format(*size_wh) if size_wh else ""
    paced = "true" if settings.ends else "false"
    sink = f"videoconvert ! video/x-raw,format=BGR ! appsink drop=true max-buffers=1 sync={paced}"
    if settings.kind == "pipeline":
        return settings.source if "appsink" in settings.source else f"{settings.source} ! {sink}"
    source = {"csi": _csi, "usb": _usb, "rtsp": _rtsp}[str(settings.kind)](settings)
    scaler = "nvvidconv ! video/x-raw,format=BGRx" if on_jetson else "videoscale ! video/x-raw"
    return f"{source} ! {scaler}{size} ! {sink}"
