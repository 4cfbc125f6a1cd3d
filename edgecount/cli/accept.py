"""`edgecount accept`"""

import datetime
import json
import logging
import platform
from pathlib import Path
from typing import Annotated, Any

import typer

from edgecount.bench.driving import BUDGET_MS
from edgecount.cli import field_options as field
from edgecount.cli import options
from edgecount.cli.config import Config
from edgecount.cli.doctor import verdict
from edgecount.cli.output import check_output_path, print_json, progress_bar, unused_name
from edgecount.cli.scan_setup import SCAN_MODEL
from edgecount.files import write_whole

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
    shutter_ms: field.Shutter = None,
    gain: field.Gain = None,
    gps: field.Gps = None,
    surveys: field.Surveys = Path("surveys"),
    model: options.ModelOption = SCAN_MODEL,
    backend: options.Backend = "auto",
    precision: options.Precision = None,
    as_json: options.Json = False,
    config: Config = None,
) -> None:
    """Test a unit before it is handed over.

    It builds the engine, compares its counts with ONNX Runtime's, times a scan, runs doctor, and
    writes one file to keep.
    """
    from edgecount.bench.job import Plan
    from edgecount.unit.acceptance import FORMAT_VERSION, acceptance
    from edgecount.unit.doctor import Unit

    out = out or unused_name("acceptance", ".json")
    check_output_path(out, ".json")
    cameras = field.Rig(shutter_ms=shutter_ms, gain=gain).cameras(camera or [])
    unit = Unit(model, backend, precision, cameras, gps, surveys)
    plan = Plan(soak_s=options.seconds_in(soak), budget_ms=budget_ms)
    record: dict[str, Any] = {
        "format_version": FORMAT_VERSION,
        "unit": platform.node(),
        "unit_clock": datetime.datetime.now(datetime.timezone.utc).isoformat(timespec="seconds"),
    }
    with progress_bar("Testing") as show:
        checks = list(acceptance(unit, images or [], plan, show, record))
    record |= verdict(checks, as_json)
    write_whole(out, json.dumps(record, indent=2).encode() + b"\n")
    if as_json:
        print_json(record)
    _log.info("%s. The record is %s.", "Accepted" if record["ok"] else "Not accepted", out)
    if not record["ok"]:
        raise typer.Exit(1)
