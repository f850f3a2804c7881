-- The grants and network hosts that builds of an agent's bases could reach, in the order in which they came. A base
-- could reach those up to its `access`, so it outlives a new entry, and ends with any of its own.
CREATE TABLE base_access (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    host TEXT NOT NULL,
    agent TEXT NOT NULL,
    entry TEXT NOT NULL,
    UNIQUE (host, agent, entry)
);
ALTER TABLE bases ADD COLUMN access INTEGER NOT NULL DEFAULT 0;
UPDATE bases SET name = NULL, tried = NULL, problem = NULL;
