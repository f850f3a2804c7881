#include "base/http/http.h"

#include <curl/curl.h>
#include <netdb.h>
#include <string.h>
#include <unistd.h>

#include "base/error.h"
#include "base/http/pool.h"
#include "base/http/url.h"
#include "base/json_escapes.h"
#include "base/network_env.h"
#include "base/text.h"

enum {
    DEFAULT_MAX_BYTES = 16 << 20,
    MAX_REFUSAL_BYTES = 1 << 20,
    DEFAULT_IDLE_S = 60,
    MAX_HEADERS = 256,
    MAX_HEADER_BYTES = 256 << 10,
    POLL_MS = 250
};

typedef struct HttpTransfer {
    const HttpRequest *request;
    HttpResponse *response;
    Url *url;
    CURL *easy;
    struct curl_slist *headers, *addresses;
    const char *proxy; /* NULL for a direct connection */
    Pool pool;
    bool has_stepped, has_ended;
    char cause[CURL_ERROR_SIZE];
    size_t received, header_bytes;
    curl_off_t body_offset;
    curl_off_t moved;
    int64_t last_activity_us;
    GError *error;
} Transfer;

static pthread_once_t curl_once = PTHREAD_ONCE_INIT;

static void initialise_curl(void)
{
    curl_global_init(CURL_GLOBAL_DEFAULT);
}

static size_t on_header(char *line, size_t one G_GNUC_UNUSED, size_t size, void *data)
{
    Transfer *transfer = data;
    GHashTable *headers = transfer->response->headers;
    const char *colon = memchr(line, ':', size);
    transfer->last_activity_us = g_get_monotonic_time();
    if ((transfer->header_bytes += size) > MAX_HEADER_BYTES)
        return fail(&transfer->error, ERROR_TOO_LARGE, "the response's headers are larger than %d KiB",
                    MAX_HEADER_BYTES >> 10);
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
}

static curl_socket_t open_checked_socket(void *data, curlsocktype purpose G_GNUC_UNUSED, struct curl_sockaddr *to)
{
    Transfer *transfer = data;
    char address[NI_MAXHOST] = "";
    getnameinfo(&to->addr, to->addrlen, address, sizeof address, NULL, 0, NI_NUMERICHOST);
    if (transfer->error || !transfer->request->check_address(transfer->url->host, address, &transfer->error))
        return CURL_SOCKET_BAD;
    return socket(to->family, to->socktype | SOCK_CLOEXEC, to->protocol);
}

static void configure_web_page(Transfer *transfer)
{
    const Url *url = transfer->url;
    curl_easy_setopt(transfer->easy, CURLOPT_ACCEPT_ENCODING, "");
    if (!transfer->request->addresses || strchr(url->host, ':'))
        return;
    g_autofree char *entry = g_strdup_printf("%s:%d:%s", url->host, url->port, transfer->request->addresses);
    transfer->addresses = curl_slist_append(NULL, entry);
    curl_easy_setopt(transfer->easy, CURLOPT_RESOLVE, transfer->addresses);
}

static void configure(Transfer *transfer, struct curl_slist *headers)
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
    curl_easy_setopt(easy, CURLOPT_ERRORBUFFER, transfer->cause);
    /* Empty texts keep libcurl from reading the environment in its own way. */
    curl_easy_setopt(easy, CURLOPT_PROXY, transfer->proxy ?: "");
    curl_easy_setopt(easy, CURLOPT_NOPROXY, "");
    curl_easy_setopt(easy, CURLOPT_PROXYPORT, 80L); /* if it names none, as in base/proxy.c */
    if (network_env_get(NETWORK_CA_FILE))
        curl_easy_setopt(easy, CURLOPT_CAINFO, network_env_get(NETWORK_CA_FILE));
    if (request->body || request->body_fd || g_strcmp0(request->method, "POST") == 0)
        configure_body(transfer);
    /* libcurl silently sends a request again when a reused connection dies without an answer. */
    curl_easy_setopt(easy, CURLOPT_FRESH_CONNECT, (long)(request->never_resend || request->check_address));
    if (request->check_address && !transfer->proxy) {
        curl_easy_setopt(easy, CURLOPT_OPENSOCKETFUNCTION, open_checked_socket);
        curl_easy_setopt(easy, CURLOPT_OPENSOCKETDATA, transfer);
    }
    if (request->is_web_page)
        configure_web_page(transfer);
    if (request->sigv4.scope) {
        curl_easy_setopt(easy, CURLOPT_AWS_SIGV4, request->sigv4.scope);
        curl_easy_setopt(easy, CURLOPT_USERNAME, request->sigv4.key_id);
        curl_easy_setopt(easy, CURLOPT_PASSWORD, request->sigv4.secret);
    }
    if (request->method)
        curl_easy_setopt(easy, CURLOPT_CUSTOMREQUEST, request->method);
}

