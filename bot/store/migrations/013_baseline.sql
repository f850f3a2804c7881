-- The schema of format 13, which Thimble 0.1.0 wrote. Never edit it: a change is a new migration.

CREATE TABLE facts (name TEXT PRIMARY KEY, value JSON_TEXT NOT NULL) WITHOUT ROWID;

CREATE TABLE threads (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    surface TEXT NOT NULL,
    address TEXT NOT NULL,
    channel TEXT,
    agent TEXT NOT NULL,
    requester TEXT NOT NULL,
    title TEXT NOT NULL,
    link TEXT,
    workspace TEXT NOT NULL UNIQUE,
    coding INTEGER NOT NULL,
    created_ms INTEGER NOT NULL,
    updated_ms INTEGER NOT NULL,
    UNIQUE (surface, address)
);
CREATE INDEX threads_by_update ON threads (updated_ms);
CREATE INDEX threads_by_requester ON threads (requester, updated_ms);

-- A message is 'waiting' for a turn, 'assigned' once it needs none but the model has not seen it, or 'read'.
CREATE TABLE messages (
    id INTEGER PRIMARY KEY,
    thread INTEGER NOT NULL REFERENCES threads,
    key TEXT NOT NULL,
    kind TEXT NOT NULL CHECK (kind IN ('words', 'command', 'instant', 'note')),
    state TEXT NOT NULL CHECK (state IN ('waiting', 'assigned', 'read')),
    turn INTEGER,
    person TEXT,
    name TEXT,
    email TEXT,
    text TEXT NOT NULL,
    files JSON_TEXT,
    context JSON_TEXT,
    created_ms INTEGER NOT NULL,
    UNIQUE (thread, key)
);
CREATE INDEX messages_by_thread ON messages (thread, id);
CREATE INDEX messages_unread ON messages (thread, id) WHERE state != 'read';

CREATE TABLE turns (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    thread INTEGER NOT NULL REFERENCES threads,
    message INTEGER NOT NULL REFERENCES messages,
    plan JSON_TEXT,
    stop JSON_TEXT, -- why it must end, kept so that a restart does not revive it
    outcome TEXT,
    started_ms INTEGER NOT NULL,
    ended_ms INTEGER
);
CREATE INDEX turns_by_thread ON turns (thread, id);
CREATE INDEX turns_open ON turns (thread) WHERE outcome IS NULL;

-- A row without a result is an intent whose effect may or may not have happened.
CREATE TABLE steps (
    id INTEGER PRIMARY KEY,
    turn INTEGER NOT NULL REFERENCES turns,
    key TEXT NOT NULL,
    tool TEXT NOT NULL,
    args JSON_TEXT NOT NULL,
    result JSON_TEXT,
    started_ms INTEGER NOT NULL,
    ended_ms INTEGER,
    UNIQUE (turn, key)
);

-- A surface that sends posts somewhere sets delivered_ms; `delivery` is its own note of how far it has got.
CREATE TABLE posts (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    thread INTEGER NOT NULL REFERENCES threads,
    surface TEXT NOT NULL,
    key TEXT NOT NULL,
    text TEXT NOT NULL,
    files JSON_TEXT,
    buttons JSON_TEXT,
    delivery JSON_TEXT,
    created_ms INTEGER NOT NULL,
    delivered_ms INTEGER,
    UNIQUE (thread, key)
);
CREATE INDEX posts_by_thread ON posts (thread, id);
CREATE INDEX posts_undelivered ON posts (surface, id) WHERE delivered_ms IS NULL;

-- What the model has been told and has said, in no provider's format. Rows are only ever added.
CREATE TABLE transcript (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    thread INTEGER NOT NULL REFERENCES threads ON DELETE CASCADE,
    turn INTEGER NOT NULL,
    role TEXT NOT NULL,
    item JSON_TEXT NOT NULL
);
CREATE INDEX transcript_by_thread ON transcript (thread, id);
CREATE INDEX transcript_starts ON transcript (thread, id) WHERE role = 'start';
CREATE INDEX transcript_replies ON transcript (turn) WHERE role = 'assistant';

-- Each system prompt and tool list that a conversation began with, by its SHA-256.
CREATE TABLE prompts (id TEXT PRIMARY KEY, prompt JSON_TEXT NOT NULL);

