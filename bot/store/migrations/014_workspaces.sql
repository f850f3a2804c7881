-- A workspace no longer needs a thread. A thread's workspace keeps the thread's id; the threads that stood in for
-- receipts and bases become workspaces of those owners.
ALTER TABLE workspaces RENAME TO old_disks;
ALTER TABLE checkouts RENAME TO old_checkouts;
ALTER TABLE dirty_disks RENAME TO old_dirty_disks;
ALTER TABLE stranded_disks RENAME TO old_stranded_disks;
ALTER TABLE offered_work RENAME TO old_offered_work;
ALTER TABLE saved_work RENAME TO old_saved_work;

-- `name` is what its host, its saved work and `threads.workspace` call it.
CREATE TABLE workspaces (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    name TEXT NOT NULL UNIQUE,
    owner TEXT NOT NULL CHECK (owner IN ('thread', 'receipt', 'base', 'comparison')),
    agent TEXT NOT NULL
);
CREATE INDEX workspaces_without_thread ON workspaces (owner) WHERE owner != 'thread';
CREATE TRIGGER thread_gets_workspace AFTER INSERT ON threads BEGIN
    INSERT INTO workspaces (name, owner, agent) VALUES (new.workspace, 'thread', new.agent);
END;
INSERT INTO workspaces
SELECT id, workspace, CASE WHEN surface != 'hidden' THEN 'thread' WHEN id < 0 THEN 'base' ELSE 'receipt' END, agent
FROM threads;
-- New ids differ from threads' ids, so that code which confuses the two fails at once.
DELETE FROM sqlite_sequence WHERE name = 'workspaces';
INSERT INTO sqlite_sequence SELECT 'workspaces', coalesce(max(id), 0) + 1000000 FROM threads;

-- A row is written before its disk is made. 'awake' with no process behind it is what a crash leaves.
CREATE TABLE disks (
    workspace INTEGER PRIMARY KEY REFERENCES workspaces ON DELETE CASCADE,
    state TEXT NOT NULL CHECK (state IN ('awake', 'asleep', 'deleted')),
    borrow TEXT,
    inspected INTEGER NOT NULL, -- whether it was searched for unpushed work after its last use
    news TEXT,                  -- what the next wake says
    guessed_under INTEGER,      -- the rules' version, if an early start made the disk and no call has used it
    used_ms INTEGER NOT NULL,
    retry_ms INTEGER NOT NULL DEFAULT 0, -- after a failure to expire it
    host TEXT NOT NULL,
    disk TEXT NOT NULL -- its name at the host
);
INSERT INTO disks
SELECT thread, state, borrow, inspected, news, guessed_under, used_ms, retry_ms, host, coalesce(disk, workspace)
FROM old_disks JOIN threads ON threads.id = thread;

-- A repository that a workspace has opened. `state` is 'new' until its set-up has run, and 'asleep' until its recipe's
-- start has run since the last wake.
CREATE TABLE checkouts (
    workspace INTEGER NOT NULL REFERENCES workspaces ON DELETE CASCADE,
    repo TEXT NOT NULL COLLATE NOCASE,
    mirror TEXT NOT NULL,
    folder TEXT NOT NULL,
    default_branch TEXT NOT NULL,
    base TEXT NOT NULL,
    branch TEXT NOT NULL,
    state TEXT NOT NULL CHECK (state IN ('new', 'asleep', 'ready')),
    opened INTEGER NOT NULL, -- the highest is the current repository
    PRIMARY KEY (workspace, repo)
) WITHOUT ROWID;
INSERT INTO checkouts SELECT * FROM old_checkouts;

-- Workspaces whose disk has been used since it was last seen to hold nothing unpushed.
CREATE TABLE dirty_disks (workspace INTEGER PRIMARY KEY REFERENCES workspaces ON DELETE CASCADE);
INSERT INTO dirty_disks SELECT * FROM old_dirty_disks;

-- Disks that stayed behind on a lost host. One whose workspace has been deleted only awaits its own deletion.
CREATE TABLE stranded_disks (
    disk TEXT PRIMARY KEY,
    host TEXT NOT NULL,
    workspace INTEGER REFERENCES workspaces ON DELETE SET NULL,
    may_hold_work INTEGER NOT NULL,
    retry_ms INTEGER NOT NULL DEFAULT 0
) WITHOUT ROWID;
INSERT INTO stranded_disks SELECT * FROM old_stranded_disks;

-- Archives of work that must not replace a workspace's present work, until it has been given them.
CREATE TABLE offered_work (
    workspace INTEGER NOT NULL REFERENCES workspaces ON DELETE CASCADE,
    id TEXT NOT NULL,
    host TEXT, -- where it was left; NULL for saved work that a push has overtaken
    PRIMARY KEY (workspace, id)
) WITHOUT ROWID;
INSERT INTO offered_work SELECT * FROM old_offered_work;

-- The branches and pushed commits of a workspace's checkouts when its work was last saved.
CREATE TABLE saved_work (
    workspace INTEGER PRIMARY KEY REFERENCES workspaces ON DELETE CASCADE,
    marks JSON_TEXT NOT NULL
);
INSERT INTO saved_work SELECT * FROM old_saved_work;

DROP TABLE old_disks;
DROP TABLE old_checkouts;
DROP TABLE old_dirty_disks;
DROP TABLE old_stranded_disks;
DROP TABLE old_offered_work;
DROP TABLE old_saved_work;

-- Nobody could read these rows of a hidden thread, and they would keep it from being deleted.
DELETE FROM posts WHERE thread IN (SELECT id FROM threads WHERE surface = 'hidden');
DELETE FROM skill_loads WHERE thread IN (SELECT id FROM threads WHERE surface = 'hidden');
DELETE FROM scratch_sandboxes WHERE thread IN (SELECT id FROM threads WHERE surface = 'hidden');
DELETE FROM python_kernels WHERE thread IN (SELECT id FROM threads WHERE surface = 'hidden');
DELETE FROM threads WHERE surface = 'hidden';

CREATE INDEX disks_by_use ON disks (used_ms) WHERE state != 'deleted';
CREATE INDEX disks_by_host ON disks (host, used_ms) WHERE state != 'deleted';
CREATE INDEX disks_awake ON disks (workspace) WHERE state = 'awake';
