-- The survey, format version 1. docs/survey.md describes it. Times are seconds along one drive.

-- One time axis: a video file, or all that a unit's live cameras recorded.
CREATE TABLE drives (id INTEGER PRIMARY KEY, key TEXT NOT NULL UNIQUE, uuid TEXT NOT NULL);

-- Each start of the program. UTC is utc_at_zero plus the drive's time, until the next run.
CREATE TABLE runs (
    id INTEGER PRIMARY KEY, drive INTEGER NOT NULL, start_s REAL NOT NULL,
    utc_at_zero REAL, clock TEXT, unit TEXT NOT NULL, model TEXT NOT NULL, settings TEXT NOT NULL
);

-- What one camera saw of a drive.
CREATE TABLE passes (
    id INTEGER PRIMARY KEY, drive INTEGER NOT NULL, source TEXT NOT NULL,
    side TEXT NOT NULL, ahead_m REAL NOT NULL, aside_m REAL NOT NULL, distance_m REAL NOT NULL,
    frames INTEGER NOT NULL DEFAULT 0, dropped INTEGER NOT NULL DEFAULT 0,
    result TEXT, memory BLOB, UNIQUE (drive, source, side)
);

CREATE TABLE fruit (
    pass INTEGER NOT NULL, track INTEGER NOT NULL, class_id INTEGER NOT NULL,
    first_frame INTEGER NOT NULL, last_frame INTEGER NOT NULL, detections INTEGER NOT NULL,
    best_frame INTEGER NOT NULL, time_s REAL NOT NULL, x_px REAL NOT NULL, y_px REAL NOT NULL,
    score REAL NOT NULL, PRIMARY KEY (pass, track)
) WITHOUT ROWID;

-- About five frames a second: how far the scene had moved, in picture widths, and any flaw.
CREATE TABLE looks (
    pass INTEGER NOT NULL, frame INTEGER NOT NULL, time_s REAL NOT NULL,
    moved REAL NOT NULL, flaw TEXT, PRIMARY KEY (pass, frame)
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

-- With passes.memory, what the tracker needs to carry on.
CREATE TABLE blocks (key INTEGER PRIMARY KEY, pass INTEGER NOT NULL, arrays BLOB NOT NULL);
