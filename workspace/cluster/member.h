/* A machine's side of the cluster: joins the service over NATS, and passes the host protocol on to a local host. */
#pragma once
#include "base/wait.h"
#include "workspace/cluster/endpoint.h"

typedef struct {
    const Endpoint *endpoint; /* its user is the host's name */
    const char *state_dir;
    int64_t capacity; /* workspaces awake at once; 0 chooses by the machine's memory */
} MemberSpec;

/* Fails unless the name will do and this machine can run workspaces. */
bool member_check(const MemberSpec *spec, Wait wait, GError **error);

/* Joins, and joins again whenever a session ends, until `stop` is triggered. Every sandbox ends with its session.
 * Fails only if NATS refuses the login. */
bool member_run(const MemberSpec *spec, Cancel *stop, GError **error);
