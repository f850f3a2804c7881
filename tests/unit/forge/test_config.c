#include <string.h>

#include "base/error.h"
#include "git/forge/client.h"

#define TOKEN .token = "a-personal-token"

typedef struct {
    const char *name;
    ForgeConfig config;
    const char *url, *api_url;
} Addresses;

static const Addresses addresses[] = {
    {"/forge/addresses/default", {TOKEN}, "https://github.com", "https://api.github.com"},
    {"/forge/addresses/data-residency",
     {TOKEN, .url = "https://a.ghe.com/"},
     "https://a.ghe.com",
     "https://api.a.ghe.com"},
    {"/forge/addresses/enterprise", {TOKEN, .url = "https://git.test"}, "https://git.test", "https://git.test/api/v3"},
    {"/forge/addresses/api-alone",
     {TOKEN, .api_url = "https://git.test/api/v3/"},
     "https://git.test",
     "https://git.test/api/v3"},
    {"/forge/addresses/gitlab-hosted", {TOKEN, .kind = "gitlab"}, "https://gitlab.com", "https://gitlab.com/api/v4"},
    {"/forge/addresses/gitlab-api-alone",
     {TOKEN, .kind = "gitlab", .api_url = "https://a.test/lab/api/v4"},
     "https://a.test/lab",
     "https://a.test/lab/api/v4"},
    {"/forge/addresses/gitea-below-a-path",
     {TOKEN, .kind = "Gitea", .url = "https://a.test/git"},
     "https://a.test/git",
     "https://a.test/git/api/v1"},
};

static void test_addresses(const void *data)
{
    const Addresses *row = data;
    g_autoptr(GError) error = NULL;
    g_autoptr(Forge) forge = forge_new(&row->config, &error);
    g_assert_no_error(error);
    g_assert_cmpstr(forge_url(forge), ==, row->url);
    g_assert_cmpstr(forge->api_url, ==, row->api_url);
}

typedef struct {
    const char *name;
    ForgeConfig config;
    ErrorCode code;
    const char *words;
} Refusal;

static const Refusal refusals[] = {
    {"/forge/refuses/no-credential", {0}, ERROR_NOT_CONFIGURED, "THIMBLE_FORGE_TOKEN"},
    {"/forge/refuses/unknown-kind", {TOKEN, .kind = "bitbucket"}, ERROR_INVALID, "github, gitea or gitlab"},
    {"/forge/refuses/gitea-without-address", {TOKEN, .kind = "gitea"}, ERROR_NOT_CONFIGURED, "THIMBLE_FORGE_URL"},
    {"/forge/refuses/to-guess-github-com",
     {TOKEN, .api_url = "https://api.test"},
     ERROR_NOT_CONFIGURED,
     "THIMBLE_FORGE_URL"},
    {"/forge/refuses/plain-http", {TOKEN, .url = "http://git.test"}, ERROR_INVALID, "not encrypted"},
    {"/forge/refuses/login-in-address", {TOKEN, .url = "https://a:b@git.test"}, ERROR_INVALID, "no login"},
    {"/forge/refuses/half-an-app", {TOKEN, .app_id = "1"}, ERROR_NOT_CONFIGURED, "THIMBLE_GITHUB_KEY_FILE"},
    {"/forge/refuses/stray-quote", {.app_id = "1\"", .app_key = "key"}, ERROR_INVALID, "THIMBLE_GITHUB_APP_ID"},
    {"/forge/refuses/not-a-key", {.app_id = "1", .app_key = "key\\"}, ERROR_BAD_CREDENTIALS, "RSA private key"},
};

static void test_refusal(const void *data)
{
    const Refusal *row = data;
    g_autoptr(GError) error = NULL;
    g_assert_null(forge_new(&row->config, &error));
    g_assert_error(error, THIMBLE_ERROR, (int)row->code);
    g_autofree char *description = error_describe(error);
    g_assert_nonnull(strstr(description, row->words));
}

