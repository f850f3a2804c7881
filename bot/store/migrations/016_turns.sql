-- When the message was sent, by its surface's clock, in microseconds. NULL if the surface does not say.
ALTER TABLE messages ADD COLUMN sent_us INTEGER;
UPDATE messages SET sent_us = CAST(replace(key, '.', '') AS INTEGER)
WHERE key GLOB '[0-9]*.[0-9][0-9][0-9][0-9][0-9][0-9]';

-- How many times in a row the turn has been started, the present run included, without finishing a step.
ALTER TABLE turns ADD COLUMN stalled_starts INTEGER NOT NULL DEFAULT 0;

-- The `stop` that dropped a waiting message.
ALTER TABLE messages ADD COLUMN dropped_by INTEGER;

-- The step whose result is this row's text. A row without one holds its own.
ALTER TABLE transcript ADD COLUMN step INTEGER;
