/* Git's smart HTTP for libgit2, over base/http. So git has the same TLS, authorities and proxy as every other request,
 * and follows no redirect. */
#pragma once
#include "git/repo/job/job.h"

/* The payload of a remote's callbacks, or the first member of that. */
typedef struct {
    const Job *job;
    const GArray *offers; /* optional: the commits (git_oid) that a fetch says it has */

    bool has_posted; /* the remote may have had a whole request of a fetch or a push */
    long refusal;    /* the HTTP status, if that was the failure */
    GError *error;
} Transport;

void transport_clear(Transport *transport);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Transport, transport_clear)

git_remote_callbacks transport_callbacks(Transport *transport);

/* job_check for a call that speaks to the remote. After a refusal the message has its status and its words. */
G_GNUC_WARN_UNUSED_RESULT bool transport_check(const Transport *transport, int result, GError **error);

/* The refusals that a local remote shares. */
bool transport_fail_moved(GError **error);
bool transport_fail_too_large(int64_t max_bytes, GError **error);
bool transport_fail_sha256(GError **error);
