/* Which requests pass to a download-only host, and what is left of them. */
#include "tests/unit/gateway/downloader/origins.h"
#include "workspace/gateway/downloader/scrubber.h"

#define HOST "Host: reg.test\r\n"
#define BULK "POST /-/npm/v1/security/advisories/bulk"
#define REFUSED "upload_not_allowed"

typedef struct {
    const char *test, *line, *headers, *body;
    const char *outcome; /* an error's code, or the target that leaves and the kind of its credential */
} Case;

static const Case cases[] = {
    {"get", "GET /left?write=true", HOST, NULL, "/left?write=true"},
    {"head", "HEAD /@shop%2fui", "host: REG.test:443\r\n", NULL, "/@shop%2fui"},
    {"empty-body", "GET /a", HOST, "", "/a"},
    {"offer-of-http2", "GET /a", HOST "Connection: Upgrade\r\nUpgrade: h2c\r\n", NULL, "/a"},
    {"dots-in-a-name", "GET /a/..b/c../.d?x=/../", HOST, NULL, "/a/..b/c../.d?x=/../"},
    {"put", "PUT /left", HOST, "{}", REFUSED},
    {"post", "POST /legacy/", HOST, "{}", REFUSED},
    {"delete", "DELETE /left", HOST, NULL, REFUSED},
    {"patch", "PATCH /left", HOST, "x", REFUSED},
    {"options", "OPTIONS *", HOST, NULL, REFUSED},
    {"connect", "CONNECT other.test:443", HOST, NULL, REFUSED},
    {"get-with-body", "GET /a", HOST, "source", REFUSED},
    {"get-with-chunks", "GET /a", HOST "Transfer-Encoding: chunked\r\n", NULL, REFUSED},
    {"websocket", "GET /a", HOST "Connection: Upgrade\r\nUpgrade: websocket\r\n", NULL, REFUSED},
    {"absolute-target", "GET https://other.test/a", HOST, NULL, REFUSED},
    {"other-host", "GET /a", "Host: other.test\r\n", NULL, REFUSED},
    {"other-port", "GET /a", "Host: reg.test:444\r\n", NULL, REFUSED},
    {"two-hosts", "GET /a", HOST "Host: other.test\r\n", NULL, REFUSED},
    {"no-host", "GET /a", "", NULL, REFUSED},
    {"parent", "GET /npm/../admin", HOST, NULL, REFUSED},
    {"parent-encoded", "GET /npm/%2E%2e%2fadmin", HOST, NULL, REFUSED},
    {"parent-encoded-twice", "GET /npm/%252e%252e/admin", HOST, NULL, REFUSED},
    {"parent-encoded-twice-beside-a-percent", "GET /npm/%252e%252e/admin%25", HOST, NULL, REFUSED},
    {"parent-with-parameter", "GET /npm/..;/admin", HOST, NULL, REFUSED},
    {"parent-with-backslash", "GET /npm/..%5cadmin", HOST, NULL, REFUSED},
    {"encoded-nul", "GET /npm/a%00", HOST, NULL, REFUSED},
    {"git-push", "GET /a.git/info/refs?service=git-receive-pack", HOST, NULL, REFUSED},
    {"git-pack", "POST /a.git/git-receive-pack", HOST, "0000", REFUSED},
    {"git-fetch", "POST /a.git/git-upload-pack", HOST, "0012command=fetch\n0001000cwant 12\n0009done\n0000",
     "/a.git/git-upload-pack"},
    {"git-fetch-of-a-file", "POST /a.git/git-upload-pack", HOST, "000bsource\n0000", REFUSED},
    {"git-fetch-with-a-tail", "POST /a.git/git-upload-pack", HOST, "0000x", REFUSED},
    {"lfs-download", "POST /a/info/lfs/objects/batch", HOST, "{\"operation\":\"download\"}",
     "/a/info/lfs/objects/batch"},
    {"lfs-upload", "POST /a/info/lfs/objects/batch", HOST, "{\"operation\":\"upload\"}", REFUSED},
    {"audit", BULK, HOST, "{\"left\":[\"1.0.0\"]}", "/-/npm/v1/security/advisories/bulk"},
    {"audit-of-a-file", BULK, HOST, "# Shop\n", REFUSED},
    {"audit-of-a-file-in-json", BULK, HOST, "{\"a\":[\"one\\ntwo\"]}", REFUSED},
    {"audit-of-other-json", BULK, HOST, "{\"name\":\"shop\"}", REFUSED},
    {"audit-that-is-not-gzip", BULK, HOST "Content-Encoding: gzip\r\n", "{}", REFUSED},
    {"audit-in-the-query", "POST /upload?/-/npm/v1/security/advisories/bulk", HOST, "{}", REFUSED},
    {"audit-of-a-tree", "POST /-/npm/v1/security/audits", HOST, "{\"requires\":{}}", "/-/npm/v1/security/audits"},
    {"unknown-method", "FETCH /a", HOST, NULL, "invalid"},
    {"two-lengths", BULK, HOST "Content-Length: 1\r\n", "{}", "invalid"},
    {"length-and-chunks", BULK, HOST "Transfer-Encoding: chunked\r\n", "{}", "invalid"},
    {"control-character", "GET /a\001", HOST, NULL, "invalid"},
    {"fragment", "GET /a#b", HOST, NULL, "invalid"},
    {"credential", "GET /npm/left", HOST, NULL, "/npm/left Bearer"},
    {"credential-of-the-longest-path", "GET /npm/team/left", HOST, NULL, "/npm/team/left Basic"},
    {"no-credential-beside-its-path", "GET /npm-other/left", HOST, NULL, "/npm-other/left"},
    {"secret-path", "GET /gems/a?b", HOST, NULL, "/" PATH_TOKEN "/gems/a?b"},
};

