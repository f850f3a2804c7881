-- A row is written before its disk is made. 'awake' with no process behind it is what a crash leaves.
CREATE TABLE workspaces (
    thread INTEGER PRIMARY KEY REFERENCES threads,
    state TEXT NOT NULL CHECK (state IN ('awake', 'asleep', 'deleted')),
    borrow TEXT,
    inspected INTEGER NOT NULL, -- whether it was searched for unpushed work after its last use
    news TEXT,                  -- what the next wake says
    guessed_under INTEGER,      -- the rules' version, if an early start made the disk and no call has used it
    used_ms INTEGER NOT NULL,
    retry_ms INTEGER NOT NULL DEFAULT 0 -- after a failure to expire it
);
CREATE INDEX workspaces_by_use ON workspaces (used_ms) WHERE state != 'deleted';

-- These two tell a thread's first scratch sandbox or Python kernel from one that follows a loss.
CREATE TABLE scratch_sandboxes (thread INTEGER PRIMARY KEY REFERENCES threads, starts INTEGER NOT NULL);
CREATE TABLE python_kernels (thread INTEGER PRIMARY KEY REFERENCES threads, kernel TEXT NOT NULL);
