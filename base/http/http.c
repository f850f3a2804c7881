#include "base/http/http.h"

#include <curl/curl.h>
#include <string.h>
#include <unistd.h>

#include "base/error.h"
#include "base/http/url.h"
#include "base/json.h"
#include "base/lock.h"
#include "base/text.h"

enum {
    DEFAULT_MAX_BYTES = 16 << 20,
    MAX_REFUSAL_BYTES = 1 << 20,
    DEFAULT_IDLE_S = 60,
    MAX_HEADERS = 256,
    MAX_IDLE_POOLS = 16,
    POLL_MS = 250
};

typedef struct {
    const HttpRequest *request;
    HttpResponse *response;
    CURL *easy;
    size_t received;
    curl_off_t body_offset;
    curl_off_t moved;
    int64_t last_activity_us;
    GError *error;
} Transfer;

/* A multi handle owns its open connections, so lending idle ones out is what reuses them. */
static pthread_mutex_t pools_lock = PTHREAD_MUTEX_INITIALIZER;
static GQueue idle_pools = G_QUEUE_INIT;
static pthread_once_t curl_once = PTHREAD_ONCE_INIT;

static void initialise_curl(void)
{
    curl_global_init(CURL_GLOBAL_DEFAULT);
}

static CURLM *borrow_pool(void)
{
    HOLD(&pools_lock);
    CURLM *pool = g_queue_pop_head(&idle_pools);
    return pool ? pool : curl_multi_init();
}

static void return_pool(CURLM *pool)
{
    HOLD(&pools_lock);
    if (idle_pools.length < MAX_IDLE_POOLS)
        g_queue_push_head(&idle_pools, pool);
    else
        curl_multi_cleanup(pool);
}

static size_t on_header(char *line, size_t one G_GNUC_UNUSED, size_t size, void *data)
{
    Transfer *transfer = data;
    GHashTable *headers = transfer->response->headers;
    const char *colon = memchr(line, ':', size);
    transfer->last_activity_us = g_get_monotonic_time();
    if (colon && g_hash_table_size(headers) < MAX_HEADERS)
        g_hash_table_insert(headers, g_ascii_strdown(line, colon - line),
                            g_strstrip(g_strndup(colon + 1, size - (size_t)(colon + 1 - line))));
    return size;
}

static void drop_start(GString *body, size_t keep_last)
{
    if (keep_last && body->len > keep_last)
        g_string_erase(body, 0, (gssize)(body->len - keep_last));
}

static size_t on_body(char *chunk, size_t one G_GNUC_UNUSED, size_t size, void *data)
{
    Transfer *transfer = data;
    const HttpRequest *request = transfer->request;
    size_t limit = request->max_bytes ? request->max_bytes : DEFAULT_MAX_BYTES;
    transfer->received += size;
    if (transfer->received > limit) {
        g_autofree char *most = text_size(limit);
        return fail(&transfer->error, ERROR_TOO_LARGE, "the response is larger than %s", most);
    }
    long status = 0;
    curl_easy_getinfo(transfer->easy, CURLINFO_RESPONSE_CODE, &status);
    GString *body = transfer->response->body;
    /* The status still counts, however much the server has to say about it. */
    if (status / 100 != 2) {
        g_string_append_len(body, chunk, (gssize)MIN(size, MAX_REFUSAL_BYTES - body->len));
        return size;
    }
    if (request->on_data)
        return request->on_data(request->data, chunk, size, &transfer->error) ? size : 0;
    g_string_append_len(body, chunk, (gssize)size);
    /* Not at every chunk, since it moves all that is kept. */
    if (body->len > 2 * request->keep_last)
        drop_start(body, request->keep_last);
    return size;
}

static int on_progress(void *data, curl_off_t to_receive G_GNUC_UNUSED, curl_off_t received,
                       curl_off_t to_send G_GNUC_UNUSED, curl_off_t sent)
{
    Transfer *transfer = data;
    if (received + sent != transfer->moved)
        transfer->last_activity_us = g_get_monotonic_time();
    transfer->moved = received + sent;
    return 0;
}

