"""How long work tells its caller how far it has come."""

from collections.abc import Callable

Progress = Callable[[float, str], None]
"""Gets the share that is done, from 0 to 1, and a short note, which may be empty."""


def ignore(*_: object) -> None:
    """Does nothing. It is the default of every callback."""


def part_of(progress: Progress, index: int, parts: int) -> Progress:
    """Gives the callback for one of several equal parts of the work, counted from 0."""
    return lambda share, note: progress((index + share) / parts, note)
