/* Memory: short notes for one agent and repository. A note is repository content: whoever may not read the repository
 * is not shown it, and the model is given it as data. */
#pragma once
#include "bot/repos/source.h"
#include "bot/store/notes.h"

/* All of a repository's notes must fit beside its guidance in one result. */
enum { NOTE_MAX_BYTES = 500, MEMORY_MAX_NOTES = 30 };

/* The note as it is kept: one line, with tokens and the repository's variables (optional) masked. It fails for one
 * that is empty or too long, or that holds what a person who approves it could not see. */
char *memory_clean_note(const char *typed, const json_t *variables, GError **error);

/* The commit to keep with a new note, borrowed from the source. NULL if the repository is empty or out of reach. */
const char *memory_find_commit(Source *source, Wait wait);

/* Brings the agent's notes along after a rename, or after the forge has moved. That may fetch, so call it outside any
 * transaction. memory_open and memory_tell do it themselves. */
G_GNUC_WARN_UNUSED_RESULT bool memory_follow(Source *source, const char *agent, Wait wait, GError **error);

/* An array of Note: all that the agent has about it. */
GPtrArray *memory_notes(const Source *source, const char *agent, GError **error);

/* Whether the context's thread may be shown it. One that may tell of another repository is kept from a thread with a
 * scope, and from every thread once the forge says that this repository is public. */
bool memory_may_show(Source *source, const Note *note, const Context *context);

/* Opens the repository for the context's thread, which then counts as having read it. */
Source *memory_open(Repos *repos, const Context *context, const char *repo, bool write, GError **error);

/* For a thread that has just opened the repository. The notes go to `out`, or, after a direct command, to the model's
 * next turn. */
void memory_tell(Source *source, const Context *context, GString *out);

/* `!memory`, as Markdown. */
G_GNUC_WARN_UNUSED_RESULT bool memory_list(Source *source, const Context *context, GString *out, GError **error);
