"""What one frame's work is: for each kind of model, and for a whole scan."""

import itertools
import math
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from edgecount.capture.photos import read_photo
from edgecount.capture.sequence import Frame, Sequence, open_sequence
from edgecount.demo.orchard import draw_scene
from edgecount.errors import EdgecountError
from edgecount.runtime.backends.choose import BackendName
from edgecount.runtime.card import Precision
from edgecount.runtime.counter import Counter
from edgecount.runtime.matcher import Matcher, one_to_one
from edgecount.runtime.model import open_model
from edgecount.runtime.result import Found
from edgecount.runtime.runner import Runner
from edgecount.tracking.detectors import ModelDetector
from edgecount.tracking.scan import Method, Scan

_FRAME_WH, _FRUIT_IN_VIEW, _RADIUS_PX = (1920, 1080), 100, 22
_MATCHED_FRUIT = 30
_CAMERA_WH, _CAMERA_RADIUS_PX, _STEP_PX = (1024, 768), 12, 32  # as scaled in hardware
_STAGES = ("resize", "copy", "inference", "decode")


@dataclass(frozen=True)
class Subject:
    model: str
    backend: BackendName = "auto"
    precision: Precision | None = None
    threads: int | None = None
    scan: bool = False
    source: Path | None = None
    """A photo, or for a scan a video, in place of synthetic frames."""


@dataclass(frozen=True)
class Workload:
    runner: Runner
    job: Callable[[], object]
    frame_wh: tuple[int, int]
    described: str
    stages: tuple[str, ...] = _STAGES
    runs: int = 1
    """Of the graph, in one frame."""


@contextmanager
def open_workload(subject: Subject) -> Iterator[Workload]:
    loading = subject.model, subject.backend, subject.precision
    with ExitStack() as owned:
        if open_model(subject.model).card.task == "matcher" and not subject.scan:
            yield _matching(owned.enter_context(Matcher.load(*loading, subject.threads)), subject)
            return
        counter = owned.enter_context(Counter.load(*loading, threads=subject.threads))
        yield _scanning(counter, subject, owned) if subject.scan else _counting(counter, subject)


def _picture(subject: Subject) -> np.ndarray:
    if subject.source:
        return read_photo(subject.source)
    return draw_scene(0, _FRAME_WH, _FRUIT_IN_VIEW, _RADIUS_PX).bgr


def _counting(counter: Counter, subject: Subject) -> Workload:
    bgr, described = _picture(subject), str(subject.source or "synthetic")
    return Workload(counter, lambda: counter.look(bgr), (bgr.shape[1], bgr.shape[0]), described)


def _matching(matcher: Matcher, subject: Subject) -> Workload:
    bgr = _picture(subject)
    size_wh = bgr.shape[1], bgr.shape[0]
    boxes = draw_scene(0, _FRAME_WH, _FRUIT_IN_VIEW, _RADIUS_PX).boxes_xyxy[:_MATCHED_FRUIT]
    found = Found.from_boxes(boxes * (size_wh * 2) / (_FRAME_WH * 2))

    def match() -> object:
        patches = matcher.patches(bgr, found)
        return one_to_one(matcher.similarity(patches, patches), matcher.card.readout.threshold)

    described = f"{subject.source or 'synthetic'}, {found.count} fruit against {found.count}"
    runs = math.ceil(found.count**2 / len(matcher.backend.input))
    return Workload(matcher, match, size_wh, described, runs=runs)


def _write_endless_row(path: Path) -> None:
    """Simulated motion past a scene whose last frame leads on to its first."""
    scene = draw_scene(0, _CAMERA_WH, _FRUIT_IN_VIEW, _CAMERA_RADIUS_PX).bgr
    writer = cv2.VideoWriter(
        str(path), cv2.CAP_FFMPEG, cv2.VideoWriter.fourcc(*"mp4v"), 30, _CAMERA_WH
    )
    for x in range(0, _CAMERA_WH[0], _STEP_PX):
        writer.write(np.roll(scene, -x, 1))
    writer.release()


class _Looped(Sequence):
    has_pictures = True

    def __init__(self, once: Sequence) -> None:
        super().__init__(once.name, once.info)
        self._once, self.decoding_s = once, 0.0

    def frames(self) -> Iterator[Frame]:
        numbers = itertools.count(1)
        while True:
            started = time.perf_counter()
            for frame in self._once.frames():
                self.decoding_s = time.perf_counter() - started
                yield frame._replace(number=next(numbers), time_s=None)
                started = time.perf_counter()


def _scanning(counter: Counter, subject: Subject, owned: ExitStack) -> Workload:
    source, described = subject.source, f"scan of {subject.source}"
    if source is None:
        source = Path(owned.enter_context(tempfile.TemporaryDirectory()), "row.mp4")
        _write_endless_row(source)
        described = f"scan of a synthetic row, simulated motion, {_FRUIT_IN_VIEW} fruit in view"
    try:
        looped = _Looped(open_sequence(source))
    except EdgecountError as error:
        raise EdgecountError(f"{source}: {str(error).removeprefix(f'{source}: ')}") from error
    steps = owned.enter_context(closing(iter(Scan(looped, ModelDetector(counter), Method()))))

    def step() -> None:
        counter.stage_s["matching"] = next(steps).matching_s
        counter.stage_s["video"] = looped.decoding_s

    size_wh = next(steps).frame.size_wh
    return Workload(counter, step, size_wh, described, ("video", *_STAGES, "matching"))
