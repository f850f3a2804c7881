/* A workspace's requests to a download-only host, in HTTP/1 and 2; the same bytes also serve as a private registry's
 * reply. */
#include "tests/fuzz/fuzz.h"
#include "tests/unit/gateway/downloader/origins.h"
#include "workspace/gateway/downloader/freshness.h"
#include "workspace/gateway/downloader/multiplex.h"
#include "workspace/gateway/downloader/scrubber.h"
#include "workspace/gateway/downloader/upstream.h"

static GString *describe(const Download *download)
{
    GString *text = g_string_new(download->upstream_target);
    headers_write(download->headers, g_string_append(text, "\r\n"));
    headers_write(download->conditions, text);
    return text;
}

static void assert_is_a_download(const Origin *origin, const Download *download)
{
    g_assert_true(download->post ? read_only_post_find(download->target) != NULL : download->body->len == 0);
    g_assert_cmpuint(strlen(download->target), <=, DOWNLOAD_MAX_PATH + DOWNLOAD_MAX_QUERY);
    g_assert_true(!download->credential || g_str_has_prefix(download->target, download->credential->path));
    g_assert_true(g_regex_match_simple("^/[!-~]*$", download->target, G_REGEX_DOLLAR_ENDONLY, 0));
    g_assert_false(g_regex_match_simple("^[^?]*/(\\.|%2e){2}(/|$)", download->target, G_REGEX_CASELESS, 0));
    g_autoptr(GString) text = describe(download);
    g_assert_true(
        g_regex_match_simple("^\\S+\r\n((accept|accept-encoding|git-protocol|user-agent|content-type|content-encoding|"
                             "range|if-[a-z-]+): [ -~]{1,256}\r\n)*$",
                             text->str, G_REGEX_DOLLAR_ENDONLY, 0));
    g_autofree char *key = freshness_key(origin, download);
    g_assert_true(!key || !download->post);
    g_assert_false(freshness_is_artifact(download->target) && freshness_is_index_page(download));
}

static void check_request(const Origin *origin, const char *data, size_t size, size_t step)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(Download) whole = test_read(origin, data, size, size, &error);
    g_autoptr(Download) in_pieces = test_read(origin, data, size, step, NULL);
    if (error) {
        g_assert_true(error_is(error, ERROR_UPLOAD_NOT_ALLOWED) || error_is(error, ERROR_INVALID));
        assert_utf8(error->message);
    }
    if (whole)
        assert_is_a_download(origin, whole);
    if (in_pieces)
        assert_is_a_download(origin, in_pieces);
}

/* Nothing is sent: the server stays silent. */
UpstreamTransfer *upstream_begin(const Origin *origin, const Download *download,
                                 const GPtrArray *conditions G_GNUC_UNUSED, const UpstreamEvents *events G_GNUC_UNUSED,
                                 void *data G_GNUC_UNUSED)
{
    assert_is_a_download(origin, download);
    return NULL;
}

static void check_report(void *data G_GNUC_UNUSED, const GError *why)
{
    g_assert_true(error_is(why, ERROR_UPLOAD_NOT_ALLOWED) || error_is(why, ERROR_INVALID));
    assert_utf8(why->message);
}

static void check_http2(const Origin *origin, const char *data, size_t size, size_t step)
{
    Multiplex *multiplex = multiplex_new(&(MultiplexSpec){.origin = origin, .report = check_report});
    g_autoptr(GString) input = g_string_new(NULL);
    g_autoptr(GString) output = g_string_new(NULL);
    bool open = true;
    for (size_t at = 0; open && at < size; at += step)
        open = multiplex_exchange(multiplex, g_string_append_len(input, data + at, (gssize)MIN(step, size - at)),
                                  g_string_truncate(output, 0));
    multiplex_free(multiplex);
}

static void check_reply(const Origin *origin, const char *data, size_t size, size_t cut)
{
    g_autoptr(Scrubber) scrubber = scrubber_new(&origin->allowed);
    g_autoptr(GString) whole = g_string_new_len(data, (gssize)size);
    g_autoptr(GString) first = g_string_new_len(data, (gssize)cut);
    g_autoptr(GString) second = g_string_new_len(data + cut, (gssize)(size - cut));
    scrubber_apply(scrubber, whole, true);
    scrubber_apply(scrubber, first, false);
    scrubber_apply(scrubber, second, true);
    g_assert_true(g_string_equal(g_string_append_len(first, second->str, (gssize)second->len), whole));
    const char *const secrets[] = {HEADER_TOKEN, PATH_TOKEN, PASSWORD};
    for (size_t i = 0; i < G_N_ELEMENTS(secrets); i++)
        g_assert_null(memmem(whole->str, whole->len, secrets[i], strlen(secrets[i])));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    g_auto(Origin) origin = test_origin(HEADER_TOKEN);
    check_request(&origin, (const char *)data, size, fuzz_choose(data, size, 1, 64));
    check_http2(&origin, (const char *)data, size, fuzz_choose(data, size, 1, 256));
    check_reply(&origin, (const char *)data, size, fuzz_choose(data, size, 0, size));
    return 0;
}
