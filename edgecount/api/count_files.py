"""The files that `count` writes: marked pictures, tables and pre-labels."""

import logging
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np

from edgecount.common import drawing
from edgecount.common.choices import Overlay
from edgecount.common.csv_files import csv_bytes
from edgecount.common.errors import EdgecountError
from edgecount.common.files import write_whole, writing_together
from edgecount.common.output_paths import check_output_path, check_table_path
from edgecount.runtime.card import Card
from edgecount.runtime.photo_count import PhotoCount
from edgecount.runtime.result import Found
from edgecount.scanning.photos import CountedPhoto, Photo
from edgecount.sources.folders import MARKED_ENDING
from edgecount.sources.photos import read_photo

_log = logging.getLogger(__name__)

_PHOTOS_TO_CORRECT = 10


def rounded_points(found: Found) -> np.ndarray:
    """Gives (N, 3): each object's x, y and score, as they are printed."""
    return np.column_stack([found.points_xy.round(1), found.scores.astype(float).round(3)])


class CountFiles:
    """A context manager. Its tables are written however the block ends, with the photos so far."""

    def __init__(
        self,
        card: Card,
        out: Path | None,
        draw: Overlay,
        csv: Path | None,
        points_csv: Path | None,
        labels: Path | None,
    ) -> None:
        """Takes `count`'s arguments of these names, and checks that their files can be written."""
        check_output_path(labels, ".json", ".xml")
        if labels and labels.exists():
            raise EdgecountError("it exists, and may hold corrections. Give a new name.", labels)
        check_table_path(csv)
        check_table_path(points_csv)
        if out:
            out.mkdir(parents=True, exist_ok=True)
        self._card = card
        self._out = out
        self._draw = draw
        self._csv = csv
        self._points_csv = points_csv
        self._labels = labels
        self._rows: list[tuple[str | None, int | None, str]] = []
        self._points: list[tuple[str, np.ndarray]] = []
        self._predicted: list[tuple[Photo, PhotoCount]] = []
        self._marked: set[str] = set()

    def add(self, counted: CountedPhoto) -> Path | None:
        """Takes a photo's count, and gives the path of its marked picture if it writes one."""
        photo, found = counted.photo, counted.seen.found
        self._rows.append((str(photo.path), found.count, ""))
        if self._points_csv:
            self._points.append((str(photo.path), rounded_points(found)))
        if self._labels:
            self._predicted.append(
                (photo, counted.seen._replace(found=replace(found, density=None)))
            )
        if not self._out:
            return None
        bgr = read_photo(photo.path) if counted.bgr is None else counted.bgr.copy()
        return self._mark(self._out / photo.short_name, bgr, found)

    def add_failure(self, error: EdgecountError) -> None:
        """Takes the error of a photo or a folder, which gets a row with no count."""
        self._rows.append((error.source, None, error.problem))

    def __enter__(self) -> None:
        pass

    def __exit__(self, interruption: object, *_: object) -> None:
        if not self._rows:
            return
        with writing_together() as write:
            if self._csv:
                write(self._csv, csv_bytes(("source", "count", "error"), self._rows))
            if self._points_csv:
                write(self._points_csv, csv_bytes(("image", "x", "y", "score"), self._point_rows()))
        if interruption and (self._csv or self._points_csv):
            _log.warning("It did not finish. The table has the first %d photo(s).", len(self._rows))
        if self._labels and self._predicted and not interruption:  # they are never replaced
            self._write_labels(self._labels)

    def _point_rows(self) -> Iterator[tuple[object, ...]]:
        for source, points in self._points:
            for point in points.tolist() or [("", "", "")]:
                yield source, *point

    def _mark(self, like: Path, bgr: np.ndarray, found: Found) -> Path:
        path, copies = like.with_suffix(MARKED_ENDING), 1
        while str(path).casefold() in self._marked:  # memory cards ignore letter case
            copies += 1
            path = like.with_suffix(f".{copies}{MARKED_ENDING}")
        self._marked.add(str(path).casefold())
        if self._draw == "density" and found.density:
            drawing.draw_density(bgr, found.density.cells, found.density.cell_px)
        elif found.boxes_xyxy is not None:
            drawing.draw_boxes(bgr, found.boxes_xyxy)
        else:
            drawing.draw_points(bgr, found.points_xy)
        drawing.draw_caption(bgr, f"{found.count} in {like.name}")
        drawing.save_picture(path, bgr)
        return path

    def _write_labels(self, path: Path) -> None:
        from edgecount.modelling.labels.prelabels import Predicted, as_coco, as_cvat

        short_names = {photo.short_name for photo, _ in self._predicted}
        are_distinct = len(short_names) == len(self._predicted)
        photos = [
            Predicted(
                (p.short_name if are_distinct else p.path).as_posix(), count.size_wh, count.found
            )
            for p, count in self._predicted
        ]
        as_format = as_coco if path.suffix.lower() == ".json" else as_cvat
        write_whole(path, as_format(photos, self._card.classes, self._card.name))
        _log.info(
            "%s has the model's labels. Correct these first, for the most doubtful objects:", path
        )
        most_doubtful = sorted(self._predicted, key=lambda one: -one[1].doubtful)
        for photo, count in most_doubtful[:_PHOTOS_TO_CORRECT]:
            _log.info("%7d  %s", count.doubtful, photo.path)
