"""Rows in and out of SQLite by the names of their columns."""

import itertools
import sqlite3
from collections.abc import Iterable, Mapping
from typing import Any, Literal, TypeVar

Record = TypeVar("Record", bound=tuple[Any, ...])
OnConflict = Literal["ABORT", "IGNORE", "REPLACE"]

COUNTED_FRUIT = "fruit WHERE left_out ISNULL"
"""What follows FROM in any query of the fruit that is counted."""


def insert(
    database: sqlite3.Connection,
    table: str,
    values: Mapping[str, object],
    on_conflict: OnConflict = "ABORT",
) -> int | None:
    """Adds one row, and gives its id, or None if it was there and is ignored."""
    cursor = database.execute(_insertion(table, list(values), on_conflict), list(values.values()))
    return cursor.lastrowid if cursor.rowcount else None


def insert_records(
    database: sqlite3.Connection, table: str, owner: Mapping[str, int], records: Iterable[Any]
) -> None:
    """Adds or replaces a row for each named tuple. `owner` gives their pass or drive."""
    for names, alike in itertools.groupby(records, lambda record: record._fields):
        statement = _insertion(table, [*owner, *names], "REPLACE")
        database.executemany(statement, ((*owner.values(), *record) for record in alike))


def _insertion(table: str, columns: list[str], on_conflict: OnConflict) -> str:
    places = ", ".join("?" * len(columns))
    return f"INSERT OR {on_conflict} INTO {table} ({', '.join(columns)}) VALUES ({places})"


def select_records(
    database: sqlite3.Connection, kind: type[Record], rest: str, *values: object
) -> list[Record]:
    """Gives named tuples from the columns that their fields name. `rest` follows FROM."""
    named: Any = kind
    query = f"SELECT {', '.join(named._fields)} FROM {rest}"
    return list(map(named._make, database.execute(query, values)))


def select_value(database: sqlite3.Connection, query: str, *values: object) -> Any:
    """Gives the one value that the query selects, or None if it finds no row."""
    row = database.execute(query, values).fetchone()
    return None if row is None else row[0]
