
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
-- What the file tools wrote in a thread's workspace and no push has committed yet, by absolute path.
CREATE TABLE written_files (
    thread INTEGER NOT NULL REFERENCES threads,
    path TEXT NOT NULL,
    PRIMARY KEY (thread, path)
) WITHOUT ROWID;
INSERT OR IGNORE INTO written_files
SELECT made.thread, iif(made.path LIKE '/%', made.path, '/workspace/' || checkouts.folder || '/' || made.path)
FROM (SELECT turns.thread, steps.args ->> 'path' AS path, steps.args ->> 'repo' AS repo
      FROM steps JOIN turns ON turns.id = steps.turn
      WHERE steps.tool IN ('write_file', 'edit_file') AND json_valid(steps.args)) AS made
JOIN checkouts ON checkouts.workspace = made.thread AND checkouts.repo = ifnull(made.repo, checkouts.repo);

-- The push that waits for an approval: its branch, and the tip that it replaces if it is forced.
ALTER TABLE workflow_approvals ADD COLUMN branch TEXT;
ALTER TABLE workflow_approvals ADD COLUMN replaces TEXT;
-- For a commit that was made without a workspace: the stored file that holds it, and its parent.
ALTER TABLE workflow_approvals ADD COLUMN pack TEXT;
ALTER TABLE workflow_approvals ADD COLUMN parent TEXT;
-- The turn whose push was last held back, and the last one that approved. An approval ends with its turn.
ALTER TABLE workflow_approvals ADD COLUMN asking_turn INTEGER;
ALTER TABLE workflow_approvals ADD COLUMN approving_turn INTEGER;

-- Other people's tips of the branch that its thread has been shown since its last push, each followed by a space.
ALTER TABLE branches ADD COLUMN seen_tips TEXT NOT NULL DEFAULT '';
