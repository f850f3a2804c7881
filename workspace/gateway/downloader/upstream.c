#include "workspace/gateway/downloader/upstream.h"

#include <curl/curl.h>
#include <string.h>

#include "workspace/gateway/downloader/freshness.h"
#include "workspace/gateway/downloader/headers.h"
#include "workspace/gateway/route.h"

enum {
    CONNECT_SECONDS = 30,
    SILENCE_SECONDS = 300, /* a mirror may fetch a large file before it answers */
    KEPT_CONNECTIONS = 64,
    BUFFER_BYTES = 64 << 10,
    MAX_HEAD_BYTES = 256 << 10,
};

/* They describe our connection, not the client's. A cookie may be a session that our credential opened. */
static const char *const dropped_headers[] = {
    "connection", "keep-alive", "transfer-encoding", "content-length",     "trailer",          "upgrade",
    "alt-svc",    "set-cookie", "set-cookie2",       "proxy-authenticate", "proxy-connection", NULL,
};

struct UpstreamTransfer {
    CURL *curl;
    struct curl_slist *headers, *proxy_headers, *resolve, *connect_to;
    const Origin *origin;
    const UpstreamEvents *events;
    void *data;
    size_t head_bytes;
    bool decodes, has_head, paused;
};

static CURLM *multi;
static const char *bundle;

bool upstream_open(const char *ca_bundle, GError **error)
{
    bundle = ca_bundle;
    return (curl_global_init(CURL_GLOBAL_DEFAULT) == CURLE_OK && (multi = curl_multi_init()) &&
            curl_multi_setopt(multi, CURLMOPT_MAXCONNECTS, (long)KEPT_CONNECTIONS) == CURLM_OK) ||
           fail(error, ERROR_FAILED, "libcurl could not be set up");
}

static bool is_encoded(const GPtrArray *headers)
{
    return headers_get(headers, "content-encoding") && !headers_have_word(headers, "content-encoding", "identity");
}

static void deliver_head(UpstreamTransfer *transfer, int status)
{
    g_autoptr(GPtrArray) all = headers_new();
    g_autoptr(GPtrArray) passed = headers_new();
    for (struct curl_header *each = NULL; (each = curl_easy_nextheader(transfer->curl, CURLH_HEADER, -1, each));) {
        g_autofree char *name = g_strdelimit(g_ascii_strdown(each->name, -1), "\r\n", '-');
        g_autofree char *value = g_strstrip(g_strdelimit(g_strdup(each->value), "\r\n", ' '));
        headers_add(all, name, value);
        if (!g_strv_contains(dropped_headers, name) && !(transfer->decodes && g_str_equal(name, "content-encoding")))
            headers_add(passed, name, value);
    }
    long version = 0;
    curl_easy_getinfo(transfer->curl, CURLINFO_HTTP_VERSION, &version);
    guint64 length = 0;
    bool chunked = headers_have_word(all, "transfer-encoding", "chunked");
    bool has_length = !chunked && headers_count(all, "content-length") == 1 &&
                      g_ascii_string_to_unsigned(headers_get(all, "content-length"), 10, 0, INT64_MAX, &length, NULL);
    UpstreamHead head = {status, passed, has_length && !(transfer->decodes && is_encoded(all)) ? (int64_t)length : -1,
                         chunked || has_length || version >= CURL_HTTP_VERSION_2};
    transfer->has_head = true;
    transfer->events->head(transfer->data, &head);
}

/* NOLINTNEXTLINE(readability-non-const-parameter): libcurl's signature */
static size_t on_header_line(char *line, size_t one G_GNUC_UNUSED, size_t size, void *data)
{
    UpstreamTransfer *transfer = data;
    long status = 0;
    curl_easy_getinfo(transfer->curl, CURLINFO_RESPONSE_CODE, &status);
    if (!transfer->has_head && status >= 200 && size > 0 && (line[0] == '\r' || line[0] == '\n'))
        deliver_head(transfer, (int)status);
    return (transfer->head_bytes += size) <= MAX_HEAD_BYTES ? size : 0;
}

static size_t on_body(char *bytes, size_t one G_GNUC_UNUSED, size_t size, void *data)
{
    UpstreamTransfer *transfer = data;
    if (!transfer->has_head)
        return 0;
    transfer->paused = !transfer->events->body(transfer->data, bytes, size);
    return transfer->paused ? CURL_WRITEFUNC_PAUSE : size;
}

