-- What the browser has made for a thread. A picture is posted if the thread has a post with its key.
CREATE TABLE pictures (
    thread INTEGER NOT NULL REFERENCES threads ON DELETE CASCADE,
    number INTEGER NOT NULL,
    key TEXT NOT NULL,
    files JSON_TEXT NOT NULL,
    remark TEXT NOT NULL,
    fault TEXT,
    repo TEXT,
    approved INTEGER NOT NULL DEFAULT 0,
    PRIMARY KEY (thread, number),
    UNIQUE (thread, key)
);

-- The pictures that the forge holds for a pull request.
CREATE TABLE pull_pictures (
    pull INTEGER PRIMARY KEY REFERENCES pulls ON DELETE CASCADE,
    settled_for TEXT NOT NULL,
    branch TEXT,
    urls JSON_TEXT NOT NULL
);
