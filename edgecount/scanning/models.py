"""What the user has chosen to detect and match with, and loading it."""

from collections.abc import Callable, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from edgecount.common import defaults
from edgecount.common.choices import BackendName, Precision, TrackerName
from edgecount.common.errors import refuse_if
from edgecount.runtime.counter import Counter
from edgecount.runtime.matcher import Matcher
from edgecount.scanning.detectors import Detector, GivenDetections, ModelDetector


class LoadedModels(NamedTuple):
    """The models of a scan, ready to run."""

    detector_for: Callable[[Path], Detector]
    """Gives the detector for the recording at that path."""
    matcher: Matcher | None = None
    """For the two methods that compare patches."""


@dataclass(frozen=True)
class ModelChoice:
    """`scan`'s and `eval`'s flags of the same names."""

    model: str | Path | None = None
    backend: BackendName = defaults.BACKEND
    precision: Precision | None = None
    detections: Path | None = None
    threshold: float | None = None
    matcher: str | Path = defaults.MATCHER

    def __post_init__(self) -> None:
        refuse_if(
            self.detections and self.model,
            "--detections takes the place of --model; give one of them.",
        )
        refuse_if(
            self.threshold and not self.detections,
            "--threshold is for --detections; a model has its own.",
        )

    def load_counter(self) -> Counter:
        """Loads the model that detects."""
        return Counter.load(self.model or defaults.SCAN_MODEL, self.backend, self.precision)

    def detections_of(self, path: Path) -> Path | None:
        """Gives the recording's file of detections. A relative path is first looked for in it."""
        if self.detections and (path / self.detections).is_file():
            return path / self.detections
        return self.detections

    def load(self, owned: ExitStack, paths: Sequence[Path], method: TrackerName) -> LoadedModels:
        """Loads what the recordings at `paths` need. `owned` closes it."""
        refuse_if(
            self.detections
            and len(paths) > 1
            and self.detections in map(self.detections_of, paths),
            "with several sources, --detections is a file inside each, such as det/det.txt.",
        )
        matcher = None
        if method != "memory":
            matcher = owned.enter_context(Matcher.load(self.matcher, self.backend, self.precision))
        if given := self.detections:
            return LoadedModels(
                lambda path: GivenDetections(self.detections_of(path) or given, self.threshold),
                matcher,
            )
        detector = ModelDetector(owned.enter_context(self.load_counter()))
        return LoadedModels(lambda path: detector, matcher)
