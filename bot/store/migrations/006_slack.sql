-- Every message and click that may concern Thimble, stored before Slack is told that it arrived.
CREATE TABLE slack_events (
    id INTEGER PRIMARY KEY,
    key TEXT NOT NULL UNIQUE,
    address TEXT NOT NULL, -- the thread's; for a click, the button's value
    ts TEXT NOT NULL,
    user TEXT NOT NULL,
    payload JSON_TEXT,     -- dropped once nothing more can come of it
    -- 'new' awaits its verdict; 'accepted' awaits its context and files.
    state TEXT NOT NULL CHECK (state IN ('new', 'accepted', 'done')),
    -- The first five are said to Thimble, but what is 'dropped' never reached the agent. An 'aside' is people talking
    -- to each other, 'app' another app's post.
    verdict TEXT CHECK (verdict IN ('words', 'command', 'instant', 'stop', 'dropped', 'refused', 'aside', 'app', 'click')),
    received_ms INTEGER NOT NULL
);
CREATE INDEX slack_events_by_address ON slack_events (address, ts);
CREATE INDEX slack_events_kept ON slack_events (state, received_ms) WHERE payload IS NOT NULL;

-- Progress messages that do not show their turn's outcome yet. Without a ts, the message may or may not exist.
CREATE TABLE slack_progress (
    turn INTEGER PRIMARY KEY REFERENCES turns ON DELETE CASCADE,
    thread INTEGER NOT NULL,
    ts TEXT,
    tried_ms INTEGER NOT NULL,
    replaced INTEGER NOT NULL
);
