#include "git/forge/client.h"

#include <curl/curl.h>
#include <string.h>

#include "base/error.h"
#include "base/http/url.h"
#include "base/json.h"
#include "base/lock.h"
#include "base/regex.h"
#include "base/text.h"
#include "git/forge/driver.h"
#include "git/forge/read.h"

enum {
    MAX_ATTEMPTS = 4,
    MAX_REDIRECTS = 3,
    MAX_PAUSE_S = 90,
    DEFAULT_PAUSE_S = 60,
    IDLE_S = 30,
    MAX_MESSAGE = 600,
    MAX_NAME = 255,
};

/* A name goes into paths unescaped, so it must not be able to spell another call. */
bool forge_name_is_valid(const Forge *forge, const char *name)
{
    g_autofree char *whole = g_strconcat("\\A", forge->driver->name_pattern, "\\z", NULL);
    return name && strlen(name) <= MAX_NAME && g_regex_match_simple(whole, name, G_REGEX_RAW, 0) &&
           !g_regex_match(REGEX("(\\A|/)\\.\\.?(/|\\z)", G_REGEX_RAW), name, 0, NULL);
}

static char *build_url(const Forge *forge, const ForgeRequest *request)
{
    g_autofree char *id = g_strdup_printf("%" G_GINT64_FORMAT, request->repo.id);
    g_autofree char *number = g_strdup_printf("%" G_GINT64_FORMAT, request->number);
    g_autofree char *item = g_uri_escape_string(request->item ? request->item : "", NULL, FALSE);
    g_autofree char *path = g_uri_escape_string(request->item ? request->item : "", "/", FALSE);
    g_autofree char *name = g_uri_escape_string(request->repo.name ?: "", NULL, FALSE);
    GString *url = g_string_new(request->call->path);
    g_string_replace(url, "{project}", request->repo.id ? id : name, 1);
    g_string_replace(url, "{repo}", request->repo.name ? request->repo.name : "", 1);
    g_string_replace(url, "{id}", id, 1);
    g_string_replace(url, "{number}", number, 1);
    g_string_replace(url, "{item}", item, 1);
    g_string_replace(url, "{path}", path, 1);
    g_string_prepend(url, request->api_url ?: forge->api_url);
    if (request->query)
        g_string_append_printf(url, "?%s", request->query);
    return g_string_free(url, FALSE);
}

static bool is_read(const ForgeRequest *request)
{
    return g_str_equal(request->call->method, "GET");
}

static json_t *as_stored(json_t *value, void *forge)
{
    g_autofree char *text = json_is_string(value) ? forge_stored_text(forge, json_string_value(value)) : NULL;
    return text ? json_text(text) : NULL;
}

/* The one way out for any text, so that none carries a secret, or a command for the forge. */
static char *format_body(const Forge *forge, const json_t *body)
{
    json_auto_t *masked = secret_mask_json(body);
    json_auto_t *safe = masked ? json_map(masked, as_stored, (Forge *)forge) : NULL;
    return safe ? json_format(safe) : NULL;
}

static HttpResponse *send_once(const Forge *forge, const ForgeRequest *request, const char *url, const char *credential,
                               Wait wait, GError **error)
{
    g_autofree char *body = format_body(forge, request->body);
    g_autoptr(Secret) authorization = credential ? g_strconcat(forge->driver->authorization, credential, NULL) : NULL;
    g_autofree char *condition = request->etag ? g_strconcat("If-None-Match: ", request->etag, NULL) : NULL;
    g_autofree char *type = g_strconcat("Content-Type: ", request->content_type ?: "application/json", NULL);
    const char *headers[6] = {forge->driver->accept, type};
    const char *optional[] = {forge->driver->version_header, authorization, condition};
    for (size_t i = 0, count = 2; i < G_N_ELEMENTS(optional); i++)
        if (optional[i])
            headers[count++] = optional[i];
    HttpRequest http = {.method = request->call->method,
                        .url = url,
                        .headers = headers,
                        .body = body,
                        .body_size = body ? strlen(body) : 0,
                        .never_resend = !is_read(request),
                        .max_bytes = request->download ? FORGE_MAX_LOG_BYTES : 0,
                        .keep_last = request->download ? FORGE_KEPT_LOG_BYTES : 0,
                        .idle_s = IDLE_S};
    if (request->bytes)
        http.body = g_bytes_get_data(request->bytes, &http.body_size);
    return http_send(&http, wait, error);
}

