#include "bot/chat/slack/trial.h"

#include <string.h>

#include "base/error.h"
#include "base/json.h"
#include "bot/chat/slack/upload.h"
#include "bot/store/files.h"

#define TESTING "Thimble's doctor is testing Slack."
#define EDITED "Thimble's doctor posted and edited this message. A test upload goes in its thread."
#define CONTENT "A test upload from Thimble's doctor.\n"

static bool post(SlackApi *api, const char *place, SlackThread *thread, GError **error)
{
    json_auto_t *sent = slack_tell(api, place, TESTING, error);
    g_strlcpy(thread->channel, json_get_text(sent, "channel", place), sizeof thread->channel);
    g_strlcpy(thread->root, json_get_text(sent, "ts", ""), sizeof thread->root);
    return sent || fail_prefix(error, "a test message could not be posted");
}

static bool edit(SlackApi *api, const SlackThread *thread, GError **error)
{
    json_t *args =
        json_pack("{ss ss ss s[]}", "channel", thread->channel, "ts", thread->root, "text", EDITED, "blocks");
    json_auto_t *edited = slack_call_take(api, "chat.update", args, PRIORITY_URGENT, error);
    if (edited)
        return true;
    fail_prefix(error, "the test message could not be edited, so turns would show no progress");
    return error && error_is(*error, ERROR_INVALID) &&
           fail_next_step(error, "Ask a Slack admin to let the app edit its messages.");
}

static bool upload(SlackApi *api, Store *store, const SlackThread *thread, GError **error)
{
    g_autoptr(GBytes) content = g_bytes_new_static(CONTENT, strlen(CONTENT));
    json_auto_t *files = json_array();
    if (json_array_append_new(files, files_add(store, "thimble-doctor.txt", content, error)) < 0)
        return false;
    bool shared = false;
    g_autoptr(GError) problem = NULL;
    json_auto_t *uploaded = slack_upload(api, store, files, false, &problem);
    if (uploaded && slack_share(api, thread, uploaded, &problem) &&
        slack_await_share(api, thread, uploaded, &shared, &problem) && !shared)
        fail(&problem, ERROR_UNAVAILABLE, "Slack took it but never showed it");
    if (!problem)
        return true;
    fail_prefix(&problem, "a test file could not be uploaded, so no screenshot would arrive");
    if (!error_is(problem, ERROR_PERMISSION_DENIED))
        fail_next_step(&problem, "Check that the Slack workspace allows uploads, and that this machine may reach "
                                 "Slack's file host as well as its API.");
    return fail_take(error, &problem);
}

bool slack_trial(SlackApi *api, Store *store, const char *place, GError **error)
{
    SlackThread thread = {0};
    return post(api, place, &thread, error) && edit(api, &thread, error) && upload(api, store, &thread, error);
}
