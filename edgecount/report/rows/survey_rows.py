"""From drives to blocks of rows, by whichever way the user has chosen."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from edgecount.common import defaults
from edgecount.common.choices import ROW_SOURCES
from edgecount.common.errors import EdgecountError
from edgecount.report.rows.found import find_blocks
from edgecount.report.rows.given import given_blocks
from edgecount.report.rows.ground import Ground
from edgecount.report.rows.layout import Block
from edgecount.report.rows.marked import marked_blocks, unplaced_blocks
from edgecount.report.rows.track import GpsTrack, tracks_of
from edgecount.survey.reader import DriveRecord


def lay_out(
    drives: list[DriveRecord],
    rows: str = defaults.ROWS,
    spacing_m: float | None = None,
    earlier: Sequence[DriveRecord] = (),
    row_field: str | None = None,
) -> tuple[list[Block], list[GpsTrack], Ground | None]:
    """Gives the drives' blocks, their tracks, and the map that they lie on.

    `rows` is `track`, `marks` or a map with their `row_field`. An `earlier` date gets the same.
    """
    drives = [*drives, *earlier]
    if rows == "marks" and not any(drive.marks for drive in drives):
        raise EdgecountError("the surveys have no row marks. Leave out --rows marks.")
    located = [drive.fixes for drive in drives if len(drive.fixes)]
    ground = Ground(*located[0][len(located[0]) // 2, 1:]) if located else None
    tracks = [track for drive in drives if ground for track in tracks_of(drive, ground)]
    if rows not in ROW_SOURCES:
        if not (ground and tracks):
            raise EdgecountError(f"the surveys have no GPS track to lay over {rows}.")
        blocks = given_blocks(Path(rows), ground, tracks, spacing_m, row_field)
    else:
        blocks = find_blocks(tracks, spacing_m)
        blocks.sort(key=lambda block: np.mean([row.at(np.zeros(1)).real for row in block.rows]))
        for number, block in enumerate(blocks, 1):
            block.name = str(number)
        if rows == "marks" and blocks:
            blocks = marked_blocks(blocks, spacing_m)
    placed = {track.drive for track in tracks} if blocks else set()
    return blocks + unplaced_blocks([d for d in drives if d not in placed], earlier), tracks, ground
