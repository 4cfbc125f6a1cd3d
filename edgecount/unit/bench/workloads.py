"""What one frame's work is: for each kind of model, and for a whole scan."""

import itertools
import math
import tempfile
import threading
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from edgecount.common import defaults
from edgecount.common.choices import BackendName, Precision
from edgecount.common.errors import blaming
from edgecount.runtime.counter import Counter
from edgecount.runtime.matcher import Matcher, one_to_one
from edgecount.runtime.model import open_model
from edgecount.runtime.result import Found
from edgecount.runtime.runner import Runner
from edgecount.scanning.detectors import ModelDetector
from edgecount.scanning.one_pass import run_pass
from edgecount.scanning.result import Step
from edgecount.scanning.settings import ScanSettings
from edgecount.sources.frames import Frame, FrameSource
from edgecount.sources.photos import read_photo
from edgecount.sources.recordings import open_recording
from edgecount.synthetic.orchard import draw_scene

_FRAME_WH, _FRUIT_IN_VIEW, _RADIUS_PX = (1920, 1080), 100, 22
_MATCHED_FRUIT = 30
_CAMERA_WH, _CAMERA_RADIUS_PX, _STEP_PX = (1024, 768), 12, 32  # as scaled in hardware
_STAGES = ("resize", "copy", "inference", "decode")


AfterFrame = Callable[[Mapping[str, float]], bool]
"""Gets the seconds of a frame's stages outside the model, and says whether to go on."""


@dataclass(frozen=True)
class BenchSubject:
    """The model to time, and what it is run on."""

    model: str | Path
    backend: BackendName = defaults.BACKEND
    precision: Precision | None = None
    threads: int | None = None
    scan: bool = False
    source: Path | None = None
    """A photo, or for a scan a video, in place of synthetic frames."""


@dataclass(frozen=True)
class Workload:
    """A loaded model, and the frames' work for it."""

    runner: Runner
    run: Callable[[AfterFrame], None]
    """Does one frame after another, until the function that it is given says to stop."""
    frame_wh: tuple[int, int]
    described: str
    stages: tuple[str, ...] = _STAGES
    runs: int = 1
    """Of the graph, in one frame."""


@contextmanager
def open_workload(subject: BenchSubject) -> Iterator[Workload]:
    """Loads the subject's model, and prepares its frames."""
    loading = subject.model, subject.backend, subject.precision
    with ExitStack() as owned:
        if open_model(subject.model).card.task == "matcher" and not subject.scan:
            yield _matching(owned.enter_context(Matcher.load(*loading, subject.threads)), subject)
            return
        counter = owned.enter_context(Counter.load(*loading, threads=subject.threads))
        yield _scanning(counter, subject, owned) if subject.scan else _counting(counter, subject)


def _repeating(job: Callable[[], object]) -> Callable[[AfterFrame], None]:
    def run(after_frame: AfterFrame) -> None:
        job()
        while after_frame({}):
            job()

    return run


def _picture(subject: BenchSubject) -> np.ndarray:
    if subject.source:
        return read_photo(subject.source)
    return draw_scene(0, _FRAME_WH, _FRUIT_IN_VIEW, _RADIUS_PX).bgr


def _counting(counter: Counter, subject: BenchSubject) -> Workload:
    bgr, described = _picture(subject), str(subject.source or "synthetic")
    return Workload(
        counter, _repeating(lambda: counter.infer(bgr)), (bgr.shape[1], bgr.shape[0]), described
    )


def _matching(matcher: Matcher, subject: BenchSubject) -> Workload:
    bgr = _picture(subject)
    size_wh = bgr.shape[1], bgr.shape[0]
    boxes = draw_scene(0, _FRAME_WH, _FRUIT_IN_VIEW, _RADIUS_PX).boxes_xyxy[:_MATCHED_FRUIT]
    found = Found.from_boxes(boxes * (size_wh * 2) / (_FRAME_WH * 2))

    def match() -> object:
        patches = matcher.patches(bgr, found)
        return one_to_one(matcher.similarity(patches, patches), matcher.card.readout.threshold)

    described = f"{subject.source or 'synthetic'}, {found.count} fruit against {found.count}"
    runs = math.ceil(found.count**2 / len(matcher.backend.input))
    return Workload(matcher, _repeating(match), size_wh, described, runs=runs)


def _write_endless_row(path: Path) -> None:
    """Simulated motion past a scene whose last frame leads on to its first."""
    scene = draw_scene(0, _CAMERA_WH, _FRUIT_IN_VIEW, _CAMERA_RADIUS_PX).bgr
    writer = cv2.VideoWriter(
        str(path), cv2.CAP_FFMPEG, cv2.VideoWriter.fourcc(*"mp4v"), 30, _CAMERA_WH
    )
    for x in range(0, _CAMERA_WH[0], _STEP_PX):
        writer.write(np.roll(scene, -x, 1))
    writer.release()


class _Looped(FrameSource):
    """A recording again and again, until `stop` is set."""

    has_pictures = True

    def __init__(self, once: FrameSource, stop: threading.Event) -> None:
        super().__init__(once.name, once.info)
        self._once = once
        self._stop = stop
        self.decoding_s = 0.0
        """What the last frame took."""

    def frames(self) -> Iterator[Frame]:
        numbers = itertools.count(1)
        while True:
            started = time.perf_counter()
            for frame in self._once.frames():
                if self._stop.is_set():
                    return
                self.decoding_s = time.perf_counter() - started
                yield frame._replace(number=next(numbers), time_s=None)
                started = time.perf_counter()


def _scanning(counter: Counter, subject: BenchSubject, owned: ExitStack) -> Workload:
    source, described = subject.source, f"scan of {subject.source}"
    if source is None:
        source = Path(owned.enter_context(tempfile.TemporaryDirectory()), "row.mp4")
        _write_endless_row(source)
        described = f"scan of a synthetic row, simulated motion, {_FRUIT_IN_VIEW} fruit in view"
    with blaming(source):
        recording = open_recording(source)
        size_wh = next(recording.frames()).size_wh

    def run(after_frame: AfterFrame) -> None:
        stop = threading.Event()
        looped = _Looped(recording, stop)

        def on_step(step: Step) -> None:
            stages_s = {"matching": step.matching_s, "video": looped.decoding_s}
            if not (stop.is_set() or after_frame(stages_s)):
                stop.set()

        run_pass(looped, ModelDetector(counter), ScanSettings(), on_step=on_step)

    return Workload(counter, run, size_wh, described, ("video", *_STAGES, "matching"))