static size_t read_body(char *buffer, size_t one G_GNUC_UNUSED, size_t size, void *data)
{
    Transfer *transfer = data;
    ssize_t count = pread(*transfer->request->body_fd, buffer, size, transfer->body_offset);
    transfer->body_offset += MAX(count, 0);
    return count < 0 ? CURL_READFUNC_ABORT : (size_t)count;
}

/* libcurl starts again when a reused connection turns out to be dead. */
static int seek_body(void *data, curl_off_t offset, int origin G_GNUC_UNUSED)
{
    ((Transfer *)data)->body_offset = offset;
    return CURL_SEEKFUNC_OK;
}

static void configure_body(Transfer *transfer)
{
    CURL *easy = transfer->easy;
    const HttpRequest *request = transfer->request;
    if (request->body_fd) {
        curl_easy_setopt(easy, CURLOPT_POST, 1L);
        curl_easy_setopt(easy, CURLOPT_READFUNCTION, read_body);
        curl_easy_setopt(easy, CURLOPT_READDATA, transfer);
        curl_easy_setopt(easy, CURLOPT_SEEKFUNCTION, seek_body);
        curl_easy_setopt(easy, CURLOPT_SEEKDATA, transfer);
    } else {
        curl_easy_setopt(easy, CURLOPT_POSTFIELDS, request->body ? request->body : "");
    }
    curl_easy_setopt(easy, CURLOPT_POSTFIELDSIZE_LARGE, (curl_off_t)request->body_size);
    /* libcurl silently sends a request again when a reused connection dies without an answer. */
    curl_easy_setopt(easy, CURLOPT_FRESH_CONNECT, (long)request->never_resend);
}

static void configure(Transfer *transfer, const Url *url, struct curl_slist *headers)
{
    CURL *easy = transfer->easy;
    const HttpRequest *request = transfer->request;
    curl_easy_setopt(easy, CURLOPT_URL, request->url);
    curl_easy_setopt(easy, CURLOPT_PROTOCOLS_STR, "http,https");
    curl_easy_setopt(easy, CURLOPT_NOSIGNAL, 1L);
    curl_easy_setopt(easy, CURLOPT_USERAGENT, "thimble/" THIMBLE_VERSION);
    curl_easy_setopt(easy, CURLOPT_TCP_KEEPALIVE, 1L);
    curl_easy_setopt(easy, CURLOPT_HTTPHEADER, headers);
    curl_easy_setopt(easy, CURLOPT_SUPPRESS_CONNECT_HEADERS, 1L);
    curl_easy_setopt(easy, CURLOPT_HEADERFUNCTION, on_header);
    curl_easy_setopt(easy, CURLOPT_HEADERDATA, transfer);
    curl_easy_setopt(easy, CURLOPT_WRITEFUNCTION, on_body);
    curl_easy_setopt(easy, CURLOPT_WRITEDATA, transfer);
    curl_easy_setopt(easy, CURLOPT_NOPROGRESS, 0L);
    curl_easy_setopt(easy, CURLOPT_XFERINFOFUNCTION, on_progress);
    curl_easy_setopt(easy, CURLOPT_XFERINFODATA, transfer);
    if (url_host_is_loopback(url->host))
        curl_easy_setopt(easy, CURLOPT_PROXY, "");
    if (g_getenv("SSL_CERT_FILE"))
        curl_easy_setopt(easy, CURLOPT_CAINFO, g_getenv("SSL_CERT_FILE"));
    if (request->body || request->body_fd || g_strcmp0(request->method, "POST") == 0)
        configure_body(transfer);
    if (request->method)
        curl_easy_setopt(easy, CURLOPT_CUSTOMREQUEST, request->method);
}

