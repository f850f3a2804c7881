-- From format 13, that of Thimble 0.1.0. A new store is made by the baseline and then this.

-- ==== Workspaces ====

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
    owner TEXT NOT NULL CHECK (owner IN ('thread', 'receipt', 'base', 'comparison', 'proof')),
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

-- ==== Totals and retention ====

-- One row: how many have ever been begun. Counting rows would be slow, and would fall as old threads are deleted.
CREATE TABLE totals (threads INTEGER NOT NULL, turns INTEGER NOT NULL);
INSERT INTO totals SELECT (SELECT count(*) FROM threads), (SELECT count(*) FROM turns);
CREATE TRIGGER thread_adds_to_total AFTER INSERT ON threads BEGIN UPDATE totals SET threads = threads + 1; END;
CREATE TRIGGER turn_adds_to_total AFTER INSERT ON turns BEGIN UPDATE totals SET turns = turns + 1; END;

-- Deleting a row looks for the rows that refer to it.
CREATE INDEX turns_of_message ON turns (message);
CREATE INDEX receipts_of_thread ON receipts (thread);
CREATE INDEX branches_of_thread ON branches (thread);

-- An upgrade deletes nothing, so thread_keep_days is on by default only in a new installation.
INSERT INTO facts SELECT 'threads_expire_by_default', 'true' WHERE NOT EXISTS (SELECT 1 FROM rules);

-- ==== Turns ====

-- When the message was sent, by its surface's clock, in microseconds. NULL if the surface does not say.
ALTER TABLE messages ADD COLUMN sent_us INTEGER;
UPDATE messages SET sent_us = CAST(replace(key, '.', '') AS INTEGER)
WHERE key GLOB '[0-9]*.[0-9][0-9][0-9][0-9][0-9][0-9]';

-- How many times in a row the turn has been started, the present run included, without finishing a step.
ALTER TABLE turns ADD COLUMN stalled_starts INTEGER NOT NULL DEFAULT 0;

-- The `stop` that dropped a waiting message.
ALTER TABLE messages ADD COLUMN dropped_by INTEGER;

-- The step whose result is this row's text. A row without one holds its own.
ALTER TABLE transcript ADD COLUMN step INTEGER;

-- ==== Slack ====

-- Which of its sender's allowances under slack_messages_per_min the event has used.
ALTER TABLE slack_events ADD COLUMN quota TEXT CHECK (quota IN ('message', 'stop'));
CREATE INDEX slack_events_by_quota ON slack_events (user, quota, ts) WHERE quota IS NOT NULL;

-- For an event over that limit: the thread that has yet to be told so.
ALTER TABLE slack_events ADD COLUMN notice_address TEXT;
CREATE INDEX slack_events_owed_notice ON slack_events (user, id) WHERE notice_address IS NOT NULL;

-- Messages that were requests to Thimble before a restore, and are so again when they are fetched again.
CREATE TABLE slack_restored_requests (address TEXT NOT NULL, ts TEXT NOT NULL, PRIMARY KEY (address, ts)) WITHOUT ROWID;

-- ==== Bases ====

-- The grants and network hosts that builds of an agent's bases could reach, in the order in which they came. A base
-- could reach those up to its `access`, so it outlives a new entry, and ends with any of its own.
CREATE TABLE base_access (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    host TEXT NOT NULL,
    agent TEXT NOT NULL,
    entry TEXT NOT NULL,
    UNIQUE (host, agent, entry)
);
ALTER TABLE bases ADD COLUMN access INTEGER NOT NULL DEFAULT 0;
-- What format 13's bases could reach is not known, so they are built again.
UPDATE bases SET name = NULL, tried = NULL, problem = NULL;

-- ==== Pushes ====

-- Pushes that were sent and are not known to have arrived. A row is written before the send, so it outlives a crash.
CREATE TABLE pending_pushes (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    thread INTEGER NOT NULL REFERENCES threads ON DELETE CASCADE,
    repo TEXT NOT NULL,
    mirror TEXT NOT NULL,
    branch TEXT NOT NULL,
    commit_id TEXT NOT NULL,
    old_tip TEXT, -- NULL for a new branch
    forced INTEGER NOT NULL,
    untested INTEGER NOT NULL,        -- made without a workspace
    failed INTEGER NOT NULL DEFAULT 0, -- recorded as failed, though a slow remote may still take it
    sent_ms INTEGER NOT NULL
);
CREATE INDEX pending_pushes_by_branch ON pending_pushes (mirror, branch);
INSERT INTO pending_pushes (thread, repo, mirror, branch, commit_id, old_tip, forced, untested, failed, sent_ms)
SELECT b.thread, min(c.repo), b.mirror, b.branch, sending, pushed, 0, 0, 1, unixepoch() * 1000
FROM branches b JOIN checkouts c ON c.workspace = b.thread AND c.mirror = b.mirror
WHERE sending IS NOT NULL GROUP BY b.mirror, b.branch;

-- `commit_id` is what the last attempt to push made of the changes.
ALTER TABLE drafts RENAME TO overlays;
ALTER TABLE overlays ADD COLUMN commit_id TEXT;

-- What a forge last said about a granted name, so that work which does not reach the forge need not ask it.
CREATE TABLE forge_repos (
    forge TEXT NOT NULL, -- its URL
    name TEXT NOT NULL COLLATE NOCASE,
    id INTEGER NOT NULL,
    full_name TEXT NOT NULL,
    clone_url TEXT NOT NULL,
    default_branch TEXT NOT NULL,
    PRIMARY KEY (forge, name)
) WITHOUT ROWID;
