"""A sample store of each format, as SQL text. NNN.sql was written by the version whose last migration was NNN."""
