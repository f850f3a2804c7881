/* What a server may name for signing in, and what comes back. */
#include <netinet/in.h>
#include <poll.h>
#include <sys/socket.h>

#include "base/error.h"
#include "base/fd.h"
#include "base/json.h"
#include "bot/mcp/discovery.h"
#include "bot/mcp/headers.h"
#include "bot/mcp/oauth.h"
#include "bot/mcp/sign_in.h"

static void test_challenges(void)
{
    static const char *const rows[][2] = {
        {"Bearer scope=\"a b\"", "a b"},
        {"bearer realm=\"x, scope=no\", SCOPE = a:b/c, error=x", "a:b/c"},
        {"Basic scope=\"no\", Bearer error=\"\\\"\", scope=\"a\\\\\"", "a\\"},
        {"Negotiate abc==, Bearer scope=\"unended", "unended"},
        {"Bearer realm=\"x\", DPoP scope=\"no\"", NULL},
        {"Bearer", NULL},
        {NULL, NULL},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(rows); i++) {
        g_autofree char *scope = mcp_challenge_get(rows[i][0], "scope");
        g_assert_cmpstr(scope, ==, rows[i][1]);
    }
}

static void test_resources(void)
{
    static const char *const covering[] = {"https://a.example/v1/mcp", "https://A.example:443/v1/",
                                           "https://a.example"};
    static const char *const others[] = {"https://a.example/v",      "https://a.example/v1/mcp/x",
                                         "https://b.example/v1/mcp", "https://a.example:444/",
                                         "https://a.example/#x",     ""};
    for (size_t i = 0; i < G_N_ELEMENTS(covering); i++)
        g_assert_true(mcp_resource_covers(covering[i], "https://a.example/v1/mcp?team=1"));
    for (size_t i = 0; i < G_N_ELEMENTS(others); i++)
        g_assert_false(mcp_resource_covers(others[i], "https://a.example/v1/mcp?team=1"));
}

static void test_metadata(void)
{
    static const struct {
        const char *member, *value;
        bool is_accepted;
    } rows[] = {
        {"issuer", "https://id.example/team/", true},
        {"issuer", "https://id.example", false},
        {"issuer", "https://other.example/team", false},
        {"token_endpoint", "http://id.example/token", false},
        {"token_endpoint", "https://name@id.example/token", false},
        {"authorization_endpoint", "https://id.example/authorize?tenant=1", true},
        {"authorization_endpoint", "javascript:alert(1)", false},
        {"authorization_endpoint", "https://id.example/\033[2J", false},
        {"code_challenge_methods_supported", "plain", false},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(rows); i++) {
        g_auto(McpDiscovery) found = {.of_issuer = json_pack("{ss ss ss s[s]}", "issuer", "https://id.example/team",
                                                             "authorization_endpoint", "https://id.example/authorize",
                                                             "token_endpoint", "https://id.example/token",
                                                             "code_challenge_methods_supported", "S256")};
        json_object_set_new(found.of_issuer, rows[i].member, json_string(rows[i].value));
        g_assert_cmpint(mcp_discovery_read(&found, "https://id.example/team", NULL), ==, rows[i].is_accepted);
    }
}

static void test_which_hosts_may_be_private(void)
{
    static const struct {
        char *url, *trusted, *host;
        bool is_named;
    } rows[] = {
        {"https://mcp.example/", NULL, "mcp.example", true}, {"https://mcp.example/", NULL, "id.mcp.example", false},
        {"https://mcp.example/", NULL, "localhost", false},  {"https://mcp.example/", "ID.corp", "id.corp", true},
        {"http://localhost:3000/", NULL, "127.0.0.1", true}, {"http://localhost:3000/", NULL, "10.0.0.1", false},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(rows); i++)
        g_assert_cmpint(
            oauth_host_is_named(&(McpLogin){.url = rows[i].url, .trusted_host = rows[i].trusted}, rows[i].host), ==,
            rows[i].is_named);
    static const char *const refused[] = {"10.0.0.1", "169.254.0.1", "::1", "::ffff:192.168.0.1", "fe80::1%1", ""};
    for (size_t i = 0; i < G_N_ELEMENTS(refused); i++)
        g_assert_false(oauth_check_public("id.example", refused[i], NULL));
    g_assert_true(oauth_check_public("id.example", "2600::1", NULL));
}

