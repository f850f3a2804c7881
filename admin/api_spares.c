/* Routes for bases and spares. */
#include "admin/api.h"
#include "base/json.h"
#include "bot/repos/spares/spares.h"

static json_t *list(ApiCall *call, GError **error)
{
    return spares_describe(call->bot->spares, call->wait, error);
}

static json_t *rebuild(ApiCall *call, GError **error)
{
    const char *repo = json_require_text(call->args, "repo", error);
    return repo && spares_discard(call->bot->spares, repo, call->wait, error) ? list(call, error) : NULL;
}

const ApiRoute spare_routes[] = {
    {"spares.list", FOR_ADMINS, .run = list},
    {"spares.rebuild", FOR_ADMINS, "repo", .run = rebuild},
    {0},
};
