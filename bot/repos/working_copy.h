/* A repository's folder in a workspace, and its row in the `checkouts` table. */
#pragma once
#include "bot/repos/source.h"

enum { MAX_GUIDANCE_FILE = 1 << 20 };

/* The repository that `repo` names, else the one opened last, else the default. */
char *working_copy_choose(Repos *repos, const Context *context, const char *repo, GError **error);
bool working_copy_make_current(Repos *repos, const Context *context, const char *repo, GError **error);

/* `message`, or if that is blank the thread's title; it may be empty. */
char *working_copy_commit_message(const Context *context, const char *message);

/* The row, or JSON null. A NULL `repo` gives the one that was opened last. */
json_t *working_copy_find(Repos *repos, const Context *context, const char *repo, GError **error);

/* Adds or updates the row from a refreshed source. `ref` is optional, and must exist. */
json_t *working_copy_plan(const Context *context, const Source *source, const char *ref, GError **error);

bool working_copy_exists(Repos *repos, const Context *context, const json_t *row, bool *exists, GError **error);

/* Checks out, with submodules, LFS files and any saved work, and leaves a notice. */
bool working_copy_make(Context *context, const Source *source, const json_t *row, const char *ref, GError **error);

/* Starts the thread's work in an existing copy again from `ref`, on a new branch. */
bool working_copy_switch(Context *context, const Source *source, const json_t *row, const char *ref, GError **error);

/* Appends the repository's AGENTS.md and CLAUDE.md, marked as data. */
void working_copy_guidance(Repos *repos, const Context *context, const json_t *row, GString *out);

/* The same from their content; either may be NULL. */
void working_copy_show_guidance(const char *repo, GBytes *agents, GBytes *claude, GString *out);

/* A branch name for the thread that the remote does not have. */
char *working_copy_new_branch(const Context *context, const Source *source);