static ForgeReply *read_reply(const Forge *forge, const ForgeRequest *request, const HttpResponse *response)
{
    const char *date = http_header(response, "date");
    ForgeReply *reply = g_new0(ForgeReply, 1);
    reply->status = response->status;
    reply->json = http_json(response);
    g_autofree char *words = forge->driver->describe_failure(reply->json);
    g_autofree char *masked = secret_mask(words);
    reply->message = text_one_line(masked, MAX_MESSAGE);
    reply->clock_s = date ? MAX(curl_getdate(date, NULL), 0) : 0;
    reply->etag = g_strdup(http_header(response, "etag"));
    reply->has_next = strstr(http_header(response, "link") ?: "", "rel=\"next\"") ||
                      !text_is_empty(http_header(response, "x-next-page"));
    reply->total = g_ascii_strtoll(http_header(response, "x-total-count") ?: "0", NULL, 10);
    if (request->download && response->status == 200) {
        g_autofree char *log = text_from_bytes(response->body->str, response->body->len);
        reply->text = secret_mask(log);
    }
    return reply;
}

void forge_reply_free(ForgeReply *reply)
{
    if (!reply)
        return;
    json_decref(reply->json);
    g_free(reply->message);
    g_free(reply->etag);
    g_free(reply->text);
    g_free(reply->elsewhere);
    g_free(reply);
}

/* The seconds that a rate limit asks for, or 0 if the reply is not one. Any other 403 is a refusal. */
static int64_t requested_pause_s(const Forge *forge, const HttpResponse *response, const ForgeReply *reply)
{
    if (reply->status != 403 && reply->status != 429)
        return 0;
    const char *after = http_header(response, "retry-after");
    const char *reset = http_header(response, forge->driver->reset_header);
    int64_t now_s = reply->clock_s ? reply->clock_s : now_ms() / 1000;
    if (after)
        return CLAMP(g_ascii_strtoll(after, NULL, 10), 1, G_MAXINT32);
    if (strstr(reply->message, "secondary rate"))
        return DEFAULT_PAUSE_S;
    if (reset && g_strcmp0(http_header(response, forge->driver->remaining_header), "0") == 0)
        return CLAMP(g_ascii_strtoll(reset, NULL, 10), now_s, now_s + G_MAXINT32) - now_s + 1;
    return reply->status == 429 ? DEFAULT_PAUSE_S : 0;
}

static bool fail_rate_limited(const Forge *forge, int64_t seconds, GError **error)
{
    g_autofree char *duration = text_duration(MAX(seconds, 1));
    return fail(error, ERROR_RATE_LIMITED, "%s's rate limit is used up" NEXT_STEP "Try again in %s.",
                forge->driver->title, duration);
}

/* Every thread waits out the pause, since calls made during one can lengthen it. */
static bool begin_pause(Forge *forge, int64_t seconds, GError **error)
{
    if (seconds > MAX_PAUSE_S)
        return fail_rate_limited(forge, seconds, error);
    HOLD(&forge->lock);
    forge->quiet_until_us = MAX(forge->quiet_until_us, g_get_monotonic_time() + seconds * G_USEC_PER_SEC);
    return true;
}

static bool wait_out_pause(Forge *forge, Wait wait, GError **error)
{
    pthread_mutex_lock(&forge->lock);
    int64_t until_us = forge->quiet_until_us;
    pthread_mutex_unlock(&forge->lock);
    int64_t left_us = until_us - g_get_monotonic_time();
    if (left_us <= 0)
        return true;
    if (until_us >= wait.deadline_us)
        return fail_rate_limited(forge, left_us / G_USEC_PER_SEC + 1, error);
    return wait_sleep((double)left_us / G_USEC_PER_SEC, wait, error);
}

static ForgeReply *send_with_retries(Forge *forge, const ForgeRequest *request, const char *url, const char *credential,
                                     char **location, Wait wait, GError **error)
{
    for (int attempt = 1;; attempt++) {
        if (!wait_out_pause(forge, wait, error))
            return NULL;
        g_autoptr(GError) fault = NULL;
        g_autoptr(HttpResponse) response = send_once(forge, request, url, credential, wait, &fault);
        g_autoptr(ForgeReply) reply = response ? read_reply(forge, request, response) : NULL;
        if (reply && !reply->json && !reply->text && !json_check_count(response->body->str, response->body->len, error))
            return or_null(fail_prefix(error, "%s's answer", forge->driver->title));
        int64_t pause_s = reply ? requested_pause_s(forge, response, reply) : 0;
        if (reply && request->repo.name)
            forge_note_rate_limit(forge, request->repo, response, reply->clock_s, pause_s);
        bool transient = reply ? reply->status >= 500 : error_is(fault, ERROR_UNAVAILABLE);
        bool repeatable = is_read(request) || request->call->repeatable;
        if (pause_s > 0) {
            if (!begin_pause(forge, pause_s, error))
                return NULL;
            if (attempt == MAX_ATTEMPTS)
                return or_null(fail_rate_limited(forge, pause_s, error));
        } else if (transient && repeatable && attempt < MAX_ATTEMPTS) {
            if (!wait_sleep(0.25 * attempt * attempt, wait, error))
                return NULL;
        } else if (reply) {
            *location = g_strdup(reply->status / 100 == 3 ? http_header(response, "location") : NULL);
            return g_steal_pointer(&reply);
        } else {
            return or_null(fail_take(error, &fault));
        }
    }
}

