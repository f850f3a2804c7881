#include "workspace/gateway/downloader/download.h"

#include <string.h>

#include "base/text.h"
#include "workspace/gateway/downloader/headers.h"
#include "workspace/gateway/hostname.h"

enum { MAX_SHOWN_PATH = 80, MAX_PRODUCT = 40 };

/* Every other header is dropped, so no credential, cookie or method override of the workspace's leaves. */
static const char *const content_headers[] = {"accept", "accept-encoding", "git-protocol", NULL};
static const char *const post_headers[] = {"content-type", "content-encoding", NULL};
static const char *const conditional_headers[] = {"if-none-match", "if-modified-since", NULL};
static const char *const range_headers[] = {"range", "if-range", NULL};

void download_free(Download *download)
{
    if (!download)
        return;
    g_free(download->target);
    g_free(download->upstream_target);
    g_string_free(download->body, TRUE);
    g_ptr_array_unref(download->headers);
    g_ptr_array_unref(download->conditions);
    g_free(download);
}

static bool fail_upload(GError **error, const Origin *origin, const char *what)
{
    const AllowedHost *allowed = &origin->allowed;
    g_autofree char *name =
        allowed->port == 443 ? g_strdup(allowed->host) : g_strdup_printf("%s:%u", allowed->host, allowed->port);
    return fail(error, ERROR_UPLOAD_NOT_ALLOWED, "%s is open for downloads only, and the gateway refused %s", name,
                what);
}

bool download_fail_long_head(GError **error, const Origin *origin)
{
    return fail_upload(error, origin, "a request whose path and headers are too long");
}

bool download_fail_malformed(GError **error, const Origin *origin, const char *cause)
{
    return fail(error, ERROR_INVALID,
                "a request to %s is not valid HTTP: %s" NEXT_STEP "This host is open only for downloads over HTTP.",
                origin->allowed.host, cause);
}

/* The query is left out, since that is where a link's signature is. */
static bool fail_request(GError **error, const Origin *origin, const char *method, const char *target, const char *why)
{
    g_autofree char *what =
        g_strdup_printf("%.20s %.*s%s", method, (int)MIN(strcspn(target, "?"), MAX_SHOWN_PATH), target, why);
    return fail_upload(error, origin, what);
}

static bool is_printable(const char *text)
{
    while (g_ascii_isprint(*text))
        text++;
    return !*text;
}

/* A server would resolve these, and so take a credential out of the folder that it is for. */
static bool has_dot_segment(const char *target)
{
    g_autofree char *path = g_strndup(target, strcspn(target, "?"));
    g_autofree char *decoded = g_uri_unescape_string(path, NULL);
    /* A proxy in front of the server may decode it once more. */
    static GRegex *dots;
    if (!dots)
        dots =
            g_regex_new("([/\\\\]|%2f|%5c)(\\.|%2e){1,2}([/\\\\;?#%\\s]|$)", G_REGEX_RAW | G_REGEX_CASELESS, 0, NULL);
    return !decoded || g_regex_match(dots, decoded, 0, NULL);
}

static bool check_target(const Origin *origin, const char *method, const char *target, GError **error)
{
    size_t path_length = strcspn(target, "?");
    if (!is_printable(method) || !is_printable(target) || strpbrk(target, " #"))
        return fail(error, ERROR_INVALID, "a request's method or path has a character that it may not have");
    if (target[0] != '/')
        return fail_request(error, origin, method, target, ", which is not a path");
    if (path_length > DOWNLOAD_MAX_PATH || strlen(target) - path_length > DOWNLOAD_MAX_QUERY)
        return fail_request(error, origin, method, target, ", whose path or query is too long");
    if (has_dot_segment(target))
        return fail_request(error, origin, method, target, ", whose path is not in its plain form");
    /* The first step of `git push`. Refusing it here gives the cause, where the server would ask for a password. */
    return !strstr(target + path_length, "service=git-receive-pack") || fail_upload(error, origin, "a git push");
}

static bool names_origin(const Origin *origin, const GPtrArray *headers)
{
    const char *host = headers_count(headers, "host") == 1 ? headers_get(headers, "host") : "";
    size_t length = strcspn(host, ":");
    g_autofree char *port = g_strdup_printf(":%u", origin->allowed.port);
    Hostname name;
    return hostname_parse(host, length, &name) && g_str_equal(name.text, origin->allowed.host) &&
           (!host[length] || g_str_equal(host + length, port));
}

