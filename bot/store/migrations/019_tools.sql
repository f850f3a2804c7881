-- Each person's time zone, as their surface last gave it.
CREATE TABLE time_zones (person TEXT PRIMARY KEY, name TEXT NOT NULL, offset_s INTEGER NOT NULL) WITHOUT ROWID;

-- The contents of files that a thread's model has read or written, by absolute path.
CREATE TABLE seen_files (
    thread INTEGER NOT NULL REFERENCES threads ON DELETE CASCADE,
    path TEXT NOT NULL,
    digest INTEGER NOT NULL,
    PRIMARY KEY (thread, path, digest)
) WITHOUT ROWID;
