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