static const OriginCredential *find_credential(const Origin *origin, const char *target)
{
    const OriginCredential *found = NULL;
    for (size_t i = 0; i < origin->allowed.credential_count; i++) {
        const OriginCredential *each = &origin->allowed.credentials[i];
        if (each->tls == origin->tls && g_str_has_prefix(target, each->path) &&
            (!found || strlen(each->path) > strlen(found->path)))
            found = each;
    }
    return found;
}

static Download *download_new(const Origin *origin, const char *target, GPtrArray *take_headers)
{
    const OriginCredential *credential = find_credential(origin, target);
    Download *download = g_new(Download, 1);
    *download = (Download){
        .target = g_strdup(target),
        .upstream_target = credential && credential->secret_path
                               ? g_strconcat(credential->secret_path, target + strlen(credential->path), NULL)
                               : g_strdup(target),
        .body = g_string_new(NULL),
        .headers = take_headers,
        .conditions = headers_new(),
        .credential = credential,
    };
    return download;
}

static void copy_headers(const GPtrArray *from, const char *const *names, GPtrArray *to)
{
    for (; *names; names++) {
        const char *value = headers_get(from, *names);
        if (!text_is_empty(value) && strlen(value) <= DOWNLOAD_MAX_HEADER && is_printable(value))
            headers_add(to, *names, value);
    }
}

static void take_headers(Download *download, const GPtrArray *given)
{
    copy_headers(given, content_headers, download->headers);
    copy_headers(given, conditional_headers, download->conditions);
    if (download->post)
        copy_headers(given, post_headers, download->headers);
    /* A reply that repeats a credential could be had in pieces too small to recognise. */
    if (!download->credential)
        copy_headers(given, range_headers, download->conditions);
    /* Servers tell clients apart by the first word, such as "pip/24.0". The rest describes the machine. */
    const char *agent = headers_get(given, "user-agent") ?: "";
    g_autofree char *product = g_strndup(agent, MIN(strcspn(agent, " "), MAX_PRODUCT));
    if (*product && is_printable(product))
        headers_add(download->headers, "user-agent", product);
    bool asks_for_check =
        headers_have_word(given, "cache-control", "no-cache") || headers_have_word(given, "cache-control", "max-age=0");
    /* Maven asks with every request, for the sake of its indexes, which are always checked here. */
    download->revalidate = asks_for_check && !g_str_has_prefix(product, "Apache-Maven/");
}

Download *download_admit(const Origin *origin, const RequestHead *head, GError **error)
{
    const char *method = head->method, *target = head->target;
    if (!check_target(origin, method, target, error))
        return NULL;
    bool reads = g_str_equal(method, "GET") || g_str_equal(method, "HEAD");
    const ReadOnlyPost *post = g_str_equal(method, "POST") ? read_only_post_find(target) : NULL;
    const char *objection = !reads && !post                        ? ""
                            : reads && head->has_body              ? ", which has a body"
                            : head->upgrades                       ? ", which asks for another protocol"
                            : !names_origin(origin, head->headers) ? ", whose Host header does not name this host"
                                                                   : NULL;
    if (objection)
        return or_null(fail_request(error, origin, method, target, objection));
    Download *download = download_new(origin, target, headers_new());
    download->head_only = g_str_equal(method, "HEAD");
    download->post = post;
    take_headers(download, head->headers);
    return download;
}

bool download_add_body(const Origin *origin, Download *download, const void *data, size_t size, GError **error)
{
    if (!download->post)
        return fail_request(error, origin, download->head_only ? "HEAD" : "GET", download->target,
                            ", which has a body");
    return g_string_append_len(download->body, data, (gssize)size)->len <= READ_ONLY_POST_MAX_BODY ||
           fail_request(error, origin, "POST", download->target, ", whose body is too large");
}

bool download_check_body(const Origin *origin, const Download *download, GError **error)
{
    return !download->post ||
           read_only_post_accepts(download->post, download->body, headers_get(download->headers, "content-encoding")) ||
           fail_request(error, origin, "POST", download->target, ", whose body is not a package client's question");
}

Download *download_sibling(const Origin *origin, const Download *download, const char *target, GError **error)
{
    if (!check_target(origin, "GET", target, error))
        return NULL;
    Download *sibling = download_new(origin, target, g_ptr_array_ref(download->headers));
    sibling->revalidate = download->revalidate;
    return sibling;
}
