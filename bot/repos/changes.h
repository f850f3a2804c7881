/* What has changed in a checkout, and which of that was written by the recipe's steps. */
#pragma once
#include "bot/repos/repos.h"

/* Appends the diff of the working tree, new files included, since it parted from the commit `from`, which is NULL in an
 * empty repository. `path` may be empty. `request` chooses the page (workspace/guest/browse.h). */
G_GNUC_WARN_UNUSED_RESULT
bool changes_show(Repos *repos, Context *context, const Checkout *checkout, const char *from, const char *path,
                  const char *request, GString *out, GError **error);

/* Tracked files that change between these two calls are a step's, and no push commits them unasked. The second also
 * works after a stop. If either fails, the files count as the thread's own. */
void changes_begin_step(Repos *repos, const Context *context, const Checkout *checkout);
void changes_end_step(Repos *repos, const Context *context, const Checkout *checkout);
