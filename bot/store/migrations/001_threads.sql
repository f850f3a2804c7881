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
