
-- What the model has proposed, for a person to accept with the direct command `kind`. `message` decided it, and the
-- request of `asking_turn`, unless that is 0, then goes on.
CREATE TABLE any_proposals (
    thread INTEGER NOT NULL REFERENCES threads ON DELETE CASCADE,
    id TEXT NOT NULL,
    kind TEXT NOT NULL,
    content TEXT NOT NULL,
    asking_turn INTEGER NOT NULL DEFAULT 0,
    state TEXT NOT NULL DEFAULT 'waiting' CHECK (state IN ('waiting', 'accepted', 'declined')),
    message INTEGER,
    PRIMARY KEY (thread, id)
);
INSERT INTO any_proposals (thread, id, kind, content)
SELECT thread, id, 'recipe', json_object('repo', repo, 'commands', json(commands), 'replaces', json(replaces))
FROM proposals;
DROP TABLE proposals;
ALTER TABLE any_proposals RENAME TO proposals;

-- A thread's scope. It has none if scope_repos is NULL.
ALTER TABLE threads ADD COLUMN scope_repos JSON_TEXT;
ALTER TABLE threads ADD COLUMN scope_write INTEGER NOT NULL DEFAULT 0;
ALTER TABLE threads ADD COLUMN scope_on_forge INTEGER NOT NULL DEFAULT 0;
ALTER TABLE threads ADD COLUMN scope_budget_micros INTEGER NOT NULL DEFAULT 0;
-- The thread whose scope holds in a receipt's, a comparison's or a proof's workspace, or 0.
ALTER TABLE workspaces ADD COLUMN works_for INTEGER NOT NULL DEFAULT 0;
-- ==== Threads that Thimble starts ====

-- The address that a thread had until Slack showed its first post. It still finds the thread.
ALTER TABLE threads ADD COLUMN opening_address TEXT;
CREATE UNIQUE INDEX threads_by_opening ON threads (opening_address) WHERE opening_address NOT NULL;

-- A GitLab project's setting for its CI file. Mirrors of other forges have no row.
CREATE TABLE ci_paths (
    mirror TEXT PRIMARY KEY,
    path TEXT NOT NULL
) WITHOUT ROWID;

-- ==== Sandboxes of MCP servers ====

-- Replacing the column widens its check. Rebuilding the table would delete the rows that refer to it.
DROP TRIGGER thread_gets_workspace;
DROP INDEX workspaces_without_thread;
ALTER TABLE workspaces RENAME COLUMN owner TO old_owner;
ALTER TABLE workspaces ADD COLUMN owner TEXT NOT NULL DEFAULT 'thread'
    CHECK (owner IN ('thread', 'receipt', 'base', 'comparison', 'proof', 'mcp'));
UPDATE workspaces SET owner = old_owner;
ALTER TABLE workspaces DROP COLUMN old_owner;
CREATE INDEX workspaces_without_thread ON workspaces (owner) WHERE owner != 'thread';
CREATE TRIGGER thread_gets_workspace AFTER INSERT ON threads BEGIN
    INSERT INTO workspaces (name, owner, agent) VALUES (new.workspace, 'thread', new.agent);
END; -- thread_gets_workspace
-- An MCP server's tools as an admin accepted them, and as it last listed them. `key` stands for its name and address.
CREATE TABLE mcp_catalogs (key TEXT PRIMARY KEY, accepted TEXT NOT NULL, listed TEXT NOT NULL, left_out TEXT NOT NULL);
CREATE TABLE mcp_usage (month TEXT NOT NULL, server TEXT NOT NULL, calls INTEGER NOT NULL, failures INTEGER NOT NULL,
                        took_ms INTEGER NOT NULL, PRIMARY KEY (month, server)) WITHOUT ROWID;
-- The threads whose model has an MCP server's answer before its eyes.
CREATE TABLE mcp_readers (thread INTEGER PRIMARY KEY REFERENCES threads ON DELETE CASCADE);
-- Memory: short notes for one agent and repository. They outlive the thread that proposed them.
CREATE TABLE notes (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    agent TEXT NOT NULL,
    mirror TEXT NOT NULL, -- which repository it is, whatever its name
    repo TEXT NOT NULL COLLATE NOCASE, -- its name when the notes were last read
    commit_id TEXT, -- one of its default branch, by which it is known on a forge that has moved
    text TEXT NOT NULL,
    only_if_private INTEGER NOT NULL, -- it may tell of another repository, and no admin has approved it
    saved_by TEXT NOT NULL,
    saved_ms INTEGER NOT NULL,
    edited_by TEXT,
    edited_ms INTEGER
);
CREATE INDEX notes_of_agent ON notes (agent);

