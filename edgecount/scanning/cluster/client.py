"""Running a job for each file on a Dask cluster, and remembering what is finished.

Dask itself gives a lost worker's files to another.
"""

import hashlib
import json
import logging
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import CancelledError
from pathlib import Path
from typing import Any, NamedTuple

from distributed import Client, KilledWorker

from edgecount.common.errors import EdgecountError, user_error
from edgecount.common.files import write_whole
from edgecount.common.version import __version__
from edgecount.runtime.store import finished_folder

_log = logging.getLogger(__name__)

_AHEAD = 500
_CONNECT_S = 10


class Job(NamedTuple):
    """A call for a worker to make."""

    function: Callable[..., Any]
    """Gives JSON values, or bytes, which are not remembered."""
    arguments: tuple[Any, ...]
    files: list[Path]
    """If one of them changes, the job is done again."""


def _key(job: Job) -> str:
    stamps = [
        (str(path.absolute()), path.stat().st_size, path.stat().st_mtime_ns) for path in job.files
    ]
    text = ascii((__version__, job.function.__name__, job.arguments, stamps))
    return hashlib.sha256(text.encode()).hexdigest()[:32]


def _remembered(path: Path) -> Any:
    try:
        return json.loads(path.read_bytes())
    except (FileNotFoundError, ValueError):
        return None


def _attempt(version: str, function: Callable[..., Any], *arguments: Any) -> Any:
    """On a worker. A bad file is a result, and not a reason to retry."""
    try:
        if version != __version__:
            raise EdgecountError(f"a worker has edgecount {__version__}, and this is {version}.")
        return function(*arguments)
    except EdgecountError as error:
        return error
    except OSError as error:
        return EdgecountError(f"a worker cannot read it: {error.strerror}.", error.filename)


class Cluster:
    """A connection to a Dask scheduler."""

    def __init__(self, address: str) -> None:
        try:
            self._client = Client(address, timeout=_CONNECT_S, set_as_default=False)
        except (OSError, ValueError) as error:
            raise EdgecountError(f"no Dask scheduler answers at {address} ({error}).") from error
        self._skipped = 0
        if not self._client.nthreads():
            _log.info("The cluster has no workers yet. Waiting for one.")

    def results(self, jobs: Iterable[Job]) -> Iterator[Any]:
        """Gives the results in the jobs' order.

        One that failed gives its error, and is tried again next time.
        """
        waiting: deque[Callable[[], Any]] = deque()
        for job in jobs:
            waiting.append(self._start(job))
            if len(waiting) > _AHEAD:
                yield waiting.popleft()()
        while waiting:
            yield waiting.popleft()()

    def _start(self, job: Job) -> Callable[[], Any]:
        try:
            key = _key(job)
        except OSError as error:
            failure = user_error(error)
            return lambda: failure
        path = finished_folder() / key[:2] / f"{key}.json"
        if (known := _remembered(path)) is not None:
            self._skipped += 1
            return lambda: known
        future = self._client.submit(
            _attempt, __version__, job.function, *job.arguments, pure=False
        )

        def finish() -> Any:
            try:
                result = future.result()
            except KilledWorker:
                return EdgecountError("every worker that tried it has died.")
            except (CancelledError, OSError) as error:
                raise EdgecountError(
                    "the scheduler is gone. Repeat the command: finished files are skipped."
                ) from error
            if not isinstance(result, EdgecountError | bytes):
                write_whole(path, json.dumps(result).encode())
            return result

        return finish

    def close(self) -> None:
        """Leaves the cluster, which goes on running."""
        if self._skipped:
            _log.info("%d file(s) were finished by an earlier run.", self._skipped)
        self._client.close()
