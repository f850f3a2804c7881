#include <string.h>

#include "base/json.h"
#include "bot/config/shape.h"
#include "bot/config/widening.h"

/* `kinds` is what is withheld, and `left` is the earlier document afterwards; NULL is the current one. */
typedef struct {
    const char *name, *current, *earlier, *kinds, *left;
} Row;

#define AGENT(members) "{'agents': {'default': {" members "}}}"
#define GRANTS(grants) AGENT("'grants': {" grants "}")
#define SERVER(members) "{'mcp_servers': {'s': {" members "}}}"
#define AT(address) "{'agents': {'default': {'grants': {'a/b': 'read'}}}, 'repositories': {'a/b': {" address "}}}"

static const Row rows[] = {
    {"revoked-grant", "{}", AT("'url': '/x'"), "grant", NULL},
    {"grant-level", GRANTS("'a/b': 'read'"), GRANTS("'a/b': 'write'"), "grant", NULL},
    {"lower-level-comes-back", GRANTS("'a/b': 'write'"), GRANTS("'a/b': 'read'"), "", GRANTS("'a/b': 'read'")},
    {"later-grant-goes", GRANTS("'a/b': 'write'"), "{}", "", "{}"},
    {"other-spelling", GRANTS("'a/b': 'read'"), GRANTS("'A/B': 'read'"), "", GRANTS("'A/B': 'read'")},
    {"under-an-owner", GRANTS("'a/*': 'write'"), GRANTS("'a/b': 'write'"), "", GRANTS("'a/b': 'write'")},
    {"whole-owner", GRANTS("'a/b': 'write'"), GRANTS("'a/*': 'write'"), "grant", "{}"},
    {"exception-to-an-owner", GRANTS("'a/*': 'write', 'a/b': 'read'"), GRANTS("'a/*': 'write'"), "grant", NULL},
    {"removed-agent", "{}", "{'agents': {'default': {}, 'x': {'grants': {'a/b': 'read'}, 'channels': ['C01']}}}",
     "grant channel", "{'agents': {'default': {}, 'x': {}}}"},
    {"other-url", AT("'url': '/new'"), AT("'url': '/old'"), "address", NULL},
    {"other-forge-id", AT("'url': '/new'"), AT("'forge_id': 5"), "address", NULL},
    {"channel", AGENT("'channels': ['C01']"), AGENT("'channels': ['C02', 'C01']"), "channel", NULL},
    {"registry", "{'registries': {}}", "{'registries': {'r': {'lane': 'npm', 'url': 'https://a.test/'}}}", "registry",
     NULL},
    {"schedule", "{'schedules': {}}", "{'schedules': {'s': {'task': 't', 'when': 'daily', 'channel': 'C01'}}}",
     "schedule", NULL},
    {"alert-on-other-terms", "{'alerts': {'a': {'app': 'A01', 'channel': 'C01'}}}",
     "{'alerts': {'a': {'app': 'A01', 'channel': 'C01', 'access': 'write'}}}", "alert", NULL},
    {"mcp-server", "{'mcp_servers': {}}", SERVER("'url': 'https://a.test/'"), "mcp", NULL},
    {"mcp-address", SERVER("'command': 'a'"), SERVER("'url': 'https://a.test/'"), "mcp", NULL},
    {"mcp-terms", SERVER("'command': 'a'"), SERVER("'command': 'a', 'allow': ['t'], 'hosts': [{'host': 'a.test'}]"),
     "mcp mcp", NULL},
    {"mcp-narrower", SERVER("'command': 'a', 'allow': ['t']"), SERVER("'command': 'a'"), "", SERVER("'command': 'a'")},
    {"mcp-agent", AGENT("'mcp_servers': []"), AGENT("'mcp_servers': ['s']"), "mcp", NULL},
    {"every-channel", AGENT("'channels': ['C01']"), AGENT("'channels': ['*', 'C01']"), "channel", NULL},
    {"under-a-star", AGENT("'channels': ['*']"), AGENT("'channels': ['C01']"), "", AGENT("'channels': ['C01']")},
    {"star-gains-a-channel", "{'agents': {'default': {'channels': ['*']}, 'x': {'channels': ['C01']}}}",
     AGENT("'channels': ['*']"), "channel", "{}"},
    {"outsiders", "{}", AGENT("'allow_outsiders': ['C01']"), "outsiders", NULL},
    {"push-in-the-first-format", "{'format': 2, 'roles': {'admin': [], 'member': []}}",
     "{'roles': {'admin': [], 'member': []}}", "permission permission", NULL},
    {"admin", "{}", "{'people': {'slack:U01': {'role': 'admin'}}}", "role", NULL},
    {"owner", "{'people': {'slack:U01': {'role': 'admin'}}}", "{'people': {'slack:U01': {'role': 'owner'}}}", "role",
     NULL},
    {"permission", "{'roles': {'member': []}}", "{'roles': {'member': ['run_code']}}", "permission", NULL},
    {"guests", "{}", "{'settings': {'allow_guests': true, 'allow_external': true, 'session_cap': 5}}",
     "setting setting", "{'settings': {'session_cap': 5}}"},
    {"prefix-and-bots", "{'settings': {'review_bots': 'a'}}",
     "{'settings': {'branch_prefix': 'release/', 'review_bots': 'a,b'}}", "setting setting",
     "{'settings': {'review_bots': 'a'}}"},
    {"default-prefix", "{'settings': {'branch_prefix': 'bot/'}}", "{}", "setting",
     "{'settings': {'branch_prefix': 'bot/'}}"},
    {"fewer-bots", "{'settings': {'review_bots': 'a, b'}}", "{'settings': {'review_bots': 'b'}}", "",
     "{'settings': {'review_bots': 'b'}}"},
    {"local-workspaces", "{'settings': {'local_workspaces': false}}", "{}", "setting", NULL},
    {"lane-on", "{'lanes': {}}", "{'lanes': {'go': true}}", "lane", NULL},
    {"lane-not-off", "{'lanes': {'go': false}}", "{'lanes': {}}", "lane", NULL},
    {"host", "{}", "{'hosts': [{'host': 'a.test'}]}", "host", NULL},
    {"host-terms", "{'hosts': [{'host': 'a.test'}]}", "{'hosts': [{'host': 'a.test', 'internal': true}]}", "host",
     NULL},
};

