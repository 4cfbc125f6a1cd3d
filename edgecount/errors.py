"""Errors that a user can put right. Any other exception is a bug, and keeps its traceback."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from pydantic import ValidationError


class EdgecountError(Exception):
    """The message says what was found, what was expected and what to do."""


def first_problem(error: "ValidationError") -> str:
    """Where a file first departs from its format, in one line."""
    problem = error.errors()[0]
    return f"{'.'.join(map(str, problem['loc'])) or 'the file'}: {problem['msg']}"
