/* What the rules allow a workspace, in the host protocol's terms. */
#pragma once
#include "bot/config/config.h"
#include "workspace/lanes/registry.h"
#include "workspace/protocol/host_messages.h"

Limits allowance_limits(Config *config);

/* What Thimble has found out about lanes, as a document of the store:
 *
 *   {"needed": {"OWNER/NAME": [LANE]},                   by each repository's default branch
 *    "learnt": {KEY: {"hosts", "registries", "stale"?}}, from fetched clients; stale after another install
 *    "logins": [URL],                                    the machine's registries that have one
 *    "moved":  true}                                     clients' registries may differ from those that a disk began
 * with */
#define FACT_LANES "lanes"

/* The network of one moment, for one host's installation. */
typedef struct {
    Rules *rules;
    const json_t *installation; /* borrowed; may be NULL */
    json_t *found;              /* FACT_LANES; may be NULL */
    json_t *logins;             /* by allowance_login_name */
    bool for_stranger; /* no registry that is added, scoped or logged in to counts; set it after allowance_new */
} Allowance;

/* What the store cannot give is logged and left out, which allows less. */
Allowance *allowance_new(Config *config, Store *store, const json_t *installation);
void allowance_free(Allowance *allowance);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Allowance, allowance_free)

/* The secret that holds a registry's login. The address is part of its name, so no change of the rules can send the
 * login elsewhere. */
char *allowance_login_name(const Registry *registry);

/* The lane's name and the machine's registries for it: what was learnt from one registry says nothing of another. */
char *allowance_learnt_key(const Allowance *allowance, const Lane *lane);
const json_t *allowance_learnt(const Allowance *allowance, const Lane *lane);

/* In each of these, a NULL agent stands for any. */
bool allowance_lane_is_on(const Allowance *allowance, const char *agent, const Lane *lane);

/* An array of Registry, which borrows from the allowance: the machine's, then those for every agent, then its own. */
GArray *allowance_registries(const Allowance *allowance, const char *agent);

/* ["host:port"], whether the lane is on or off. */
json_t *allowance_lane_hosts(const Allowance *allowance, const char *agent, const Lane *lane);

/* Why the install's test of the lane failed, as error_to_json writes it, unless that has been mended since; or NULL. */
const json_t *allowance_lane_problem(const Allowance *allowance, const Lane *lane);

/* A lane with a problem may still work: a private registry need not have the package that was tried. */
bool allowance_lane_works(const Allowance *allowance, const Lane *lane);

/* The gateway's list: the rules' own hosts, then those of each lane that is on. It holds credentials. */
json_t *allowance_hosts(const Allowance *allowance, const char *agent);

/* The same with `own`, which may be NULL, in the place of the rules' hosts. */
json_t *allowance_hosts_with(const Allowance *allowance, const char *agent, const json_t *own);

/* Fails with ERROR_HOST_NOT_ALLOWED, naming the lane, if the host is one of a lane that is off. Port 0 is any. */
bool allowance_check_lanes(const Allowance *allowance, const char *agent, const char *host, int port, GError **error);

/* Whether a workspace's clients must be told their registries again. */
bool allowance_moves_clients(const Allowance *allowance);