-- The copies of a picture that fit a model's limits, by the original's file id.
CREATE TABLE picture_copies (id TEXT PRIMARY KEY, copies JSON_TEXT NOT NULL) WITHOUT ROWID;

-- Every message and click that may concern Thimble, stored before Slack is told that it arrived.
CREATE TABLE slack_events (
    id INTEGER PRIMARY KEY,
    key TEXT NOT NULL UNIQUE,
    address TEXT NOT NULL, -- the thread's; for a click, the button's value
    ts TEXT NOT NULL,
    user TEXT NOT NULL,
    payload JSON_TEXT,     -- dropped once nothing more can come of it
    -- 'new' awaits its verdict; 'accepted' awaits its context and files.
    state TEXT NOT NULL CHECK (state IN ('new', 'accepted', 'done')),
    -- The first five are said to Thimble, but what is 'dropped' never reached the agent. An 'aside' is people talking
    -- to each other, 'app' another app's post.
    verdict TEXT CHECK (verdict IN ('words', 'command', 'instant', 'stop', 'dropped', 'refused', 'aside', 'app', 'click')),
    received_ms INTEGER NOT NULL
);
CREATE INDEX slack_events_by_address ON slack_events (address, ts);
CREATE INDEX slack_events_kept ON slack_events (state, received_ms) WHERE payload IS NOT NULL;

-- Progress messages that do not show their turn's outcome yet. Without a ts, the message may or may not exist.
CREATE TABLE slack_progress (
    turn INTEGER PRIMARY KEY REFERENCES turns ON DELETE CASCADE,
    thread INTEGER NOT NULL,
    ts TEXT,
    tried_ms INTEGER NOT NULL,
    replaced INTEGER NOT NULL
);

CREATE TABLE rules (
    version INTEGER PRIMARY KEY,
    document JSON_TEXT NOT NULL,
    actor TEXT NOT NULL,
    summary TEXT NOT NULL,
    created_ms INTEGER NOT NULL
);

CREATE TABLE history (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    at_ms INTEGER NOT NULL,
    thread INTEGER,
    actor TEXT NOT NULL,
    action TEXT NOT NULL,
    subject TEXT NOT NULL,
    detail JSON_TEXT,
    outcome TEXT NOT NULL, -- 'done', or the refusal's code
    reason TEXT,
    next TEXT,
    rules_version INTEGER NOT NULL
);
CREATE INDEX history_by_thread ON history (thread, id);
CREATE INDEX history_by_time ON history (at_ms);

CREATE TABLE usage (
    id INTEGER PRIMARY KEY,
    at_ms INTEGER NOT NULL,
    thread INTEGER NOT NULL,
    turn INTEGER NOT NULL,
    model TEXT,
    input_tokens INTEGER NOT NULL,
    cache_read_tokens INTEGER NOT NULL,
    cache_write_tokens INTEGER NOT NULL,
    output_tokens INTEGER NOT NULL,
    cost_micros INTEGER NOT NULL,
    code_ms INTEGER NOT NULL
);
CREATE INDEX usage_by_turn ON usage (thread, turn);

-- Running totals by UTC day, so that a budget check costs the same at the month's end as at its start.
CREATE TABLE usage_days (day TEXT PRIMARY KEY, cost_micros INTEGER NOT NULL, code_ms INTEGER NOT NULL) WITHOUT ROWID;
CREATE TRIGGER usage_adds_to_day AFTER INSERT ON usage BEGIN
    INSERT INTO usage_days VALUES (date(new.at_ms / 1000, 'unixepoch'), new.cost_micros, new.code_ms)
    ON CONFLICT DO UPDATE SET cost_micros = cost_micros + new.cost_micros, code_ms = code_ms + new.code_ms;
END;

CREATE TABLE sessions (month TEXT NOT NULL, thread INTEGER NOT NULL, PRIMARY KEY (month, thread)) WITHOUT ROWID;

-- Running totals for the usage page, so that it costs the same however many threads there are.
CREATE TABLE usage_models (
    day TEXT NOT NULL,
    model TEXT NOT NULL,
    requests INTEGER NOT NULL,
    input_tokens INTEGER NOT NULL,
    cache_read_tokens INTEGER NOT NULL,
    cache_write_tokens INTEGER NOT NULL,
    output_tokens INTEGER NOT NULL,
    cost_micros INTEGER NOT NULL,
    PRIMARY KEY (day, model)
) WITHOUT ROWID;

