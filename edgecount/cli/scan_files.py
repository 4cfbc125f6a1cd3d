"""`edgecount scan` on videos, folders and surveys."""

import logging
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import NamedTuple

from edgecount.capture.mask import Mask
from edgecount.capture.sequence import Sequence, passes_in
from edgecount.cli.output import progress_bar
from edgecount.cli.scan_report import ScanReport, Tally
from edgecount.demo.drive_by import DriveBy
from edgecount.errors import EdgecountError
from edgecount.survey.drive import Mount
from edgecount.survey.keyframes import KeyframeSequence, pass_ids
from edgecount.survey.recorder import Recorder
from edgecount.survey.store import is_survey
from edgecount.tracking.results import Fruit
from edgecount.tracking.scan import Detector, Method, Scan
from edgecount.unit.files import GpsLog

_log = logging.getLogger(__name__)

Pass = tuple[Path, Callable[[], Sequence]]


class FilePass(NamedTuple):
    source: Path
    open: Callable[[], Sequence]
    mount: Mount
    mask: Mask | None
    log: GpsLog | None


def _demo_sequence() -> Sequence:
    row = DriveBy()
    _log.info("The row is synthetic and its motion simulated. It has %d apples.", row.true_count)
    return row


def passes_of(sources: list[Path]) -> list[Pass]:
    """With no sources, the demo."""
    passes: list[Pass] = []
    for source, open_it in passes_in(sources).items():
        if is_survey(source):
            passes += [(source, partial(KeyframeSequence, source, n)) for n in pass_ids(source)]
        else:
            passes.append((source, open_it))
    if sources and not passes:
        raise EdgecountError(f"{sources[0]} has no frames.")
    return passes or [(Path("synthetic-row"), _demo_sequence)]


def scan_file(
    sequence: Sequence,
    detector: Detector,
    method: Method,
    mask: Mask | None,
    recorder: Recorder | None,
    report: ScanReport,
) -> None:
    tally, memory = (
        Tally(detector.classes, report.keeps_fruit),
        recorder.memory if recorder else None,
    )
    if recorder and (recorder.result or memory):
        report.check_can_resume()
    if recorder and recorder.result:
        _log.info("%s is in the survey, and is not added again.", sequence.name)
        report.add(replace(recorder.result, source=sequence.name), tally.of(recorder.fruit()))
        return

    def on_fruit(fruit: Fruit) -> None:
        tally.add(fruit)
        if recorder:
            recorder.on_fruit(fruit)

    scan = Scan(sequence, detector, method, on_fruit, mask, memory)
    with report.files(tally, sequence.fps) as record, progress_bar("Scanning") as show:
        for step in scan:
            record(step)
            if recorder:
                recorder(step)
            if step.frame.number % 10 == 0:
                share = step.frame.number / sequence.length if sequence.length else 0.0
                show(min(share, 1.0), f"{step.tracker.count} so far")
    if recorder:
        recorder.finish(scan.result)
    report.add(scan.result, tally.of(recorder.fruit()) if recorder else tally)
