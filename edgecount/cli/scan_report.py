"""What `scan` prints and writes."""

import logging
from collections import Counter
from contextlib import ExitStack
from dataclasses import asdict
from pathlib import Path

import typer

from edgecount.capture.sequence import Sequence
from edgecount.capture.video import is_marked
from edgecount.cli.output import (
    check_csv_path,
    complain,
    print_json,
    printable,
    progress_bar,
    write_csv,
)
from edgecount.demo.drive_by import DriveBy
from edgecount.errors import EdgecountError
from edgecount.tracking import recorders
from edgecount.tracking.results import Fruit
from edgecount.tracking.scan import Detector, Method, Scan, ScanResult

_log = logging.getLogger(__name__)

_BREAKS_NAMED = 10
_COLUMNS = (
    "source",
    "id",
    "class",
    "first_frame",
    "last_frame",
    "detections",
    "best_frame",
    "x",
    "y",
    "score",
)


def demo_sequence() -> Sequence:
    row = DriveBy()
    _log.info("The row is synthetic and its motion simulated. It has %d apples.", row.true_count)
    return row


class ScanReport:
    def __init__(
        self, as_json: bool, csv: Path | None, mot: Path | None, video: Path | None
    ) -> None:
        self._as_json, self._video = as_json, video
        self._csv, self._mot = check_csv_path(csv), check_csv_path(mot)
        self._rows: list[tuple[object, ...]] = []
        self._counts: list[int] = []
        self.failures = 0
        if video and video.suffix.lower() not in recorders.VIDEO_CODECS:
            raise typer.BadParameter(f"--video must end in {' or '.join(recorders.VIDEO_CODECS)}.")
        if video and video.exists() and not is_marked(video):
            raise EdgecountError(f"{video} exists, and may be a recording. Give a new name.")

    def check_spares(self, sources: list[Path], detections: Path | None) -> None:
        """That no output would replace an input, or another output."""
        inputs = [source / detections for source in (Path(), *sources)] if detections else []
        taken = {path.resolve() for path in sources + inputs}
        for output in filter(None, (self._csv, self._mot, self._video)):
            if output.resolve() in taken or (output.name == "gt.txt" and output.exists()):
                raise EdgecountError(f"{output} is an input, or named twice. Give a new name.")
            taken.add(output.resolve())

    def scan(self, sequence: Sequence, detector: Detector, method: Method) -> None:
        fruit: list[Fruit] = []
        by_class: Counter[str] = Counter()

        def on_fruit(one: Fruit) -> None:
            by_class[detector.classes[one.class_id]] += 1
            if self._csv or self._mot:
                fruit.append(one)

        scan = Scan(sequence, detector, method, on_fruit)
        with ExitStack() as files, progress_bar("Scanning") as show:
            records = []
            if self._mot:
                records.append(files.enter_context(recorders.mot_tracks(self._mot, fruit)))
            if self._video:
                records.append(
                    files.enter_context(recorders.marked_video(self._video, sequence.fps))
                )
            for step in scan:
                for record in records:
                    record(step)
                if step.frame.number % 10 == 0:
                    share = step.frame.number / sequence.length if sequence.length else 0.0
                    show(min(share, 1.0), f"{step.tracker.count} so far")
        self._rows += [
            (
                sequence.name,
                f.track,
                detector.classes[f.class_id],
                *f[2:6],
                round(f.x_px, 1),
                round(f.y_px, 1),
                round(f.score, 3),
            )
            for f in sorted(fruit)
        ]
        self._print(scan.result, {name: by_class[name] for name in detector.classes})

    def _print(self, result: ScanResult, by_class: dict[str, int]) -> None:
        if self._as_json:
            print_json(asdict(result) | {"classes": by_class})
        else:
            if not self._counts:
                print("  count   frames  ms a frame  source")
            note = " (cut off)" if result.cut_off else " (incomplete)" if result.problems else ""
            print(
                f"{result.count:7} {result.frames:8} {result.ms_per_frame:11.1f}"
                f"  {printable(result.source)}{note}",
                flush=True,
            )
            for name, count in by_class.items() if len(by_class) > 1 else ():
                print(f"{count:7}  of class {printable(name)}")
        self._counts.append(result.count)
        if result.breaks:
            frames = ", ".join(map(str, result.breaks[:_BREAKS_NAMED]))
            _log.warning(
                "%s: the pictures do not overlap at %d break(s), before frame %s%s. Both sides are"
                " counted; fruit in between is not.",
                result.source,
                len(result.breaks),
                frames,
                " and on" if len(result.breaks) > _BREAKS_NAMED else "",
            )
        if result.row_behind:
            _log.info("%s: %d more are in the row behind.", result.source, result.row_behind)
        for problem in result.problems:
            complain(f"{result.source}: {problem}. The count is of what could be read.")
        self.failures += bool(result.problems)

    def add_failure(self, source: Path, error: Exception) -> None:
        complain(f"{source}: {str(error).removeprefix(f'{source}: ')}")
        self.failures += 1

    def finish(self) -> None:
        if len(self._counts) > 1 and not self._as_json:
            note = f", with {self.failures} failed or incomplete" if self.failures else ""
            print(f"{sum(self._counts):7}  in {len(self._counts)} passes{note}")
        if self._csv and self._counts:
            write_csv(self._csv, _COLUMNS, self._rows)