CREATE TABLE usage_threads (
    month TEXT NOT NULL,
    thread INTEGER NOT NULL,
    cost_micros INTEGER NOT NULL,
    code_ms INTEGER NOT NULL,
    PRIMARY KEY (month, thread)
) WITHOUT ROWID;
CREATE INDEX usage_threads_by_cost ON usage_threads (month, cost_micros, code_ms);

CREATE TRIGGER usage_adds_to_model AFTER INSERT ON usage WHEN new.model IS NOT NULL BEGIN
    INSERT INTO usage_models VALUES (date(new.at_ms / 1000, 'unixepoch'), new.model, 1, new.input_tokens,
                                     new.cache_read_tokens, new.cache_write_tokens, new.output_tokens, new.cost_micros)
    ON CONFLICT DO UPDATE SET requests = requests + 1,
                              input_tokens = input_tokens + new.input_tokens,
                              cache_read_tokens = cache_read_tokens + new.cache_read_tokens,
                              cache_write_tokens = cache_write_tokens + new.cache_write_tokens,
                              output_tokens = output_tokens + new.output_tokens,
                              cost_micros = cost_micros + new.cost_micros;
END;

CREATE TRIGGER usage_adds_to_thread AFTER INSERT ON usage BEGIN
    INSERT INTO usage_threads
    VALUES (strftime('%Y-%m', new.at_ms / 1000, 'unixepoch'), new.thread, new.cost_micros, new.code_ms)
    ON CONFLICT DO UPDATE SET cost_micros = cost_micros + new.cost_micros, code_ms = code_ms + new.code_ms;
END;

-- Sign-in links, sessions and the metrics token, each by its SHA-256.
CREATE TABLE sign_ins (
    digest TEXT PRIMARY KEY,
    kind INTEGER NOT NULL,
    person TEXT NOT NULL,
    expires_ms INTEGER NOT NULL
) WITHOUT ROWID;

-- A row is written before its disk is made. 'awake' with no process behind it is what a crash leaves.
CREATE TABLE workspaces (
    thread INTEGER PRIMARY KEY REFERENCES threads,
    state TEXT NOT NULL CHECK (state IN ('awake', 'asleep', 'deleted')),
    borrow TEXT,
    inspected INTEGER NOT NULL, -- whether it was searched for unpushed work after its last use
    news TEXT,                  -- what the next wake says
    guessed_under INTEGER,      -- the rules' version, if an early start made the disk and no call has used it
    used_ms INTEGER NOT NULL,
    retry_ms INTEGER NOT NULL DEFAULT 0, -- after a failure to expire it
    host TEXT NOT NULL DEFAULT 'local',
    disk TEXT -- its name at the host; NULL is the thread's `workspace`
);
CREATE INDEX workspaces_by_use ON workspaces (used_ms) WHERE state != 'deleted';
CREATE INDEX workspaces_by_host ON workspaces (host, used_ms) WHERE state != 'deleted';
CREATE INDEX workspaces_awake ON workspaces (thread) WHERE state = 'awake';

-- These two tell a thread's first scratch sandbox or Python kernel from one that follows a loss.
CREATE TABLE scratch_sandboxes (thread INTEGER PRIMARY KEY REFERENCES threads, starts INTEGER NOT NULL);
CREATE TABLE python_kernels (thread INTEGER PRIMARY KEY REFERENCES threads, kernel TEXT NOT NULL);

-- Every machine that has taken workspaces or offered to. `report` is what it last said about itself.
CREATE TABLE hosts (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    name TEXT NOT NULL UNIQUE,
    draining INTEGER NOT NULL DEFAULT 0,
    report JSON_TEXT,
    seen_ms INTEGER NOT NULL DEFAULT 0
);
INSERT INTO hosts (id, name) VALUES (1, 'local');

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