G_GNUC_PRINTF(2, 3) static void add_line(struct curl_slist **list, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *line = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    *list = curl_slist_append(*list, line);
}

/* libcurl looks nothing up: it gets the addresses that the gateway checked, under a name made from them, so that it
 * reuses a connection only for the same ones. */
static void set_route(UpstreamTransfer *transfer)
{
    const Origin *origin = transfer->origin;
    g_autofree char *digest = g_compute_checksum_for_string(G_CHECKSUM_SHA256, origin->addresses, -1);
    int port = origin->proxy_port ? (int)origin->proxy_port : origin->allowed.port;
    g_autofree char *peer = g_strdup_printf("%.32s.invalid:%d", digest, port);
    add_line(&transfer->resolve, "%s:%s", peer, origin->addresses);
    if (!origin->proxy_port)
        add_line(&transfer->connect_to, "::%s", peer);
    if (origin->proxy_header)
        add_line(&transfer->proxy_headers, "%s", origin->proxy_header);
    CURL *curl = transfer->curl;
    curl_easy_setopt(curl, CURLOPT_RESOLVE, transfer->resolve);
    curl_easy_setopt(curl, CURLOPT_CONNECT_TO, transfer->connect_to);
    curl_easy_setopt(curl, CURLOPT_PROXY, origin->proxy_port ? peer : "");
    curl_easy_setopt(curl, CURLOPT_HTTPPROXYTUNNEL, 1L);
    curl_easy_setopt(curl, CURLOPT_PROXYHEADER, transfer->proxy_headers);
    curl_easy_setopt(curl, CURLOPT_SUPPRESS_CONNECT_HEADERS, 1L);
}

static void set_headers(UpstreamTransfer *transfer, const Download *download, const GPtrArray *conditions)
{
    /* A reply that may repeat the credential has to be read, so it must come plain or in a form that we can decode. An
     * artifact is not decoded, since some servers call a .tgz an encoding. */
    const OriginCredential *credential = download->credential;
    transfer->decodes = credential && !freshness_is_artifact(download->target);
    if (transfer->decodes)
        curl_easy_setopt(transfer->curl, CURLOPT_ACCEPT_ENCODING, "gzip");
    else if (credential)
        add_line(&transfer->headers, "accept-encoding: identity");
    for (unsigned i = 0; i < download->headers->len; i++)
        if (!credential || !g_str_has_prefix(download->headers->pdata[i], "accept-encoding:"))
            add_line(&transfer->headers, "%s", (char *)download->headers->pdata[i]);
    for (unsigned i = 0; i < conditions->len; i++)
        add_line(&transfer->headers, "%s", (char *)conditions->pdata[i]);
    if (download->revalidate)
        add_line(&transfer->headers, "cache-control: max-age=0");
    if (credential && credential->authorization)
        add_line(&transfer->headers, "Authorization: %s", credential->authorization);
    add_line(&transfer->headers, "Expect:");
    curl_easy_setopt(transfer->curl, CURLOPT_HTTPHEADER, transfer->headers);
}

static void set_request(CURL *curl, const Origin *origin, const Download *download)
{
    g_autofree char *url =
        g_strdup_printf("%s://%s:%u/", origin->tls ? "https" : "http", origin->allowed.host, origin->allowed.port);
    curl_easy_setopt(curl, CURLOPT_URL, url);
    /* Byte for byte, so that the server gets the target that the rules saw. */
    curl_easy_setopt(curl, CURLOPT_REQUEST_TARGET, download->upstream_target);
    curl_easy_setopt(curl, CURLOPT_NOBODY, (long)download->head_only);
    if (download->post) {
        curl_easy_setopt(curl, CURLOPT_POSTFIELDSIZE, (long)download->body->len);
        curl_easy_setopt(curl, CURLOPT_POSTFIELDS, download->body->str);
    }
}

