-- So that a start does not read a row for every thread that there has ever been.
CREATE INDEX workspaces_awake ON workspaces (thread) WHERE state = 'awake';

-- Each repository that an agent should find ready, whether or not its base exists yet.
CREATE TABLE bases (
    agent TEXT NOT NULL,
    repo TEXT NOT NULL COLLATE NOCASE,
    name TEXT, -- at the host; NULL while there is no base, which leaves the next five without meaning
    key TEXT,  -- a digest of everything that its set-up could see
    mirror TEXT,
    tip TEXT,
    size_mb INTEGER NOT NULL DEFAULT 0,
    founded_ms INTEGER NOT NULL DEFAULT 0, -- when it was last built from nothing, and not from the one before
    checked_ms INTEGER NOT NULL DEFAULT 0, -- when it was last compared with the remote
    tried TEXT,                            -- the key and the budget at that time
    problem JSON_TEXT,                     -- why that failed
    problem_tip TEXT,
    updated_ms INTEGER NOT NULL,
    PRIMARY KEY (agent, repo)
) WITHOUT ROWID;
