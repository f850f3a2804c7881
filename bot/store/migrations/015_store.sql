-- One row: how many have ever been begun. Counting rows would be slow, and would fall as old threads are deleted.
CREATE TABLE totals (threads INTEGER NOT NULL, turns INTEGER NOT NULL);
INSERT INTO totals SELECT (SELECT count(*) FROM threads), (SELECT count(*) FROM turns);
CREATE TRIGGER thread_adds_to_total AFTER INSERT ON threads BEGIN UPDATE totals SET threads = threads + 1; END;
CREATE TRIGGER turn_adds_to_total AFTER INSERT ON turns BEGIN UPDATE totals SET turns = turns + 1; END;

-- Deleting a row looks for the rows that refer to it.
CREATE INDEX turns_of_message ON turns (message);
CREATE INDEX receipts_of_thread ON receipts (thread);
CREATE INDEX branches_of_thread ON branches (thread);

-- An upgrade deletes nothing, so thread_keep_days is on by default only in a new installation.
INSERT INTO facts SELECT 'threads_expire_by_default', 'true' WHERE NOT EXISTS (SELECT 1 FROM rules);
