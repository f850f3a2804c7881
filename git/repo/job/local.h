/* A remote that is a path. libgit2's own transport for those opens the repository itself, so identity.h would not
 * apply. It also copies every tag's files at each fetch, and does not update a branch atomically. */
#pragma once
#include "git/repo/job/job.h"

/* Refuses a format that is not supported and, `to_push`, a repository that cannot take a push. */
git_repository *local_open(const Job *job, bool to_push, GError **error);

/* Stores in `into` one pack of all that `wants` reach and `haves` do not. Both hold git_oid. ERROR_TOO_LARGE if it
 * passes `max_bytes`. */
G_GNUC_WARN_UNUSED_RESULT
bool local_copy(git_repository *from, git_repository *into, const GArray *wants, const GArray *haves, int64_t max_bytes,
                GError **error);

typedef struct {
    const char *ref;
    git_oid commit, old; /* `old` is zero for a new branch */
    bool force;
} RefUpdate;

G_GNUC_WARN_UNUSED_RESULT
bool local_push(const Job *job, git_repository *quarantine, const RefUpdate *update, GError **error);
