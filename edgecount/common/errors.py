"""Errors that a user can put right. Any other exception is a bug, and keeps its traceback."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from pydantic import ValidationError

Source = str | os.PathLike[str]


class EdgecountError(Exception):
    """Something that the user can put right.

    Attributes:
        problem: What was found, what was expected, and what to do.
        source: The file, folder, camera or model at fault, or None if no single one is.
    """

    def __init__(self, problem: str, source: Source | None = None) -> None:
        super().__init__(problem)
        self.problem = problem
        self.source = None if source is None else os.fspath(source)

    def __str__(self) -> str:
        return self.problem if self.source is None else f"{self.source}: {self.problem}"


class UsageError(EdgecountError):
    """An argument is out of its range, or does not go with another."""


class IncompleteError(EdgecountError):
    """Some sources failed, and the others were counted. `source` is the first that failed.

    Attributes:
        failures: The error of each source that failed.
        results: The results of the others.
    """

    def __init__(self, failures: Sequence[EdgecountError], results: Sequence[Any]) -> None:
        others = f" {len(failures) - 1} more failed too." if len(failures) > 1 else ""
        super().__init__(failures[0].problem + others, failures[0].source)
        self.failures = list(failures)
        self.results = list(results)

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.failures, self.results)


def user_error(error: EdgecountError | OSError) -> EdgecountError:
    """Gives the operating system's error as one of ours, with its file as the source."""
    if isinstance(error, EdgecountError):
        return error
    if error.filename and error.strerror:
        return EdgecountError(f"{error.strerror}.", str(error.filename))
    return EdgecountError(str(error))


def failure_of(source: Source, error: EdgecountError | OSError) -> EdgecountError:
    """Gives `error` as a failure of `source`. If another file was at fault, it is still named."""
    error = user_error(error)
    if error.source is not None and os.path.abspath(error.source) == os.path.abspath(source):
        return EdgecountError(error.problem, source)
    return EdgecountError(str(error), source)


@contextmanager
def blaming(source: Source) -> Iterator[None]:
    """Raises any error in the block as a failure of `source`."""
    try:
        yield
    except (EdgecountError, OSError) as error:
        raise failure_of(source, error) from error


def refuse_if(is_wrong: object, problem: str) -> None:
    """Raises a `UsageError` that says `problem`, if the arguments are wrong."""
    if is_wrong:
        raise UsageError(problem)


def first_problem(error: "ValidationError") -> str:
    """Says in one line where a file first departs from its format."""
    problem = error.errors()[0]
    return f"{'.'.join(map(str, problem['loc'])) or 'the file'}: {problem['msg']}"
