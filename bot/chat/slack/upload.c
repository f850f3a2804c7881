#include "bot/chat/slack/upload.h"

#include <unistd.h>

#include "base/error.h"
#include "base/fd.h"
#include "base/http/http.h"
#include "base/json.h"
#include "bot/chat/slack/retry.h"
#include "bot/store/files.h"

enum { UPLOAD_S = 600, SHARE_POLLS = 7, POLLS_PER_PAUSE = 4 };

static bool send_bytes(SlackApi *api, const char *url, int fd, size_t size, GError **error)
{
    const char *headers[] = {"Content-Type: application/octet-stream", NULL};
    HttpRequest request = {.url = url, .headers = headers, .body_fd = &fd, .body_size = size};
    g_autoptr(HttpResponse) response = http_send(&request, wait_within(api->wait, UPLOAD_S), error);
    if (!response || response->status == 200)
        return response != NULL;
    return fail(error, response->status >= 500 || response->status == 429 ? ERROR_UNAVAILABLE : ERROR_INVALID,
                "Slack answered the upload with HTTP %ld", response->status);
}

static json_t *upload_one(SlackApi *api, Store *store, const json_t *file, bool last_try, GError **error)
{
    const char *name = json_get_text(file, "name", "file");
    auto_fd int fd = files_open(store, json_get_text(file, "id", ""), error);
    if (fd < 0)
        return NULL;
    off_t size = lseek(fd, 0, SEEK_END);
    if (size <= 0)
        return or_null(fail(error, ERROR_INVALID, "%s is empty, and Slack takes no empty file", name));
    json_t *args = json_pack("{ss sI}", "filename", name, "length", (json_int_t)size);
    json_auto_t *slot = slack_call_take(api, "files.getUploadURLExternal", args, PRIORITY_URGENT, error);
    if (!slot)
        return NULL;
    g_autoptr(GError) problem = NULL;
    if (send_bytes(api, json_get_text(slot, "upload_url", ""), fd, (size_t)size, &problem))
        return json_pack("{ss ss}", "id", json_get_text(slot, "file_id", ""), "title", name);
    /* The API has just answered, so this is no outage: a firewall may let only the API's host through. */
    if (last_try && wait_check(api->wait, NULL))
        return or_null(fail(error, ERROR_INVALID, "it failed again and again: %s", problem->message));
    return or_null(fail_take(error, &problem));
}

json_t *slack_upload(SlackApi *api, Store *store, const json_t *files, bool last_try, GError **error)
{
    json_auto_t *uploaded = json_array();
    for (size_t i = 0; i < json_array_size(files); i++)
        if (json_array_append_new(uploaded, upload_one(api, store, json_array_get(files, i), last_try, error)) < 0)
            return NULL;
    return json_steal(&uploaded);
}

bool slack_share(SlackApi *api, const SlackThread *thread, json_t *uploaded, GError **error)
{
    json_t *args = json_pack("{sO ss ss}", "files", uploaded, "channel_id", thread->channel, "thread_ts", thread->root);
    json_auto_t *reply = slack_call_take(api, "files.completeUploadExternal", args, PRIORITY_URGENT, error);
    return reply != NULL;
}

static bool ask_file(SlackApi *api, const SlackThread *thread, json_t *file, bool *shared, GError **error)
{
    const char *id = json_get_text(file, "id", "");
    g_autoptr(GError) problem = NULL;
    json_auto_t *reply = slack_call_take(api, "files.info", json_pack("{ss}", "file", id), PRIORITY_URGENT, &problem);
    json_object_set(file, "link", json_object_get(json_object_get(reply, "file"), "permalink"));
    const json_t *shares = json_object_get(json_object_get(reply, "file"), "shares");
    *shared = json_object_get(json_object_get(shares, "public"), thread->channel) ||
              json_object_get(json_object_get(shares, "private"), thread->channel);
    return reply || !slack_may_retry(problem) || fail_take(error, &problem);
}

static bool ask_thread(SlackApi *api, const SlackThread *thread, const char *id, bool *shared, GError **error)
{
    json_auto_t *messages = slack_thread_read(api, thread, NULL, PRIORITY_URGENT, error);
    for (size_t i = 0; i < json_array_size(messages); i++) {
        const json_t *files = json_object_get(json_array_get(messages, i), "files");
        for (size_t j = 0; j < json_array_size(files); j++)
            *shared = *shared || g_str_equal(json_get_text(json_array_get(files, j), "id", ""), id);
    }
    return messages != NULL;
}

bool slack_await_share(SlackApi *api, const SlackThread *thread, json_t *uploaded, bool *shared, GError **error)
{
    const char *id = json_get_text(json_array_get(uploaded, 0), "id", "");
    for (unsigned poll = 1; poll <= SHARE_POLLS; poll++) {
        if (!ask_file(api, thread, json_array_get(uploaded, 0), shared, error))
            return false;
        if (*shared)
            return true;
        if (!wait_sleep(retry_pause(api->config, poll) / POLLS_PER_PAUSE, api->wait, error))
            return false;
    }
    return ask_thread(api, thread, id, shared, error);
}
