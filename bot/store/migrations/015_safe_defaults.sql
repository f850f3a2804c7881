
-- ==== Saved keys ====

-- See bot/store/secrets.h.
CREATE TABLE secrets (name TEXT PRIMARY KEY, encrypted TEXT NOT NULL) WITHOUT ROWID;

-- The rest of this upgrade needs the store key: see bot/config/store_setup.c.
INSERT INTO facts SELECT column1, 'true' FROM (VALUES ('upgrade.encrypt'), ('upgrade.compact'))
WHERE EXISTS (SELECT 1 FROM rules);

-- A link's token is now added as the post is sent.
UPDATE posts SET text = substr(text, 1, instr(text, '#login=') + 6) WHERE key LIKE 'private-%' AND instr(text, '#login=');

-- An upgrade stops no work, so model_budget_usd has a default above 0 only in a new installation.
INSERT INTO facts SELECT 'model_budget_by_default', 'true' WHERE NOT EXISTS (SELECT 1 FROM rules);
-- ==== Who may use a repository ====

-- The repositories whose content a thread has been given. `in_conversation` is 0 once the model has started afresh.
CREATE TABLE thread_reads (
    thread INTEGER NOT NULL REFERENCES threads ON DELETE CASCADE,
    mirror TEXT NOT NULL,
    repo TEXT NOT NULL COLLATE NOCASE,
    in_conversation INTEGER NOT NULL DEFAULT 1,
    PRIMARY KEY (thread, mirror)
) WITHOUT ROWID;
INSERT OR IGNORE INTO thread_reads (thread, mirror, repo)
SELECT t.id, c.mirror, c.repo
FROM checkouts c JOIN workspaces w ON w.id = c.workspace JOIN threads t ON t.workspace = w.name;

-- The turn that first asked for the approval. Where it is NULL, the requester is whoever began the thread.
ALTER TABLE workflow_approvals ADD COLUMN turn INTEGER;
-- Whether it lets a private repository's reader write to a public one, which only an admin may approve.
ALTER TABLE workflow_approvals ADD COLUMN is_public INTEGER NOT NULL DEFAULT 0;
-- For a pull request's text, whose digest is then the id: the arguments of open_pull_request.
ALTER TABLE workflow_approvals ADD COLUMN pull JSON_TEXT;

-- Grants now hold only in an agent's channels. The other agents have always answered only in theirs. The default one
-- gets those in which it has worked, unless an agent lists them, since the list also says who answers there. Only Slack
-- knows which are internal: the fact holds them until it has been asked.
INSERT INTO facts
SELECT 'channels_named_by_upgrade', json_group_array(channel) FROM (
    SELECT DISTINCT channel FROM threads
    WHERE surface = 'slack' AND agent = 'default' AND channel GLOB '[A-Z][A-Z0-9]*' AND channel NOT GLOB '*[^A-Z0-9]*'
      AND length(channel) <= 31 AND id IN (SELECT thread FROM turns)
      AND channel NOT IN (SELECT listed.value
                          FROM json_each((SELECT document FROM rules ORDER BY version DESC LIMIT 1), '$.agents') agent,
                               json_each(agent.value, '$.channels') listed)
    ORDER BY channel
) GROUP BY NULL;
INSERT INTO rules (version, document, actor, summary, created_ms)
SELECT version + 1,
       json_set(document, '$.agents.default.channels', json((
           SELECT json_group_array(value) FROM (SELECT value FROM json_each(latest.document, '$.agents.default.channels')
                                                UNION ALL SELECT value FROM json_each(facts.value))))),
       'thimble', 'Upgrade: name the channels in which the default agent has worked', unixepoch() * 1000
FROM (SELECT * FROM rules ORDER BY version DESC LIMIT 1) latest JOIN facts ON name = 'channels_named_by_upgrade';

-- ==== Edits, deletions and expiry ====

-- An edit or a deletion in Slack. `before` and `after` are dropped once it is done; the row then keeps an older edit
-- that arrives late from undoing it.
CREATE TABLE slack_revisions (
    id INTEGER PRIMARY KEY,
    address TEXT NOT NULL,
    ts TEXT NOT NULL,
    changed_ts TEXT NOT NULL,
    state TEXT NOT NULL CHECK (state IN ('new', 'accepted', 'done')),
    before JSON_TEXT,
    after JSON_TEXT
);
CREATE INDEX slack_revisions_by_address ON slack_revisions (address, ts);

-- What was stored before this is not compared with Slack's copy of its thread.
INSERT INTO facts SELECT 'upgraded_ms', unixepoch() * 1000 WHERE EXISTS (SELECT 1 FROM rules);

-- How often a thread's transcript has been rewritten.
CREATE TABLE thread_revisions (thread INTEGER PRIMARY KEY REFERENCES threads ON DELETE CASCADE, count INTEGER NOT NULL);

-- Attachments of deleted messages, until their copies have left the thread's workspace.
CREATE TABLE removed_attachments (
    thread INTEGER NOT NULL REFERENCES threads ON DELETE CASCADE,
    name TEXT NOT NULL,
    PRIMARY KEY (thread, name)
) WITHOUT ROWID;

-- Stored files that go at the next sweep however new they are, unless a row names them or they are added again.
CREATE TABLE removed_files (id TEXT PRIMARY KEY, removed_ms INTEGER NOT NULL) WITHOUT ROWID;

-- When the thread was told that the disk will go. A time before `used_ms` was for an earlier sleep.
ALTER TABLE disks ADD COLUMN told_ms INTEGER NOT NULL DEFAULT 0;