static int64_t repository_id_in(const char *url)
{
    static const char marker[] = "/repositories/";
    const char *found = strstr(url, marker);
    return found ? g_ascii_strtoll(found + strlen(marker), NULL, 10) : 0;
}

static ForgeReply *send_following(Forge *forge, const ForgeRequest *request, const char *credential, Wait wait,
                                  GError **error)
{
    g_autofree char *url = build_url(forge, request);
    int64_t moved_to = 0;
    for (int redirects = 0;; redirects++) {
        g_autofree char *location = NULL;
        g_autoptr(ForgeReply) reply = send_with_retries(forge, request, url, credential, &location, wait, error);
        if (!reply)
            return NULL;
        reply->moved_to = moved_to;
        if (!location || !is_read(request) || redirects == MAX_REDIRECTS)
            return g_steal_pointer(&reply);
        char *next = g_uri_resolve_relative(url, location, G_URI_FLAGS_ENCODED, NULL);
        g_free(url);
        url = next;
        if (url && request->download && !url_same_origin(url, forge->api_url)) {
            reply->elsewhere = g_steal_pointer(&url);
            return g_steal_pointer(&reply);
        }
        if (!url || !url_same_origin(url, forge->api_url))
            return or_null(fail(error, ERROR_FAILED,
                                "%s redirected to another server, which Thimble does not follow" NEXT_STEP
                                "Ask the operator to check THIMBLE_FORGE_URL and _API_URL.",
                                forge->driver->title));
        moved_to = repository_id_in(url);
    }
}

ForgeReply *forge_send(Forge *forge, const ForgeRequest *request, const char *credential, Wait wait, GError **error)
{
    if (request->repo.name && !forge_name_is_valid(forge, request->repo.name))
        return or_null(fail(error, ERROR_INVALID, "a repository's name has the form OWNER/NAME"));
    ForgeReply *reply = send_following(forge, request, credential, wait, error);
    if (!reply && !cancel_is_triggered(wait.cancel))
        fail_prefix(error, "%s on %s", request->call->doing, forge->driver->title);
    return reply;
}

ForgeReply *forge_send_scoped(Forge *forge, const ForgeRequest *request, ForgeScope scope, Wait wait, GError **error)
{
    return forge->driver->send(forge, request, scope, wait, error);
}

static ErrorCode code_for_status(long status)
{
    switch (status) {
    case 403:
        return ERROR_PERMISSION_DENIED;
    case 404:
    case 410:
        return ERROR_NOT_FOUND;
    case 409:
        return ERROR_CONFLICT;
    case 400:
    case 422:
        return ERROR_INVALID;
    default:
        return status >= 500 ? ERROR_UNAVAILABLE : ERROR_FAILED;
    }
}

bool forge_fail_foreign(const Forge *forge, const ForgeRequest *request, const ForgeReply *reply, GError **error)
{
    return fail(error, ERROR_FAILED,
                "%s: %s does not answer like %s's API (HTTP %ld)" NEXT_STEP
                "Ask the operator to check THIMBLE_FORGE, THIMBLE_FORGE_URL and _API_URL.",
                request->call->doing, forge->api_url, forge->driver->title, reply->status);
}

bool forge_fail(const Forge *forge, const ForgeRequest *request, const ForgeReply *reply, GError **error)
{
    const char *doing = request->call->doing;
    if (reply->status == 401)
        return forge->driver->fail_credential(forge, reply->message, error);
    if (!reply->json && reply->status < 500)
        return forge_fail_foreign(forge, request, reply, error);
    fail(error, code_for_status(reply->status), "%s%s%s: %s answered %ld: %s", doing, request->repo.name ? " for " : "",
         request->repo.name ? request->repo.name : "", forge->driver->title, reply->status, reply->message);
    if (reply->status == 403 && forge->driver->rights_advice)
        fail_next_step(error, "%s", forge->driver->rights_advice);
    else if (reply->status == 403)
        fail_next_step(error, "Ask the operator to check what the %s may do there; docs/forges.md lists what it needs.",
                       forge->credential_kind);
    return false;
}
