/* A repository's folder in a workspace, and its row in the `checkouts` table. */
#pragma once
#include "bot/repos/source.h"

/* The row, or JSON null. A NULL `repo` gives the one that was opened last. */
json_t *working_copy_find(const ToolCall *call, const char *repo, GError **error);

/* Adds or updates the row from a refreshed source. `ref` is optional, and must exist. */
json_t *working_copy_plan(const ToolCall *call, const Source *source, const char *ref, GError **error);

bool working_copy_exists(const ToolCall *call, const json_t *row, bool *exists, GError **error);

/* Checks out, with submodules, LFS files and any saved work, and leaves a notice. */
bool working_copy_make(ToolCall *call, const Source *source, const json_t *row, const char *ref, GError **error);

/* Starts the thread's work in an existing copy again from `ref`, on a new branch. */
bool working_copy_switch(ToolCall *call, const Source *source, const json_t *row, const char *ref, GError **error);

/* Appends the repository's AGENTS.md and CLAUDE.md, marked as data. */
void working_copy_guidance(const ToolCall *call, const json_t *row, GString *out);

/* A branch name for the thread that the remote does not have. */
char *working_copy_new_branch(const Thread *thread, const Source *source);
