#include <string.h>

#include "base/json.h"
#include "bot/workspaces/allowance.h"

/* Written with ' for ", to be readable. */
#define INSTALLED "{'lanes': {'npm': {'hosts': ['npm.test:443', 'no-port', 7]}, 'go': {'hosts': ['go.test:8443']}}}"

typedef struct {
    const char *name, *rules, *installation, *hosts;
} Case;

static const Case cases[] = {
    {"/hosts/only-lanes-that-are-on", "{'lanes': {'npm': true, 'go': false, 'pip': true}}", INSTALLED,
     "[{'host': 'npm.test', 'port': 443, 'internal': true}]"},
    {"/hosts/a-lane-is-off-unless-named", "{'lanes': {}}", INSTALLED, "[]"},
    {"/hosts/without-an-installation", "{'lanes': {'npm': true}, 'hosts': [{'host': 'a.test', 'port': 80}]}", "null",
     "[{'host': 'a.test', 'port': 80, 'internal': false}]"},
    {"/hosts/a-lane-host-is-listed-once",
     "{'lanes': {'go': true}, 'hosts': [{'host': 'go.test', 'port': 8443, 'internal': false}]}", INSTALLED,
     "[{'host': 'go.test', 'port': 8443, 'internal': true}]"},
};

static json_t *parse(const char *text)
{
    g_autofree char *quoted = g_strdelimit(g_strdup(text), "'", '"');
    return json_parse(quoted, strlen(quoted), NULL);
}

static void test_hosts(const void *data)
{
    const Case *row = data;
    json_auto_t *rules = parse(row->rules);

    json_auto_t *installation = parse(row->installation);
    json_auto_t *expected = parse(row->hosts);
    g_autoptr(Rules) parsed = rules_parse(rules, 1, NULL);
    json_auto_t *untouched = json_deep_copy(rules);
    json_auto_t *hosts = allowance_hosts(parsed, installation);
    g_assert_true(json_equal(hosts, expected));
    g_assert_true(json_equal(rules, untouched));
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++)
        g_test_add_data_func(cases[i].name, &cases[i], test_hosts);
    return g_test_run();
}
