"""What a reader should know before trusting a report's figures."""

import datetime
from collections import Counter
from collections.abc import Iterator

import numpy as np

from edgecount.common.mount_faults import MOUNT_FAULTS
from edgecount.report.familiarity import unfamiliar_share
from edgecount.report.findings import Findings
from edgecount.report.rows.tally import RowTally
from edgecount.runtime.familiarity import ADVICE
from edgecount.survey.reader import DriveRecord
from edgecount.survey.records import NO_OVERLAP, NOT_RECORDING

_NAMED, _FAR_APART_DAYS, _FEW_COUNTS = 8, 10, 8
_NOTED_FLAW_S = 2
_NOTED_SHIFT_S = 0.5
_NOTED_UNFAMILIAR = 0.05  # of a pass


def dates_of(drives: list[DriveRecord]) -> list[datetime.date]:
    """Gives the days that these drives were on, in UTC. There are none if no clock was ever set."""
    times = (d.utc(float(one.look_s[end])) for d in drives for one in d.passes for end in (0, -1))
    return sorted(
        {datetime.datetime.fromtimestamp(t, datetime.timezone.utc).date() for t in times if t}
    )


def _listed(names: list[str]) -> str:
    more = f" and {len(names) - _NAMED} more" if len(names) > _NAMED else ""
    return ", ".join(names[:_NAMED]) + more


def _familiarity(found: Findings) -> Iterator[str]:
    shares = {
        one: unfamiliar_share([one]) or 0
        for drive in found.drives + found.earlier_drives
        for one in drive.passes
    }
    if named := [f"{one.source} ({s:.0%})" for one, s in shares.items() if s >= _NOTED_UNFAMILIAR]:
        yield (
            "Some pictures are unlike those that the model learnt from, so their count may be far"
            f" out: {_listed(named)}. {ADVICE}"
        )


def _coverage(found: Findings) -> Iterator[str]:
    def name(row: RowTally) -> str:
        return f"{row.block.name}/{row.row.name}" if len(found.blocks) > 1 else row.row.name

    shares = {name(row): found.totals([row])["seen_share"] for row in found.rows}
    if never := [row for row, share in shares.items() if not share]:
        yield f"Not seen, and so not in the visible count: row {_listed(never)}."
    if partly := [f"{row} ({share:.0%})" for row, share in shares.items() if 0 < share < 0.95]:
        yield f"Seen only in part, or from one side: row {_listed(partly)}."
    left_out = found.tally.left_out
    if left_out["no_position"]:
        yield f"{left_out['no_position']:,} were counted with no GPS position, and are in no row."
    if left_out["outside_rows"] > 0.1 * found.tally.raw_count:
        yield (
            f"{left_out['outside_rows']:,} were counted outside the rows, which is more than turns"
            " explain. Check the map. Rows that curve need --rows with a map."
        )
    if left_out["not_seen"]:
        yield f"{left_out['not_seen']:,} were counted in poor pictures, and are left out."
    if left_out["driven_again"]:
        yield f"{left_out['driven_again']:,} were on row sides driven twice, and are left out."


def _positions(found: Findings) -> Iterator[str]:
    visits = [visit for block in found.blocks for row in block.rows for visit in row.visits]
    if any(not block.mapped for block in found.blocks):
        yield (
            "With no GPS track along rows, each video or row mark is taken as a row. Fruit seen"
            " while turning is included, and a row driven twice under two names is added twice."
        )
        if len({visit.drive for visit in visits if not visit.drive.is_live}) > 1:
            yield "A sheet of the videos, given as --passes, pairs their sides and gives metres."
    if any(visit.leg and not visit.drive.is_rtk for visit in visits):
        yield "The GPS was not RTK, so places along a row may be a metre or two out."
    if found.request.rows == "track" and any(visit.leg and visit.drive.marks for visit in visits):
        yield "Rows are numbered from the track. --rows marks uses the operator's marks."


def _corrections(found: Findings) -> Iterator[str]:
    if sides := [f"{one.source} {one.mount.side}" for one in found.checked.sides_found]:
        yield f"These sides were found from the way that the picture moves: {_listed(sides)}."
    drives = found.drives + found.earlier_drives
    if shifts := [
        f"{one.passes[0].source} by {one.log_shift_s:+.1f} s"
        for one in drives
        if abs(one.log_shift_s) >= _NOTED_SHIFT_S
    ]:
        yield f"The GPS offset has been corrected, for {_listed(shifts)}."
    if guessed := [one.passes[0].source for one in found.checked.offsets_guessed]:
        yield (
            f"The GPS offset of {_listed(guessed)} is a guess, with no stop or turn to check it by,"
            " so fruit may be in the wrong stretch. Give --gps and --gps-offset."
        )


def _pictures(found: Findings) -> Iterator[str]:
    flawed_s, gaps = Counter[str](), Counter[str]()
    for drive in found.drives:
        for camera in drive.passes:
            flawed_s.update(camera.flawed_s())
            gaps.update(
                gap.cause
                if gap.cause in (NO_OVERLAP, NOT_RECORDING)
                else "a camera gave no picture"
                for gap in camera.gaps
            )
            yield from (f"{camera.source}: {problem}." for problem in camera.problems)
            for fault, advice in MOUNT_FAULTS.items():
                if (seconds := flawed_s.pop(fault, 0)) >= _NOTED_FLAW_S:
                    yield f"{camera.source}: for {seconds:.0f} s, the camera {advice}."
    for flaw, seconds in sorted(flawed_s.items()):
        if seconds >= _NOTED_FLAW_S:
            effect = "so fruit may have been missed" if flaw == "blurred" else "which is a gap"
            yield f"Pictures were {flaw} for {seconds:.0f} s, {effect}."
    yield from (f"{count} gap(s) where {cause}." for cause, count in gaps.items())


def _method(found: Findings) -> Iterator[str]:
    dates = dates_of(found.drives)
    if dates and (days := (dates[-1] - dates[0]).days) > _FAR_APART_DAYS:
        yield f"These surveys span {days} days and are merged. To compare dates, use --before."
    if len({model["sha256"] for drive in found.drives for model in drive.models}) > 1:
        yield "More than one model did the counting, and they may not count alike."
    if crop := found.crop:
        if len(found.hand_counts) < _FEW_COUNTS:
            yield f"{len(found.hand_counts)} hand counts are few, so the interval is itself unsure."
        if crop.filled_share >= 0.005:
            yield f"{crop.filled_share:.0%} of the estimate is filled in for stretches not seen."
        lengths = [one.end - one.start for one in found.hand_counts]
        means = [found.sides * found.mean_load[one.row.block] for one in found.hand_counts]
        if not 0.7 < (share := crop.visible.sum() / np.dot(lengths, means)) < 1.4:
            yield (
                f"The hand-counted places carry {share:.0%} of the usual load, so their factor may"
                " not hold elsewhere. Count the suggested stretches."
            )
        if found.request.fruit_kg and not found.area_m2(found.rows):
            yield "The area is unknown. It takes GPS or --passes, and may need --row-spacing."


def notes(found: Findings) -> list[str]:
    """Gives the report's warnings, each as a sentence."""
    return [
        note
        for part in (_familiarity, _coverage, _positions, _corrections, _pictures, _method)
        for note in part(found)
    ]
