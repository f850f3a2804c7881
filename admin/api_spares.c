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
    {"spares.list", FOR_ADMINS, .run = list, .about = "Show how ready each repository is for new threads",
     .gives = "a list with each base's `repo`, `agent`, `host`, `state`, `commit`, `spares` and any `problem`"},
    {"spares.rebuild", FOR_ADMINS, "repo", .run = rebuild, .about = "Delete a repository's base and set it up again",
     .gives = "the same as `spares.list`", .arguments = ARGUMENTS(REPO_ARGUMENT)},
    {0},
};
