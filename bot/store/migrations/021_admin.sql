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
