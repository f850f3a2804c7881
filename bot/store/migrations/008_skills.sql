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
