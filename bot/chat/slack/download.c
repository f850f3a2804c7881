#include "bot/chat/slack/download.h"

#include <string.h>
#include <unistd.h>

#include "base/error.h"
#include "base/fd.h"
#include "base/http/http.h"
#include "base/http/url.h"
#include "base/json.h"
#include "base/text.h"
#include "bot/config/settings.h"
#include "bot/store/files.h"

enum { MAX_REDIRECTS = 4, DOWNLOAD_S = 600 };

/* The token goes to the API's own origin and to hosts beneath its name, such as files.slack.com, and nowhere else. */
static bool may_have_token(const SlackApi *api, const char *text)
{
    g_autoptr(Url) home = url_parse(api->url, NULL);
    g_autoptr(Url) url = url_parse(text, NULL);
    if (!home || !url)
        return false;
    g_autofree char *beneath = g_strconcat(".", home->host, NULL);
    return g_str_equal(url->origin, home->origin) || (url->secure && g_str_has_suffix(url->host, beneath));
}

static bool write_chunk(void *fd, const char *chunk, size_t size, GError **error)
{
    return fd_write_all(*(const int *)fd, chunk, size, error);
}

/* The body of a success goes to `fd`. */
static HttpResponse *follow(SlackApi *api, const char *first, int fd, GError **error)
{
    g_autoptr(Secret) bearer = g_strconcat("Authorization: Bearer ", api->bot_token, NULL);
    g_autofree char *url = g_strdup(first);
    Wait wait = wait_within(api->wait, DOWNLOAD_S);
    double idle_s = 2.0 * (double)setting_number(api->config, SETTING_slack_idle_s);
    for (int hop = 0; url && hop <= MAX_REDIRECTS; hop++) {
        const char *headers[] = {may_have_token(api, url) ? bearer : NULL, NULL};
        HttpRequest request = {.url = url,
                               .headers = headers,
                               .max_bytes = FILES_MAX_BYTES,
                               .on_data = write_chunk,
                               .data = &fd,
                               .idle_s = idle_s};
        g_autoptr(HttpResponse) response = http_send(&request, wait, error);
        if (!response || response->status / 100 != 3 || !http_header(response, "location"))
            return g_steal_pointer(&response);
        g_autofree char *previous = g_steal_pointer(&url);
        url = g_uri_resolve_relative(previous, http_header(response, "location"), G_URI_FLAGS_ENCODED, NULL);
    }
    return or_null(fail(error, ERROR_INVALID, "Slack's redirects lead nowhere"));
}

static bool fetch(SlackApi *api, const char *url, const json_t *file, int fd, GError **error)
{
    g_autoptr(HttpResponse) response = follow(api, url, fd, error);
    if (!response)
        return false;
    if (response->status != 200)
        return fail(error, response->status >= 500 || response->status == 429 ? ERROR_UNAVAILABLE : ERROR_INVALID,
                    "Slack answered with HTTP %ld", response->status);
    /* Slack refuses a download with its sign-in page and status 200. An attached page has the size that it states. */
    const char *type = http_header(response, "content-type");
    if (type && g_str_has_prefix(type, "text/html") && lseek(fd, 0, SEEK_END) != json_get_int(file, "size", -1))
        return fail(error, ERROR_PERMISSION_DENIED,
                    "Slack sent its sign-in page instead" NEXT_STEP
                    "Add the scope files:read to the Slack app and reinstall it.");
    return true;
}

static json_t *download(SlackApi *api, Store *store, const json_t *file, GError **error)
{
    const char *url = json_get_text(file, "url_private_download", json_get_text(file, "url_private", NULL));
    if (json_get_int(file, "size", 0) > FILES_MAX_BYTES) {
        g_autofree char *size = text_size((uint64_t)json_get_int(file, "size", 0));
        return or_null(fail(error, ERROR_TOO_LARGE,
                            "it is %s, and the limit is %d MiB a file" NEXT_STEP
                            "Compress it, or send only the part that matters.",
                            size, FILES_MAX_BYTES >> 20));
    }
    if (!url || json_get_bool(file, "is_external", false) || !may_have_token(api, url))
        return or_null(
            fail(error, ERROR_INVALID, "Slack does not hold the file itself" NEXT_STEP "Upload a copy to the thread."));
    auto_fd int fd = files_open_temporary(store, error);
    if (fd < 0 || !fetch(api, url, file, fd, error))
        return NULL;
    return files_add_fd(store, json_get_text(file, "name", "file"), fd, error);
}

json_t *slack_download(SlackApi *api, Store *store, const json_t *file, GError **error)
{
    /* In a channel shared with another organisation, the event holds only a stub. */
    if (!g_str_equal(json_get_text(file, "file_access", ""), "check_file_info"))
        return download(api, store, file, error);
    json_t *args = json_pack("{ss}", "file", json_get_text(file, "id", ""));
    json_auto_t *reply = slack_call_take(api, "files.info", args, PRIORITY_URGENT, error);
    return reply ? download(api, store, json_object_get(reply, "file"), error) : NULL;
}
