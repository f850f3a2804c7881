/* Asking whether an action would pass, through the checks that the action itself would meet. Nothing is done. */
#include "base/http/url.h"
#include "bot/config/edits.h"
#include "bot/repos/access.h"
#include "bot/repos/checkout_steps.h"
#include "bot/repos/coding.h"
#include "bot/repos/push.h"
#include "bot/tools/tool.h"
#include "bot/workspaces/allowance.h"

static bool may_run_code(ToolCall *call, GError **error)
{
    return coding_preview(call->tools->repos, call->context, error);
}

static Source *open_source(const ToolCall *call, bool write, GError **error)
{
    g_autofree char *name = checkout_choose_repo(call->tools->repos, call->context, call_repo(call), error);
    return name ? source_open(call->tools->repos, context_grantee(call->context), name, write, call->context->wait,
                              error)
                : NULL;
}

static bool may_read(ToolCall *call, GError **error)
{
    g_autoptr(Source) source = open_source(call, false, error);
    return source != NULL;
}

static bool may_push(ToolCall *call, GError **error)
{
    const char *branch = json_get_text(call->args, "branch", NULL);
    g_autoptr(Source) source = open_source(call, true, error);
    if (!source || !access_check_push(call->tools->repos, call->context->thread, error))
        return false;
    if (!branch)
        return true;
    g_autofree char *ref = g_str_has_prefix(branch, "refs/") ? g_strdup(branch) : g_strconcat(HEADS, branch, NULL);
    g_autofree char *any_commit = g_strnfill(40, '1');
    return push_check_ref(source, call->context->thread, &(Push){.ref = ref, .commit = any_commit}, call->context->wait,
                          error);
}

static bool may_reach(ToolCall *call, GError **error)
{
    g_autoptr(Url) url = edit_read_host(call->args, error);
    if (!url)
        return false;
    if (!coding_preview(call->tools->repos, call->context, error))
        return fail_prefix(error, "only a coding workspace has a network");
    g_autoptr(SandboxProbe) probe = workspaces_probe(call->tools->workspaces, false, call->context->wait, error);
    if (!probe)
        return false;
    g_autoptr(Allowance) allowance = allowance_new(call->tools->config, call->tools->store, probe->installation);
    json_auto_t *hosts = allowance_hosts(allowance, call->context->agent);
    for (size_t i = 0; i < json_array_size(hosts); i++) {
        const json_t *host = json_array_get(hosts, i);
        if (g_str_equal(json_get_text(host, "host", ""), url->host) && json_get_int(host, "port", 0) == url->port)
            return true;
    }
    return allowance_check_lanes(allowance, call->context->agent, url->host, url->port, error) &&
           fail(error, ERROR_HOST_NOT_ALLOWED, "%s:%d is not an allowed host", url->host, url->port);
}

static const struct {
    const char *name;
    bool (*check)(ToolCall *call, GError **error);
    const char *caveat;
} actions[] = {
    {"use_workspace", may_run_code, ""},
    {"read_repo", may_read, ""},
    {"push", may_push, " The commits are judged when they are pushed: secrets, large files, workflow files."},
    {"reach_host", may_reach, " Its address is checked when it is reached."},
};

static bool run_preview(ToolCall *call, GError **error)
{
    size_t row = 0;
    while (row + 1 < G_N_ELEMENTS(actions) && !g_str_equal(actions[row].name, json_get_text(call->args, "action", "")))
        row++;
    g_autoptr(GError) refusal = NULL;
    g_autofree char *why = actions[row].check(call, &refusal) ? NULL : error_describe(refusal);
    g_string_append_printf(call->output, why ? "It would be refused.\n%s" : "It would be allowed.%s",
                           why ?: actions[row].caveat);
    return wait_check(call->context->wait, error);
}

const Tool preview_tools[] = {
    {
        .name = "preview_action",
        .description = "Find out whether the rules would allow an action, without doing it.",
        .parameters =
            "{\"type\": \"object\", \"required\": [\"action\"], \"properties\": {"
            "\"action\": {\"type\": \"string\", \"enum\": [\"use_workspace\", \"read_repo\", \"push\", "
            "\"reach_host\"]},"
            "\"branch\": {\"type\": \"string\", \"description\": \"For push, if not this thread's own.\"},"
            "\"host\": {\"type\": \"string\", \"description\": \"For reach_host: HOST or HOST:PORT.\"}," REPO_PARAMETER
            "}}",
        .step = "Reading the rules",
        .subject = "action",
        .needs = NEEDS_THREAD,
        .repeatable = true,
        .run = run_preview,
    },
    {0},
};