static json_t *document_of(const char *text)
{
    g_autofree char *quoted = g_strdelimit(g_strdup(text), "'", '"');
    json_t *document = json_parse(quoted, strlen(quoted), NULL);
    g_assert_true(rules_complete(document, NULL));
    return document;
}

static void test_row(const void *data)
{
    const Row *row = data;
    json_auto_t *current = document_of(row->current);
    json_auto_t *earlier = document_of(row->earlier);
    json_auto_t *left = document_of(row->left ?: row->current);
    json_auto_t *withheld = widening_withhold(current, earlier);
    g_autoptr(GString) kinds = g_string_new(NULL);
    for (size_t i = 0; i < json_array_size(withheld); i++)
        g_string_append_printf(kinds, "%s%s", i ? " " : "", json_get_text(json_array_get(withheld, i), "kind", ""));
    g_assert_cmpstr(kinds->str, ==, row->kinds);
    g_assert_true(json_equal(earlier, left));
}

/* Whatever the two documents are, what is left is valid and widens nothing. */
static void test_every_pair(void)
{
    for (size_t a = 0; a < 2 * G_N_ELEMENTS(rows); a++) {
        json_auto_t *current = document_of(a % 2 ? rows[a / 2].current : rows[a / 2].earlier);
        for (size_t b = 0; b < G_N_ELEMENTS(rows); b++) {
            json_auto_t *earlier = document_of(rows[b].earlier);
            json_decref(widening_withhold(current, earlier));
            g_assert_true(rules_complete(earlier, NULL));
            json_auto_t *again = widening_withhold(current, earlier);
            g_assert_cmpuint(json_array_size(again), ==, 0);
        }
    }
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(rows); i++) {
        g_autofree char *path = g_strconcat("/widening/", rows[i].name, NULL);
        g_test_add_data_func(path, &rows[i], test_row);
    }
    g_test_add_func("/widening/every-pair", test_every_pair);
    return g_test_run();
}
