/* Work that exists already: a pull request, or someone else's branch. */
#pragma once
#include "bot/repos/source.h"
#include "git/forge/pulls.h"

/* Whether `ref` is written as a pull request: a link, OWNER/NAME#NUMBER or #NUMBER. Accepts NULL. */
bool existing_is_link(const char *ref);

typedef struct {
    Source *source;         /* refreshed, and noted as read by the thread */
    ForgePullRequest *pull; /* NULL for a branch that has no open one */
    char *commit;           /* its head, which the mirror has */
    char *branch;           /* that holds it in this repository; NULL for a fork's, or once it is deleted */
    const char *base;       /* a branch that exists */

    /* Set by existing_take. */
    Opening opening;
    char *start, *own_branch; /* which that borrows */
} Existing;

void existing_free(Existing *existing);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Existing, existing_free)

/* Reads the pull request and fetches its head. `repo` may be NULL; a link that names another is refused. */
Existing *existing_find_pull(Repos *repos, const Context *context, const char *repo, const char *link, GError **error);

/* For the forge's calls about its pull request. */
ForgeItem existing_item(const Existing *existing);

/* Fails with ERROR_CONFLICT if the pull request has ended. */
G_GNUC_WARN_UNUSED_RESULT bool existing_check_open(const ForgePullRequest *pull, GError **error);

/* Sets `opening`, and notes that the thread is about to have that code. A stranger's changes what the thread gets. */
G_GNUC_WARN_UNUSED_RESULT bool existing_take(Existing *existing, Context *context, Opening asked, GError **error);

/* Call it before a thread opens a repository in either tier. For a pull request, or with `in_place`, it sets `*found`,
 * whose source and `opening` then stand for the arguments. `ref` may also be given as `repo`. */
G_GNUC_WARN_UNUSED_RESULT
bool existing_prepare(Repos *repos, Context *context, const char *repo, Opening asked, Existing **found,
                      GError **error);

/* Says what was opened, and what can be pushed. */
void existing_describe(const Existing *existing, GString *out);
