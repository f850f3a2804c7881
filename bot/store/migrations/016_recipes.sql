-- The default branch's tip when the workspace last fetched, whose declarations count there. Empty in an empty repository.
ALTER TABLE checkouts ADD COLUMN recipe_commit TEXT;
