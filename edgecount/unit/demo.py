"""Scanning the synthetic block into a survey, as a unit would."""

from collections.abc import Callable
from pathlib import Path

from edgecount.demo.block import SPACING_M, Block, BlockCamera
from edgecount.runtime.counter import Counter
from edgecount.survey.drive import Drive, Mount
from edgecount.survey.recorder import Recorder
from edgecount.survey.writer import open_writer
from edgecount.tracking.detectors import ModelDetector
from edgecount.tracking.scan import Method, Scan


def survey_demo_block(
    counter: Counter, survey: Path, hand_counts: Path, show: Callable[[float, str], None]
) -> None:
    """It carries on, or does nothing, if the survey is there already."""
    block = Block()
    if not hand_counts.exists():
        block.write_hand_counts(hand_counts)
    with open_writer(survey, 100) as writer:
        drive = Drive(writer, "synthetic block", ModelDetector(counter).record, {})
        drive.add_fixes(fixes := block.fixes())
        drive.follow_system_clock(fixes[-1][0])
        for done, mount in enumerate(
            Mount(side, distance_m=SPACING_M / 2) for side in ("left", "right")
        ):
            camera = BlockCamera(block, mount.side)
            recorder = Recorder(drive, camera.name, mount)
            if recorder.result is None:
                scan = Scan(
                    camera,
                    ModelDetector(counter, 1),
                    Method(),
                    recorder.on_fruit,
                    None,
                    recorder.memory,
                )
                for step in scan:
                    recorder(step)
                    show((done + (step.frame.time_s or 0) / fixes[-1][0]) / 2, camera.name)
                recorder.finish(scan.result)
