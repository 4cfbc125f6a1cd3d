"""Writing a report's folder, without touching anything of the user's in it."""

import json
import re
from pathlib import Path
from typing import Any

from edgecount.errors import EdgecountError
from edgecount.files import write_whole
from edgecount.runtime.marks import save_picture
from edgecount.survey.hand_counts import read_table
from edgecount.survey.keyframes import marked_keyframes
from edgecount.survey.report.exports import export_files, to_count
from edgecount.survey.report.findings import Findings
from edgecount.survey.report.notes import notes
from edgecount.survey.report.page import SIGNATURE, render

PAGE, TO_COUNT = "report.html", "to-count.csv"

_OURS = re.compile(
    r"(blocks|rows|stretches|trees|zones)\.(csv|geojson|shp|shx|dbf|prj|cpg)|report\.(html|json)"
)


def _earlier_files(out: Path, inputs: list[Path]) -> list[Path]:
    found = [path for path in out.iterdir() if _OURS.fullmatch(path.name)] if out.exists() else []
    page = out / PAGE
    if found and not (page.is_file() and SIGNATURE.encode() in page.read_bytes()[:500]):
        raise EdgecountError(
            f"{found[0]} is not from a report, and would be replaced. Give another --out."
        )
    if taken := {path.resolve() for path in found} & {path.resolve() for path in inputs}:
        raise EdgecountError(
            f"{taken.pop()} is an input, and would be replaced. Move it out first."
        )
    return found


def _has_counts(path: Path) -> bool:
    try:
        return any(line["count"] for line in read_table(path).lines)
    except EdgecountError:  # whatever it has become, someone has worked on it
        return True


def write_report(found: Findings, out: Path, keyframes: bool) -> dict[str, Any]:
    request = found.request
    earlier = _earlier_files(out, [Path(request.rows), *filter(None, [request.hand_counts])])
    record = found.record() | {"warnings": notes(found)}
    files = {PAGE: render(found, record).encode(errors="backslashreplace")}
    files |= {
        "report.json": json.dumps(record, indent=1).encode(),
        **dict(export_files(found, record)),
    }
    if found.suggested and not ((out / TO_COUNT).exists() and _has_counts(out / TO_COUNT)):
        files[TO_COUNT] = to_count(found)
    for name, data in files.items():
        write_whole(out / name, data)
    for path in earlier:
        if path.name not in files:  # it would pass for a part of this report
            path.unlink()
    cameras = [(drive.survey, camera) for drive in found.drives for camera in drive.passes]
    for number, (survey, camera) in enumerate(cameras if keyframes else [], 1):
        for frame, time_s, bgr in marked_keyframes(survey, camera.id):
            save_picture(out / f"keyframes/{number}/{frame:07}-{time_s:.1f}s.marked.jpg", bgr)
    return record | {"report": str(out / PAGE)}
