"""Scanning a video, a folder or a survey's keyframes, and keeping it in a survey only once."""

import logging
from collections.abc import Generator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from edgecount.common.errors import EdgecountError, failure_of
from edgecount.common.progress import Progress, ignore, part_of
from edgecount.scanning.copies import Fingerprint, earlier_pass, fingerprint_of
from edgecount.scanning.detectors import Detector
from edgecount.scanning.file_passes import FilePass
from edgecount.scanning.frame_files import FrameFiles
from edgecount.scanning.gps_logs import own_drive_log, read_drive_log
from edgecount.scanning.keyframes import KeyframeSource
from edgecount.scanning.models import LoadedModels
from edgecount.scanning.odometer import Odometer
from edgecount.scanning.one_pass import run_pass
from edgecount.scanning.recorder import PassRecorder
from edgecount.scanning.result import PassOutcome, ScannedPass, ScanResult, Step, by_class_name
from edgecount.scanning.settings import ScanSettings
from edgecount.sources.frames import FrameSource
from edgecount.survey.drive_writer import DriveWriter
from edgecount.survey.pass_writer import PassWriter
from edgecount.survey.records import DriveLog, track_digest
from edgecount.survey.stored_passes import StoredPass, remove_pass
from edgecount.survey.writer import SurveyWriter
from edgecount.tracking.interface import Fruit
from edgecount.tracking.row_counter import RowCounter

_log = logging.getLogger(__name__)

_PROGRESS_EVERY_FRAMES = 10


class OpenedPass(NamedTuple):
    """A pass's frames, with all else that a survey keeps of where they came from."""

    source: FrameSource
    fingerprint: Fingerprint
    log: DriveLog
    settings: ScanSettings


def open_pass(one: FilePass, source: FrameSource, detector: Detector | None) -> OpenedPass:
    """Reads the fingerprint and the GPS track of `source`, which is `one` opened."""
    if isinstance(source, KeyframeSource):
        placed_by = next(iter(source.stored.settings), {}).get("gps_placed_by")
        settings = replace(one.settings, gps_placed_by=placed_by)
        return OpenedPass(source, source.fingerprint(), source.stored.log, settings)
    if one.gps_log:
        log, placed_by = read_drive_log(one.gps_log, one.settings, source)
    else:
        log, placed_by = own_drive_log(source)
    settings = replace(
        one.settings,
        frame_rate=source.fps,
        gps_track=track_digest(log.positions),
        gps_placed_by=placed_by,
    )
    return OpenedPass(source, fingerprint_of(source, detector), log, settings)


def read_finished(
    writer: SurveyWriter, stored: StoredPass, name: str, classes: list[str], keeps_fruit: bool
) -> ScannedPass:
    """Gives a pass that the survey has whole, under that name."""
    finished = PassWriter(writer, stored.id)
    counts = by_class_name(classes, finished.count_by_class())
    result = ScanResult.from_json({**(finished.result or {}), "source": name, "classes": counts})
    return ScannedPass(result, finished.fruit() if keeps_fruit else [])


@dataclass(frozen=True)
class FileScanner:
    """Scans one recording after another."""

    models: LoadedModels
    writer: SurveyWriter | None = None
    frame_files: FrameFiles = FrameFiles()  # noqa: RUF009
    keeps_fruit: bool = False

    def scan(self, one: FilePass, progress: Progress = ignore) -> ScannedPass:
        """Scans that pass. If the survey has some or all of it, only the rest is scanned."""
        source = one.open()
        detector = self.models.detector_for(one.path)
        if not self.writer:
            return self._run(source, detector, one.settings, progress)
        return self.record(open_pass(one, source, detector), detector, progress)

    def record(self, opened: OpenedPass, detector: Detector, progress: Progress) -> ScannedPass:
        """Scans into the survey whatever it does not have of the pass."""
        assert self.writer is not None
        source, settings = opened.source, opened.settings.with_model(detector.record)
        if earlier := earlier_pass(self.writer, opened.fingerprint):
            settings.check_same(earlier.settings, self.writer.path)
            if earlier.is_finished:
                self.frame_files.refuse_a_part()
                _log.info("%s is in the survey, and is not added again.", source.name)
                classes = detector.record["classes"]
                return read_finished(self.writer, earlier, source.name, classes, self.keeps_fruit)
            earlier = self._to_carry_on(self.writer, earlier, source.name)
        fingerprint = opened.fingerprint
        key = earlier.drive_key if earlier else fingerprint.drive_key
        name = earlier.source if earlier else fingerprint.pass_name
        drive = DriveWriter(self.writer, key, detector.record, fingerprint.drive_uuid)
        drive.set_log(opened.log)
        pass_writer = drive.open_pass(
            name, settings.mount, settings.as_record(), fingerprint.pieces
        )
        recorder = PassRecorder(pass_writer, settings.mask, source.gaps)
        odometer = Odometer(opened.log.positions)
        return self._run(source, detector, settings, progress, recorder, odometer)

    def _to_carry_on(
        self, writer: SurveyWriter, stored: StoredPass, name: str
    ) -> StoredPass | None:
        """Gives the unfinished pass back, or removes it if another tracker left it."""
        if point := PassWriter(writer, stored.id).resume_point:
            if not RowCounter.can_restore(point.tracker):
                _log.info("%s was begun by another release's tracker, and is begun again.", name)
                remove_pass(writer, stored.id)
                return None
            self.frame_files.refuse_a_part()
            _log.info("%s: carrying on after frame %d.", name, point.tracker.totals.frames)
        return stored

    def _run(
        self,
        source: FrameSource,
        detector: Detector,
        settings: ScanSettings,
        progress: Progress,
        recorder: PassRecorder | None = None,
        odometer: Odometer | None = None,
    ) -> ScannedPass:
        fruit: list[Fruit] = []
        with self.frame_files.writing(fruit, source.fps) as write_step:

            def on_step(step: Step) -> None:
                write_step(step)
                if step.frame.number % _PROGRESS_EVERY_FRAMES == 0:
                    share = step.frame.number / source.length if source.length else 0.0
                    progress(min(share, 1.0), f"{step.tracker.count} so far")

            result = run_pass(
                source,
                detector,
                settings,
                matcher=self.models.matcher,
                recorder=recorder,
                odometer=odometer,
                on_step=on_step,
                on_fruit=fruit.append if self.keeps_fruit or self.frame_files.mot else None,
            )
        return ScannedPass(result, fruit)

    def scan_each(
        self, passes: Sequence[FilePass], progress: Progress
    ) -> Generator[PassOutcome, None, None]:
        """Gives each pass's outcome in turn. Only a survey that has failed ends them all."""
        for index, one in enumerate(passes):
            try:
                yield self.scan(one, part_of(progress, index, len(passes)))
            except (EdgecountError, OSError) as error:
                if self.writer:
                    self.writer.check()
                yield failure_of(one.path, error)