static bool build_headers(const HttpRequest *request, struct curl_slist **list, GError **error)
{
    /* libcurl 7.88 would list this header as signed, though it is never sent. */
    *list = request->sigv4.scope ? NULL : curl_slist_append(NULL, "Expect:");
    for (const char *const *header = request->headers; header && *header; header++) {
        if (strpbrk(*header, "\r\n"))
            return fail(error, ERROR_INVALID, "the header %.*s holds a line break", (int)strcspn(*header, ":\r\n"),
                        *header);
        *list = curl_slist_append(*list, *header);
    }
    return true;
}

HttpTransfer *http_start(const HttpRequest *request, GError **error)
{
    pthread_once(&curl_once, initialise_curl);
    g_autoptr(HttpTransfer) transfer = g_new(Transfer, 1);
    *transfer = (Transfer){.request = request, .last_activity_us = g_get_monotonic_time()};
    if (!(transfer->url = (request->is_web_page ? url_parse : url_parse_safe)(request->url, error)))
        return NULL;
    const char *host = transfer->url->host;
    if (request->check_address && g_hostname_is_ip_address(host) && !request->check_address(host, host, error))
        return NULL;
    if (!build_headers(request, &transfer->headers, error))
        return or_null(fail_prefix(error, "%s", transfer->url->origin));
    transfer->response = g_new(HttpResponse, 1);
    *transfer->response = (HttpResponse){.headers = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free),
                                         .body = g_string_new(NULL)};
    transfer->easy = curl_easy_init();
    transfer->proxy = request->addresses ? NULL : url_proxy(transfer->url);
    configure(transfer, transfer->headers);
    /* A pool remembers addresses and connections, which other requests must not inherit from a page or give it. */
    transfer->pool = request->is_web_page ? (Pool){.multi = curl_multi_init()} : pool_borrow();
    curl_multi_add_handle(transfer->pool.multi, transfer->easy);
    return g_steal_pointer(&transfer);
}

/* libcurl's longer text can repeat a proxy's address with its password, so it is shown only for TLS. */
static bool fail_transport(const Transfer *transfer, CURLcode code, GError **error)
{
    long from_proxy = 0;
    curl_easy_getinfo(transfer->easy, CURLINFO_HTTP_CONNECTCODE, &from_proxy);
    if (from_proxy >= 300)
        return fail(error, ERROR_UNAVAILABLE,
                    "the proxy answered %ld" NEXT_STEP "The operator can check https_proxy, its login, and no_proxy.",
                    from_proxy);
    if (transfer->proxy && (code == CURLE_COULDNT_RESOLVE_PROXY || code == CURLE_COULDNT_CONNECT))
        return fail(error, ERROR_UNAVAILABLE,
                    "the proxy could not be reached" NEXT_STEP "The operator can check https_proxy and no_proxy.");
    if (code == CURLE_PEER_FAILED_VERIFICATION || code == CURLE_SSL_CACERT_BADFILE)
        return fail(error, ERROR_UNAVAILABLE,
                    "%s (%s)" NEXT_STEP "The operator can check the address, and name its authority in SSL_CERT_FILE.",
                    curl_easy_strerror(code), transfer->cause);
    if (code == CURLE_SSL_CONNECT_ERROR)
        return fail(error, ERROR_UNAVAILABLE, "%s (%s)", curl_easy_strerror(code), transfer->cause);
    return fail(error, ERROR_UNAVAILABLE, "%s", curl_easy_strerror(code));
}

