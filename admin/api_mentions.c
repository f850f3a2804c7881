/* Routes for mentions on the forge. */
#include "admin/api.h"

static json_t *list(ApiCall *call, GError **error)
{
    return mentions_describe(call->bot->mentions, api_page_size(call), error);
}

const ApiRoute mention_routes[] = {
    {"mentions.list", FOR_ADMINS, .run = list, .about = "Show where Thimble looks for mentions, and the latest ones",
     .gives = "`repositories`, each with its `repo`, `agent`, `channel`, `state`, `polled_ms` and any `problem`, and "
              "`mentions`, each with its `repo`, `author`, `url`, `at_ms`, `state` and any `thread`",
     .arguments = ARGUMENTS(LIMIT_ARGUMENT)},
    {0},
};
