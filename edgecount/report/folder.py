"""Writing a report's folder, without touching anything of the user's in it."""

import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from edgecount.common.drawing import save_picture
from edgecount.common.errors import EdgecountError
from edgecount.common.files import writing_together
from edgecount.report.exports import export_files, to_count
from edgecount.report.findings import Findings
from edgecount.report.hand_counts import read_table
from edgecount.report.notes import notes
from edgecount.report.page import SIGNATURE, render
from edgecount.sources.folders import MARKED_ENDING
from edgecount.survey.keyframes import marked_keyframes

PAGE, TO_COUNT = "report.html", "to-count.csv"

_OURS = re.compile(
    r"(blocks|rows|stretches|trees|zones)\.(csv|geojson|shp|shx|dbf|prj|cpg)|report\.(html|json|gpkg)"
)


def _earlier_files(out: Path, inputs: list[Path]) -> list[Path]:
    found = [path for path in out.iterdir() if _OURS.fullmatch(path.name)] if out.exists() else []
    page = out / PAGE
    if found and not (page.is_file() and SIGNATURE.encode() in page.read_bytes()[:500]):
        raise EdgecountError(
            "it is not from a report, and would be replaced. Give another --out.", found[0]
        )
    if taken := {path.resolve() for path in found} & {path.resolve() for path in inputs}:
        raise EdgecountError(
            "it is an input, and would be replaced. Move it out first.", taken.pop()
        )
    return found


def _has_counts(path: Path) -> bool:
    try:
        return any(line["count"] for line in read_table(path))
    except EdgecountError:  # whatever it has become, someone has worked on it
        return True


def _keyframe_pictures(found: Findings) -> Iterator[tuple[str, np.ndarray]]:
    cameras = [(drive.survey, camera) for drive in found.drives for camera in drive.passes]
    for number, (survey, camera) in enumerate(cameras, 1):
        for frame, time_s, bgr in marked_keyframes(survey, camera.id):
            yield f"keyframes/{number}/{frame:07}-{time_s:.1f}s{MARKED_ENDING}", bgr


def write_report(found: Findings, out: Path, keyframes: bool) -> dict[str, Any]:
    """Replaces the report in `out` whole, or not at all, and gives what `--json` prints."""
    request = found.request
    stale = set(
        _earlier_files(
            out, [Path(request.rows), *filter(None, [request.hand_counts, request.passes])]
        )
    )
    record = found.record() | {"warnings": notes(found)}
    files = {PAGE: render(found, record).encode(errors="backslashreplace")}
    files["report.json"] = json.dumps(record, indent=1).encode()
    files.update(export_files(found, record))
    if found.suggested and not ((out / TO_COUNT).exists() and _has_counts(out / TO_COUNT)):
        files[TO_COUNT] = to_count(found)
    with writing_together() as write:
        for name, data in files.items():
            write(out / name, data)
            stale.discard(out / name)
        if keyframes:
            stale.update(out.glob(f"keyframes/*/*s{MARKED_ENDING}"))
            for name, bgr in _keyframe_pictures(found):
                save_picture(out / name, bgr, write)
                stale.discard(out / name)
    for path in stale:  # it would pass for a part of this report
        path.unlink()
    return record | {"report": str(out / PAGE)}