static void test_names_cannot_spell_another_call(void)
{
    static const char *const bad[] = {"a",     "a/b/pulls/1/merge", "../user", "a/..", "a/.", "a/b?x",
                                      "a/b\n", "a/%2e%2e",          "/b",      "a/",   NULL};
    g_autoptr(Forge) forge = forge_new(&(ForgeConfig){TOKEN}, NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(bad); i++)
        g_assert_false(forge_name_is_valid(forge, bad[i]));
    g_assert_true(forge_name_is_valid(forge, "Acme-1/.github"));
}

static void test_long_title_is_refused_before_any_request(void)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(Forge) forge = forge_new(&(ForgeConfig){TOKEN, .url = "https://git.test"}, NULL);
    g_autofree char *title = g_strnfill(251, 'a');
    ForgePull pull = {"thimble/a", "main", title, NULL};
    g_assert_null(forge_open_pull(forge, (ForgeRepo){"a/b", 1}, &pull, wait_seconds(0, NULL), &error));
    g_assert_error(error, THIMBLE_ERROR, ERROR_TOO_LARGE);
}

typedef struct {
    const char *name, *text;
    ForgeLink link; /* with no number and no commit for a refusal */
} LinkCase;

static const LinkCase links[] = {
    {"/forge/links/number", " #12 ", {.number = 12}},
    {"/forge/links/short", "a/b#3", {.repo = "a/b", .number = 3}},
    {"/forge/links/pull", "<https://GitHub.com/a/b/pull/4/files>", {.repo = "a/b", .number = 4}},
    {"/forge/links/commit", "https://github.com/a/b/commit/abcdef0", {FORGE_LINK_COMMIT, "a/b", .commit = "abcdef0"}},
    {"/forge/links/job", "https://github.com/a/b/actions/runs/5/job/6?pr=1", {FORGE_LINK_JOB, "a/b", .number = 6}},
    {"/forge/links/run", "https://github.com/a/b/actions/runs/55", {FORGE_LINK_RUN, "a/b", .number = 55}},
    {"/forge/links/attempt",
     "https://github.com/a/b.js/actions/runs/5/attempts/2",
     {FORGE_LINK_RUN, "a/b.js", .number = 5}},
    {"/forge/links/refuses-huge-number", "#99999999999999999999", {0}},
    {"/forge/links/refuses-nothing", "", {0}},
    {"/forge/links/refuses-run-without-id", "https://github.com/a/b/actions/runs/55/jobs/0", {0}},
    {"/forge/links/refuses-other-server", "https://github.com.test/a/b/pull/4", {0}},
};

static void test_link(const void *data)
{
    const LinkCase *row = data;
    g_autoptr(Forge) forge = forge_new(&(ForgeConfig){TOKEN}, NULL);
    g_auto(ForgeLink) link = {0};
    g_assert_cmpint(forge_parse_link(forge, row->text, &link, NULL), ==, row->link.number || row->link.commit);
    g_assert_cmpint(link.kind, ==, row->link.kind);
    g_assert_cmpstr(link.repo, ==, row->link.repo);
    g_assert_cmpstr(link.commit, ==, row->link.commit);
    g_assert_cmpint(link.number, ==, row->link.number);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(addresses); i++)
        g_test_add_data_func(addresses[i].name, &addresses[i], test_addresses);
    for (size_t i = 0; i < G_N_ELEMENTS(refusals); i++)
        g_test_add_data_func(refusals[i].name, &refusals[i], test_refusal);
    for (size_t i = 0; i < G_N_ELEMENTS(links); i++)
        g_test_add_data_func(links[i].name, &links[i], test_link);
    g_test_add_func("/forge/names/cannot-spell-another-call", test_names_cannot_spell_another_call);
    g_test_add_func("/forge/pulls/long-title", test_long_title_is_refused_before_any_request);
    return g_test_run();
}
