#include <string.h>

#include "base/error.h"
#include "base/json.h"
#include "bot/workspaces/allowance.h"

/* Written with ' for ", to be readable. */
#define INSTALLED "{'lanes': {'npm': {'hosts': ['npm.test:443', 'no-port', 7]}, 'go': {'hosts': ['go.test:8443']}}}"
#define SHOP "'agents': {'default': {'grants': {'acme/*': 'read'}}, 'other': {}}"
#define NEEDS_GO "{'needed': {'acme/shop': ['go']}}"
#define NPM "{'host': 'npm.test', 'port': 443, 'internal': true, 'download_only': true}"
#define GO "{'host': 'go.test', 'port': 8443, 'internal': true, 'download_only': true}"
#define OURS(more) "'registries': {'ours': {'lane': 'go', 'url': 'https://go.test:8443/'" more "}}"
#define LOGINS "{'registry:ours https://go.test:8443/': '{\\'authorization\\': \\'Bearer b\\'}'}"
#define GO_WITH_LOGIN \
    "{'host': 'go.test', 'port': 8443, 'internal': true, 'download_only': true, 'credentials': " \
    "[{'scheme': 'https', 'path': '/', 'authorization': 'Bearer b'}]}"

typedef struct {
    const char *name, *rules, *installation, *found, *hosts;
} Case;

static const Case cases[] = {
    {"/hosts/only-lanes-that-are-on", "{'lanes': {'npm': true, 'go': false, 'pip': true}}", INSTALLED, "{}",
     "[" NPM "]"},
    {"/hosts/a-lane-is-off-unless-named", "{'lanes': {}}", INSTALLED, "{}", "[]"},
    {"/hosts/without-an-installation", "{'lanes': {'npm': true}, 'hosts': [{'host': 'a.test', 'port': 80}]}", "null",
     "{}", "[{'host': 'a.test', 'port': 80, 'internal': false}]"},
    {"/hosts/a-lane-host-is-listed-once",
     "{'lanes': {'go': true}, 'hosts': [{'host': 'go.test', 'port': 8443, 'internal': false}]}", INSTALLED, "{}",
     "[{'host': 'go.test', 'port': 8443, 'internal': true}]"},
    {"/hosts/a-needed-lane-is-on", "{" SHOP "}", INSTALLED, NEEDS_GO, "[" NPM ", " GO "]"},
    {"/hosts/off-outranks-need", "{'lanes': {'go': false}, " SHOP "}", INSTALLED, NEEDS_GO, "[]"},
    {"/hosts/need-ends-with-the-grant", "{}", INSTALLED, NEEDS_GO, "[" NPM "]"},
    {"/hosts/another-agents-need", "{'agents': {'default': {}, 'other': {'grants': {'acme/shop': 'read'}}}}", INSTALLED,
     NEEDS_GO, "[" NPM "]"},
    {"/hosts/a-lane-learnt-later", "{'lanes': {'cargo': true}}", INSTALLED,
     "{'learnt': {'cargo': {'hosts': ['go.test:8443']}}}", "[" GO "]"},
    {"/hosts/a-registry-has-its-login", "{'lanes': {}, " OURS("") "}", INSTALLED, "{}", "[" GO_WITH_LOGIN "]"},
    {"/stranger/no-login", "{'lanes': {}, " OURS("") "}", INSTALLED, "{}", "[" GO "]"},
    {"/hosts/another-agents-registry", "{'lanes': {'go': true}, " OURS(", 'agent': 'other'") "}", INSTALLED, "{}",
     "[" GO "]"},
    {"/hosts/a-registry-of-a-lane-that-is-off", "{'lanes': {'go': false}, " OURS("") "}", INSTALLED, "{}", "[]"},
    {"/hosts/a-tunnel-gets-no-login", "{'lanes': {}, 'hosts': [{'host': 'go.test', 'port': 8443}], " OURS("") "}",
     INSTALLED, "{}", "[{'host': 'go.test', 'port': 8443, 'internal': true}]"},
    {"/hosts/a-login-does-not-follow-a-new-address",
     "{'lanes': {}, 'registries': {'ours': {'lane': 'cargo', 'url': 'https://npm.test/'}}}", INSTALLED, "{}",
     "[" NPM "]"},
};

static json_t *parse(const char *text)
{
    g_autofree char *quoted = g_strdelimit(g_strdup(text), "'", '"');
    return json_parse(quoted, strlen(quoted), NULL);
}

static void test_hosts(const void *data)
{
    const Case *row = data;
    json_auto_t *rules = parse(row->rules), *installation = parse(row->installation);
    json_auto_t *found = parse(row->found), *logins = parse(LOGINS), *expected = parse(row->hosts);
    g_autoptr(Rules) parsed = rules_parse(rules, 1, NULL);
    bool is_for_stranger = g_str_has_prefix(row->name, "/stranger/");
    json_auto_t *untouched = json_deep_copy(rules);
    json_auto_t *hosts = allowance_hosts(&(Allowance){parsed, installation, found, logins, is_for_stranger}, "default");
    g_assert_true(json_equal(hosts, expected));
    g_assert_true(json_equal(rules, untouched));
}

static void test_refusal_names_the_lane(void)
{
    json_auto_t *rules = parse("{}"), *installation = parse(INSTALLED);
    g_autoptr(Rules) parsed = rules_parse(rules, 1, NULL);
    const Allowance allowance = {parsed, .installation = installation};
    g_assert_true(allowance_check_lanes(&allowance, "default", "npm.test", 0, NULL));
    g_assert_true(allowance_check_lanes(&allowance, "default", "go.test", 80, NULL));
    g_autoptr(GError) error = NULL;
    g_assert_false(allowance_check_lanes(&allowance, "default", "go.test", 0, &error));
    g_assert_true(error_is(error, ERROR_HOST_NOT_ALLOWED));
    g_assert_nonnull(strstr(error_next_step(error), "network lane go on"));
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++)
        g_test_add_data_func(cases[i].name, &cases[i], test_hosts);
    g_test_add_func("/hosts/a-refusal-names-the-lane", test_refusal_names_the_lane);
    return g_test_run();
}
