/* Keeping lanes up to date: which of them repositories need, the hosts of those whose clients came later than the
 * installation, and the logins of the machine's registries. */
#pragma once
#include "bot/workspaces/workspaces.h"

/* Notes that the repository's default branch needs these lanes and no others, which switches on those that no admin has
 * set. A lane with no known hosts is learnt first, on the host where the context's workspace is awake, with the client
 * that `path_first` leads to. One that cannot be learnt gives a notice, and the first sets `broken`. Call it before
 * set-up. */
G_GNUC_WARN_UNUSED_RESULT
bool lanes_provide(Workspaces *workspaces, Context *context, const char *repo, const char *const *names,
                   const char *path_first, GError **broken, GError **error);

/* After an install: keeps its {URL: login} in the place of the last one's, and has fetched clients asked again. */
G_GNUC_WARN_UNUSED_RESULT bool lanes_installed(Workspaces *workspaces, json_t *logins, GError **error);

/* A gateway's list for a sandbox of Thimble's own that needs just this lane, whether it is on or not. */
json_t *lane_gateway_hosts(Workspaces *workspaces, const json_t *installation, const char *name);