static char *outcome_of(const char *request, size_t step)
{
    g_auto(Origin) origin = test_origin(HEADER_TOKEN);
    g_autoptr(GError) error = NULL;
    g_autoptr(Download) download = test_read(&origin, request, strlen(request), step, &error);
    if (!download)
        return g_strdup(error ? error_code_name(error_code(error)) : "incomplete");
    const char *header = download->credential ? download->credential->authorization : NULL;
    return header ? g_strdup_printf("%s %.*s", download->upstream_target, (int)strcspn(header, " "), header)
                  : g_strdup(download->upstream_target);
}

static void assert_outcome(const char *request, const char *expected)
{
    g_autofree char *whole = outcome_of(request, strlen(request));
    g_autofree char *in_pieces = outcome_of(request, 1 + strlen(request) / 1000);
    g_assert_cmpstr(whole, ==, expected);
    g_assert_cmpstr(in_pieces, ==, expected);
}

static void test_case(const void *data)
{
    const Case *row = data;
    g_autofree char *rest =
        row->body ? g_strdup_printf("Content-Length: %zu\r\n\r\n%s", strlen(row->body), row->body) : g_strdup("\r\n");
    g_autofree char *request = g_strconcat(row->line, " HTTP/1.1\r\n", row->headers, rest, NULL);
    assert_outcome(request, row->outcome);
}

static void test_sizes_are_bounded(void)
{
    static const struct {
        const char *before, *after;
        size_t size;
    } rows[] = {
        {"GET /", " HTTP/1.1\r\n" HOST "\r\n", DOWNLOAD_MAX_PATH},
        {"GET /?", " HTTP/1.1\r\n" HOST "\r\n", DOWNLOAD_MAX_QUERY},
        {"GET / HTTP/1.1\r\n" HOST "X: ", "\r\n\r\n", DOWNLOAD_MAX_HEAD},
        {BULK " HTTP/1.1\r\n" HOST "Content-Length: 99999999\r\n\r\n", "", READ_ONLY_POST_MAX_BODY + 1},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(rows); i++) {
        g_autofree char *filling = g_strnfill(rows[i].size, 'a');
        g_autofree char *request = g_strconcat(rows[i].before, filling, rows[i].after, NULL);
        assert_outcome(request, REFUSED);
    }
}