-- Changes made without a workspace and not yet pushed: files laid over the commit `base`.
CREATE TABLE drafts (
    thread INTEGER NOT NULL REFERENCES threads,
    repo TEXT NOT NULL COLLATE NOCASE,
    base TEXT,                  -- NULL in an empty repository
    changes JSON_TEXT NOT NULL, -- {PATH: a stored file's id, or null for a removal}
    message TEXT,               -- with `time`, those of the last attempt to push, so that a retry makes the same commit
    time INTEGER,
    PRIMARY KEY (thread, repo)
) WITHOUT ROWID;

-- Each repository that an agent should find ready on a host, whether or not its base exists yet.
CREATE TABLE bases (
    host TEXT NOT NULL DEFAULT 'local',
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
    PRIMARY KEY (host, agent, repo)
) WITHOUT ROWID;
CREATE INDEX bases_by_repo ON bases (agent, repo);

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

-- The pull requests that Thimble opened and follows.
CREATE TABLE pulls (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    thread INTEGER NOT NULL REFERENCES threads,
    repo TEXT NOT NULL COLLATE NOCASE,
    mirror TEXT NOT NULL,
    branch TEXT NOT NULL,
    base TEXT NOT NULL,
    number INTEGER NOT NULL,
    url TEXT NOT NULL,
    state TEXT NOT NULL DEFAULT 'open' CHECK (state IN ('open', 'merged', 'closed')),
    head TEXT, -- its last commit, when last seen

    requester TEXT NOT NULL, -- a name
    summary TEXT NOT NULL,   -- the model's part of the description
    revised INTEGER NOT NULL DEFAULT 0,
    footnote TEXT,
    record TEXT,             -- Thimble's own part, as last written

    polled_ms INTEGER NOT NULL,
    active_ms INTEGER NOT NULL, -- when something last happened; polls thin out from then
    failures INTEGER NOT NULL DEFAULT 0,
    failing_ms INTEGER,         -- since when a failed check has waited for the others
    seen_post INTEGER NOT NULL DEFAULT 0,
    settled INTEGER NOT NULL DEFAULT 0, -- it has ended, and the workspace has been seen to
    UNIQUE (mirror, number)
);
CREATE INDEX pulls_by_thread ON pulls (thread);
CREATE INDEX pulls_by_branch ON pulls (mirror, branch);
CREATE INDEX pulls_unsettled ON pulls (id) WHERE NOT settled;

-- The reviews and failed checks that the thread has been told of.
CREATE TABLE pull_events (pull INTEGER NOT NULL REFERENCES pulls, key TEXT NOT NULL, PRIMARY KEY (pull, key)) WITHOUT ROWID;

-- An automatic round: the message with this key, its turn, and one answer on the pull request.
CREATE TABLE pull_rounds (
    key TEXT PRIMARY KEY,
    pull INTEGER NOT NULL REFERENCES pulls,
    subject TEXT NOT NULL,
    request TEXT NOT NULL,
    context JSON_TEXT, -- dropped once answered
    pushed TEXT,       -- the branch's last pushed commit when it began
    answered INTEGER NOT NULL DEFAULT 0
) WITHOUT ROWID;
CREATE INDEX pull_rounds_by_pull ON pull_rounds (pull, answered);

-- The tool call in which a thread's model was shown a repository's template.
CREATE TABLE templates_shown (
    thread INTEGER NOT NULL REFERENCES threads,
    repo TEXT NOT NULL COLLATE NOCASE,
    call TEXT NOT NULL,
    PRIMARY KEY (thread, repo)
) WITHOUT ROWID;

-- `digest` covers every path, mode and byte, so accepting one accepts exactly that content.
CREATE TABLE skills (
    id INTEGER PRIMARY KEY,
    name TEXT NOT NULL,
    state TEXT NOT NULL CHECK (state IN ('draft', 'active')),
    digest TEXT NOT NULL,
    description TEXT NOT NULL,
    files JSON_TEXT NOT NULL, -- [{"path", "id": of a stored file, "size", "executable"}]
    source TEXT NOT NULL,
    author TEXT NOT NULL,
    thread INTEGER REFERENCES threads, -- where it was drafted
    created_ms INTEGER NOT NULL
);
CREATE UNIQUE INDEX skills_active ON skills (name) WHERE state = 'active';
CREATE UNIQUE INDEX skills_drafts ON skills (thread, name) WHERE state = 'draft';

-- The skills that a thread has loaded, whose files its sandbox gets.
CREATE TABLE skill_loads (
    thread INTEGER NOT NULL REFERENCES threads,
    name TEXT NOT NULL,
    PRIMARY KEY (thread, name)
) WITHOUT ROWID;
