#include <string.h>

#include "base/error.h"
#include "base/json.h"
#include "bot/policy/policy.h"

#define RULES \
    "{'roles': {'member': []}, 'people': {'slack:U01': {'role': 'admin'}}, 'settings': {'code_budget_min': 1}," \
    " 'agents': {'default': {'mcp_servers': ['s', 'removed']}, 'other': {}, 'resting': {'mcp_servers': ['s'], " \
    "'paused': true}}," \
    " 'mcp_servers': {'s': {'command': 'serve', 'allow': ['allowed']}}}"
#define ADMIN "slack:U01"
#define WITHOUT_RIGHTS "slack:U02"

static const McpFacts reads = {"s", "get", true, true}, writes = {"s", "put", false, true},
                      allowed = {"s", "allowed", false, true}, changed = {"s", "allowed", true, false},
                      removed = {"removed", "get", true, true};
static const Scope mention = {.write = true, .on_forge = true}, alert = {.write = false}, schedule = {.write = true};

typedef struct {
    const char *name, *code; /* NULL if it is allowed */
    PolicyRequest request;
} Row;

#define USE(who, ...) \
    { \
        ACTION_USE_MCP_TOOL, .agent = (who), __VA_ARGS__ \
    }

static const Row rows[] = {
    {"its-own-server", NULL, USE("default", .mcp = &writes)},
    {"another-agents", "not_found", USE("other", .mcp = &reads)},
    {"a-removed-one", "not_found", USE("default", .mcp = &removed)},
    {"paused", "paused", USE("resting", .mcp = &reads)},
    {"without-facts", "permission_denied", USE("default")},
    {"changed-though-allowed", "approval_required", USE("default", .mcp = &changed)},
    {"from-a-mention", "permission_denied", USE("default", .mcp = &reads, .scope = &mention)},
    {"a-read-only-run-reads", NULL, USE("default", .mcp = &reads, .scope = &alert)},
    {"a-read-only-run-writes", "permission_denied", USE("default", .mcp = &allowed, .scope = &alert)},
    {"another-run-writes", NULL, USE("default", .mcp = &writes, .scope = &schedule)},
    {"reading-needs-no-click", NULL, {ACTION_SKIP_MCP_CLICK, WITHOUT_RIGHTS, .mcp = &reads}},
    {"writing-does", "approval_required", {ACTION_SKIP_MCP_CLICK, ADMIN, .mcp = &writes}},
    {"unless-allowed", NULL, {ACTION_SKIP_MCP_CLICK, ADMIN, .mcp = &allowed}},
    {"to-someone-who-could-click", "approval_required", {ACTION_SKIP_MCP_CLICK, WITHOUT_RIGHTS, .mcp = &allowed}},
    {"a-click", NULL, {ACTION_APPROVE_MCP_CALL, .principal = ADMIN}},
    {"a-click-without-rights", "permission_denied", {ACTION_APPROVE_MCP_CALL, .principal = WITHOUT_RIGHTS}},
    {"a-schedules-click", "permission_denied", {ACTION_APPROVE_MCP_CALL, .principal = "schedule:weekly"}},
    {"a-command-past-the-budget",
     "budget_exhausted",
     {ACTION_RUN_MCP_SERVER, .spending = &(const Spending){.code_ms = MS_PER_MINUTE}}},
};

static void test_row(const void *data)
{
    const Row *row = data;
    g_autofree char *text = g_strdelimit(g_strdup(RULES), "'", '"');
    json_auto_t *document = json_parse(text, strlen(text), NULL);
    g_autoptr(Rules) rules = rules_parse(document, 1, NULL);
    g_autoptr(GError) error = NULL;
    g_assert_cmpstr(policy_decide(rules, &row->request, &error) ? NULL : error_code_name(error_code(error)), ==,
                    row->code);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(rows); i++) {
        g_autofree char *path = g_strconcat("/policy/mcp/", rows[i].name, NULL);
        g_test_add_data_func(path, &rows[i], test_row);
    }
    return g_test_run();
}
