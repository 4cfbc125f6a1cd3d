"""Scanning the built-in synthetic row and block, as a user's own would be."""

import logging
import time
from pathlib import Path

from edgecount.common.progress import Progress, part_of
from edgecount.runtime.counter import Counter
from edgecount.scanning.copies import Fingerprint
from edgecount.scanning.detectors import ModelDetector
from edgecount.scanning.file_passes import FilePass
from edgecount.scanning.files import FileScanner, OpenedPass
from edgecount.scanning.models import LoadedModels
from edgecount.scanning.settings import ScanSettings
from edgecount.sources.frames import FrameSource
from edgecount.survey.records import DriveLog, Mount, Side
from edgecount.survey.writer import open_writer
from edgecount.synthetic.demo_row import DemoRow

_log = logging.getLogger(__name__)

_BLOCK_KEYFRAMES_MB = 100


class DemoPass(FilePass):
    """The synthetic row, in place of a file."""

    def open(self) -> FrameSource:
        """Draws the row."""
        row = DemoRow()
        _log.info(
            "The row is synthetic and its motion simulated. It has %d apples.", row.true_count
        )
        return row


DEMO_PASS = DemoPass(Path("synthetic-row"), "synthetic-row")


def survey_demo_block(
    counter: Counter, survey: Path, hand_counts: Path, progress: Progress
) -> None:
    """Scans the synthetic block into `survey`, unless it is there, and simulates hand counts."""
    from edgecount.synthetic.demo_block import (  # needs pyproj
        SPACING_M,
        DemoBlock,
        DemoBlockFootage,
    )

    block, detector = DemoBlock(), ModelDetector(counter)
    if not hand_counts.exists():
        block.write_hand_counts(hand_counts)
    positions = block.positions()
    log = DriveLog(positions, time.time() - positions[-1].time_s, clock="system")
    sides: tuple[Side, ...] = ("left", "right")
    with open_writer(survey, _BLOCK_KEYFRAMES_MB) as writer:
        scanner = FileScanner(LoadedModels(lambda path: detector), writer)
        for index, side in enumerate(sides):
            source = DemoBlockFootage(block, side)
            fingerprint = Fingerprint("synthetic block", source.name, [], side=side)
            settings = ScanSettings(zoom=1.0, mount=Mount(side, distance_m=SPACING_M / 2))
            opened = OpenedPass(source, fingerprint, log, settings)
            scanner.record(opened, detector, part_of(progress, index, len(sides)))