static void set_connection(CURL *curl, bool tls)
{
    curl_easy_setopt(curl, CURLOPT_CAINFO, bundle);
    /* With a folder of authorities too, libcurl would read the bundle anew for each connection. */
    curl_easy_setopt(curl, CURLOPT_CAPATH, NULL);
    curl_easy_setopt(curl, CURLOPT_PIPEWAIT, (long)tls);
    curl_easy_setopt(curl, CURLOPT_NOSIGNAL, 1L);
    curl_easy_setopt(curl, CURLOPT_BUFFERSIZE, (long)BUFFER_BYTES);
    curl_easy_setopt(curl, CURLOPT_CONNECTTIMEOUT, (long)CONNECT_SECONDS);
    curl_easy_setopt(curl, CURLOPT_LOW_SPEED_LIMIT, 1L);
    curl_easy_setopt(curl, CURLOPT_LOW_SPEED_TIME, (long)SILENCE_SECONDS);
}

UpstreamTransfer *upstream_begin(const Origin *origin, const Download *download, const GPtrArray *conditions,
                                 const UpstreamEvents *events, void *data)
{
    UpstreamTransfer *transfer = g_new(UpstreamTransfer, 1);
    *transfer = (UpstreamTransfer){.curl = curl_easy_init(), .origin = origin, .events = events, .data = data};
    CURL *curl = transfer->curl;
    set_route(transfer);
    set_connection(curl, origin->tls);
    set_request(curl, origin, download);
    set_headers(transfer, download, conditions);
    curl_easy_setopt(curl, CURLOPT_PRIVATE, transfer);
    curl_easy_setopt(curl, CURLOPT_HEADERFUNCTION, on_header_line);
    curl_easy_setopt(curl, CURLOPT_HEADERDATA, transfer);
    curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, on_body);
    curl_easy_setopt(curl, CURLOPT_WRITEDATA, transfer);
    curl_multi_add_handle(multi, curl);
    return transfer;
}

void upstream_resume(UpstreamTransfer *transfer)
{
    if (!transfer->paused)
        return;
    transfer->paused = false;
    curl_easy_pause(transfer->curl, CURLPAUSE_CONT);
}

void upstream_free(UpstreamTransfer *transfer)
{
    if (!transfer)
        return;
    curl_multi_remove_handle(multi, transfer->curl);
    curl_easy_cleanup(transfer->curl);
    curl_slist_free_all(transfer->headers);
    curl_slist_free_all(transfer->proxy_headers);
    curl_slist_free_all(transfer->resolve);
    curl_slist_free_all(transfer->connect_to);
    g_free(transfer);
}

/* In fixed words: libcurl's longer messages may quote the request. */
static char *describe_failure(const UpstreamTransfer *transfer, CURLcode result)
{
    long proxy_status = 0, errnum = 0;
    curl_easy_getinfo(transfer->curl, CURLINFO_HTTP_CONNECTCODE, &proxy_status);
    curl_easy_getinfo(transfer->curl, CURLINFO_OS_ERRNO, &errnum);
    if (proxy_status >= 300)
        return g_strdup_printf("the machine's proxy answered with status %ld", proxy_status);
    if (result == CURLE_COULDNT_CONNECT && errnum)
        return g_strconcat(transfer->origin->proxy_port ? "the machine's proxy: " : "", g_strerror((int)errnum), NULL);
    if (result == CURLE_PEER_FAILED_VERIFICATION)
        return g_strdup("the machine's certificate authorities do not vouch for its certificate");
    return g_strdup(curl_easy_strerror(result == CURLE_OK ? CURLE_WEIRD_SERVER_REPLY : result));
}

static void finish(CURL *curl, CURLcode result)
{
    UpstreamTransfer *transfer = NULL;
    curl_easy_getinfo(curl, CURLINFO_PRIVATE, &transfer);
    g_autoptr(GError) error = NULL;
    if (result != CURLE_OK || !transfer->has_head) {
        g_autofree char *cause = describe_failure(transfer, result);
        route_fail_unreachable(&error, transfer->origin->allowed.host, transfer->origin->allowed.port, cause);
    }
    transfer->events->end(transfer->data, error);
}

void upstream_wait(int fd, int timeout_ms)
{
    curl_multi_poll(multi, &(struct curl_waitfd){fd, CURL_WAIT_POLLIN, 0}, 1, timeout_ms, NULL);
}

void upstream_run(void)
{
    int count = 0;
    curl_multi_perform(multi, &count);
    for (CURLMsg *message; (message = curl_multi_info_read(multi, &count));)
        if (message->msg == CURLMSG_DONE)
            finish(message->easy_handle, message->data.result);
}
