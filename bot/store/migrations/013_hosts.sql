-- Every machine that has taken workspaces or offered to. `report` is what it last said about itself.
CREATE TABLE hosts (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    name TEXT NOT NULL UNIQUE,
    draining INTEGER NOT NULL DEFAULT 0,
    report JSON_TEXT,
    seen_ms INTEGER NOT NULL DEFAULT 0
);
INSERT INTO hosts (id, name) VALUES (1, 'local');

ALTER TABLE workspaces ADD COLUMN host TEXT NOT NULL DEFAULT 'local';
ALTER TABLE workspaces ADD COLUMN disk TEXT; -- its name at the host; NULL is the thread's `workspace`
CREATE INDEX workspaces_by_host ON workspaces (host, used_ms) WHERE state != 'deleted';

-- Disks that stayed behind on a lost host while their threads went on.
CREATE TABLE stranded_disks (
    disk TEXT PRIMARY KEY,
    host TEXT NOT NULL,
    thread INTEGER NOT NULL REFERENCES threads,
    may_hold_work INTEGER NOT NULL,
    retry_ms INTEGER NOT NULL DEFAULT 0
) WITHOUT ROWID;

-- Archives of work that must not replace a thread's present work, until the thread has been given them.
CREATE TABLE offered_work (
    thread INTEGER NOT NULL REFERENCES threads,
    id TEXT NOT NULL,
    host TEXT, -- where it was left; NULL for saved work that a push has overtaken
    PRIMARY KEY (thread, id)
) WITHOUT ROWID;

-- The branches and pushed commits of a thread's checkouts when its work was last saved.
CREATE TABLE saved_work (thread INTEGER PRIMARY KEY REFERENCES threads, marks JSON_TEXT NOT NULL);

-- Each host has its own bases. The other columns are as before.
CREATE TABLE host_bases (
    host TEXT NOT NULL DEFAULT 'local',
    agent TEXT NOT NULL,
    repo TEXT NOT NULL COLLATE NOCASE,
    name TEXT,
    key TEXT,
    mirror TEXT,
    tip TEXT,
    size_mb INTEGER NOT NULL DEFAULT 0,
    founded_ms INTEGER NOT NULL DEFAULT 0,
    checked_ms INTEGER NOT NULL DEFAULT 0,
    tried TEXT,
    problem JSON_TEXT,
    problem_tip TEXT,
    updated_ms INTEGER NOT NULL,
    PRIMARY KEY (host, agent, repo)
) WITHOUT ROWID;
INSERT INTO host_bases SELECT 'local', * FROM bases;
DROP TABLE bases;
ALTER TABLE host_bases RENAME TO bases;
CREATE INDEX bases_by_repo ON bases (agent, repo);
