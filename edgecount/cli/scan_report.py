"""What `scan` prints and writes."""

import logging
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import asdict
from pathlib import Path

import typer

from edgecount.capture.video import is_marked
from edgecount.cli.output import check_csv_path, complain, print_json, printable
from edgecount.errors import EdgecountError
from edgecount.tables import write_csv
from edgecount.tracking import recorders
from edgecount.tracking.results import Fruit
from edgecount.tracking.scan import ScanResult, Step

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


class Tally:
    """One pass's fruit by class, and the fruit itself only if a file needs it."""

    def __init__(self, classes: list[str], keeps_fruit: bool) -> None:
        self.classes, self._keeps_fruit = classes, keeps_fruit
        self.by_class = dict.fromkeys(classes, 0)
        self.fruit: list[Fruit] = []

    def add(self, fruit: Fruit) -> None:
        self.by_class[self.classes[fruit.class_id]] += 1
        if self._keeps_fruit:
            self.fruit.append(fruit)

    def of(self, fruit: list[Fruit]) -> "Tally":
        """A new one, as for a survey's fruit from all of its runs."""
        tally = Tally(self.classes, self._keeps_fruit)
        for one in fruit:
            tally.add(one)
        return tally


class ScanReport:
    def __init__(
        self, as_json: bool, csv: Path | None, mot: Path | None, video: Path | None
    ) -> None:
        self._as_json, self._video = as_json, video
        self._csv, self._mot = check_csv_path(csv), check_csv_path(mot)
        self._rows: list[tuple[object, ...]] = []
        self._counts: list[int] = []
        self.failures, self.keeps_fruit = 0, bool(csv or mot)
        if video and video.suffix.lower() not in recorders.VIDEO_CODECS:
            raise typer.BadParameter(f"--video must end in {' or '.join(recorders.VIDEO_CODECS)}.")
        if video and video.exists() and not is_marked(video):
            raise EdgecountError(f"{video} exists, and may be a recording. Give a new name.")

    def check_spares(
        self, sources: list[Path], detections: Path | None, survey: Path | None
    ) -> None:
        """That no output would replace an input, or another output."""
        inputs = [source / detections for source in (Path(), *sources)] if detections else []
        taken = {path.resolve() for path in sources + inputs}
        for output in filter(None, (self._csv, self._mot, self._video, survey)):
            if output.resolve() in taken or (output.name == "gt.txt" and output.exists()):
                raise EdgecountError(f"{output} is an input, or named twice. Give a new name.")
            taken.add(output.resolve())

    def check_can_resume(self) -> None:
        if self._mot or self._video:
            raise EdgecountError(
                "the survey has some of it already, so --mot and --video would miss that part."
                " Leave them out, or give a new --out."
            )

    @contextmanager
    def files(self, tally: Tally, fps: float | None) -> Iterator[Callable[[Step], None]]:
        """Gives a function that adds a step to the files that follow the frames."""
        with ExitStack() as files:
            records = []
            if self._mot:
                records.append(files.enter_context(recorders.mot_tracks(self._mot, tally.fruit)))
            if self._video:
                records.append(files.enter_context(recorders.marked_video(self._video, fps)))

            def record(step: Step) -> None:
                for one in records:
                    one(step)

            yield record

    def add(self, result: ScanResult, tally: Tally) -> None:
        self._rows += [
            (
                result.source,
                f.track,
                tally.classes[f.class_id],
                *f[2:6],
                round(f.x_px, 1),
                round(f.y_px, 1),
                round(f.score, 3),
            )
            for f in sorted(tally.fruit)
        ]
        self._print(result, tally.by_class)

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
        if result.gaps:
            lost_s = sum(end_s - start_s for start_s, end_s, _ in result.gaps)
            _log.warning(
                "%s: nothing was seen for %.0f s, in %d gap(s).",
                result.source,
                lost_s,
                len(result.gaps),
            )
        if result.dropped:
            _log.info("%s: %d frames gave way to newer ones.", result.source, result.dropped)
        if result.row_behind:
            _log.info("%s: %d more are in the row behind.", result.source, result.row_behind)
        for problem in result.problems:
            complain(f"{result.source}: {problem}. The count is of what could be read.")
        self.failures += bool(result.problems)

    def add_failure(self, source: Path | str, error: Exception) -> None:
        complain(f"{source}: {str(error).removeprefix(f'{source}: ')}")
        self.failures += 1

    def finish(self) -> None:
        if len(self._counts) > 1 and not self._as_json:
            note = f", with {self.failures} failed or incomplete" if self.failures else ""
            print(f"{sum(self._counts):7}  in {len(self._counts)} passes{note}")
        if self._csv and self._counts:
            write_csv(self._csv, _COLUMNS, self._rows)
