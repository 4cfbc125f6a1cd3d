"""What a live source's name means, as a GStreamer pipeline."""

import os
import re
from dataclasses import dataclass, field
from fractions import Fraction
from typing import Literal

from edgecount.common import defaults
from edgecount.common.errors import EdgecountError
from edgecount.common.passwords import without_passwords
from edgecount.sources.cameras import argus, sensor_modes
from edgecount.sources.cameras.sensor_modes import (
    USUAL_FPS,
    ModesUnknownError,
    SensorMode,
    parse_mode,
)

CameraKind = Literal["csi", "usb", "rtsp", "pipeline"]

RTSP_LATENCY_MS = 200

_SMART_SCALING = 4  # of nvvidconv's methods; its default, nearest neighbour, moves counts by 1%
_FOR_NVVIDCONV = "{I420,YUY2,UYVY,NV12,Y42B}"  # it cannot make colour pictures of grey ones

_KINDS: dict[CameraKind, str] = {
    "pipeline": r".*\s!\s.*",
    "csi": r"csi://.*",
    "usb": r"/dev/(video\d+|v4l/.+)",
    "rtsp": r"rtsps?://.*",
}


def live_kind(source: str) -> CameraKind | None:
    """Says what kind of camera a source's name means, or None if it means none."""
    flags = re.IGNORECASE | re.DOTALL
    return next((kind for kind, form in _KINDS.items() if re.fullmatch(form, source, flags)), None)


def is_camera(source: str) -> bool:
    """Says whether a source is meant as a live one. Any other address is a mistyped camera."""
    return (bool(live_kind(source)) or "://" in source) and not os.path.isfile(source)


@dataclass(frozen=True)
class CameraSettings:
    """Which camera to open and how. Making one checks that it can be asked of that camera."""

    source: str = field(repr=False)
    width: int = defaults.CAMERA_WIDTH_PX
    """Larger frames are scaled down to this longer side, which saves the CPU doing it."""
    rotate: int = 0
    """Degrees clockwise that make the picture upright."""
    shutter_ms: float | None = None
    """The longest exposure. In more light it is shorter."""
    gain: float | None = None
    """A CSI camera's highest gain, or a USB camera's fixed one."""
    sensor_mode: str | None = None
    """Such as 1640x1232 or 1640x1232@30, in place of the widest."""

    def __post_init__(self) -> None:
        if self.kind is None or (self.kind == "csi" and not self.source[6:].isdecimal()):
            raise EdgecountError(
                f"'{self.name}' is not a camera. Give csi://0, /dev/video0, rtsp://… or a"
                " GStreamer pipeline."
            )
        is_set = any(one is not None for one in (self.shutter_ms, self.gain, self.sensor_mode))
        if is_set and self.kind not in ("csi", "usb"):
            raise EdgecountError(
                "shutter, gain and sensor mode are for CSI and USB cameras only. Set"
                " them in this camera's own page or pipeline.",
                self.name,
            )
        if self.sensor_mode is not None:
            parse_mode(self.sensor_mode)
        if self.kind == "csi":
            self._check_argus_takes_exposure()

    def _check_argus_takes_exposure(self) -> None:
        if self.gain is not None and not argus.GAINS[0] <= self.gain <= argus.GAINS[1]:
            raise EdgecountError(
                "the gain is {:g}, and a CSI camera's is from {} to {}.".format(
                    self.gain, *argus.GAINS
                ),
                self.name,
            )
        if self.shutter_ms is not None and self.shutter_ms < argus.SHORTEST_SHUTTER_MS:
            raise EdgecountError(
                f"the shutter is {self.shutter_ms:g} ms, and a CSI camera's shortest"
                f" is {argus.SHORTEST_SHUTTER_MS}.",
                self.name,
            )

    @property
    def kind(self) -> CameraKind | None:
        """What kind of camera it is."""
        return live_kind(self.source)

    @property
    def name(self) -> str:
        """The source without its password, for all that is printed or stored."""
        return without_passwords(self.source)

    @property
    def may_repeat_frames(self) -> bool:
        """Whether it comes through a video codec, which repeats a frame of a still scene."""
        return bool(re.search(r"^rtsp|rtspsrc|h26[45]", self.source, re.I)) and self.kind != "usb"

    @property
    def ends(self) -> bool:
        """A pipeline of a file would count the same trees again if it were reconnected."""
        return self.kind == "pipeline" and bool(
            re.search(r"filesrc|file://|num-buffers=", self.source)
        )

    def listed_modes(self) -> list[SensorMode]:
        """Lists the modes of a CSI or USB camera, without opening it."""
        return (
            sensor_modes.csi_modes() if self.kind == "csi" else sensor_modes.usb_modes(self.source)
        )

    def choose_mode(self) -> SensorMode | None:
        """Gives the mode that was asked for, or else the widest. A stream has only its own."""
        if self.kind not in ("csi", "usb"):
            return None
        asked = parse_mode(self.sensor_mode) if self.sensor_mode else None
        try:
            modes = self.listed_modes()
        except ModesUnknownError:
            if asked is None:
                raise
            return asked._replace(is_jpeg=self.kind == "usb")
        if self.kind == "csi":
            modes = sensor_modes.with_slower_rates(modes)
        return (
            sensor_modes.matching(modes, asked) if asked else sensor_modes.widest(modes, self.width)
        )


