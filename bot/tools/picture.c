/* Posting and withdrawing a picture by its id, and letting a public pull request show it. */
#include <inttypes.h>

#include "base/error.h"
#include "base/json.h"
#include "bot/conversation/posts.h"
#include "bot/repos/access.h"
#include "bot/review/pulls/pictures.h"
#include "bot/tools/picture_delivery.h"

static bool withdraw(ToolCall *call, const PictureRow *picture, GError **error)
{
    if (!picture->posted) {
        g_string_append(call->output, "It was never posted.\n");
        return true;
    }
    g_autofree char *key = g_strconcat(picture->key, POST_WITHDRAWAL, NULL);
    if (!post_add(call->tools->conversations, call->context->thread,
                  &(Post){.key = key, .text = "I have withdrawn a picture that I posted earlier."}, error))
        return false;
    g_string_append(call->output, "It is withdrawn from the thread.\n");
    return pulls_update_pictures(call->tools->pulls, call->context, call->output, error);
}

static bool run_picture(ToolCall *call, GError **error)
{
    const Thread *thread = call->context->thread;
    g_autoptr(PictureRow) picture =
        picture_row_get(call->tools->store, thread->id, json_get_text(call->args, "id", ""), error);
    if (!picture)
        return false;
    if (json_get_bool(call->args, "withdraw", false))
        return withdraw(call, picture, error);
    return access_check(call->tools->repos, thread, call->context->wait, error) && picture_post(call, picture, error);
}

static bool run_show_pictures(ToolCall *call, GError **error)
{
    if (!call->context->direct)
        return fail(error, ERROR_PERMISSION_DENIED,
                    "only a person can let a public pull request show a picture" NEXT_STEP
                    "They can press the button in the thread.");
    g_auto(GStrv) ids = g_regex_split_simple("[\\s,]+", json_get_text(call->args, "ids", ""), 0, 0);
    return pulls_approve_pictures(call->tools->pulls, call->context, (const char *const *)ids, error) &&
           pulls_update_pictures(call->tools->pulls, call->context, call->output, error);
}

const Tool picture_tools[] = {
    {
        .name = "picture",
        .description = "Posts an earlier picture or clip by its id, or withdraws a wrong one from the thread and the "
                       "pull request.",
        .parameters = "{\"type\": \"object\", \"required\": [\"id\"], \"properties\": {\"id\": {\"type\": \"string\"},"
                      "\"caption\": {\"type\": \"string\"}, \"withdraw\": {\"type\": \"boolean\"}}}",
        .step = "Handling a picture",
        .subject = "id",
        .needs = NEEDS_THREAD,
        .offered_with = OFFER_CODING,
        .repeatable = true,
        .run = run_picture,
    },
    {
        .name = "show_pictures",
        .parameters = "{\"type\": \"object\", \"properties\": {\"ids\": {\"type\": \"string\"}}}",
        .step = "Showing pictures in the pull request",
        .subject = "ids",
        .needs = NEEDS_THREAD,
        .repeatable = true,
        .run = run_show_pictures,
    },
    {0},
};
