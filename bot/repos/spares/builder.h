/* Builds one base: a workspace checks out and sets up as a thread's would, and the host seals its disk. */
#pragma once
#include "bot/repos/spares/spares.h"

typedef struct {
    char *name; /* at the host */
    char *commit;
    int64_t size_mb;
} Built;

void built_clear(Built *built);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Built, built_clear)

/* One at a time, on the host that base_direct_builder named.
 * It starts from the repository's present base, if base_find offers that. */
bool builder_run(Spares *spares, const char *host, const char *agent, const char *repo, Built *built, Wait wait,
                 GError **error);

/* Deletes what a build left when the service was killed. */
bool builder_clear(Spares *spares, GError **error);
