"""Prints whether a survey is whole, its fruit, and the UTC of each run's last frame."""

import json
import sqlite3
import sys

_RUNS = """
    WITH spans AS (SELECT *, lead(start_s, 1, 1e18) OVER (ORDER BY id) AS end_s FROM runs)
    SELECT utc_at_zero + (SELECT max(time_s) FROM looks WHERE time_s >= start_s AND time_s < end_s)
    FROM spans ORDER BY id"""

survey = sqlite3.connect(f"file:{sys.argv[1]}?mode=ro", uri=True, timeout=60)
survey.execute("BEGIN")
found = {
    "integrity": survey.execute("PRAGMA integrity_check").fetchone()[0],
    "last_looks_utc_s": [utc_s for (utc_s,) in survey.execute(_RUNS)],
    "fruit": survey.execute("SELECT count(*) FROM fruit").fetchone()[0],
}
print(json.dumps(found))
