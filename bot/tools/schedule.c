/* propose_schedule. Nothing runs until an admin has accepted it, with `!schedule`. */
#include "base/error.h"
#include "base/json.h"
#include "base/text.h"
#include "bot/conversation/imitation.h"
#include "bot/conversation/proposals.h"
#include "bot/policy/automation_rights.h"
#include "bot/repos/access.h"
#include "bot/store/names.h"
#include "bot/store/time_zones.h"
#include "bot/tools/tool.h"

enum { RUNS_SHOWN = 3 };

/* The thread's own, or for a direct message and the terminal the agent's first. */
static const char *choose_channel(const Rules *rules, const Thread *thread, GError **error)
{
    if (thread->channel && !thread_is_direct(thread))
        return thread->channel;
    const AgentRules *agent = rules_agent(rules, thread->agent);
    for (char **channel = agent ? agent->channels : NULL; channel && *channel; channel++)
        if (!g_str_equal(*channel, EVERY_CHANNEL))
            return *channel;
    return or_null(fail(error, ERROR_INVALID,
                        "a schedule needs a Slack channel" NEXT_STEP "Ask in the channel where it should run."));
}

static json_t *write_change(ToolCall *call, const Rules *rules, GError **error)
{
    const char *name = json_get_text(call->args, "name", ""), *task = json_get_text(call->args, "task", "");
    const char *channel = choose_channel(rules, call->context->thread, error);
    const Automation *earlier = automation_find(rules, AUTOMATION_SCHEDULE, name, NULL);
    if (!channel)
        return NULL;
    if (imitation_has_hidden(task))
        return or_null(fail(error, ERROR_INVALID,
                            "the task holds a character that people cannot see" NEXT_STEP "Write it without that."));
    /* One of another channel is not this thread's to see, so its name is simply taken. */
    if (earlier && !g_str_equal(earlier->channel, channel))
        earlier = NULL;
    g_autoptr(PersonZone) zone = earlier ? NULL : time_zone_find(call->tools->store, call->context->principal.id);
    json_auto_t *args = json_pack("{ss ss*}", "channel", channel, "zone", zone ? zone->name : NULL);
    json_object_update(args, call->args);
    g_autofree char *labelled = imitation_label(task);
    json_object_set_new(args, "task", json_text(labelled));
    return automation_change(rules, AUTOMATION_SCHEDULE, name, earlier, args, error);
}

static char *describe(Store *store, const Automation *schedule, bool replaces)
{
    g_autofree char *task = text_code_block(schedule->task), *when = automation_describe_when(schedule);
    g_autofree char *channel = name_or_id(store, schedule->channel), *rights = automation_describe_rights(schedule);
    json_auto_t *next = automation_describe_next(schedule, RUNS_SHOWN);
    GString *text = g_string_new(NULL);
    g_string_printf(text, "**Proposed schedule: %s**%s\n%s\n- When: %s\n- Time zone: %s\n- Next runs:", schedule->name,
                    replaces ? ", in place of the present one of that name" : "", task, when, schedule->zone);
    for (size_t i = 0; i < json_array_size(next); i++)
        g_string_append_printf(text, "%s %s", i > 0 ? "," : "", json_string_value(json_array_get(next, i)));
    g_string_append_printf(text,
                           "\n- Where: a new thread in #%s for each run\n- Rights: it may %s\n- Budget: $%.2f of model "
                           "spend for each run\n\nIt runs under its own name, once an admin has accepted it.",
                           channel, rights, (double)schedule->scope.budget_micros / MICROS_PER_USD);
    return g_string_free(text, FALSE);
}

static bool propose_schedule(ToolCall *call, GError **error)
{
    Tools *tools = call->tools;
    const Context *context = call->context;
    if (!authorize(tools->config, error, ACTION_PROPOSE_SCHEDULE, .principal = context->principal.id,
                   .scope = context->thread->scope) ||
        !access_check(tools->repos, context->thread, context->wait, error))
        return false;
    g_autoptr(Rules) rules = rules_get(tools->config);
    json_auto_t *change = write_change(call, rules, error);
    const Automation *schedule = NULL;
    g_autoptr(Rules) after = change ? automation_preview(rules, change, &schedule, error) : NULL;
    if (!after || !automation_check(after, schedule, error))
        return false;
    g_autofree char *text = describe(tools->store, schedule, json_object_get(change, "earlier"));
    ProposalOffer offer = {"schedule", call->key, change, text, .label = "Accept the schedule (admins)"};
    g_autofree char *id = proposal_offer(tools->conversations, tools->store, context->thread, &offer, error);
    if (id)
        g_string_append_printf(
            call->output, "Posted this, with a button. Do not repeat it, or do the task now unless asked.\n%s", text);
    return id != NULL;
}

const Tool schedule_tools[] = {
    {.name = "propose_schedule",
     .description = "Propose recurring work, for an admin to accept. Each run is a new thread that knows only `task`.",
     .parameters = "{\"type\":\"object\",\"required\":[\"name\",\"task\",\"when\"],\"properties\":{"
                   "\"name\":{\"type\":\"string\",\"description\":\"Like update-deps.\"},"
                   "\"task\":{\"type\":\"string\"},"
                   "\"when\":{\"type\":\"string\",\"description\":\"Like: every Monday at 09:00. Or cron.\"},"
                   "\"zone\":{\"type\":\"string\",\"description\":\"If not the asker's.\"},"
                   "\"repos\":{\"type\":\"array\",\"items\":{\"type\":\"string\"}},"
                   "\"access\":{\"type\":\"string\",\"enum\":[\"read\",\"write\"],\"description\":\"write, to push.\"},"
                   "\"budget_usd\":{\"type\":\"number\"}}}",
     .step = "Proposing a schedule",
     .subject = "name",
     .needs = NEEDS_THREAD,
     .repeatable = true,
     .run = propose_schedule},
    {0},
};
