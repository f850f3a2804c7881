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
