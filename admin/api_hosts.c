/* Routes for the machines that hold workspaces. Each answers with the list that it leaves behind. */
#include "admin/api.h"
#include "base/json.h"
#include "bot/repos/spares/spares.h"
#include "bot/workspaces/fleet.h"

static json_t *list(ApiCall *call, GError **error)
{
    return fleet_describe(call->bot->workspaces, call->wait, error);
}

static json_t *set_draining(ApiCall *call, bool draining, GError **error)
{
    const char *host = json_require_text(call->args, "host", error);
    if (!host || !fleet_drain(call->bot->workspaces, host, draining, error))
        return NULL;
    spares_nudge(call->bot->spares);
    return list(call, error);
}

static json_t *drain(ApiCall *call, GError **error)
{
    return set_draining(call, true, error);
}

static json_t *undrain(ApiCall *call, GError **error)
{
    return set_draining(call, false, error);
}

static json_t *forget(ApiCall *call, GError **error)
{
    const char *host = json_require_text(call->args, "host", error);
    return host && fleet_forget(call->bot->workspaces, host, call->wait, error) ? list(call, error) : NULL;
}

/* clang-format off */
#define HOST_ARGUMENT {"host", ARG_TEXT | ARG_REQUIRED, "the host's name"}
/* clang-format on */

const ApiRoute host_routes[] = {
    {"hosts.list", FOR_ADMINS, .run = list, .about = "List the machines that hold workspaces",
     .gives = "a list with each host's `name`, `state`, `capacity` and load"},
    {"hosts.drain", FOR_ADMINS, "host", .run = drain,
     .about = "Move a host's threads to other hosts, and give it no more", .gives = "the same as `hosts.list`",
     .arguments = ARGUMENTS(HOST_ARGUMENT)},
    {"hosts.undrain", FOR_ADMINS, "host", .run = undrain, .about = "Let a drained host take workspaces again",
     .gives = "the same as `hosts.list`", .arguments = ARGUMENTS(HOST_ARGUMENT)},
    {"hosts.forget", FOR_ADMINS, "host", .run = forget, .about = "Stop waiting for a host that is away for good",
     .gives = "the same as `hosts.list`", .arguments = ARGUMENTS(HOST_ARGUMENT)},
    {0},
};
