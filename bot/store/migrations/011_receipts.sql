-- One row for each push. It is 'pushed' while its turn may still push again, 'due' once the turn waits for it, 'queued'
-- for the workspace, then 'done'; or 'dropped' if a later push overtook it.
CREATE TABLE receipts (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    thread INTEGER NOT NULL REFERENCES threads,
    turn INTEGER NOT NULL,
    repo TEXT NOT NULL,
    mirror TEXT NOT NULL,
    branch TEXT NOT NULL,
    commit_id TEXT NOT NULL,
    state TEXT NOT NULL CHECK (state IN ('pushed', 'due', 'queued', 'done', 'dropped')),
    attempts INTEGER NOT NULL DEFAULT 0,
    record JSON_TEXT NOT NULL DEFAULT '{}', -- see bot/review/receipts/wording.h
    stale_by TEXT,                          -- the branch's tip, once that is another commit
    sent_back INTEGER NOT NULL DEFAULT 0,   -- the round in which it went back to the model, from 1
    pushed_ms INTEGER NOT NULL
);
CREATE INDEX receipts_by_branch ON receipts (mirror, branch, id);
CREATE INDEX receipts_by_turn ON receipts (turn);
CREATE INDEX receipts_open ON receipts (id) WHERE state IN ('pushed', 'due', 'queued');
