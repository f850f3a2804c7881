/* CI results. Every text in them is untrusted. */
#pragma once
#include "git/forge/pulls.h"

/* A cancelled or skipped check is inconclusive: it says nothing about the code. */
typedef enum { FORGE_CHECK_PENDING, FORGE_CHECK_PASSED, FORGE_CHECK_FAILED, FORGE_CHECK_INCONCLUSIVE } ForgeCheckState;

/* "pending", "passed", "failed" or "inconclusive" */
const char *forge_check_state_name(ForgeCheckState state);

typedef struct {
    char *key; /* the same for a re-run of this check, and another for a namesake */
    char *name, *url, *summary;
    ForgeCheckState state;
    int64_t job;    /* the number in a FORGE_LINK_JOB, or 0 */
    int64_t report; /* only for the driver, as is */
    char *no_log;   /* why the log of one of the forge's own jobs cannot be found; or NULL */
} ForgeCheck;

/* An array of ForgeCheck: the latest result of each check of a commit, from statuses and from check runs or Actions,
 * without Thimble's own status. If the credential may read only some of those, `*unreadable` says why the rest is
 * missing. */
GPtrArray *forge_checks(Forge *forge, ForgeRepo repo, const char *commit, GError **unreadable, Wait wait,
                        GError **error);

/* The same for a pull request's head, with what has run on its merge with the base. It may leave out other systems'
 * results while the forge's own CI is running. */
GPtrArray *forge_pull_checks(ForgeItem item, const char *commit, GError **unreadable, Wait wait, GError **error);

/* The same for the jobs of one CI run. */
GPtrArray *forge_run_checks(Forge *forge, ForgeRepo repo, int64_t run, Wait wait, GError **error);

/* The last 4 MiB of a job's log, or a check run's annotations. Empty if the forge has neither: a status's own link
 * leads to some other server, and is never fetched. */
char *forge_check_log(Forge *forge, ForgeRepo repo, const ForgeCheck *check, Wait wait, GError **error);

/* The name of Thimble's own commit status. Branch rules require it by this name, so it must never change. */
#define FORGE_STATUS_CONTEXT "thimble/receipt"

typedef struct {
    const char *commit;
    ForgeCheckState state;   /* an inconclusive one shows as an error, and satisfies no rule */
    const char *description; /* one line; it is cut to what the forge takes */
    const char *url;         /* optional */
    bool is_abandoned;       /* it is pending, and no result will follow */
} ForgeStatus;

/* Replaces Thimble's own status of the commit, so it may be sent twice. It does not follow a rename. */
bool forge_set_status(Forge *forge, ForgeRepo repo, const ForgeStatus *status, Wait wait, GError **error);
