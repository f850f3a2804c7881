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
