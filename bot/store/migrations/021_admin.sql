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
