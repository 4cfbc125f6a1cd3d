"""Going on with the other sources when one fails, without letting that pass unseen."""

from collections.abc import Callable
from typing import Generic, TypeVar

from edgecount.common.errors import EdgecountError, IncompleteError

T = TypeVar("T")

OnError = Callable[[EdgecountError], None]


class Outcomes(Generic[T]):
    """Hands each result and failure to the caller's callbacks as it comes, and keeps them."""

    def __init__(
        self, on_result: Callable[[T], None], on_error: OnError | None, keeps_results: bool = True
    ) -> None:
        self._on_result = on_result
        self._on_error = on_error
        self._keeps_results = keeps_results
        self._results: list[T] = []
        self._unhandled: list[EdgecountError] = []

    def add(self, result: T) -> None:
        """Takes one source's result."""
        if self._keeps_results:
            self._results.append(result)
        self._on_result(result)

    def fail(self, error: EdgecountError) -> None:
        """Takes one source's failure."""
        (self._on_error or self._unhandled.append)(error)

    def results(self) -> list[T]:
        """Gives the results, or raises `IncompleteError` if a failure has gone to no callback."""
        if self._unhandled:
            raise IncompleteError(self._unhandled, self._results)
        return self._results