static bool conclude(Transfer *transfer, GError **error)
{
    int queued = 0;
    const CURLMsg *done = curl_multi_info_read(transfer->pool.multi, &queued);
    CURLcode code = done ? done->data.result : CURLE_FAILED_INIT;
    if (transfer->error)
        return fail_take(error, &transfer->error);
    transfer->has_ended = code == CURLE_OK;
    return transfer->has_ended || fail_transport(transfer, code, error);
}

static bool advance(Transfer *transfer, Wait wait, GError **error)
{
    const HttpRequest *request = transfer->request;
    struct curl_waitfd cancel = {.fd = cancel_fd(wait.cancel), .events = CURL_WAIT_POLLIN};
    if (transfer->has_stepped)
        curl_multi_poll(transfer->pool.multi, &cancel, cancel.fd >= 0, MIN(wait_remaining_ms(wait), POLL_MS), NULL);
    transfer->has_stepped = true;
    int running = 0;
    if (!wait_check(wait, error))
        return false;
    if (curl_multi_perform(transfer->pool.multi, &running) != CURLM_OK)
        return fail(error, ERROR_FAILED, "libcurl could not go on");
    curl_easy_getinfo(transfer->easy, CURLINFO_RESPONSE_CODE, &transfer->response->status);
    if (!running)
        return conclude(transfer, error);
    double silent_s = (double)(g_get_monotonic_time() - transfer->last_activity_us) / G_USEC_PER_SEC;
    double idle_s = request->idle_s > 0 ? request->idle_s : DEFAULT_IDLE_S;
    transfer->has_ended = request->complete && *request->complete && silent_s > 1;
    return transfer->has_ended || silent_s <= idle_s ||
           fail(error, ERROR_TIMED_OUT, "nothing arrived for %g s", idle_s);
}

bool http_step(HttpTransfer *transfer, Wait wait, GError **error)
{
    g_autoptr(GError) cause = NULL;
    if (advance(transfer, wait, &cause))
        return true;
    if (error_is(cause, ERROR_TIMED_OUT) && !transfer->request->is_web_page)
        pool_distrust_all();
    if (!cancel_is_triggered(wait.cancel))
        fail_prefix(&cause, "%s", transfer->url->origin);
    return fail_take(error, &cause);
}

void http_linger(HttpTransfer *transfer, double seconds)
{
    Wait wait = wait_seconds(seconds, NULL);
    while (!transfer->has_ended && advance(transfer, wait, NULL))
        continue;
}

HttpProgress http_progress(const HttpTransfer *transfer)
{
    curl_off_t sent = 0;
    curl_easy_getinfo(transfer->easy, CURLINFO_SIZE_UPLOAD_T, &sent);
    return (HttpProgress){transfer->response, sent, transfer->has_ended};
}

void http_transfer_free(HttpTransfer *transfer)
{
    if (!transfer)
        return;
    if (transfer->easy) {
        curl_multi_remove_handle(transfer->pool.multi, transfer->easy);
        curl_easy_cleanup(transfer->easy);
        pool_return(transfer->pool, transfer->has_ended && !transfer->request->is_web_page);
    }
    curl_slist_free_all(transfer->headers);
    curl_slist_free_all(transfer->addresses);
    http_response_free(transfer->response);
    url_free(transfer->url);
    g_clear_error(&transfer->error);
    g_free(transfer);
}

HttpResponse *http_send(const HttpRequest *request, Wait wait, GError **error)
{
    g_autoptr(HttpTransfer) transfer = http_start(request, error);
    if (!transfer)
        return NULL;
    while (!transfer->has_ended)
        if (!http_step(transfer, wait, error))
            return NULL;
    drop_start(transfer->response->body, request->keep_last);
    return g_steal_pointer(&transfer->response);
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
    return json_parse_foreign(response->body->str, response->body->len, NULL);
}
