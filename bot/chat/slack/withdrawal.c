#include "bot/chat/slack/withdrawal.h"

#include "base/error.h"
#include "base/json.h"

/* What somebody has deleted already is gone too. */
static bool delete_take(SlackApi *api, const char *method, json_t *args, GError **error)
{
    g_autoptr(GError) cause = NULL;
    json_auto_t *reply = slack_call_take(api, method, args, PRIORITY_URGENT, &cause);
    return reply || strstr(cause->message, "_not_found") || strstr(cause->message, "file_deleted") ||
           fail_take(error, &cause);
}

static bool delete_message(SlackApi *api, const SlackThread *thread, const char *ts, GError **error)
{
    return delete_take(api, "chat.delete", json_pack("{ss ss}", "channel", thread->channel, "ts", ts), error);
}

static bool shares(const json_t *message, const json_t *file)
{
    const json_t *files = json_object_get(message, "files");
    for (size_t i = 0; i < json_array_size(files); i++)
        if (json_equal(json_object_get(json_array_get(files, i), "id"), json_object_get(file, "id")))
            return true;
    return false;
}

bool slack_withdraw(SlackApi *api, const SlackThread *thread, const char *key, int64_t created_ms,
                    const json_t *uploaded, GError **error)
{
    g_autofree char *caption = NULL;
    if (!slack_find_post(api, thread, key, created_ms, PRIORITY_URGENT, &caption, error) ||
        (caption && !delete_message(api, thread, caption, error)))
        return false;
    json_auto_t *messages = slack_thread_read(api, thread, NULL, PRIORITY_URGENT, error);
    for (size_t i = 0; i < json_array_size(messages); i++) {
        const json_t *message = json_array_get(messages, i);
        if (slack_is_ours(api, message) && shares(message, json_array_get(uploaded, 0)) &&
            !delete_message(api, thread, json_get_text(message, "ts", ""), error))
            return false;
    }
    /* A file outlives its message, and its link would go on working. */
    for (size_t i = 0; messages && i < json_array_size(uploaded); i++)
        if (!delete_take(api, "files.delete",
                         json_pack("{ss}", "file", json_get_text(json_array_get(uploaded, i), "id", "")), error))
            return false;
    return messages != NULL;
}