static void test_a_public_server_cannot_name_loopback(void)
{
    auto_fd int listener = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
    struct sockaddr_in own = {.sin_family = AF_INET, .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
    g_assert_true(bind(listener, (struct sockaddr *)&own, sizeof own) == 0 && listen(listener, 4) == 0 &&
                  getsockname(listener, (struct sockaddr *)&own, &(socklen_t){sizeof own}) == 0);
    static const char *const hosts[] = {"127.0.0.1", "localhost"};
    for (size_t i = 0; i < G_N_ELEMENTS(hosts); i++) {
        g_autofree char *url = g_strdup_printf("http://%s:%d/", hosts[i], ntohs(own.sin_port));
        g_autoptr(GError) error = NULL;
        g_assert_null(
            oauth_fetch(&(McpLogin){.url = "https://mcp.example/"}, url, NULL, wait_seconds(30, NULL), &error));
        g_assert_error(error, THIMBLE_ERROR, ERROR_HOST_NOT_ALLOWED);
    }
    g_assert_cmpint(poll(&(struct pollfd){listener, POLLIN, 0}, 1, 0), ==, 0);
}

static void test_redirects(void)
{
    static const char *const rows[][3] = {
        {"http://127.0.0.1:8470/mcp/callback?code=a%2Fb+c&state=00.notes#_=_", "notes", "a/b c"},
        {" 127.0.0.1/?state=00.notes&xcode=no&code=100% \r\n", "notes", "100%"},
        {"?error=access_denied&state=00.notes", "notes", NULL},
        {"?code=a&state=00", NULL, NULL},
        {"?state=00.notes", NULL, NULL},
        {"code=a&state=00.notes", NULL, NULL},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(rows); i++) {
        g_autoptr(McpRedirect) redirect = mcp_redirect_parse(rows[i][0], NULL);
        g_assert_cmpstr(redirect ? redirect->server : NULL, ==, rows[i][1]);
        g_assert_cmpstr(redirect ? redirect->code : NULL, ==, rows[i][2]);
    }
}

static void test_tokens(void)
{
    g_autoptr(McpLogin) login = g_new0(McpLogin, 1);
    json_auto_t *first = json_pack("{ss ss si}", "access_token", "one", "refresh_token", "again", "expires_in", 3600);
    json_auto_t *second = json_pack("{ss ss}", "access_token", "two", "token_type", "bearer");
    json_auto_t *broken = json_pack("{ss}", "access_token", "three\r\nHost: other");
    json_auto_t *bound = json_pack("{ss ss}", "access_token", "four", "token_type", "DPoP");
    int64_t before_ms = now_ms();
    g_assert_true(mcp_login_accept_tokens(login, first, NULL));
    g_assert_true(login->expires_ms >= before_ms + 3540000 && login->expires_ms <= now_ms() + 3540000);
    g_assert_true(mcp_login_accept_tokens(login, second, NULL));
    g_assert_false(mcp_login_accept_tokens(login, broken, NULL) || mcp_login_accept_tokens(login, bound, NULL));
    g_autoptr(Secret) text = mcp_login_format(login);
    g_autoptr(McpLogin) stored = mcp_login_parse(text, NULL);
    g_assert_cmpstr(stored->access_token, ==, "two");
    g_assert_cmpstr(stored->refresh_token, ==, "again");
    g_assert_cmpint(stored->expires_ms, ==, 0);
    g_autofree char *scope = mcp_scope_union("read  read:all", "all read");
    g_assert_cmpstr(scope, ==, "read read:all all");
    g_assert_null(mcp_scope_union(" ", NULL));
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/mcp/oauth/challenges", test_challenges);
    g_test_add_func("/mcp/oauth/resources", test_resources);
    g_test_add_func("/mcp/oauth/metadata", test_metadata);
    g_test_add_func("/mcp/oauth/which-hosts-may-be-private", test_which_hosts_may_be_private);
    g_test_add_func("/mcp/oauth/a-public-server-cannot-name-loopback", test_a_public_server_cannot_name_loopback);
    g_test_add_func("/mcp/oauth/redirects", test_redirects);
    g_test_add_func("/mcp/oauth/tokens", test_tokens);
    return g_test_run();
}
