/* Reading a repository's rulesets, to say early what would refuse a push. They only warn, since Thimble may be allowed
 * to bypass them; and a failure to read them blocks nothing. */
#pragma once
#include "bot/repos/source.h"

typedef struct Rulesets Rulesets;

/* Starts to read them in the background. NULL if the forge has none. */
Rulesets *rulesets_begin(Repos *repos, Forge *forge, ForgeRepo repo, const char *base, Wait wait);

/* The same for a thread that opens the repository. NULL if nothing would be pushed to such a forge, or if `ref` is NULL
 * and the default branch is not known yet. */
Rulesets *rulesets_begin_for(const Context *context, const Source *source, const char *ref);

void rulesets_free(Rulesets *rulesets);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Rulesets, rulesets_free)

/* Waits for them, and adds to `problems` and `advice` as rulesets_judge does. `branch` may be NULL, for any of
 * Thimble's. A rule that wants signatures starts the signing. */
G_GNUC_WARN_UNUSED_RESULT
bool rulesets_check(Rulesets *rulesets, const char *branch, GPtrArray *problems, GString *advice, GError **error);

/* Once they are checked: why they could not be read, or NULL. */
const GError *rulesets_failure(const Rulesets *rulesets);

/* Checks them, and tells the thread and the model. */
G_GNUC_WARN_UNUSED_RESULT
bool rulesets_tell(Rulesets *rulesets, Context *context, const char *branch, GError **error);
