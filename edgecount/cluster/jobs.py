"""What a worker does with one file: what one process would do. Results travel as JSON values."""

import tempfile
import threading
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np

from edgecount.capture.mask import Mask
from edgecount.capture.photos import read_photo
from edgecount.capture.sequence import open_sequence
from edgecount.errors import EdgecountError
from edgecount.runtime.backends.choose import BackendName
from edgecount.runtime.card import Precision
from edgecount.runtime.counter import Counter
from edgecount.runtime.model import open_model, shipped_names
from edgecount.runtime.peaks import PeakFinder
from edgecount.runtime.photo_count import PhotoCount, count_photo
from edgecount.runtime.result import Density, Found
from edgecount.survey.drive import Mount
from edgecount.survey.writer import open_writer
from edgecount.tracking.detectors import ModelDetector
from edgecount.tracking.results import Fruit
from edgecount.tracking.scan import Method, Scan
from edgecount.unit.files import GpsLog, open_recorder

_ARRAYS = ("points_xy", "scores", "boxes_xyxy", "class_ids")
_loaded = threading.local()


@dataclass(frozen=True)
class Loading:
    model: str
    sha256: str
    backend: BackendName
    precision: Precision | None
    finder: PeakFinder = "fast"
    brief: bool = False

    @classmethod
    def of(cls, model: str, *settings: Any) -> "Loading":
        where = model if model in shipped_names() else str(Path(model).absolute())
        return cls(where, open_model(model).identity, *settings)

    def counter(self) -> Counter:
        """One for each of a worker's threads, which between them use its cores."""
        if getattr(_loaded, "key", None) != self:
            if open_model(self.model).identity != self.sha256:
                raise EdgecountError(
                    f"a worker's {self.model} is another model than this machine's."
                )
            _loaded.counter = Counter.load(
                self.model, self.backend, self.precision, self.finder, 1, self.brief
            )
            _loaded.key = self
        return _loaded.counter


def count_file(loading: Loading, path: Path, zoom: float | None) -> dict[str, Any]:
    found, size_wh, doubtful, flaw = count_photo(loading.counter(), read_photo(path), zoom)
    arrays = {name: getattr(found, name) for name in _ARRAYS}
    return {name: values.tolist() for name, values in arrays.items() if values is not None} | {
        "density_sum": found.density.total if found.density else None,
        "size_px": found.size_px,
        "size_wh": size_wh,
        "doubtful": doubtful,
        "flaw": flaw,
    }


def as_photo_count(result: dict[str, Any]) -> PhotoCount:
    """Without the density's map."""
    boxes, total = "boxes_xyxy" in result, result["density_sum"]
    found = Found(
        np.reshape(result["points_xy"], (-1, 2)),
        np.array(result["scores"]),
        None if total is None else Density(np.zeros((0, 0)), 0, total),
        np.reshape(result["boxes_xyxy"], (-1, 4)) if boxes else None,
        np.array(result["class_ids"], int) if boxes else None,
        result["size_px"],
    )
    return PhotoCount(found, tuple(result["size_wh"]), result["doubtful"], result["flaw"])


def scan_pass(
    loading: Loading, path: Path, zoom: float | None, colour: bool, mask: Mask | None
) -> dict[str, Any]:
    fruit: list[Fruit] = []
    detector = ModelDetector(loading.counter(), zoom)
    scan = Scan(open_sequence(path), detector, Method(use_colour=colour), fruit.append, mask)
    for _ in scan:
        pass
    return {"result": asdict(scan.result), "fruit": fruit}


def survey_pass(
    loading: Loading,
    path: Path,
    name: str,
    zoom: float | None,
    colour: bool,
    mask: Mask | None,
    mount: Mount,
    log: GpsLog | None,
    keyframes_mb: float,
) -> bytes:
    """A whole survey of this one pass."""
    sequence, detector = open_sequence(path), ModelDetector(loading.counter(), zoom)
    sequence.name = name
    with tempfile.TemporaryDirectory() as folder:
        with open_writer(part := Path(folder, "part"), keyframes_mb) as writer:
            recorder = open_recorder(writer, path, sequence, detector, mount, mask, log, zoom)
            scan = Scan(sequence, detector, Method(use_colour=colour), recorder.on_fruit, mask)
            for step in scan:
                recorder(step)
            recorder.finish(scan.result)
        return part.read_bytes()
