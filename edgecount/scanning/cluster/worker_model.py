"""The model that a cluster's workers count with, which must be this machine's own."""

import threading
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from edgecount.common import defaults
from edgecount.common.choices import BackendName, PeakFinder, Precision
from edgecount.common.errors import EdgecountError
from edgecount.runtime.counter import Counter
from edgecount.runtime.model import open_model, shipped_names

_loaded = threading.local()


@dataclass(frozen=True)
class WorkerModel:
    """The arguments of `Counter.load` for a worker, and the hash that its model must have."""

    model: str
    sha256: str
    backend: BackendName
    precision: Precision | None
    finder: PeakFinder = defaults.PEAK_FINDER
    brief: bool = False

    @classmethod
    def of(cls, model: str | Path, **options: Any) -> "WorkerModel":
        """Names this machine's model so that a worker in another folder finds it."""
        where = model if model in shipped_names() else Path(model).absolute()
        return cls(str(where), open_model(model).identity, **options)

    def counter(self) -> Counter:
        """Gives this thread's own counter. Between them, a worker's threads use its cores."""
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