-- The addresses that a member typed in the message, which the model may read. NULL if it is not a member's own words.
ALTER TABLE messages ADD COLUMN links TEXT;

-- A thread's latest long web pages, as text, so that reading on needs no second request.
CREATE TABLE web_pages (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    thread INTEGER NOT NULL REFERENCES threads ON DELETE CASCADE,
    url TEXT NOT NULL,
    rules_version INTEGER NOT NULL,
    summary TEXT NOT NULL,
    text TEXT NOT NULL,
    UNIQUE (thread, url)
);
-- ==== Schedules and alerts ====

-- How far each schedule of the rules has got: see bot/store/schedules.h. Its runs are the threads in its name.
CREATE TABLE schedule_states (
    name TEXT PRIMARY KEY,
    timing TEXT NOT NULL,
    planned_ms INTEGER NOT NULL,
    due_ms INTEGER NOT NULL,
    pending TEXT,
    skipped INTEGER NOT NULL,
    problem JSON_TEXT
) WITHOUT ROWID;

-- What became of each recent post that an alert took up: see bot/store/alert_posts.h. It holds none of their words.
CREATE TABLE alert_posts (
    address TEXT PRIMARY KEY,
    alert TEXT NOT NULL,
    fingerprint TEXT NOT NULL,
    at_ms INTEGER NOT NULL,
    outcome TEXT NOT NULL CHECK (outcome IN ('investigated', 'repeat', 'refused', 'passed')),
    first TEXT,
    number INTEGER NOT NULL,
    refusal JSON_TEXT
) WITHOUT ROWID;
CREATE INDEX alert_posts_by_outcome ON alert_posts (alert, outcome, at_ms);
CREATE INDEX alert_posts_by_first ON alert_posts (first, number) WHERE first NOT NULL;
CREATE INDEX alert_posts_by_time ON alert_posts (at_ms);
-- ==== Someone else's branch, and reviews ====

-- A branch that a thread works on in place. It never becomes the thread's own, so it has no row in `branches`.
CREATE TABLE continued_branches (
    mirror TEXT NOT NULL,
    branch TEXT NOT NULL,
    thread INTEGER NOT NULL REFERENCES threads ON DELETE CASCADE,
    pushed TEXT,
    sending TEXT,
    pull_number INTEGER,
    pull_url TEXT,
    seen_tips TEXT NOT NULL,
    PRIMARY KEY (thread, mirror, branch)
) WITHOUT ROWID;
CREATE INDEX continued_branches_by_name ON continued_branches (mirror, branch);
CREATE VIEW thread_branches AS
SELECT mirror, branch, thread, pushed, sending, pull_number, pull_url, seen_tips, 0 AS is_continued FROM branches
UNION ALL
SELECT mirror, branch, thread, pushed, sending, pull_number, pull_url, seen_tips, 1 FROM continued_branches;

ALTER TABLE workflow_approvals ADD COLUMN is_continued INTEGER NOT NULL DEFAULT 0;
ALTER TABLE workflow_approvals ADD COLUMN changes_ci INTEGER NOT NULL DEFAULT 1;

-- Thimble follows such a pull request, but did not open it, and so does not count it among its own.
ALTER TABLE pulls ADD COLUMN is_foreign INTEGER NOT NULL DEFAULT 0;
DROP TRIGGER opened_pull_adds_to_shares;
CREATE TRIGGER opened_pull_adds_to_shares AFTER INSERT ON pulls WHEN NOT new.is_foreign BEGIN
    INSERT INTO usage_tally (at_ms, thread, repo, pulls_opened) VALUES (new.active_ms, new.thread, new.repo, 1);
END;
DROP TRIGGER merged_pull_adds_to_shares;
CREATE TRIGGER merged_pull_adds_to_shares AFTER UPDATE OF state ON pulls
WHEN new.state = 'merged' AND new.merged_ms IS NULL AND NOT new.is_foreign BEGIN
    UPDATE pulls SET merged_ms = active_ms WHERE id = new.id;
    INSERT INTO usage_tally (at_ms, thread, repo, pulls_merged) VALUES (new.active_ms, new.thread, new.repo, 1);
