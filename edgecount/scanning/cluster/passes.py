"""Scanning passes on a cluster, with the results and the survey that one process would give."""

import logging
import tempfile
from collections.abc import Generator, Sequence
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from edgecount.common.errors import EdgecountError, failure_of
from edgecount.common.progress import Progress
from edgecount.runtime.model import open_model
from edgecount.scanning.cluster.client import Cluster, Job
from edgecount.scanning.cluster.worker_model import WorkerModel
from edgecount.scanning.copies import earlier_pass
from edgecount.scanning.detectors import ModelDetector, model_record
from edgecount.scanning.file_passes import FilePass
from edgecount.scanning.files import FileScanner, open_pass, read_finished
from edgecount.scanning.models import LoadedModels
from edgecount.scanning.result import PassOutcome, ScannedPass, ScanResult
from edgecount.survey.stored_passes import copy_pass, remove_pass
from edgecount.survey.writer import SurveyWriter, open_writer
from edgecount.tracking.interface import Fruit

_log = logging.getLogger(__name__)


def _scanner(model: WorkerModel, writer: SurveyWriter | None) -> FileScanner:
    detector = ModelDetector(model.counter())
    return FileScanner(LoadedModels(lambda path: detector), writer, keeps_fruit=writer is None)


def _scan_pass(model: WorkerModel, one: FilePass) -> dict[str, Any]:
    """On a worker, scans the pass, and gives its result and its fruit."""
    result, fruit = _scanner(model, None).scan(one)
    return {"result": result.as_json(), "fruit": fruit}


def _survey_pass(model: WorkerModel, one: FilePass, keyframes_mb: float) -> bytes:
    """On a worker, scans the pass, and gives the file of a survey that holds only that."""
    with tempfile.TemporaryDirectory() as folder:
        with open_writer(part := Path(folder, "part"), keyframes_mb) as writer:
            _scanner(model, writer).scan(one)
        return part.read_bytes()


@dataclass(frozen=True)
class ClusterScanner:
    """Scans recordings on the Dask cluster at `address`, as `FileScanner` does here."""

    address: str
    model: WorkerModel
    writer: SurveyWriter | None
    keeps_fruit: bool

    def scan_each(
        self, passes: Sequence[FilePass], progress: Progress
    ) -> Generator[PassOutcome, None, None]:
        """Gives each pass's outcome, in the passes' order."""
        plans = list(map(self._plan, passes))
        with closing(Cluster(self.address)) as cluster:
            results = cluster.results(plan for plan in plans if isinstance(plan, Job))
            for number, (one, plan) in enumerate(zip(passes, plans, strict=True), 1):
                yield self._take(one, next(results)) if isinstance(plan, Job) else plan
                progress(number / len(passes), one.name)

    def _plan(self, one: FilePass) -> Job | PassOutcome:
        """Gives the job that the pass needs, or its outcome if that is known without one."""
        try:
            source = one.open()
            if not source.files:
                raise EdgecountError("a cluster takes videos and pictures.")
            if not self.writer:
                return Job(_scan_pass, (self.model, one.absolute()), source.files)
            if finished := self._finished(self.writer, one):
                _log.info("%s is in the survey, and is not added again.", one.name)
                return finished
            arguments = self.model, one.absolute(), self.writer.keyframes_mb
            return Job(_survey_pass, arguments, source.files)
        except (EdgecountError, OSError) as error:
            return self._failure(one, error)

    def _take(self, one: FilePass, done: Any) -> PassOutcome:
        try:
            if isinstance(done, EdgecountError):
                raise done
            if not self.writer:
                fruit = list(map(Fruit._make, done["fruit"]))
                return ScannedPass(ScanResult.from_json(done["result"]), fruit)
            if not self._finished(self.writer, one):  # as it is if a copy of it came just before
                with tempfile.TemporaryDirectory() as folder:
                    (part := Path(folder, "part")).write_bytes(done)
                    copy_pass(self.writer, part)
            return self._finished(self.writer, one) or EdgecountError(
                "it changed while it was being scanned. Repeat the command.", one.path
            )
        except (EdgecountError, OSError) as error:
            return self._failure(one, error)

    def _finished(self, writer: SurveyWriter, one: FilePass) -> ScannedPass | None:
        """Gives the pass if the survey has it whole. An unfinished one makes way for a worker's."""
        opened = open_pass(one, one.open(), None)
        if not (earlier := earlier_pass(writer, opened.fingerprint)):
            return None
        # Unless it is asked for, the precision is each worker's own choice.
        precision = self.model.precision or earlier.settings.get("precision")
        model = model_record(open_model(self.model.model).card, precision, None)
        opened.settings.with_model(model).check_same(earlier.settings, writer.path)
        if not earlier.is_finished:
            remove_pass(writer, earlier.id)
            return None
        return read_finished(writer, earlier, one.name, model["classes"], self.keeps_fruit)

    def _failure(self, one: FilePass, error: EdgecountError | OSError) -> EdgecountError:
        if self.writer:
            self.writer.check()  # a full disk ends them all
        return failure_of(one.path, error)
