-- Changes made without a workspace and not yet pushed: files laid over the commit `base`.
CREATE TABLE drafts (
    thread INTEGER NOT NULL REFERENCES threads,
    repo TEXT NOT NULL COLLATE NOCASE,
    base TEXT,                  -- NULL in an empty repository
    changes JSON_TEXT NOT NULL, -- {PATH: a stored file's id, or null for a removal}
    message TEXT,               -- with `time`, those of the last attempt to push, so that a retry makes the same commit
    time INTEGER,
    PRIMARY KEY (thread, repo)
) WITHOUT ROWID;
