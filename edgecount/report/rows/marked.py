"""Rows from the operator's marks, and for a drive with no track, from its videos."""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import PureWindowsPath

import numpy as np

from edgecount.common.errors import EdgecountError
from edgecount.report.rows.drift import moment_of
from edgecount.report.rows.ground import as_line
from edgecount.report.rows.layout import Block, Row, Visit, placed_cameras
from edgecount.report.rows.track import Leg
from edgecount.survey.reader import DriveRecord, PassRecord
from edgecount.survey.records import NOT_RECORDING

_STEP_S = 0.1  # between the times of a visit that has no places
_NEXT_ROW_WITHIN_S = 15.0  # from Start to Next row, when both are pressed for a new row
_ONE_ALLEY_SPACINGS = 0.7  # legs further apart than this are in different alleys
_UNKNOWN_SPACING_M = 4.0


def _marked_spans(drive: DriveRecord) -> list[tuple[float, float, str]]:
    ends_s = [time_s for time_s, _ in drive.marks[1:]] + [np.inf]
    return [
        (start_s, end_s, name) for (start_s, name), end_s in zip(drive.marks, ends_s, strict=False)
    ]


def _unplaced_visit(
    drive: DriveRecord, camera: PassRecord, start_s: float, end_s: float
) -> Visit | None:
    """Its lengths are seconds. A time with the unit off is none of the row, unless amid a mark."""
    start_s, end_s = max(start_s, camera.look_s[0]), min(end_s, camera.look_s[-1])
    off = sorted(gap for gap in camera.gaps if gap.cause == NOT_RECORDING)
    start_s = next((gap.end_s for gap in off if gap.start_s <= start_s <= gap.end_s), start_s)
    end_s = next((gap.start_s for gap in off if gap.start_s <= end_s <= gap.end_s), end_s)
    if end_s < start_s:
        return None
    end_s = max(end_s, start_s + _STEP_S)
    times_s = np.linspace(start_s, end_s, round((end_s - start_s) / _STEP_S) + 1)
    along = times_s - start_s
    for gap in off:
        is_between_rows = not drive.marks or gap.end_s > end_s - _NEXT_ROW_WITHIN_S
        if is_between_rows and gap.start_s > start_s:
            along -= (times_s - gap.start_s).clip(0, gap.end_s - gap.start_s)
    return Visit(drive, camera, camera.mount.side, times_s, along)


def unplaced_blocks(drives: list[DriveRecord], earlier: Sequence[DriveRecord]) -> list[Block]:
    """Makes a block for each survey.

    With no positions, only a repeated mark shows a repeated row.
    """
    rows: dict[tuple[object, str], dict[str, Row]] = defaultdict(dict)
    taken: set[object] = set()
    for drive in drives:
        survey = drives[0].survey if drive in earlier else drive.survey  # dates match by row name
        own = rows[survey, survey.stem]
        for camera in drive.passes:
            name = "unmarked" if drive.is_live else PureWindowsPath(camera.source).name
            if not drive.is_live:
                names = name, camera.source, f"{name} ({len(taken)})"
                name = next(n for n in names if (survey, drive in earlier, n) not in taken)
                taken.add((survey, drive in earlier, name))
            spans = [
                (-np.inf, drive.marks[0][0] if drive.marks else np.inf, name),
                *_marked_spans(drive),
            ]
            for start_s, end_s, name in spans:
                if visit := _unplaced_visit(drive, camera, start_s, end_s):
                    row = own.setdefault(name, Row(name, None, 0))
                    row.length = max(row.length, float(visit.along[-1]))
                    row.visits.append(visit)
    return [Block(name, list(own.values())) for (_, name), own in rows.items()]


def marked_blocks(found: list[Block], spacing_m: float | None) -> list[Block]:
    """Gives the blocks that were found as one, with a row for each mark.

    A mark names the alley that is driven after it. The track still says where turns are.
    """
    named: dict[str, list[Leg]] = defaultdict(list)
    legs = {visit.leg for block in found for row in block.rows for visit in row.visits if visit.leg}
    for leg in sorted(legs, key=moment_of):
        middle_s = leg.times_s[len(leg.times_s) // 2]
        spans = _marked_spans(leg.drive)
        named[
            next(
                (name for start_s, end_s, name in spans if start_s <= middle_s < end_s), "unmarked"
            )
        ].append(leg)
    rows = []
    for name, own in named.items():
        turned = [leg.places / own[0].axes[0] for leg in own]
        across = [places.imag.mean() for places in turned]
        if np.ptp(across) > _ONE_ALLEY_SPACINGS * (found[0].spacing_m or _UNKNOWN_SPACING_M):
            raise EdgecountError(
                f"row mark '{name}' covers legs {np.ptp(across):.0f} m apart, so a press was missed"
                " or a name used twice. Leave out --rows marks, to find the rows from the track."
            )
        ends = np.percentile(np.concatenate(turned).real, (0, 100)) + 1j * np.mean(across)
        line = as_line(ends * own[0].axes[0])
        rows.append(row := Row(name, line, line.length))
        for leg in own:
            for camera in placed_cameras(leg):
                row.add_visit(leg, camera)
    return [Block("1", rows, spacing_m or found[0].spacing_m)]
