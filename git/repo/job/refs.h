/* Keeps a remote's many branches and tags from making each fetch and push slow. */
#pragma once
#include "git/repo/job/job.h"

/* Before a download: leaves the mirror only the refs from which libgit2 would offer commits to the remote. It sorts
 * them all in quadratic time. Nothing else reads the mirror's refs, so a failed fetch need not restore them. */
G_GNUC_WARN_UNUSED_RESULT
bool refs_keep_newest(const Job *job, git_repository *mirror, GError **error);

/* After a download: makes the mirror's refs those of the remote, as one packed-refs file, and returns them as fetch
 * reports them. libgit2 would write a file for each. */
json_t *refs_update(const Job *job, git_repository *mirror, git_remote *remote, GError **error);

/* Notes in the quarantine that the pushed commits build on these tips of the remote (git_oid), and on no other. */
G_GNUC_WARN_UNUSED_RESULT
bool refs_note_push_bases(const Job *job, const GArray *tips, GError **error);

/* Before a push to `ref`: if the connected remote still has the noted tips, has libgit2 pass over the others. It would
 * read the whole tree of each. */
void refs_skip_unrelated(const Job *job, git_remote *remote, const char *ref);
