/* Takes a host's credentials out of what it answers, however the answer is cut into pieces. Pure. */
#pragma once
#include "workspace/gateway/allowlist.h"

typedef struct Scrubber Scrubber;

/* Each secret path becomes the path that the workspace knows, and each token a row of stars. */
Scrubber *scrubber_new(const AllowedHost *allowed);
void scrubber_free(Scrubber *scrubber);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Scrubber, scrubber_free)

/* Changes `piece` in place. Its end may be held back for the next, unless it is the `last`, after which the scrubber is
 * as new. */
void scrubber_apply(Scrubber *scrubber, GString *piece, bool last);
