"""`edgecount accept`"""

import datetime
import json
import logging
import platform
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from edgecount.bench.driving import BUDGET_MS
from edgecount.cli import field_options as field
from edgecount.cli import options
from edgecount.cli.config import Config
from edgecount.cli.doctor import verdict
from edgecount.cli.output import check_output_path, print_json, progress_bar, unused_name
from edgecount.cli.scan_setup import SCAN_MODEL
from edgecount.files import write_whole

if TYPE_CHECKING:
    from edgecount.unit.live import Station

_log = logging.getLogger(__name__)


def accept(
    out: Annotated[Path | None, typer.Option(help="Default: a new acceptance.json.")] = None,
    images: Annotated[
        list[Path] | None,
        typer.Option(metavar="PATH", help="Photos or videos to compare counts on."),
    ] = None,
    soak: Annotated[str, typer.Option(metavar="TIME", help="How long to time it for.")] = "2m",
    budget_ms: Annotated[
        float, typer.Option(callback=options.positive, help="For a whole frame's p99.")
    ] = BUDGET_MS,
    camera: field.Cameras = None,
    side: field.Sides = None,
    mask: field.Masks = None,
    rotate: field.Rotate = None,
    width: field.Width = 1024,
    shutter_ms: field.Shutter = None,
    gain: field.Gain = None,
    sensor_mode: field.SensorModes = None,
    gps: field.Gps = None,
    surveys: field.Surveys = Path("surveys"),
    keyframes_mb: field.KeyframesMb = 2000,
    model: options.ModelOption = SCAN_MODEL,
    zoom: options.Zoom = None,
    backend: options.Backend = "auto",
    precision: options.Precision = None,
    as_json: options.Json = False,
    config: Config = None,
) -> None:
    """Test a unit before it is handed over.

    It builds the engine, compares its counts with known ones, times it on simulated trees and then
    on the unit's own cameras while it records, runs doctor, and writes one file to keep.
    """
    from edgecount.bench.job import Plan
    from edgecount.unit.acceptance import FORMAT_VERSION, Acceptance
    from edgecount.unit.doctor.check import Unit

    out = out or unused_name("acceptance", ".json")
    check_output_path(out, ".json")
    rig = field.Rig(side, None, None, None, mask, rotate, width, shutter_ms, gain, sensor_mode)
    cameras = rig.parts(camera, has_gps=False)[0] if camera else []
    unit = Unit(model, backend, precision, cameras, gps, surveys)

    def open_stations(owned: ExitStack) -> list["Station"]:
        return rig.open_stations(owned, camera or [], False, (model, backend, precision), zoom)

    plan = Plan(soak_s=options.seconds_in(soak), budget_ms=budget_ms)
    record: dict[str, Any] = {
        "format_version": FORMAT_VERSION,
        "unit": platform.node(),
        "unit_clock": datetime.datetime.now(datetime.timezone.utc).isoformat(timespec="seconds"),
    }
    with progress_bar("Testing") as show:
        test = Acceptance(unit, open_stations, keyframes_mb, images or [], plan, show)
        checks = list(test.checks())
    record |= test.record | verdict(checks, as_json)
    write_whole(out, json.dumps(record, indent=2).encode() + b"\n")
    if as_json:
        print_json(record)
    _log.info("%s. The record is %s.", "Accepted" if record["ok"] else "Not accepted", out)
    if not record["ok"]:
        raise typer.Exit(1)
