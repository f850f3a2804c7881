-- Which of its sender's allowances under slack_messages_per_min the event has used.
ALTER TABLE slack_events ADD COLUMN quota TEXT CHECK (quota IN ('message', 'stop'));
CREATE INDEX slack_events_by_quota ON slack_events (user, quota, ts) WHERE quota IS NOT NULL;

-- For an event over that limit: the thread that has yet to be told so.
ALTER TABLE slack_events ADD COLUMN notice_address TEXT;
CREATE INDEX slack_events_owed_notice ON slack_events (user, id) WHERE notice_address IS NOT NULL;

-- Messages that were requests to Thimble before a restore, and are so again when they are fetched again.
CREATE TABLE slack_restored_requests (address TEXT NOT NULL, ts TEXT NOT NULL, PRIMARY KEY (address, ts)) WITHOUT ROWID;
