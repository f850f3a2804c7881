/* All that a thread has changed, for a person to read. It runs no recipe and changes nothing. */
#pragma once
#include "bot/repos/repos.h"

/* [{"repo", "base", "branch", "diff", "next_offset": where a long diff goes on, or 0, "problem"}] for `repo`, or for
 * each of the thread's if that is NULL. A sleeping workspace with unpushed work is started for as long as this takes.
 * "problem" says why the diff is missing, or why it has only what was pushed. */
json_t *thread_diff(Repos *repos, Context *context, const char *repo, int64_t offset, GError **error);
