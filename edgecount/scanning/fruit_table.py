"""`scan --csv`: a row for each counted fruit."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from edgecount.common.csv_files import write_csv
from edgecount.common.progress import ignore
from edgecount.scanning.result import ScannedPass, ScanResult
from edgecount.tracking.interface import Fruit

_COLUMNS = (
    "source", "id", "class", "first_frame", "last_frame", "detections", "best_frame",
    "x", "y", "score", "size_px", "relative_depth",
)  # fmt: skip


def _rows(result: ScanResult, fruit: list[Fruit]) -> Iterator[tuple[object, ...]]:
    classes = list(result.classes)
    for one in sorted(fruit):
        yield (
            result.source,
            one.track,
            classes[one.class_id],
            one.first_frame,
            one.last_frame,
            one.detections,
            one.best_frame,
            round(one.x_px, 1),
            round(one.y_px, 1),
            round(one.score, 3),
            one.size_px,
            one.relative_depth,
        )


@contextmanager
def fruit_table(path: Path | None) -> Iterator[Callable[[ScannedPass], None]]:
    """Gives a function that adds a pass. However the block ends, the passes so far are written."""
    passes: list[ScannedPass] = []
    try:
        yield passes.append if path else ignore
    finally:
        if path and passes:
            write_csv(path, _COLUMNS, (row for one in passes for row in _rows(*one)))
