-- What Slack last called each person and channel. `id` is as in the rules, and `words` is what a search looks through.
CREATE TABLE names (
    id TEXT PRIMARY KEY,
    name TEXT NOT NULL,
    note TEXT NOT NULL,
    words TEXT NOT NULL,
    offered INTEGER NOT NULL
) WITHOUT ROWID;
INSERT INTO names
SELECT person, name, '', lower(name), 1
FROM (SELECT person, name, max(id) FROM messages WHERE person GLOB 'slack:*' AND name != '' GROUP BY person);

-- Skills that were replaced or removed, with the agents that had each, so that they can be put back.
CREATE TABLE earlier_skills (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    name TEXT NOT NULL,
    digest TEXT NOT NULL UNIQUE,
    description TEXT NOT NULL,
    files JSON_TEXT NOT NULL,
    source TEXT NOT NULL,
    author TEXT NOT NULL,
    created_ms INTEGER NOT NULL,
    agents JSON_TEXT NOT NULL
);

-- The mirror that a checkout was first made from. Its `mirror` follows the grant, which can come to name another.
ALTER TABLE checkouts ADD COLUMN origin TEXT;
UPDATE checkouts SET origin = mirror;
-- ==== Search ====

-- A step that ran and failed has this outcome, with no reason.
UPDATE history SET outcome = 'failed' WHERE outcome = 'done' AND iif(json_valid(detail), detail ->> 'failed' IS 1, 0);

-- How often words have left each index since it was last written afresh.
CREATE TABLE search_removals (name TEXT PRIMARY KEY, count INTEGER NOT NULL) WITHOUT ROWID;
INSERT INTO search_removals VALUES ('thread_search', 0), ('history_search', 0);

-- Each view says what a row is found by, and triggers keep its index the same. People stand as ids with a space after
-- them, since names change. See bot/store/search.h.
CREATE VIEW thread_words AS
SELECT id, title || char(10) || requester || ' ' || char(10) || agent
    || ifnull((SELECT group_concat(char(10) || repo, '') FROM thread_reads WHERE thread = threads.id), '')
    || ifnull((SELECT group_concat(char(10) || ifnull(person, '') || ' ' || substr(text, 1, 1000), '')
               FROM (SELECT person, text FROM messages WHERE thread = threads.id AND kind != 'note' ORDER BY id LIMIT 50)),
              '') AS words
FROM threads WHERE surface != 'deleted';
CREATE VIRTUAL TABLE thread_search USING fts5 (words, tokenize = trigram, columnsize = 0);
INSERT INTO thread_search (thread_search, rank) VALUES ('automerge', 2); -- few segments, which a search must each read
INSERT INTO thread_search (rowid, words) SELECT * FROM thread_words;
CREATE TRIGGER thread_words_refresh INSTEAD OF INSERT ON thread_words BEGIN
    DELETE FROM thread_search WHERE rowid = new.id;
    INSERT INTO thread_search (rowid, words) SELECT * FROM thread_words WHERE id = new.id;
END;
CREATE TRIGGER search_new_thread AFTER INSERT ON threads BEGIN INSERT INTO thread_words (id) VALUES (new.id); END;
CREATE TRIGGER search_changed_thread AFTER UPDATE OF title, surface, requester, agent ON threads BEGIN
    INSERT INTO thread_words (id) VALUES (new.id);
    UPDATE search_removals SET count = count + 1 WHERE name = 'thread_search';
END;
CREATE TRIGGER search_deleted_thread AFTER DELETE ON threads BEGIN INSERT INTO thread_words (id) VALUES (old.id); END;
CREATE TRIGGER search_new_message AFTER INSERT ON messages WHEN new.kind != 'note'
BEGIN INSERT INTO thread_words (id) VALUES (new.thread); END;
CREATE TRIGGER search_changed_message AFTER UPDATE OF text, kind ON messages BEGIN
    INSERT INTO thread_words (id) VALUES (new.thread);
    UPDATE search_removals SET count = count + 1 WHERE name = 'thread_search';
END;
CREATE TRIGGER search_deleted_message AFTER DELETE ON messages BEGIN
    INSERT INTO thread_words (id) VALUES (old.thread);
    UPDATE search_removals SET count = count + 1 WHERE name = 'thread_search';