static bool build_headers(const HttpRequest *request, struct curl_slist **list, GError **error)
{
    *list = curl_slist_append(NULL, "Expect:");
    for (const char *const *header = request->headers; header && *header; header++) {
        if (strpbrk(*header, "\r\n"))
            return fail(error, ERROR_INVALID, "the header %.*s holds a line break", (int)strcspn(*header, ":\r\n"),
                        *header);
        *list = curl_slist_append(*list, *header);
    }
    return true;
}

static bool drive(Transfer *transfer, CURLM *pool, Wait wait, GError **error)
{
    double idle_s = transfer->request->idle_s > 0 ? transfer->request->idle_s : DEFAULT_IDLE_S;
    struct curl_waitfd cancel = {.fd = cancel_fd(wait.cancel), .events = CURL_WAIT_POLLIN};
    for (int running = 1; running;) {
        if (!wait_check(wait, error))
            return false;
        if (curl_multi_perform(pool, &running) != CURLM_OK)
            return fail(error, ERROR_FAILED, "libcurl could not go on");
        bool lingering = transfer->request->complete && *transfer->request->complete;
        if (running && lingering && g_get_monotonic_time() - transfer->last_activity_us > G_USEC_PER_SEC)
            return true;
        if (running && (double)(g_get_monotonic_time() - transfer->last_activity_us) > idle_s * G_USEC_PER_SEC)
            return fail(error, ERROR_TIMED_OUT, "nothing arrived for %g s", idle_s);
        if (running)
            curl_multi_poll(pool, &cancel, cancel.fd >= 0, MIN(wait_remaining_ms(wait), POLL_MS), NULL);
    }
    int queued = 0;
    const CURLMsg *done = curl_multi_info_read(pool, &queued);
    CURLcode code = done ? done->data.result : CURLE_FAILED_INIT;
    if (transfer->error)
        return fail_take(error, &transfer->error);
    return code == CURLE_OK || fail(error, ERROR_UNAVAILABLE, "%s", curl_easy_strerror(code));
}

static bool perform(Transfer *transfer, Wait wait, GError **error)
{
    CURLM *pool = borrow_pool();
    curl_multi_add_handle(pool, transfer->easy);
    bool ok = drive(transfer, pool, wait, error);
    curl_easy_getinfo(transfer->easy, CURLINFO_RESPONSE_CODE, &transfer->response->status);
    curl_multi_remove_handle(pool, transfer->easy);
    return_pool(pool);
    drop_start(transfer->response->body, transfer->request->keep_last);
    return ok;
}

HttpResponse *http_send(const HttpRequest *request, Wait wait, GError **error)
{
    pthread_once(&curl_once, initialise_curl);
    g_autoptr(Url) url = url_parse_safe(request->url, error);
    if (!url)
        return NULL;
    g_autoptr(HttpResponse) response = g_new0(HttpResponse, 1);
    response->headers = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    response->body = g_string_new(NULL);
    Transfer transfer = {
        .request = request, .response = response, .easy = curl_easy_init(), .last_activity_us = g_get_monotonic_time()};
    struct curl_slist *headers = NULL;
    bool ok = build_headers(request, &headers, error);
    if (ok) {
        configure(&transfer, url, headers);
        ok = perform(&transfer, wait, error);
    }
    curl_easy_cleanup(transfer.easy);
    curl_slist_free_all(headers);
    g_clear_error(&transfer.error);
    if (!ok && !cancel_is_triggered(wait.cancel))
        fail_prefix(error, "%s", url->origin);
    return ok ? g_steal_pointer(&response) : NULL;
}

void http_response_free(HttpResponse *response)
{
    if (!response)
        return;
    g_hash_table_unref(response->headers);
    g_string_free(response->body, TRUE);
    g_free(response);
}

const char *http_header(const HttpResponse *response, const char *name)
{
    return g_hash_table_lookup(response->headers, name);
}

json_t *http_json(const HttpResponse *response)
{
    return json_parse(response->body->str, response->body->len, NULL);
}
