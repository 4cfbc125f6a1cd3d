"""Names for the rows that a driver marks. The report takes one name twice as one row twice."""

import re
from collections.abc import Sequence

from edgecount.common.errors import EdgecountError

LONGEST_NAME = 40

_BEFORE_THE_FIRST_MARK = "unmarked"  # what the report calls that stretch
_LAST_NUMBER = re.compile(r"(.*?)([0-9]+)([^0-9]*)")


def _following(name: str) -> str:
    """B09 is followed by B10, 12A by 13A, and North by North 2."""
    if not (parts := _LAST_NUMBER.fullmatch(name)):
        return f"{name} 2"
    before, number, after = parts.groups()
    return f"{before}{int(number) + 1:0{len(number)}}{after}"


def next_name(done: Sequence[str]) -> str:
    """Counts up from the last row, past any name that is taken."""
    taken = {name.casefold() for name in done}
    name = _following(done[-1]) if done else "1"
    while name.casefold() in taken:
        name = _following(name)
    return name


def tidied(typed: str) -> str:
    """Gives a typed name without stray spaces or control characters, and cut to length."""
    name = " ".join("".join(c for c in typed if c.isprintable() or c.isspace()).split())
    if name.casefold() == _BEFORE_THE_FIRST_MARK:
        raise EdgecountError(f"The report keeps the name '{name}' for itself. Choose another.")
    return name[:LONGEST_NAME].strip()


def as_spelt_before(name: str, done: Sequence[str]) -> str:
    """Gives the name as an earlier row had it, if one did.

    A phone's capital letter must not make a second row of one that is driven again.
    """
    return next((old for old in done if old.casefold() == name.casefold()), name)
