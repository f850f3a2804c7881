/* `!schedule` and `!schedules`. */
#include "base/error.h"
#include "base/json.h"
#include "bot/agent/instant.h"
#include "bot/agent/state.h"
#include "bot/conversation/proposals.h"
#include "bot/policy/automation_rights.h"
#include "bot/store/names.h"
#include "bot/store/schedules.h"

enum { MAX_TASK_SHOWN = 200 };

static void append_next_run(GString *text, const Rules *rules, const Automation *schedule)
{
    json_auto_t *next = automation_describe_next(schedule, 1);
    if (schedule->paused || automation_is_held(rules, schedule))
        g_string_append(text, " It is paused.");
    else if (json_array_size(next) > 0)
        g_string_append_printf(text, " Its next run is on %s.", json_string_value(json_array_get(next, 0)));
}

char *instant_schedule(const Instant *instant, GError **error)
{
    Config *config = instant->agent->config;
    const char *person = instant->message->person;
    g_autoptr(ProposalRow) row =
        authorize(config, error, ACTION_CONFIGURE, .principal = person)
            ? proposal_claim(instant->agent->store, instant->message, "schedule", instant->argument, error)
            : NULL;
    g_autoptr(Rules) before = rules_get(config);
    if (!row || !automation_check_change(before, row->content, error))
        return NULL;
    const char *name = json_get_text(row->content, "name", "");
    g_autofree char *summary = g_strconcat("schedule.add ", name, NULL);
    if (!rules_change(config, person, summary, edit_automation, row->content, error))
        return NULL;
    g_autoptr(Rules) after = rules_get(config);
    const Automation *schedule = automation_find(after, AUTOMATION_SCHEDULE, name, NULL);
    GString *text = g_string_new(NULL);
    g_string_printf(text, "The schedule `%s` is accepted.", name);
    if (schedule)
        append_next_run(text, after, schedule);
    return g_string_free(text, FALSE);
}

static void append_problem(GString *text, Store *store, const Rules *rules, const Automation *automation)
{
    g_autoptr(GError) problem = NULL;
    g_autoptr(ScheduleState) state = NULL;
    if (automation_check(rules, automation, &problem) && automation->when &&
        schedule_state_find(store, automation->name, &state, NULL) && state && state->problem)
        fail_from_json(&problem, state->problem);
    if (problem)
        g_string_append_printf(text, " **Not running:** %s (`%s`).", problem->message,
                               error_code_name(error_code(problem)));
}

static void append_automation(GString *text, Store *store, const Rules *rules, const Automation *automation)
{
    g_autofree char *when = automation->when ? automation_describe_when(automation) : NULL;
    g_autofree char *channel = name_or_id(store, automation->channel);
    g_autofree char *task = post_format_code(automation->task, MAX_TASK_SHOWN);
    g_autofree char *rights = automation_describe_rights(automation);
    g_string_append_printf(text, "\n- The %s **%s**, in #%s ", automation_words[automation->kind], automation->name,
                           channel);
    if (when)
        g_string_append_printf(text, "%s (%s)", when, automation->zone);
    else
        g_string_append_printf(text, "for posts of the app `%s`", automation->app);
    g_string_append_printf(text, ": %s\n  It may %s, and spend $%.2f a run.", task, rights,
                           (double)automation->scope.budget_micros / MICROS_PER_USD);
    if (when)
        append_next_run(text, rules, automation);
    else if (automation->paused)
        g_string_append(text, " It is paused.");
    append_problem(text, store, rules, automation);
}

/* What runs in another channel is for that channel, and for admins where nobody else reads along. */
char *instant_schedules(const Instant *instant, GError **error G_GNUC_UNUSED)
{
    const Thread *thread = instant->thread;
    Config *config = instant->agent->config;
    g_autoptr(Rules) rules = rules_get(config);
    bool on_forge = thread->scope && thread->scope->on_forge;
    bool is_private = !on_forge && (!thread->channel || thread_is_direct(thread));
    bool shows_all = is_private && authorize(config, NULL, ACTION_CONFIGURE, .principal = instant->message->person);
    GString *text = g_string_new(NULL);
    unsigned elsewhere = 0;
    for (guint i = 0; i < rules->automations->len; i++)
        if (shows_all || (!on_forge && g_strcmp0(automation_at(rules, i)->channel, thread->channel) == 0))
            append_automation(text, instant->agent->store, rules, automation_at(rules, i));
        else
            elsewhere++;
    if (text->len == 0)
        g_string_append(text, "No schedule or alert runs here. To propose a schedule, ask for something like \"every "
                              "Monday, update the dependencies\".");
    else
        g_string_append(text, "\n\nAn admin can pause, change or remove them on the Schedules page.");
    if (elsewhere > 0)
        g_string_append_printf(text, "\n\nOther channels have %u. Say `!schedules` there to see them.", elsewhere);
    return g_strchug(g_string_free(text, FALSE));
}
