"""What `count` prints and writes."""

import logging
from dataclasses import replace
from pathlib import Path

import numpy as np

from edgecount.capture.photos import MARKED_ENDING
from edgecount.cli.output import check_csv_path, check_output_path, complain, print_json, printable
from edgecount.errors import EdgecountError
from edgecount.files import write_whole
from edgecount.runtime import marks
from edgecount.runtime.card import Card
from edgecount.runtime.photo_count import PhotoCount
from edgecount.runtime.result import Found
from edgecount.tables import write_csv

_log = logging.getLogger(__name__)

_TO_CORRECT = 10


class Report:
    def __init__(
        self,
        card: Card,
        as_json: bool,
        out: Path | None,
        draw: str,
        csv: Path | None,
        points_csv: Path | None,
        labels: Path | None,
    ) -> None:
        check_output_path(labels, ".json", ".xml")
        if labels and labels.exists():
            raise EdgecountError(f"{labels} exists, and may hold corrections. Give a new name.")
        self._labels, self._model, classes = labels, card.name, card.classes
        self._predicted: list[tuple[Path, Path, PhotoCount]] = []
        self._as_json, self._out, self._draw = as_json, out, draw
        self._csv, self._points_csv = check_csv_path(csv), check_csv_path(points_csv)
        self._rows: list[tuple[str, int | None, str]] = []
        self._points: list[tuple[str, np.ndarray]] = []
        self._marked: set[str] = set()
        self._classes, self._by_class = classes, np.zeros(len(classes), int)
        self.failures = 0
        if out:
            out.mkdir(parents=True, exist_ok=True)

    def add(
        self, source: Path, short_name: Path, counted: PhotoCount, bgr: np.ndarray | None
    ) -> None:
        found = counted.found
        points = np.column_stack([found.points_xy.round(1), found.scores.astype(float).round(3)])
        record = {"source": str(source), "count": found.count, "points": points.tolist()}
        if found.boxes_xyxy is not None and found.class_ids is not None:
            record["boxes"] = found.boxes_xyxy.round(1).tolist()
            record["classes"] = [self._classes[index] for index in found.class_ids]
        if found.density:
            record["density_sum"] = round(found.density.total, 2)
        record["doubtful"], record["flaw"] = counted.doubtful, counted.flaw
        if counted.flaw:
            _log.warning("%s is %s, so do not trust its count.", printable(source), counted.flaw)
        if self._labels:
            self._predicted.append(
                (source, short_name, counted._replace(found=replace(found, density=None)))
            )
        if self._out and bgr is not None:
            record["marked"] = str(self._mark(self._out / short_name, bgr, found))
        if self._as_json:
            print_json(record)
        else:
            if len(self._rows) == self.failures:
                print("  count  photo")
            print(f"{found.count:7}  {printable(source)}", flush=True)
        self._rows.append((str(source), found.count, ""))
        if found.class_ids is not None:
            np.add.at(self._by_class, found.class_ids, 1)
        if self._points_csv:
            self._points.append((str(source), points))

    def keep_order(self, given: list[Path]) -> None:
        """Of the arguments, in the table, although bad folders are found before any count."""

        def place(row: tuple[str, int | None, str]) -> int:
            return min(
                (order[p] for p in (Path(row[0]), *Path(row[0]).parents) if p in order), default=0
            )

        order = {path: index for index, path in reversed(list(enumerate(given)))}
        self._rows.sort(key=place)

    def add_failure(self, source: Path, error: Exception | str) -> None:
        reason = str(error).removeprefix(f"{source}: ")
        complain(f"{source}: {reason}")
        self._rows.append((str(source), None, reason))
        self.failures += 1

    def _mark(self, like: Path, bgr: np.ndarray, found: Found) -> Path:
        path, copies = like.with_suffix(MARKED_ENDING), 1
        while str(path).casefold() in self._marked:  # memory cards ignore letter case
            copies += 1
            path = like.with_suffix(f".{copies}{MARKED_ENDING}")
        self._marked.add(str(path).casefold())
        picture = bgr.copy()
        if self._draw == "density" and found.density:
            marks.draw_density(picture, found.density)
        elif found.boxes_xyxy is not None:
            marks.draw_boxes(picture, found.boxes_xyxy)
        else:
            marks.draw_points(picture, found.points_xy)
        marks.draw_caption(picture, f"{found.count} in {like.name}")
        marks.save_picture(path, picture)
        return path

    def _write_labels(self, path: Path) -> None:
        from edgecount.labels.prelabels import Predicted, as_coco, as_cvat

        distinct = len({name for _, name, _ in self._predicted}) == len(self._predicted)
        photos = [
            Predicted((name if distinct else source).as_posix(), counted.size_wh, counted.found)
            for source, name, counted in self._predicted
        ]
        written = as_coco if path.suffix.lower() == ".json" else as_cvat
        write_whole(path, written(photos, self._classes, self._model))
        _log.info(
            "%s has the model's labels. Correct these first, for the most doubtful objects:", path
        )
        for source, _, counted in sorted(self._predicted, key=lambda one: -one[2].doubtful)[
            :_TO_CORRECT
        ]:
            _log.info("%7d  %s", counted.doubtful, source)

    def finish(self) -> None:
        if self._labels and self._predicted:
            self._write_labels(self._labels)
        counts = [count for _, count, _ in self._rows if count is not None]
        if len(self._rows) > 1 and counts and not self._as_json:
            missing = f", without the {self.failures} that failed" if self.failures else ""
            print(f"{sum(counts):7}  in {len(counts)} of {len(self._rows)} photos{missing}")
        if len(self._classes) > 1 and counts and not self._as_json:
            for name, count in zip(self._classes, self._by_class, strict=True):
                print(f"{count:7}  of class {printable(name)}")
        if self._csv:
            write_csv(self._csv, ("source", "count", "error"), self._rows)
        if self._points_csv:
            rows = (
                (source, *point)
                for source, points in self._points
                for point in points.tolist() or [("", "", "")]
            )
            write_csv(self._points_csv, ("image", "x", "y", "score"), rows)
        if self._marked:
            _log.info("Marked pictures are in %s.", self._out)
        elif counts and not self._as_json:
            _log.info("To see what was counted, add --out FOLDER.")
