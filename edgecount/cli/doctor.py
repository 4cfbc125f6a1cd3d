"""`edgecount doctor`"""

from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import typer

from edgecount.cli import field_options as field
from edgecount.cli import options
from edgecount.cli.config import Config
from edgecount.cli.output import print_json, printable
from edgecount.cli.scan_setup import SCAN_MODEL

if TYPE_CHECKING:
    from edgecount.unit.doctor.check import Check


def verdict(checks: Iterable["Check"], quiet: bool) -> dict[str, Any]:
    """Prints each check as it comes."""
    done: list[dict[str, Any]] = []
    for check in checks:
        done.append(check._asdict() | {"ok": check.status != "fail"})
        if not quiet:
            print(f"{check.status:5} {printable(check.name)}: {printable(check.found)}", flush=True)
            if check.fix:
                print(f"      fix: {printable(check.fix)}")
    wanting = [check["name"] for check in done if check["needed"] and check["status"] != "pass"]
    if not quiet:
        print(
            printable(f"Not ready for the field: {', '.join(wanting)}.")
            if wanting
            else "Ready for the field."
        )
    return {"ok": all(check["ok"] for check in done), "ready": not wanting, "checks": done}


def doctor(
    camera: field.Cameras = None,
    width: field.Width = 1024,
    shutter_ms: field.Shutter = None,
    gain: field.Gain = None,
    sensor_mode: field.SensorModes = None,
    gps: field.Gps = None,
    surveys: field.Surveys = Path("surveys"),
    model: options.ModelOption = SCAN_MODEL,
    backend: options.Backend = "auto",
    precision: options.Precision = None,
    as_json: options.Json = False,
    config: Config = None,
) -> None:
    """Check that this unit is fit for the field.

    Each failure comes with its fix.
    """
    from edgecount.unit.doctor import examine
    from edgecount.unit.doctor.check import Unit

    rig = field.Rig(width=width, shutter_ms=shutter_ms, gain=gain, sensor_mode=sensor_mode)
    cameras = rig.cameras(camera or [])
    result = verdict(examine(Unit(model, backend, precision, cameras, gps, surveys)), as_json)
    if as_json:
        print_json(result)
    if not result["ok"]:
        raise typer.Exit(1)