END;
CREATE TRIGGER search_new_read AFTER INSERT ON thread_reads BEGIN INSERT INTO thread_words (id) VALUES (new.thread); END;

CREATE VIEW history_words AS
SELECT id, actor || ' ' || action || ' ' || subject || ' ' || outcome || ' ' || ifnull(reason, '')
    || ifnull((SELECT group_concat(char(10) || repo, '') FROM thread_reads WHERE thread = history.thread), '') AS words
FROM history;
CREATE VIRTUAL TABLE history_search USING fts5 (words, tokenize = trigram, columnsize = 0);
INSERT INTO history_search (history_search, rank) VALUES ('automerge', 2); -- few segments, which a search must each read
INSERT INTO history_search (rowid, words) SELECT * FROM history_words;
CREATE TRIGGER search_new_entry AFTER INSERT ON history BEGIN
    INSERT INTO history_search (rowid, words) SELECT * FROM history_words WHERE id = new.id;
END;
CREATE TRIGGER search_changed_entry AFTER UPDATE ON history BEGIN
    UPDATE history_search SET words = (SELECT words FROM history_words WHERE id = new.id) WHERE rowid = new.id;
    UPDATE search_removals SET count = count + 1 WHERE name = 'history_search';
END;
CREATE TRIGGER search_deleted_entry AFTER DELETE ON history BEGIN
    DELETE FROM history_search WHERE rowid = old.id;
    UPDATE search_removals SET count = count + 1 WHERE name = 'history_search';
END;

-- ==== Usage by person, agent and repository ====

-- The repository that the work named, if it did.
ALTER TABLE usage ADD COLUMN repo TEXT;
ALTER TABLE pulls ADD COLUMN merged_ms INTEGER;
UPDATE pulls SET merged_ms = active_ms WHERE state = 'merged';
CREATE INDEX pulls_by_merge ON pulls (merged_ms) WHERE merged_ms NOT NULL;

-- Running totals, which outlive their threads. Work in no repository has an empty name.
CREATE TABLE usage_shares (
    month TEXT NOT NULL,
    kind TEXT NOT NULL CHECK (kind IN ('person', 'agent', 'repo')),
    name TEXT NOT NULL COLLATE NOCASE,
    cost_micros INTEGER NOT NULL,
    code_ms INTEGER NOT NULL,
    receipt_ms INTEGER NOT NULL, -- a part of code_ms
    spare_ms INTEGER NOT NULL,   -- no part of it
    pulls_opened INTEGER NOT NULL,
    pulls_merged INTEGER NOT NULL,
    receipts INTEGER NOT NULL,
    receipts_passed INTEGER NOT NULL,
    PRIMARY KEY (month, kind, name)
) WITHOUT ROWID;

-- A row that is inserted here is added to its three shares. Without a turn it goes to whoever began the thread.
CREATE VIEW usage_tally (at_ms, thread, turn, agent, repo, cost_micros, code_ms, receipt_ms, spare_ms, pulls_opened,
                         pulls_merged, receipts, receipts_passed) AS SELECT 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0 WHERE 0;
CREATE TRIGGER usage_tally_adds INSTEAD OF INSERT ON usage_tally BEGIN
    INSERT INTO usage_shares
    SELECT strftime('%Y-%m', new.at_ms / 1000, 'unixepoch'), kind, name, ifnull(new.cost_micros, 0),
           ifnull(new.code_ms, 0), ifnull(new.receipt_ms, 0), ifnull(new.spare_ms, 0), ifnull(new.pulls_opened, 0),
           ifnull(new.pulls_merged, 0), ifnull(new.receipts, 0), ifnull(new.receipts_passed, 0)
    FROM (SELECT 'person' AS kind,
                 ifnull((SELECT nullif(person, 'thimble') FROM turns JOIN messages ON messages.id = message
                         WHERE turns.id = new.turn),
                        (SELECT requester FROM threads WHERE id = new.thread)) AS name
          UNION ALL SELECT 'agent', ifnull(new.agent, (SELECT agent FROM threads WHERE id = new.thread))
          UNION ALL SELECT 'repo', new.repo)
    WHERE name NOT NULL
    ON CONFLICT DO UPDATE SET
        cost_micros = cost_micros + excluded.cost_micros, code_ms = code_ms + excluded.code_ms,
        receipt_ms = receipt_ms + excluded.receipt_ms, spare_ms = spare_ms + excluded.spare_ms,
        pulls_opened = pulls_opened + excluded.pulls_opened, pulls_merged = pulls_merged + excluded.pulls_merged,
        receipts = receipts + excluded.receipts, receipts_passed = receipts_passed + excluded.receipts_passed;
