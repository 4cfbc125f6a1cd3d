-- The survey, format version 2. docs/architecture.md describes it. Times are seconds along one drive.

-- One time axis: a video file, or all that a unit's live cameras recorded.
CREATE TABLE drives (id INTEGER PRIMARY KEY, key TEXT NOT NULL UNIQUE, uuid TEXT NOT NULL);

-- Each start of the program. UTC is utc_at_zero plus the drive's time, until the next run.
CREATE TABLE runs (
    id INTEGER PRIMARY KEY, drive INTEGER NOT NULL, start_s REAL NOT NULL,
    utc_at_zero REAL, clock TEXT, unit TEXT NOT NULL, model TEXT NOT NULL
);

-- What one camera saw of a drive. result is JSON, once a file has been scanned to its end.
CREATE TABLE passes (
    id INTEGER PRIMARY KEY, drive INTEGER NOT NULL, source TEXT NOT NULL,
    side TEXT NOT NULL, ahead_m REAL NOT NULL, aside_m REAL NOT NULL, distance_m REAL NOT NULL,
    frames INTEGER NOT NULL DEFAULT 0, dropped INTEGER NOT NULL DEFAULT 0,
    result TEXT, UNIQUE (drive, source, side)
);

-- A fruit is counted if left_out, the reason why it is not, is NULL. size_px and relative_depth,
-- which is 1 for the front row, are NULL where they were not measured.
CREATE TABLE fruit (
    pass INTEGER NOT NULL, track INTEGER NOT NULL, class_id INTEGER NOT NULL,
    first_frame INTEGER NOT NULL, last_frame INTEGER NOT NULL, detections INTEGER NOT NULL,
    best_frame INTEGER NOT NULL, time_s REAL NOT NULL, x_px REAL NOT NULL, y_px REAL NOT NULL,
    score REAL NOT NULL, size_px REAL, relative_depth REAL, left_out TEXT,
    PRIMARY KEY (pass, track)
) WITHOUT ROWID;

-- About five frames a second: how far the scene had moved, in picture widths, any flaw of the picture
-- or the mount, and whether the pictures were unfamiliar to the model, or NULL if it could not tell.
CREATE TABLE looks (
    pass INTEGER NOT NULL, frame INTEGER NOT NULL, time_s REAL NOT NULL,
    moved REAL NOT NULL, flaw TEXT, unfamiliar INTEGER, PRIMARY KEY (pass, frame)
) WITHOUT ROWID;

CREATE TABLE gaps (
    pass INTEGER NOT NULL, start_s REAL NOT NULL, end_s REAL NOT NULL, cause TEXT NOT NULL,
    PRIMARY KEY (pass, start_s)
) WITHOUT ROWID;

-- Of the antenna, in WGS 84.
CREATE TABLE fixes (
    drive INTEGER NOT NULL, time_s REAL NOT NULL, latitude REAL NOT NULL, longitude REAL NOT NULL,
    quality TEXT NOT NULL, PRIMARY KEY (drive, time_s)
) WITHOUT ROWID;

CREATE TABLE marks (drive INTEGER NOT NULL, time_s REAL NOT NULL, name TEXT NOT NULL);

-- points is JSON: [track, x, y] of each detection. Those that were counted are in fruit.
CREATE TABLE keyframes (
    pass INTEGER NOT NULL, frame INTEGER NOT NULL, time_s REAL NOT NULL,
    points TEXT NOT NULL, jpeg BLOB NOT NULL,
    PRIMARY KEY (pass, frame)
);

-- Why keyframes stop, where they do.
CREATE TABLE notes (pass INTEGER NOT NULL, text TEXT NOT NULL, time_s REAL NOT NULL, UNIQUE (pass, text));

-- What each pass was counted with in each run, as JSON.
CREATE TABLE settings (
    pass INTEGER NOT NULL, run INTEGER NOT NULL, settings TEXT NOT NULL, PRIMARY KEY (pass, run)
);

-- Samples of the files that a pass was read from, by which another copy of them is known.
CREATE TABLE pieces (
    pass INTEGER NOT NULL, position INTEGER NOT NULL,
    name TEXT NOT NULL, size INTEGER NOT NULL, digest TEXT NOT NULL, PRIMARY KEY (pass, position)
) WITHOUT ROWID;
CREATE INDEX pieces_by_digest ON pieces (digest);

-- What an unfinished pass needs to carry on. totals and detector are JSON. state and arrays are
-- NumPy's .npz, for that tracker and version alone. counted is JSON: the part's tracks in fruit.
CREATE TABLE snapshots (
    pass INTEGER PRIMARY KEY, tracker TEXT NOT NULL, version INTEGER NOT NULL,
    totals TEXT NOT NULL, detector TEXT NOT NULL, state BLOB NOT NULL
);
CREATE TABLE snapshot_parts (
    key INTEGER PRIMARY KEY, pass INTEGER NOT NULL, counted TEXT NOT NULL, arrays BLOB NOT NULL
);
