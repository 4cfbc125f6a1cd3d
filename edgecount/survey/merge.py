"""Adding the survey of one pass, which was made elsewhere, to another."""

import sqlite3
from contextlib import closing
from pathlib import Path

from edgecount.survey.store import reading
from edgecount.survey.writer import SurveyWriter

_BY_DRIVE, _BY_PASS = ("fixes", "marks"), ("fruit", "looks", "gaps", "notes", "keyframes")


def merge_part(writer: SurveyWriter, part: Path) -> None:
    def change(survey: sqlite3.Connection) -> None:
        with reading(part) as other:

            def copy(table: str, *first: object) -> int:
                """With its first columns replaced. Returns the last row's id."""
                with closing(survey.cursor()) as cursor:
                    for row in other.execute(f"SELECT * FROM {table}"):
                        if table == "keyframes" and (why := writer.refuses_keyframe(len(row[-1]))):
                            note = *first, f"keyframes stop, since {why}", row[2]
                            cursor.execute("INSERT OR IGNORE INTO notes VALUES (?, ?, ?)", note)
                            break
                        places = ", ".join("?" * len(row))
                        cursor.execute(
                            f"INSERT INTO {table} VALUES ({places})", (*first, *row[len(first) :])
                        )
                    return cursor.lastrowid or 0

            ((key,),) = other.execute("SELECT key FROM drives")
            if not survey.execute("SELECT 1 FROM drives WHERE key = ?", (key,)).fetchone():
                drive = copy("drives", None)
                copy("runs", None, drive)
                pass_id = copy("passes", None, drive)
                for table in _BY_DRIVE + _BY_PASS:
                    copy(table, drive if table in _BY_DRIVE else pass_id)

    writer.submit(change)
    writer.commit()
    writer.check()