END;

-- The default branch's tip when the repository was first opened. Empty or NULL if that is not known.
ALTER TABLE checkouts ADD COLUMN origin_commit TEXT;
UPDATE checkouts SET origin_commit = recipe_commit WHERE mirror = origin;

-- A thread's workspace has been given a stranger's code. That is never undone.
ALTER TABLE workspaces ADD COLUMN has_strangers_code INTEGER NOT NULL DEFAULT 0;

-- Set for a review's receipt, which follows no push: the branch that the pull request aims at.
ALTER TABLE receipts ADD COLUMN review_base TEXT;

-- The head at which a thread last opened a pull request. Its pictures after `last_picture` are about that head.
CREATE TABLE opened_pulls (
    thread INTEGER NOT NULL REFERENCES threads ON DELETE CASCADE,
    mirror TEXT NOT NULL,
    number INTEGER NOT NULL,
    commit_id TEXT NOT NULL,
    last_picture INTEGER NOT NULL,
    PRIMARY KEY (thread, mirror, number)
) WITHOUT ROWID;

-- A review that a turn has set out to post. `mark` is hidden in its text, so that it is found after a crash.
CREATE TABLE reviews (
    thread INTEGER NOT NULL REFERENCES threads ON DELETE CASCADE,
    turn INTEGER NOT NULL,
    mirror TEXT NOT NULL,
    number INTEGER NOT NULL,
    commit_id TEXT NOT NULL,
    repo TEXT NOT NULL,
    url TEXT NOT NULL,
    mark TEXT NOT NULL,
    sent_ms INTEGER NOT NULL DEFAULT 0, -- of a request whose outcome is not known
    is_posted INTEGER NOT NULL DEFAULT 0,
    PRIMARY KEY (thread, turn, mirror, number, commit_id)
) WITHOUT ROWID;

-- ==== Mentions on the forge ====

CREATE TABLE mention_watches (
    repo TEXT PRIMARY KEY, -- in lower case
    began_s INTEGER NOT NULL,
    seen_s INTEGER NOT NULL DEFAULT 0
) WITHOUT ROWID;

-- A row holds none of the comment's words, and outlives its thread, so that the comment cannot start another.
CREATE TABLE mentions (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    agent TEXT NOT NULL,
    repo TEXT NOT NULL,
    mirror TEXT NOT NULL,
    is_pull INTEGER NOT NULL,
    number INTEGER NOT NULL,
    remark TEXT NOT NULL,
    author TEXT NOT NULL,
    url TEXT NOT NULL,
    discussion TEXT NOT NULL,
    digest TEXT NOT NULL,
    said_s INTEGER NOT NULL,
    state TEXT NOT NULL CHECK (state IN ('new', 'taken', 'refused', 'revoked')),
    surface TEXT,
    address TEXT,
    at_ms INTEGER NOT NULL,
    UNIQUE (mirror, is_pull, number, remark)
);
CREATE INDEX mentions_by_time ON mentions (at_ms);

CREATE TABLE mention_answers (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    mention INTEGER NOT NULL REFERENCES mentions ON DELETE CASCADE,
    post INTEGER UNIQUE REFERENCES posts ON DELETE CASCADE,
    refusal JSON_TEXT,
    settled INTEGER NOT NULL DEFAULT 0
);
CREATE INDEX mention_answers_by_mention ON mention_answers (mention);
CREATE INDEX mention_answers_owed ON mention_answers (mention) WHERE NOT settled;

-- How often something that has no price was done in each month. The totals outlast deleted threads.
CREATE TABLE usage_counts (
    month TEXT PRIMARY KEY,
    pages_read INTEGER NOT NULL,
    notes_saved INTEGER NOT NULL
) WITHOUT ROWID;

-- The other repositories that the builds of a base have fetched. A row that is older than the base does not count.
CREATE TABLE base_reads (
    agent TEXT NOT NULL,
    base TEXT NOT NULL COLLATE NOCASE, -- as bases.repo
    mirror TEXT NOT NULL,
    repo TEXT NOT NULL,
    at_ms INTEGER NOT NULL,
    PRIMARY KEY (agent, base, mirror, repo)
) WITHOUT ROWID;
