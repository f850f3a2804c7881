/* Recipes that the model proposes. Proving one changes nothing: only a person who may configure Thimble saves it. */
#pragma once
#include "bot/repos/repos.h"
#include "bot/store/messages.h"

/* Proves the members "setup", "start" and "check" of `asked` beside the rest of the recipe, and describes the run in
 * `out`. Fails unless it passed. If it did, it is posted in the context's thread, under `key`, with its button. */
G_GNUC_WARN_UNUSED_RESULT
bool recipe_propose(Repos *repos, const Context *context, const Grant *grant, const json_t *asked, const char *key,
                    GString *out, GError **error);

/* `!recipe ID`: makes exactly the commands that were posted the overrides. Returns the repository's name. */
char *recipe_save_proposed(Repos *repos, const Thread *thread, const Message *message, const char *id, GError **error);
