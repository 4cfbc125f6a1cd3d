"""Flags that take one value for all sources, or one for each."""

from collections.abc import Sequence
from typing import TypeVar

from edgecount.common.errors import refuse_if

T = TypeVar("T")


def one_each(flag: str, values: Sequence[T], sources: int, default: T) -> list[T]:
    """Gives a value for each source, from the none, one or one each that `flag` was given."""
    refuse_if(
        len(values) not in (0, 1, sources),
        f"--{flag} has {len(values)} values for {sources} source(s). Give one, or one each.",
    )
    return list(values) if len(values) > 1 else [values[0] if values else default] * sources
