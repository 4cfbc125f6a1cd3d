"""What one frame's work is, for each kind of model."""

from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from edgecount.capture.photos import read_photo
from edgecount.demo.orchard import draw_scene
from edgecount.runtime.backends.choose import BackendName
from edgecount.runtime.card import Precision
from edgecount.runtime.counter import Counter
from edgecount.runtime.matcher import Matcher, one_to_one
from edgecount.runtime.model import open_model
from edgecount.runtime.result import Found
from edgecount.runtime.runner import Runner

_FRAME_WH = (1920, 1080)
_MATCHED_FRUIT = 30


class Workload(NamedTuple):
    runner: Runner
    job: Callable[[], object]
    described: dict[str, object]


def open_workload(
    model: str,
    image: Path | None,
    backend: BackendName,
    precision: Precision | None,
    threads: int | None,
) -> Workload:
    scene = draw_scene(0, _FRAME_WH, 100, 24)
    bgr = read_photo(image) if image else scene.bgr
    size_wh, source = [bgr.shape[1], bgr.shape[0]], str(image or "synthetic")
    if open_model(model).card.task != "matcher":
        counter = Counter.load(model, backend, precision, threads=threads)
        return Workload(counter, lambda: counter.look(bgr), {"frame": size_wh, "workload": source})
    matcher = Matcher.load(model, backend, precision, threads)
    found = Found.from_boxes(scene.boxes_xyxy[:_MATCHED_FRUIT] * (size_wh * 2) / (_FRAME_WH * 2))

    def match() -> object:
        patches = matcher.patches(bgr, found)
        return one_to_one(matcher.similarity(patches, patches), matcher.card.readout.threshold)

    workload = f"{source}, {found.count} fruit against {found.count}"
    return Workload(matcher, match, {"frame": size_wh, "workload": workload})
