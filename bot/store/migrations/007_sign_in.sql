-- Sign-in links, sessions and the metrics token, each by its SHA-256.
CREATE TABLE sign_ins (
    digest TEXT PRIMARY KEY,
    kind INTEGER NOT NULL,
    person TEXT NOT NULL,
    expires_ms INTEGER NOT NULL
) WITHOUT ROWID;

CREATE INDEX threads_by_requester ON threads (requester, updated_ms);
CREATE INDEX messages_by_thread ON messages (thread, id);
