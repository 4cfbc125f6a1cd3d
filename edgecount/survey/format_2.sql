-- What format 2 adds to format 1. It stays as it is when schema.sql moves on.

ALTER TABLE fruit ADD COLUMN size_px REAL;
ALTER TABLE fruit ADD COLUMN relative_depth REAL;
ALTER TABLE fruit ADD COLUMN left_out TEXT;
ALTER TABLE looks ADD COLUMN unfamiliar INTEGER;

CREATE TABLE settings (
    pass INTEGER NOT NULL, run INTEGER NOT NULL, settings TEXT NOT NULL, PRIMARY KEY (pass, run)
);
CREATE TABLE pieces (
    pass INTEGER NOT NULL, position INTEGER NOT NULL,
    name TEXT NOT NULL, size INTEGER NOT NULL, digest TEXT NOT NULL, PRIMARY KEY (pass, position)
) WITHOUT ROWID;
CREATE INDEX pieces_by_digest ON pieces (digest);
CREATE TABLE snapshots (
    pass INTEGER PRIMARY KEY, tracker TEXT NOT NULL, version INTEGER NOT NULL,
    totals TEXT NOT NULL, detector TEXT NOT NULL, state BLOB NOT NULL
);
CREATE TABLE snapshot_parts (
    key INTEGER PRIMARY KEY, pass INTEGER NOT NULL, counted TEXT NOT NULL, arrays BLOB NOT NULL
);
