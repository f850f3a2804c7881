#include "admin/doctor_mcp.h"

#include "admin/doctor.h"
#include "base/error.h"
#include "base/task.h"
#include "bot/mcp_servers/servers.h"

typedef struct {
    McpServers *servers;
    const char *name;
    Wait wait;
    Task *task;
    size_t ready;
    GError *problem;
} Trial;

static void try_server(void *data)
{
    Trial *trial = data;
    g_autoptr(McpAddress) address = mcp_address_find(trial->servers, trial->name, &trial->problem);
    g_autoptr(Catalog) catalog =
        address ? mcp_servers_check(trial->servers, address, trial->wait, &trial->problem) : NULL;
    trial->ready = catalog ? catalog_count(catalog, TOOL_READY) : 0;
    if (catalog && catalog_count_waiting(catalog) > 0)
        fail(&trial->problem, ERROR_APPROVAL_REQUIRED,
             "new or changed tools wait for an admin (%zu)" NEXT_STEP "See what changed with `thimble mcp show %s`.",
             catalog_count_waiting(catalog), trial->name);
}

char *doctor_check_mcp(ApiCall *call, Wait wait, GError **error)
{
    g_autoptr(Rules) rules = rules_get(call->bot->config);
    guint count = rules->mcp_servers->len;
    g_autofree Trial *trials = g_new(Trial, count);
    for (guint i = 0; i < count; i++) {
        trials[i] = (Trial){call->bot->mcp_servers, mcp_rule_at(rules, i)->name, .wait = wait};
        if (!(trials[i].task = task_start(try_server, &trials[i], NULL)))
            try_server(&trials[i]);
    }
    g_autoptr(GString) detail = g_string_new(count ? NULL : "none is added");
    g_autoptr(GError) all = NULL;
    for (guint i = 0; i < count; i++) {
        task_join(trials[i].task);
        g_autoptr(GError) problem = trials[i].problem;
        if (problem)
            doctor_add_problem(&all, trials[i].name, problem);
        g_string_append_printf(detail, "%s%s answers, with %zu %s", i ? "; " : "", trials[i].name, trials[i].ready,
                               trials[i].ready == 1 ? "tool" : "tools");
    }
    return all ? or_null(fail_take(error, &all)) : g_strdup(detail->str);
}

bool doctor_has_mcp(ApiCall *call)
{
    g_autoptr(Rules) rules = rules_get(call->bot->config);
    return rules->mcp_servers->len > 0;
}
