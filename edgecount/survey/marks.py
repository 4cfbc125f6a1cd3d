"""The row marks of a unit's live drive: reading them, and putting them right."""

from pathlib import Path

from edgecount.survey.records import LIVE
from edgecount.survey.store import reading
from edgecount.survey.writer import SurveyWriter

_OF_THE_UNIT = f"FROM marks WHERE drive IN (SELECT id FROM drives WHERE key = '{LIVE}')"
_IN_ORDER = f"{_OF_THE_UNIT} ORDER BY time_s, rowid"


def row_names(path: Path) -> list[str]:
    """Gives the rows in the order that they were driven. A row may be there twice."""
    with reading(path) as survey:
        return [row["name"] for row in survey.execute(f"SELECT name {_IN_ORDER}")]


def remove_last_mark(writer: SurveyWriter) -> None:
    """Removes the last mark, so that the fruit since then goes back to the row before."""
    last = f"SELECT rowid {_OF_THE_UNIT} ORDER BY time_s DESC, rowid DESC LIMIT 1"
    writer.now(lambda database: database.execute(f"DELETE FROM marks WHERE rowid = ({last})"))


def rename_mark(writer: SurveyWriter, index: int, name: str) -> None:
    """Renames the mark that is at `index` in `row_names`."""
    statement = (
        f"UPDATE marks SET name = ? WHERE rowid = (SELECT rowid {_IN_ORDER} LIMIT 1 OFFSET ?)"
    )
    writer.now(lambda database: database.execute(statement, (name, index)))
