"""What is said at report time of a survey's cameras and logs. The survey itself is not changed."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from edgecount.common.errors import UsageError, refuse_if
from edgecount.common.flags import one_each
from edgecount.report.checks.logs import fit_logs, shift_log
from edgecount.report.checks.sides import settle_sides
from edgecount.report.request import Corrections
from edgecount.report.rows.ground import Ground
from edgecount.survey.reader import DriveRecord, PassRecord


class Checked(NamedTuple):
    """What the checks leave for the report to say."""

    sides_found: list[PassRecord]
    offsets_guessed: list[DriveRecord]


def _correct_mounts(cameras: list[PassRecord], given: Corrections) -> None:
    sides = [side.strip().lower() for side in given.side]
    refuse_if(not {"left", "right"}.issuperset(sides), "--side must be left or right.")
    flags: dict[str, Sequence[Any]] = {
        "side": sides,
        "ahead_m": given.ahead_m,
        "aside_m": given.aside_m,
        "distance_m": given.distance_m,
    }
    for name, values in flags.items():
        if len(values) not in (0, 1, len(cameras)) or (
            name == "side" and _is_one_for_both(cameras, values)
        ):
            order = ", ".join(camera.source for camera in cameras)
            raise UsageError(
                f"give --{name.removesuffix('_m')} for each of these, in this order: {order}."
            )
        for camera, value in zip(cameras, one_each(name, values, len(cameras), None), strict=True):
            if value is not None:
                camera.mount = camera.mount._replace(**{name: value})


def _is_one_for_both(cameras: list[PassRecord], sides: Sequence[str]) -> bool:
    return len(sides) == 1 and {"left", "right"} <= {camera.mount.side for camera in cameras}


def _replace_log(drive: DriveRecord, path: Path, offset_s: float | None, rate: float) -> None:
    from edgecount.sources.gps.logs import read_gps_log, video_start_s  # needs the field extra

    fixes = read_gps_log(path)
    duration_s, start_s = float(drive.passes[0].look_s[-1]) * rate, drive.utc(0)
    if (
        offset_s is not None
        or start_s is None
        or not (fixes[0].time_s - duration_s < start_s < fixes[-1].time_s)
    ):
        start_s = video_start_s(path, fixes, offset_s, duration_s)
        drive.log_placed_by = "same length"
    drive.fixes = np.array(
        [((fix.time_s - start_s) / rate, fix.latitude, fix.longitude) for fix in fixes]
    )
    drive.fixes = drive.fixes[
        (drive.fixes[:, 0] > -600) & (drive.fixes[:, 0] < duration_s / rate + 600)
    ]
    drive.rtk_share = float(np.mean([fix.quality == "rtk" for fix in fixes]))
    if fixes[0].dated:
        drive.clocks = np.array([[0, start_s]])


def _correct_logs(drives: list[DriveRecord], given: Corrections) -> set[DriveRecord]:
    """Gives the drives whose offset has now been given, and is not to be refined."""
    refuse_if(given.gps_rate and not given.gps, "--gps-rate needs --gps, with the whole log.")
    logs = one_each("gps", given.gps, len(drives), None)
    offsets_s = one_each("gps-offset", given.gps_offset_s, len(drives), None)
    for drive, log, offset_s in zip(drives, logs, offsets_s, strict=True):
        if log:
            _replace_log(drive, log, offset_s, given.gps_rate or 1.0)
        elif offset_s is not None:
            refuse_if(
                drive.log_placed_by == "clock" or not len(drive.fixes),
                "--gps-offset counts from the log's first fix, so give --gps with the log too.",
            )
            shift_log(drive, offset_s - drive.log_offset_s)
    return {
        drive for drive, offset_s in zip(drives, offsets_s, strict=True) if offset_s is not None
    }


def correct_and_check(drives: list[DriveRecord], given: Corrections) -> Checked:
    """Applies what is given to the drives, and then checks all else against their pictures."""
    cameras = [camera for drive in drives for camera in drive.passes]
    _correct_mounts(cameras, given)
    as_given = _correct_logs(drives, given)
    found = [
        camera
        for drive in drives
        for camera in settle_sides(drive, set(cameras) if given.side else set())
    ]
    located = [drive for drive in drives if len(drive.fixes) > 2 and drive not in as_given]
    if not located:
        return Checked(found, [])
    ground = Ground(*located[0].fixes[len(located[0].fixes) // 2, 1:])
    return Checked(found, fit_logs(located, ground))
