/* Tools about the thread itself, and about what the agent may do. None of them changes a rule. */
#include "base/error.h"
#include "base/json.h"
#include "base/secret.h"
#include "base/text.h"
#include "bot/config/config.h"
#include "bot/config/grants.h"
#include "bot/config/settings.h"
#include "bot/conversation/imitation.h"
#include "bot/policy/authorize.h"
#include "bot/policy/budgets.h"
#include "bot/repos/access.h"
#include "bot/repos/coding.h"
#include "bot/store/history.h"
#include "bot/store/turns.h"
#include "bot/tools/tool.h"
#include "bot/workspaces/allowance.h"

enum { MAX_PLAN_STEPS = 12, MAX_PLAN_TITLE = 150, HISTORY_ROWS = 50 };

static bool update_plan(ToolCall *call, GError **error)
{
    const json_t *steps = json_object_get(call->args, "steps");
    if (json_array_size(steps) > MAX_PLAN_STEPS)
        return fail(error, ERROR_INVALID, "a plan has at most %d steps", MAX_PLAN_STEPS);
    json_auto_t *plan = json_array();
    for (size_t i = 0; i < json_array_size(steps); i++) {
        const json_t *step = json_array_get(steps, i);
        g_autofree char *masked = secret_mask(json_get_text(step, "title", ""));
        g_autofree char *line = text_one_line(masked, MAX_PLAN_TITLE);
        g_autofree char *title = imitation_label(line);
        json_array_append_new(
            plan, json_pack("{s:s, s:s}", "title", title, "status", json_get_text(step, "status", "pending")));
    }
    if (!turn_set_plan(call->tools->store, call->turn->id, plan, error))
        return false;
    json_decref(call->turn->plan);
    call->turn->plan = json_steal(&plan);
    turn_progress(call->turn, "Thinking", NULL);
    g_string_append(call->output, "The plan is shown in the thread.");
    return true;
}

static json_t *setting_values(const Rules *rules)
{
    json_auto_t *settings = settings_describe(rules);
    json_t *values = json_object();
    for (size_t i = 0; i < json_array_size(settings); i++) {
        const json_t *setting = json_array_get(settings, i);
        json_object_set(values, json_get_text(setting, "key", ""), json_object_get(setting, "value"));
    }
    return values;
}

static bool read_rules(ToolCall *call, GError **error)
{
    Tools *tools = call->tools;
    const char *person = call->context->principal.id;
    json_auto_t *budgets = budgets_describe(tools->store, tools->config, now_ms(), error);
    json_auto_t *sandbox = budgets ? coding_describe(tools->repos, false, call->context->wait, error) : NULL;
    if (!sandbox)
        return false;
    g_autoptr(Rules) rules = rules_get(tools->config);
    json_auto_t *grants = access_check(tools->repos, call->context->thread, call->context->wait, NULL)
                              ? grants_describe(rules, context_grantee(call->context))
                              : json_array();
    for (size_t i = 0; i < json_array_size(grants); i++)
        json_object_del(json_array_get(grants, i), "url");
    g_autoptr(Allowance) allowance = allowance_new(tools->config, tools->store, NULL);
    json_auto_t *lanes_on = json_object();
    for (const Lane *lane = lanes; lane->name; lane++)
        json_object_set_new(lanes_on, lane->name,
                            json_boolean(allowance_lane_is_on(allowance, call->context->agent, lane)));
    json_auto_t *view = json_pack(
        "{s:I, s:s, s:{s:s, s:b, s:b}, s:O, s:b, s:O, s:O, s:O, s:O, s:o}", "version", (json_int_t)rules->version,
        "agent", call->context->agent, "requester", "role", role_names[rules_role(rules, person)], "may_run_code",
        authorize(tools->config, NULL, ACTION_DIRECT_CODE, .principal = person), "may_push",
        authorize(tools->config, NULL, ACTION_PUSH, .principal = person), "coding_sandbox",
        json_object_get(sandbox, "status"), "thread_began_with_coding", call->context->thread->coding, "grants", grants,
        "lanes", lanes_on, "hosts", json_object_get(rules->document, "hosts"), "budgets", budgets, "settings",
        setting_values(rules));
    g_autofree char *text = json_format(view);
    g_string_append(call->output, text);
    return true;
}

static bool read_history(ToolCall *call, GError **error)
{
    HistoryQuery query = {.thread = call->context->thread->id,
                          .search = json_get_text(call->args, "search", NULL),
                          .limit = HISTORY_ROWS};
    g_autoptr(GPtrArray) rows = history_find(call->tools->store, &query, error);
    for (size_t i = rows ? rows->len : 0; i-- > 0;) {
        const HistoryRow *row = rows->pdata[i];
        g_autofree char *time = text_time(row->at_ms);
        g_string_append_printf(call->output, "%s %s %s: %s %s\n", time, row->action, row->subject, row->outcome,
                               row->reason ? row->reason : "");
    }
    return rows != NULL;
}

const Tool thread_tools[] = {
    {.name = "update_plan",
     .description = "Show people a checklist for work of three or more steps. Update it along with your other calls.",
     .parameters = "{\"type\":\"object\",\"required\":[\"steps\"],\"properties\":{\"steps\":{\"type\":\"array\","
                   "\"items\":{\"type\":\"object\",\"required\":[\"title\",\"status\"],\"properties\":{"
                   "\"title\":{\"type\":\"string\"},"
                   "\"status\":{\"type\":\"string\",\"enum\":[\"pending\",\"in_progress\",\"complete\"]}}}}}}",
     .step = "Planning",
     .needs = NEEDS_THREAD,
     .repeatable = true,
     .run = update_plan},
    {.name = "read_rules",
     .description =
         "Read your grants, allowed hosts, limits and budgets (0 is no limit), and the requester's permissions.",
     .parameters = "{\"type\":\"object\",\"properties\":{}}",
     .step = "Reading the rules",
     .needs = NEEDS_THREAD,
     .repeatable = true,
     .run = read_rules},
    {.name = "read_history",
     .description = "Read this thread's latest actions and refusals, with reasons.",
     .parameters = "{\"type\":\"object\",\"properties\":{\"search\":{\"type\":\"string\","
                   "\"description\":\"Only entries that contain this text\"}}}",
     .step = "Reading the history",
     .needs = NEEDS_THREAD,
     .repeatable = true,
     .run = read_history},
    {0},
};