def _quoted(text: str) -> str:
    return '"' + re.sub(r'(["\\])', r"\\\1", text) + '"'


def _csi(settings: CameraSettings, mode: SensorMode | None) -> str:
    """Argus's auto-exposure works within these ranges. A CSI lens has no iris to make up for it."""
    parts = [f"nvarguscamerasrc sensor-id={int(settings.source[6:])}"]
    if settings.shutter_ms is not None:
        limits_ns = (round(ms * 1e6) for ms in (argus.SHORTEST_SHUTTER_MS, settings.shutter_ms))
        parts.append('exposuretimerange="{} {}"'.format(*limits_ns))
    if settings.gain is not None:
        parts.append(f'gainrange="1 {settings.gain:g}" ispdigitalgainrange="1 1"')
    caps = "video/x-raw(memory:NVMM)"
    if mode:
        caps += f",width={mode.width},height={mode.height},framerate={int(mode.fps or USUAL_FPS)}/1"
    return f"{' '.join(parts)} ! {caps}"


def _usb(settings: CameraSettings, mode: SensorMode | None) -> str:
    """One size, since from GStreamer 1.24 v4l2src takes the fastest of several, however small.

    A Jetson's own JPEG decoder is reported to fail on some cameras: dusty-nv/jetson-utils#66.
    """
    assert mode is not None
    caps = f"width={mode.width},height={mode.height}"
    if mode.fps:  # as a range, since a listed 30.000 may be 10000000/333333
        low, high = (Fraction(round(10 * mode.fps) + step, 10) for step in (-2, 2))
        caps += (
            f",framerate=[{low.numerator}/{low.denominator},{high.numerator}/{high.denominator}]"
        )
    kind, decoder = ("image/jpeg", " ! jpegdec") if mode.is_jpeg else ("video/x-raw", "")
    return (
        f"v4l2src device={_quoted(settings.source)} ! capsfilter caps={_quoted(f'{kind},{caps}')}"
        f'{decoder} ! videoconvert ! capsfilter caps="video/x-raw,format={_FOR_NVVIDCONV}"'
    )


def _rtsp(settings: CameraSettings, mode: SensorMode | None) -> str:
    # Over UDP, a lost packet smears the picture up to the next key frame.
    return (
        f"rtspsrc location={_quoted(settings.source)} latency={RTSP_LATENCY_MS} protocols=tcp"
        " ! application/x-rtp,media=video ! decodebin"
    )


def pipeline(
    settings: CameraSettings,
    on_jetson: bool,
    mode: SensorMode | None,
    size_wh: tuple[int, int] | None,
) -> str:
    """Gives the pipeline that reads the camera in that mode, scaled to `size_wh`.

    On a Jetson, decodebin picks the hardware video decoder and nvvidconv scales in hardware.
    """
    size = ",width={},height={}".format(*size_wh) if size_wh else ""
    paced = "true" if settings.ends else "false"
    sink = f"videoconvert ! video/x-raw,format=BGR ! appsink drop=true max-buffers=1 sync={paced}"
    if settings.kind == "pipeline":
        return settings.source if "appsink" in settings.source else f"{settings.source} ! {sink}"
    source = {"csi": _csi, "usb": _usb, "rtsp": _rtsp}[str(settings.kind)](settings, mode)
    scaler = "videoscale ! video/x-raw"
    if on_jetson:
        scaler = f"nvvidconv interpolation-method={_SMART_SCALING} ! video/x-raw,format=BGRx"
    return f"{source} ! {scaler}{size} ! {sink}"
