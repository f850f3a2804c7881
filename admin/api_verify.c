/* Routes for "Verify". */
#include "admin/api.h"
#include "admin/markdown.h"
#include "bot/triggers/verify.h"

static json_t *begin(ApiCall *call, GError **error)
{
    const char *repo = json_string_value(json_object_get(call->args, "repo"));
    return verification_begin(call->bot->triggers, call->actor, repo, call->wait, error);
}

static json_t *follow(ApiCall *call, GError **error)
{
    json_auto_t *record = verification_advance(call->bot->triggers, error);
    json_t *shown = json_deep_copy(record);
    if (g_strcmp0(json_string_value(json_object_get(shown, "state")), "failed") == 0)
        markdown_attach(json_object_get(shown, "steps"), "detail", call->wait);
    return shown;
}

const ApiRoute verify_routes[] = {
    {"sandbox.verify", FOR_ADMINS, "repo", .run = begin, .about = "Begin to prove the sandbox on a granted repository",
     .gives = "the same as `sandbox.verification`",
     .arguments = ARGUMENTS({"repo", ARG_TEXT, "`OWNER/NAME`; by default the first that is granted by name"})},
    {"sandbox.verification", FOR_ADMINS, .run = follow,
     .about = "Move the latest verification on and show it; call this until it has ended",
     .gives = "its `repo`, `thread` and `steps`, and its `state` as `running`, `passed` or `failed`; null if there has "
              "been none"},
    {0},
};
