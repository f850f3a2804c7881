/* The refs of a remote and of its mirror, handled so that many branches and tags do not make each fetch and push slow.
 */
#pragma once
#include "git/repo/job/job.h"

/* {head, refs: {NAME: ID}} with the branches and tags of a connected remote, or of a repository. `head` is the ref that
 * HEAD names, or null. */
json_t *refs_advertised(git_remote *remote, GError **error);
json_t *refs_of(git_repository *repository, GError **error);

/* Opens the repository as if it had no refs. The next refs_write clears up after this. */
git_repository *refs_open_without(const char *folder, GError **error);

/* Makes these the mirror's refs, as one packed-refs file. libgit2 would write a file for each. NULL is none. */
G_GNUC_WARN_UNUSED_RESULT bool refs_write(const Job *job, json_t *refs, GError **error);

/* After a download: refs_write, if the mirror has each object. Then adds "NAME^{}" to `refs` for each annotated tag. */
G_GNUC_WARN_UNUSED_RESULT bool refs_update(const Job *job, git_repository *mirror, json_t *refs, GError **error);

/* Notes in the quarantine that the pushed commits build on these tips of the remote (git_oid), and on no other. */
G_GNUC_WARN_UNUSED_RESULT
bool refs_note_push_bases(const Job *job, const GArray *tips, GError **error);

/* Those tips, or NULL if none were noted. */
GArray *refs_push_bases(const Job *job);

/* Before a push to `ref`: if the connected remote still has the noted tips, has libgit2 pass over the others. It would
 * read the whole tree of each. */
void refs_skip_unrelated(const Job *job, git_remote *remote, const char *ref);