static void test_only_listed_headers_leave(void)
{
    g_auto(Origin) origin = test_origin(HEADER_TOKEN);
    g_autofree char *long_value = g_strnfill(DOWNLOAD_MAX_HEADER + 1, 'a');
    g_autofree char *given =
        g_strconcat("Authorization: mine\r\nCookie: a=b\r\nX-HTTP-Method-Override: DELETE\r\nACCEPT: x/y\r\n"
                    "User-Agent: pip/24.0 {machine}\r\nRange: bytes=0-3\r\nIf-None-Match: ",
                    long_value, "\r\n", NULL);
    const char *const expected[][2] = {{"/a", "range: bytes=0-3\r\n"}, {"/npm/a", ""}};
    for (size_t i = 0; i < G_N_ELEMENTS(expected); i++) {
        g_autoptr(Download) download = test_get(&origin, expected[i][0], given);
        g_autoptr(GString) text = g_string_new(NULL);
        headers_write(download->headers, text);
        g_assert_cmpstr(text->str, ==, "accept: x/y\r\nuser-agent: pip/24.0\r\n");
        headers_write(download->conditions, g_string_truncate(text, 0));
        g_assert_cmpstr(text->str, ==, expected[i][1]);
    }
}

static void test_a_credential_for_tls_is_not_sent_in_clear(void)
{
    g_auto(Origin) origin = test_origin(HEADER_TOKEN);
    origin.tls = false;
    g_autoptr(Download) download = test_get(&origin, "/gems/a", "");
    g_assert_null(download->credential);
    g_assert_cmpstr(download->upstream_target, ==, "/gems/a");
}

static void test_a_faulty_credential_is_refused_unquoted(void)
{
    const char *const rows[][3] = {
        {"ftp", "/", "sesame"}, {"https", "/npm", "sesame"}, {"https", "/", "sesame\r\nX: y"}};
    for (size_t i = 0; i < G_N_ELEMENTS(rows); i++) {
        json_auto_t *entry =
            json_pack("{s:s, s:i, s:[{s:s, s:s, s:s}]}", "host", "reg.test", "port", 443, "credentials", "scheme",
                      rows[i][0], "path", rows[i][1], "authorization", rows[i][2]);
        g_autoptr(GError) error = NULL;
        g_assert_false(allowed_host_parse(entry, &(AllowedHost){0}, &error));
        g_assert_error(error, THIMBLE_ERROR, ERROR_INVALID);
        g_assert_null(strstr(error->message, "sesame"));
    }
}

static void test_replies_lose_their_secrets_wherever_they_are_cut(void)
{
    static const char *const rows[][2] = {
        {"https://reg.test/" PATH_TOKEN "/gems/a.gem", "https://reg.test/gems/a.gem"},
        {"\"\\/" PATH_TOKEN "\\/gems\\/a\"", "\"\\/gems\\/a\""},
        {"?next=%2F" PATH_TOKEN "%2Fgems", "?next=%2F*************%2Fgems"},
        {"Bearer " HEADER_TOKEN HEADER_TOKEN, "Bearer ******************************"},
        {"header-token%2F01", "***************"},
        {"wrong: " PASSWORD ".", "wrong: ******************."},
        {"ann, header-token and /gems/", "ann, header-token and /gems/"},
    };
    g_auto(Origin) origin = test_origin(HEADER_TOKEN);
    g_autoptr(Scrubber) scrubber = scrubber_new(&origin.allowed);
    for (size_t i = 0; i < G_N_ELEMENTS(rows); i++) {
        for (size_t cut = 0; cut <= strlen(rows[i][0]); cut++) {
            g_autoptr(GString) first = g_string_new_len(rows[i][0], (gssize)cut);
            g_autoptr(GString) second = g_string_new(rows[i][0] + cut);
            scrubber_apply(scrubber, first, false);
            scrubber_apply(scrubber, second, true);
            g_assert_cmpstr(g_string_append(first, second->str)->str, ==, rows[i][1]);
        }
    }
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autofree char *name = g_strconcat("/download/", cases[i].test, NULL);
        g_test_add_data_func(name, &cases[i], test_case);
    }
    g_test_add_func("/download/sizes-are-bounded", test_sizes_are_bounded);
    g_test_add_func("/download/only-listed-headers-leave", test_only_listed_headers_leave);
    g_test_add_func("/download/a-credential-for-tls-is-not-sent-in-clear",
                    test_a_credential_for_tls_is_not_sent_in_clear);
    g_test_add_func("/download/a-faulty-credential-is-refused-unquoted", test_a_faulty_credential_is_refused_unquoted);
    g_test_add_func("/download/replies-lose-their-secrets", test_replies_lose_their_secrets_wherever_they_are_cut);
    return g_test_run();
}
