"""The options about cameras, GPS and the survey that `scan`, `serve` and `doctor` share."""

import math
from collections.abc import Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, TypeVar

import typer

from edgecount.cli import options

if TYPE_CHECKING:
    from edgecount.capture.mask import Mask
    from edgecount.capture.pipelines import CameraSettings
    from edgecount.survey.drive import Mount
    from edgecount.unit.live import Station

T = TypeVar("T")

CAMERA_HELP = "csi://0, /dev/video0, rtsp://… or a GStreamer pipeline."


def _metres(values: list[float] | None) -> list[float] | None:
    if not all(abs(value) <= 20 for value in values or ()):
        raise typer.BadParameter("give metres, up to 20.")
    return values


def _finite(values: list[float] | None) -> list[float] | None:
    if not all(map(math.isfinite, values or ())):
        raise typer.BadParameter("give a number.")
    return values


Cameras = Annotated[
    list[str] | None, typer.Option("--camera", metavar="SOURCE", help=f"{CAMERA_HELP} Repeatable.")
]
Sides = Annotated[
    list[str] | None,
    typer.Option(metavar="left|right", help="The way each camera looks, as the driver sits."),
]
Ahead = Annotated[
    list[float] | None,
    typer.Option(
        metavar="METRES", callback=_metres, help="From the antenna forwards to each camera."
    ),
]
Aside = Annotated[
    list[float] | None,
    typer.Option(
        metavar="METRES", callback=_metres, help="From the antenna towards the side it looks."
    ),
]
Distance = Annotated[
    list[float] | None,
    typer.Option(
        metavar="METRES", callback=_metres, help="From each camera to the row. Default: 1.5."
    ),
]
Masks = Annotated[
    list[str] | None,
    typer.Option(
        "--mask",
        metavar="MASK",
        help="What to leave out: 'bottom=20% left=5%', or a picture that is black there.",
    ),
]
Rotate = Annotated[
    list[int] | None,
    typer.Option(metavar="DEGREES", help="Clockwise, to make each live camera upright."),
]
Width = Annotated[
    int, typer.Option(min=320, max=4096, help="Scale live frames down to this longer side.")
]
Shutter = Annotated[
    float | None,
    typer.Option(
        max=100, callback=options.positive, help="The longest exposure. In sun it is shorter."
    ),
]
Gain = Annotated[
    float | None,
    typer.Option(
        max=1000, callback=options.positive, help="CSI: the highest gain, 1 to 16. USB: the gain."
    ),
]
SensorModes = Annotated[
    list[str] | None,
    typer.Option(metavar="WxH[@FPS]", help="Of each CSI or USB camera. Default: its widest."),
]
Gps = Annotated[
    str | None,
    typer.Option(help="/dev/ttyACM0[@BAUD], gpsd[://HOST:PORT], or for files an NMEA or GPX log."),
]
GpsOffset = Annotated[
    list[float] | None,
    typer.Option(
        metavar="SECONDS", callback=_finite, help="From the log's first fix to each first frame."
    ),
]
Surveys = Annotated[Path, typer.Option(help="The folder that the service records into.")]
KeyframesMb = Annotated[int, typer.Option(min=0, help="The most that a survey keeps of pictures.")]


def one_each(name: str, values: Sequence[T] | None, sources: int, default: T) -> list[T]:
    if values and len(values) not in (1, sources):
        raise typer.BadParameter(
            f"--{name} has {len(values)} values for {sources} source(s). Give one, or one each."
        )
    return list(values or [default]) * (sources // len(values or [default]))


@dataclass(frozen=True)
class Rig:
    """Each list has one value for all sources, or one for each."""

    side: list[str] | None = None
    ahead: list[float] | None = None
    aside: list[float] | None = None
    distance: list[float] | None = None
    mask: list[str] | None = None
    rotate: list[int] | None = None
    width: int = 1024
    shutter_ms: float | None = None
    gain: float | None = None
    sensor_mode: list[str] | None = None

    def mounts(self, sources: int, needs_side: bool) -> list["Mount"]:
        from edgecount.survey.drive import Mount

        sides = [side.strip().lower() for side in one_each("side", self.side, sources, "unknown")]
        if (needs_side or self.side) and not {"left", "right"}.issuperset(sides):
            raise typer.BadParameter(
                "--side must be left or right. With GPS it is needed, to put fruit in its own row."
            )
        if min(self.distance or [1]) <= 0:
            raise typer.BadParameter("--distance must be above 0.")
        lengths = (
            one_each(name, getattr(self, name), sources, Mount._field_defaults[f"{name}_m"])
            for name in ("ahead", "aside", "distance")
        )
        return list(map(Mount._make, zip(sides, *lengths, strict=True)))

    def masks(self, sources: int) -> list["Mask | None"]:
        from edgecount.capture.mask import Mask

        return [Mask(text) if text else None for text in one_each("mask", self.mask, sources, "")]

    def cameras(self, sources: list[str]) -> list["CameraSettings"]:
        from edgecount.capture.pipelines import CameraSettings

        turns = [turn % 360 for turn in one_each("rotate", self.rotate, len(sources), 0)]
        if any(turn % 90 for turn in turns):
            raise typer.BadParameter("--rotate must be 0, 90, 180 or 270.")
        if len(set(sources)) < len(sources):
            raise typer.BadParameter("one camera is named twice, and would be counted twice.")
        if len(sources) > 1 and len(self.side or ()) == 1:
            raise typer.BadParameter("give --side for each camera.")
        modes = one_each("sensor-mode", self.sensor_mode, len(sources), "")
        return [
            CameraSettings(source, self.width, turn, self.shutter_ms, self.gain, mode or None)
            for source, turn, mode in zip(sources, turns, modes, strict=True)
        ]

    def parts(
        self, sources: list[str], has_gps: bool
    ) -> tuple[list["CameraSettings"], list["Mount"], list["Mask | None"]]:
        return self.cameras(sources), self.mounts(len(sources), has_gps), self.masks(len(sources))

    def open_stations(
        self,
        owned: ExitStack,
        sources: list[str],
        has_gps: bool,
        loading: tuple[str, options.Backend, options.Precision],
        zoom: float | None,
    ) -> list["Station"]:
        from edgecount.capture.camera import Camera
        from edgecount.runtime.counter import Counter
        from edgecount.unit.live import Station

        parts = self.parts(sources, has_gps)
        counters = [owned.enter_context(Counter.load(*loading)) for _ in sources]
        return [
            Station(owned.enter_context(closing(Camera(camera))), counter, mount, mask, zoom)
            for counter, camera, mount, mask in zip(counters, *parts, strict=True)
        ]
