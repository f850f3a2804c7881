/* An origin for the downloader's tests, and requests to it. */
#pragma once
#include <string.h>

#include "base/json.h"
#include "workspace/gateway/downloader/headers.h"
#include "workspace/gateway/downloader/intake.h"

#define HEADER_TOKEN \
    "header-" \
    "token/01"
#define PATH_TOKEN \
    "path-" \
    "token-02"
#define PASSWORD \
    "a-long-" \
    "password-03"

/* reg.test:443 over TLS, with three private registries under it unless `token` is NULL. */
static inline Origin test_origin(const char *token)
{
    g_autofree char *pair = g_base64_encode((const guchar *)"ann:" PASSWORD, strlen("ann:" PASSWORD));
    json_auto_t *message =
        json_pack("{s:{s:s, s:i, s:b}, s:b, s:s, s:i, s:s}", "entry", "host", "reg.test", "port", 443, "download_only",
                  true, "tls", true, "addresses", "11.0.0.1", "proxy_port", 0, "proxy_header", "");
    if (token)
        json_object_set_new(json_object_get(message, "entry"), "credentials",
                            json_pack("[{s:s, s:s, s:s+}, {s:s, s:s, s:s+}, {s:s, s:s, s:s}]", "scheme", "https",
                                      "path", "/npm/", "authorization", "Bearer ", token, "scheme", "https", "path",
                                      "/npm/team/", "authorization", "Basic ", pair, "scheme", "https", "path",
                                      "/gems/", "secret_path", "/" PATH_TOKEN "/gems/"));
    Origin origin;
    g_assert_true(origin_parse(message, &origin, NULL));
    return origin;
}

/* Feeds it in pieces of `step` bytes. NULL with no error means that the request is not whole. */
static inline Download *test_read(const Origin *origin, const char *bytes, size_t size, size_t step, GError **error)
{
    g_auto(Intake) intake;
    intake_init(&intake, origin);
    g_autoptr(GString) input = g_string_new(NULL);
    for (size_t at = 0; at < size && !intake.complete; at += step)
        if (!intake_feed(&intake, g_string_append_len(input, bytes + at, (gssize)MIN(step, size - at)), error))
            return NULL;
    return intake.complete ? g_steal_pointer(&intake.download) : NULL;
}

static inline Download *test_get(const Origin *origin, const char *target, const char *headers)
{
    g_autofree char *text = g_strdup_printf("GET %s HTTP/1.1\r\nHost: reg.test\r\n%s\r\n", target, headers);
    Download *download = test_read(origin, text, strlen(text), strlen(text), NULL);
    g_assert_nonnull(download);
    return download;
}
