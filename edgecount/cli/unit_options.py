"""The options about cameras, GPS and surveys that `scan`, `serve`, `doctor` and `accept` share."""

from pathlib import Path
from typing import Annotated

import typer

from edgecount.common import defaults

CAMERA_HELP = "csi://0, /dev/video0, rtsp://… or a GStreamer pipeline."

Cameras = Annotated[
    list[str] | None, typer.Option("--camera", metavar="SOURCE", help=f"{CAMERA_HELP} Repeatable.")
]
Sides = Annotated[
    list[str] | None,
    typer.Option(metavar="left|right", help="The way each camera looks, as the driver sits."),
]
Ahead = Annotated[
    list[float] | None,
    typer.Option(metavar="METRES", help="From the antenna forwards to each camera."),
]
Aside = Annotated[
    list[float] | None,
    typer.Option(metavar="METRES", help="From the antenna towards the side it looks."),
]
Distance = Annotated[
    list[float] | None,
    typer.Option(
        metavar="METRES", help=f"From each camera to the row. Default: {defaults.DISTANCE_M}."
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
Width = Annotated[int, typer.Option(help="Scale live frames down to this longer side.")]
Shutter = Annotated[
    float | None,
    typer.Option(help="The longest exposure. In sun it is shorter."),
]
Gain = Annotated[
    float | None,
    typer.Option(help="CSI: the highest gain, 1 to 16. USB: the gain."),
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
    typer.Option(metavar="SECONDS", help="From the log's first fix to each first frame."),
]
ClockOffset = Annotated[
    list[str] | None,
    typer.Option(
        metavar="+HH:MM[:SS]",
        help="How far the camera's clock is ahead of UTC. Default: the zone that fits the log.",
    ),
]
Surveys = Annotated[Path, typer.Option(help="The folder that the service records into.")]
KeyframesMb = Annotated[int, typer.Option(help="The most that a survey keeps of pictures.")]
