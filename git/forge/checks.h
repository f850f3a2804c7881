/* CI results. A check is {"key", "name", "state": "pending", "passed", "failed" or "inconclusive", "url", "summary"},
 * all untrusted, and "job" or "check_run" if the forge has more on it. */
#pragma once
#include "git/forge/forge.h"

/* The latest result of each check of a commit, from statuses and from check runs or Actions. If the credential may
 * read only some of those, `*unreadable` says why the rest is missing. */
json_t *forge_checks(Forge *forge, ForgeRepo repo, const char *commit, GError **unreadable, Wait wait, GError **error);

/* The jobs of one Actions run, as checks. */
json_t *forge_run_checks(Forge *forge, ForgeRepo repo, int64_t run, Wait wait, GError **error);

/* The last 4 MiB of a job's log, or a check run's annotations. Empty if the forge has neither: a status's own link
 * leads to some other server, and is never fetched. */
char *forge_check_log(Forge *forge, ForgeRepo repo, const json_t *check, Wait wait, GError **error);
