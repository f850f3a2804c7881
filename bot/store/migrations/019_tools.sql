-- Each person's time zone, as their surface last gave it.
CREATE TABLE time_zones (person TEXT PRIMARY KEY, name TEXT NOT NULL, offset_s INTEGER NOT NULL) WITHOUT ROWID;

-- The contents of files that a thread's model has read or written, by absolute path.
CREATE TABLE seen_files (
    thread INTEGER NOT NULL REFERENCES threads ON DELETE CASCADE,
    path TEXT NOT NULL,
    digest INTEGER NOT NULL,
    PRIMARY KEY (thread, path, digest)
) WITHOUT ROWID;
ALTER TABLE pulls ADD COLUMN title TEXT; -- as Thimble last wrote it

-- The branches that a checkout has left, so that it can go back to one.
CREATE TABLE former_branches (
    workspace INTEGER NOT NULL REFERENCES workspaces ON DELETE CASCADE,
    repo TEXT NOT NULL COLLATE NOCASE,
    branch TEXT NOT NULL,
    base TEXT NOT NULL,
    PRIMARY KEY (workspace, repo, branch)
) WITHOUT ROWID;
CREATE TRIGGER keep_former_branch AFTER UPDATE OF branch ON checkouts WHEN new.branch != old.branch BEGIN
    REPLACE INTO former_branches VALUES (old.workspace, old.repo, old.branch, old.base);
END;
