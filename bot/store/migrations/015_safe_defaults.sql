
-- ==== Saved keys ====

-- See bot/store/secrets.h.
CREATE TABLE secrets (name TEXT PRIMARY KEY, encrypted TEXT NOT NULL) WITHOUT ROWID;
