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
    from edgecount.unit.doctor import Check


def verdict(checks: Iterable["Check"], quiet: bool) -> dict[str, Any]:
    """Prints each check as it comes."""
    done = []
    for check in checks:
        done.append(check._asdict() | {"ok": check.status != "fail"})
        if not quiet:
            print(f"{check.status:5} {printable(check.name)}: {printable(check.found)}", flush=True)
            if check.fix:
                print(f"      fix: {printable(check.fix)}")
    return {"ok": all(check["ok"] for check in done), "checks": done}


def doctor(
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
    """Check that this unit is fit for the field.

    Each failure comes with its fix.
    """
    from edgecount.unit.doctor import Unit, examine

    cameras = field.Rig(shutter_ms=shutter_ms, gain=gain).cameras(camera or [])
    result = verdict(examine(Unit(model, backend, precision, cameras, gps, surveys)), as_json)
    if as_json:
        print_json(result)
    if not result["ok"]:
        raise typer.Exit(1)
