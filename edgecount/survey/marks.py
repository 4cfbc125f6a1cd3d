"""The row marks of a unit's live drive: reading them, and putting them right."""

import sqlite3

from edgecount.survey.drive import LIVE
from edgecount.survey.writer import SurveyWriter

_OF_THE_UNIT = f"drive IN (SELECT id FROM drives WHERE key = '{LIVE}')"


def row_names(survey: sqlite3.Connection) -> list[str]:
    """In the order that they were driven. A row that was driven again is there again."""
    query = f"SELECT name FROM marks WHERE {_OF_THE_UNIT} ORDER BY time_s, rowid"
    return [name for (name,) in survey.execute(query)]


def remove_last_mark(writer: SurveyWriter) -> None:
    """The fruit since then goes back to the row before."""
    last = f"SELECT rowid FROM marks WHERE {_OF_THE_UNIT} ORDER BY time_s DESC, rowid DESC LIMIT 1"
    writer.now(f"DELETE FROM marks WHERE rowid = ({last})")


def rename_mark(writer: SurveyWriter, index: int, name: str) -> None:
    """`index` is its place in `row_names`."""
    one = f"SELECT rowid FROM marks WHERE {_OF_THE_UNIT} ORDER BY time_s, rowid LIMIT 1 OFFSET ?"
    writer.now(f"UPDATE marks SET name = ? WHERE rowid = ({one})", (name, index))
