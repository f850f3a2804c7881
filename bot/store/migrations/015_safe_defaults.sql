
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
