-- The default branch's tip when the workspace last fetched, whose declarations count there. Empty in an empty repository.
ALTER TABLE checkouts ADD COLUMN recipe_commit TEXT;

-- The last run of each repository's recipe in a clean workspace.
CREATE TABLE proofs (
    repo TEXT PRIMARY KEY COLLATE NOCASE,
    digest TEXT NOT NULL, -- of the recipe that ran
    is_final INTEGER NOT NULL, -- else it runs again once there is a new base
    summary TEXT NOT NULL,
    results TEXT NOT NULL
);

-- Commands that a thread has proved, for an admin to save. `replaces` is the overrides of that moment.
CREATE TABLE proposals (
    thread INTEGER NOT NULL REFERENCES threads ON DELETE CASCADE,
    id TEXT NOT NULL,
    repo TEXT NOT NULL,
    commands TEXT NOT NULL,
    replaces TEXT NOT NULL,
    PRIMARY KEY (thread, id)
) WITHOUT ROWID;
