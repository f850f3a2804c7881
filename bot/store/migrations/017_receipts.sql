
-- ==== Delivering receipts ====

-- Thimble's own account of a turn, which stands under the model's answer.
ALTER TABLE posts ADD COLUMN record TEXT;

-- The state that the commit's status on the forge shows. Earlier receipts get no status.
ALTER TABLE receipts ADD COLUMN reported TEXT NOT NULL DEFAULT 'pushed';
UPDATE receipts SET reported = state WHERE state IN ('done', 'dropped');
CREATE INDEX receipts_unreported ON receipts (id) WHERE reported != state;

-- Once its turn has stopped waiting for it: the round in which a failure would resume the work.
ALTER TABLE receipts ADD COLUMN late_round INTEGER NOT NULL DEFAULT 0;

-- The repositories whose forge refused the last status, and where a thread has been told so.
CREATE TABLE refused_statuses (mirror TEXT PRIMARY KEY) WITHOUT ROWID;