END;

-- Of the repositories that the thread has read: the one that the work named, or else its current one.
CREATE VIEW usage_in_repos AS
SELECT id, at_ms, thread, turn, cost_micros, code_ms, coalesce(
    (SELECT repo FROM thread_reads r WHERE r.thread = usage.thread AND r.repo = usage.repo),
    (SELECT c.repo FROM threads t JOIN workspaces w ON w.name = t.workspace JOIN checkouts c ON c.workspace = w.id
     JOIN thread_reads r ON r.thread = t.id AND r.mirror = c.mirror WHERE t.id = usage.thread ORDER BY opened DESC),
    (SELECT repo FROM thread_reads r WHERE r.thread = usage.thread), '') AS repo
FROM usage;
INSERT INTO usage_tally (at_ms, thread, turn, repo, cost_micros, code_ms)
SELECT at_ms, thread, turn, repo, sum(cost_micros), sum(code_ms) FROM usage_in_repos
GROUP BY thread, turn, at_ms / 86400000;
CREATE TRIGGER usage_adds_to_shares AFTER INSERT ON usage BEGIN
    INSERT INTO usage_tally (at_ms, thread, turn, repo, cost_micros, code_ms)
    SELECT at_ms, thread, turn, repo, cost_micros, code_ms FROM usage_in_repos WHERE id = new.id;
END;
-- What a thread spent on the way to its first repository was spent on that.
CREATE TRIGGER usage_moves_to_first_repo BEFORE INSERT ON thread_reads
WHEN NOT EXISTS (SELECT 1 FROM thread_reads WHERE thread = new.thread) BEGIN
    INSERT INTO usage_tally (at_ms, repo, cost_micros, code_ms)
    SELECT at_ms, '', -cost_micros, -code_ms FROM usage WHERE thread = new.thread
    UNION ALL SELECT at_ms, new.repo, cost_micros, code_ms FROM usage WHERE thread = new.thread;
END;

-- When an earlier pull request was opened is not known, so its thread's start stands in.
INSERT INTO usage_tally (at_ms, thread, repo, pulls_opened, pulls_merged)
SELECT created_ms, thread, repo, 1, 0 FROM pulls JOIN threads ON threads.id = thread
UNION ALL SELECT merged_ms, thread, repo, 0, 1 FROM pulls WHERE merged_ms NOT NULL;
CREATE TRIGGER opened_pull_adds_to_shares AFTER INSERT ON pulls BEGIN
    INSERT INTO usage_tally (at_ms, thread, repo, pulls_opened) VALUES (new.active_ms, new.thread, new.repo, 1);
END;
CREATE TRIGGER merged_pull_adds_to_shares AFTER UPDATE OF state ON pulls
WHEN new.state = 'merged' AND new.merged_ms IS NULL BEGIN
    UPDATE pulls SET merged_ms = active_ms WHERE id = new.id;
    INSERT INTO usage_tally (at_ms, thread, repo, pulls_merged) VALUES (new.active_ms, new.thread, new.repo, 1);
END;

CREATE VIEW receipt_results AS
SELECT id, pushed_ms, thread, turn, repo, record ->> 'code_ms' AS code_ms, record ->> 'outcome' AS outcome
FROM receipts WHERE state = 'done' AND json_valid(record);
INSERT INTO usage_tally (at_ms, thread, turn, repo, receipt_ms, receipts, receipts_passed)
SELECT pushed_ms, thread, turn, repo, code_ms, 1, outcome IS 'passed' FROM receipt_results;
CREATE TRIGGER receipt_adds_to_shares AFTER UPDATE OF state ON receipts WHEN old.state != 'done' BEGIN
    INSERT INTO usage_tally (at_ms, thread, turn, repo, receipt_ms, receipts, receipts_passed)
    SELECT pushed_ms, thread, turn, repo, code_ms, 1, outcome IS 'passed' FROM receipt_results WHERE id = new.id;
END;
