"""`edgecount scan`"""

from pathlib import Path
from typing import Annotated

import typer

from edgecount import api
from edgecount.cli import options, unit_options
from edgecount.cli.config import Config
from edgecount.cli.options import flags_of
from edgecount.cli.output import complain, print_by_class, print_json, printable, progress_bar
from edgecount.common import defaults
from edgecount.common.errors import EdgecountError
from edgecount.common.mount_faults import UNCOUNTABLE
from edgecount.common.signals import unwinding_on_termination


def scan(
    context: typer.Context,
    sources: Annotated[
        list[str] | None,
        typer.Argument(
            help=f"Videos, cards, folders or surveys; or live: {unit_options.CAMERA_HELP}"
        ),
    ] = None,
    demo: Annotated[bool, typer.Option("--demo", help="Scan the built-in synthetic row.")] = False,
    model: Annotated[
        str | None,
        typer.Option("--model", "-m", help=f"{options.MODEL_HELP} Default: {defaults.SCAN_MODEL}."),
    ] = None,
    detections: Annotated[
        Path | None, typer.Option(help="A MOT file, in place of a model.")
    ] = None,
    threshold: options.Threshold = None,
    method: options.MethodOption = defaults.TRACKER,
    matcher: options.MatcherOption = defaults.MATCHER,
    colour: options.Colour = False,
    csv: Annotated[Path | None, typer.Option(help="Write a row for each fruit.")] = None,
    mot: Annotated[Path | None, typer.Option(help="Write the counted fruit's tracks.")] = None,
    video: Annotated[
        Path | None, typer.Option(help="Write a marked video: NAME.marked.mp4.")
    ] = None,
    out: Annotated[
        Path | None, typer.Option(help="The survey to record into. It is added to, never replaced.")
    ] = None,
    keyframes_mb: unit_options.KeyframesMb = defaults.KEYFRAMES_MB,
    gps: unit_options.Gps = None,
    gps_offset: unit_options.GpsOffset = None,
    clock_offset: unit_options.ClockOffset = None,
    side: unit_options.Sides = None,
    ahead: unit_options.Ahead = None,
    aside: unit_options.Aside = None,
    distance: unit_options.Distance = None,
    mask: unit_options.Masks = None,
    seconds: Annotated[float | None, typer.Option(help="End a live scan after this.")] = None,
    rotate: unit_options.Rotate = None,
    width: unit_options.Width = defaults.CAMERA_WIDTH_PX,
    shutter_ms: unit_options.Shutter = None,
    gain: unit_options.Gain = None,
    sensor_mode: unit_options.SensorModes = None,
    scheduler: options.Scheduler = None,
    zoom: options.Zoom = None,
    backend: options.Backend = defaults.BACKEND,
    precision: options.PrecisionOption = None,
    as_json: options.Json = False,
    config: Config = None,
) -> None:
    """Count each fruit once along a row."""
    printer = _Printer(as_json)
    with unwinding_on_termination(), progress_bar("Scanning") as progress:
        api.scan(
            **flags_of(context), progress=progress, on_result=printer.add, on_error=printer.fail
        )
    printer.finish()
    if printer.failures:
        raise typer.Exit(1)


class _Printer:
    """Prints each pass's count as it comes, and then their total."""

    def __init__(self, as_json: bool) -> None:
        self._as_json = as_json
        self._counts: list[int] = []
        self.failures = 0

    def add(self, result: "api.ScanResult") -> None:
        if self._as_json:
            print_json(result.as_json())
        else:
            if not self._counts:
                print("  count   frames  ms a frame  source")
            note = " (cut off)" if result.cut_off else " (incomplete)" if result.problems else ""
            note += " (unfamiliar)" if result.unfamiliar else ""
            note += f" ({result.mount_fault})" if result.mount_fault else ""
            print(
                f"{result.count:7} {result.frames:8} {result.ms_per_frame:11.1f}"
                f"  {printable(result.source)}{note}",
                flush=True,
            )
            print_by_class(result.classes)
        self._counts.append(result.count)
        self.failures += bool(result.problems) or result.mount_fault in UNCOUNTABLE

    def fail(self, error: EdgecountError) -> None:
        complain(error)
        self.failures += 1

    def finish(self) -> None:
        if len(self._counts) > 1 and not self._as_json:
            note = f", with {self.failures} failed or incomplete" if self.failures else ""
            print(f"{sum(self._counts):7}  in {len(self._counts)} passes{note}")
