-- A repository that a thread has opened. `state` is 'new' until its set-up has run, and 'asleep' until its recipe's
-- start has run since the last wake.
CREATE TABLE checkouts (
    thread INTEGER NOT NULL REFERENCES threads,
    repo TEXT NOT NULL COLLATE NOCASE,
    mirror TEXT NOT NULL,
    folder TEXT NOT NULL,
    default_branch TEXT NOT NULL,
    base TEXT NOT NULL,
    branch TEXT NOT NULL,
    state TEXT NOT NULL CHECK (state IN ('new', 'asleep', 'ready')),
    opened INTEGER NOT NULL, -- the highest is the thread's current repository
    PRIMARY KEY (thread, repo)
) WITHOUT ROWID;

-- Who owns a branch. `sending` is a push that may or may not have arrived; the remote's tip tells.
CREATE TABLE branches (
    mirror TEXT NOT NULL,
    branch TEXT NOT NULL,
    thread INTEGER NOT NULL REFERENCES threads,
    pushed TEXT,
    sending TEXT,
    pull_number INTEGER,
    pull_url TEXT,
    PRIMARY KEY (mirror, branch)
) WITHOUT ROWID;

-- The commits that a thread brought to the remote: the only ones that its forced pushes may drop.
CREATE TABLE pushed_commits (
    thread INTEGER NOT NULL REFERENCES threads,
    mirror TEXT NOT NULL,
    id TEXT NOT NULL,
    PRIMARY KEY (thread, mirror, id)
) WITHOUT ROWID;

CREATE TABLE workflow_approvals (
    thread INTEGER NOT NULL REFERENCES threads,
    mirror TEXT NOT NULL,
    id TEXT NOT NULL,
    repo TEXT NOT NULL,
    approved_by TEXT, -- NULL while it is only asked for
    PRIMARY KEY (thread, mirror, id)
) WITHOUT ROWID;

-- Threads whose disk has been used since it was last seen to hold nothing unpushed.
CREATE TABLE dirty_disks (thread INTEGER PRIMARY KEY REFERENCES threads);

-- The forge's present name for a repository that was granted under another.
CREATE TABLE renamed_repos (name TEXT PRIMARY KEY COLLATE NOCASE, granted_as TEXT NOT NULL) WITHOUT ROWID;
