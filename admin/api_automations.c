/* Routes for schedules and alerts. */
#include "admin/api.h"
#include "base/error_field.h"
#include "base/json.h"
#include "base/regex.h"
#include "bot/chat/slack/alert_posts.h"
#include "bot/policy/automation_rights.h"
#include "bot/store/alert_posts.h"
#include "bot/store/schedules.h"
#include "bot/store/time_zones.h"

enum { NEXT_RUNS = 3, LAST_RUNS = 20, SLACK_S = 30 };

/* Each function serves the route of both kinds. */
static AutomationKind kind_of(const ApiCall *call)
{
    return g_str_has_prefix(call->request->op, "alert.") ? AUTOMATION_ALERT : AUTOMATION_SCHEDULE;
}

static const Automation *find_named(const ApiCall *call, const Rules *rules, GError **error)
{
    const char *name = json_require_text(call->args, "name", error);
    return name ? automation_find(rules, kind_of(call), name, error) : NULL;
}

static bool add_schedule_state(json_t *row, Store *store, const Automation *schedule, GError **error)
{
    g_autoptr(ScheduleState) state = NULL;
    if (!schedule_state_find(store, schedule->name, &state, error))
        return false;
    g_autofree char *when = automation_describe_when(schedule);
    json_t *next = automation_describe_next(schedule, schedule->paused ? 0 : NEXT_RUNS);
    json_object_update_new(row,
                           json_pack("{ss so sI sb}", "when_in_full", when, "next_runs", next, "skipped",
                                     (json_int_t)(state ? state->skipped : 0), "starting", state && state->pending));
    if (state && state->problem && json_is_null(json_object_get(row, "problem")))
        json_object_set(row, "problem", state->problem);
    return true;
}

static bool add_alert_counts(json_t *row, Store *store, const Automation *alert, GError **error)
{
    AlertSpan day = {alert->name, now_ms() - DAY_MS, now_ms()};
    int64_t counts[ALERT_PASSED + 1] = {0};
    for (AlertOutcome outcome = 0; outcome <= ALERT_PASSED; outcome++)
        if (!alert_posts_count(store, day, outcome, &counts[outcome], error))
            return false;
    json_object_set_new(row, "last_day",
                        json_pack("{sI sI sI}", "investigated", (json_int_t)counts[ALERT_INVESTIGATED], "repeats",
                                  (json_int_t)counts[ALERT_REPEAT], "passed_over",
                                  (json_int_t)counts[ALERT_REFUSED] + counts[ALERT_PASSED]));
    return true;
}

static json_t *describe(Store *store, const Rules *rules, const Automation *automation, int runs, GError **error)
{
    g_autoptr(GError) problem = NULL;
    bool is_sound = automation_check(rules, automation, &problem);
    g_autoptr(GPtrArray) last = runs_list(store, automation->id, runs, error);
    json_auto_t *row = last ? json_pack("{ss so so}", "name", automation->name, "problem",
                                        is_sound ? json_null() : error_to_json(problem), "runs", rows_to_json(last))
                            : NULL;
    json_object_update_new(row, json_deep_copy(automation->record));
    if (!row || !(automation->when ? add_schedule_state : add_alert_counts)(row, store, automation, error))
        return NULL;
    const char *state = automation->paused                                ? "paused"
                        : automation_is_held(rules, automation)           ? "held"
                        : json_is_object(json_object_get(row, "problem")) ? "blocked"
                                                                          : "on";
    json_object_set_new(row, "state", json_string(state));
    return json_steal(&row);
}

static json_t *list(ApiCall *call, GError **error)
{
    g_autoptr(Rules) rules = rules_get(call->bot->config);
    json_auto_t *rows = json_array();
    for (guint i = 0; i < rules->automations->len; i++)
        if (automation_at(rules, i)->kind == kind_of(call) &&
            json_array_append_new(rows, describe(call->bot->store, rules, automation_at(rules, i), 1, error)) < 0)
            return NULL;
    return json_steal(&rows);
}

static json_t *show(ApiCall *call, GError **error)
{
    g_autoptr(Rules) rules = rules_get(call->bot->config);
    const Automation *automation = find_named(call, rules, error);
    return automation ? describe(call->bot->store, rules, automation, LAST_RUNS, error) : NULL;
}

static json_t *apps_in(ApiCall *call, const char *channel, GError **error)
{
    g_autoptr(SlackApi) api =
        slack_api_new(call->bot->config, call->bot->connections, wait_within(call->wait, SLACK_S), error);
    return api && slack_api_identify(api, error) ? alert_post_apps(api, channel, error) : NULL;
}

static json_t *list_apps(ApiCall *call, GError **error)
{
    const char *channel = json_require_text(call->args, "channel", error);
    return channel ? apps_in(call, channel, error) : NULL;
}

/* An app may be given by its name, if just one of that name has lately posted there. The rules keep its id. */
static bool resolve_app(ApiCall *call, const char *channel, json_t *args, GError **error)
{
    const char *typed = json_get_text(args, "app", NULL);
    if (!typed || !channel || g_regex_match(REGEX("\\A[AB](?=.*\\d|.{8})[A-Z0-9]+\\z", G_REGEX_RAW), typed, 0, NULL))
        return true;
    json_auto_t *apps = apps_in(call, channel, error), *found = json_array();
    for (size_t i = 0; i < json_array_size(apps); i++)
        if (g_ascii_strcasecmp(json_get_text(json_array_get(apps, i), "name", ""), typed) == 0)
            json_array_append(found, json_object_get(json_array_get(apps, i), "app"));
    if (apps && json_array_size(found) != 1)
        fail(error, ERROR_NOT_FOUND,
             "%s app named '%.64s' has lately posted in that channel" NEXT_STEP
             "Give its id. `thimble alert apps %.40s` lists the apps that have.",
             json_array_size(found) ? "more than one" : "no", typed, channel);
    return json_array_size(found) == 1 ? json_object_set(args, "app", json_array_get(found, 0)) == 0
                                       : fail_field(error, "app");
}

static json_t *write_change(ApiCall *call, const Rules *rules, const Automation *earlier, GError **error)
{
    const char *name = json_require_text(call->args, "name", error);
    json_auto_t *args = json_copy(call->args);
    g_autoptr(PersonZone) zone =
        earlier || kind_of(call) == AUTOMATION_ALERT ? NULL : time_zone_find(call->bot->store, call->actor);
    if (zone && !json_object_get(args, "zone"))
        json_object_set_new(args, "zone", json_string(zone->name));
    if (!name || !resolve_app(call, json_get_text(args, "channel", earlier ? earlier->channel : NULL), args, error))
        return NULL;
    return automation_change(rules, kind_of(call), name, earlier, args, error);
}

static json_t *save(ApiCall *call, const Rules *rules, const Automation *earlier, GError **error)
{
    json_auto_t *change = write_change(call, rules, earlier, error);
    json_auto_t *version = change && automation_check_change(rules, change, error)
                               ? api_change_rules(call, edit_automation, change, error)
                               : NULL;
    json_t *shown = version ? show(call, error) : NULL;
    json_object_update(shown, version);
    return shown;
}

static json_t *add(ApiCall *call, GError **error)
{
    static const char *const needed[][4] = {
        [AUTOMATION_SCHEDULE] = {"task", "when", "channel"}, [AUTOMATION_ALERT] = {"channel", "app"}};
    for (const char *const *name = needed[kind_of(call)]; *name; name++)
        if (!json_object_get(call->args, *name))
            return or_null(fail(error, ERROR_INVALID,
                                "a new %s needs '%s'" NEXT_STEP "Give it too; on the command line, as `--%s`.",
                                automation_words[kind_of(call)], *name, *name) ||
                           fail_field(error, *name));
    g_autoptr(Rules) rules = rules_get(call->bot->config);
    return save(call, rules, NULL, error);
}

static json_t *set(ApiCall *call, GError **error)
{
    g_autoptr(Rules) rules = rules_get(call->bot->config);
    const Automation *earlier = find_named(call, rules, error);
    return earlier ? save(call, rules, earlier, error) : NULL;
}

static json_t *remove_one(ApiCall *call, GError **error)
{
    g_autoptr(Rules) rules = rules_get(call->bot->config);
    const Automation *automation = find_named(call, rules, error);
    json_auto_t *change = automation ? automation_removal(automation) : NULL;
    return change ? api_change_rules(call, edit_automation, change, error) : NULL;
}

static json_t *set_paused(ApiCall *call, GError **error)
{
    g_autoptr(Rules) rules = rules_get(call->bot->config);
    const Automation *automation = find_named(call, rules, error);
    bool paused = g_str_has_suffix(call->request->op, ".pause");
    return automation && config_set_paused(call->bot->config, automation->id, paused, error) ? show(call, error) : NULL;
}

static json_t *run_now(ApiCall *call, GError **error)
{
    const char *name = json_require_text(call->args, "name", error);
    return name && scheduler_run_now(call->bot->scheduler, name, error)
               ? json_pack("{sb}", "service_running", call->bot->slack != NULL)
               : NULL;
}

/* clang-format off */
#define NAME_ARGUMENT {"name", ARG_TEXT | ARG_REQUIRED, "its name"}
#define RIGHTS_ARGUMENTS(budget) \
    {"repos", ARG_TEXT | ARG_TEXTS, "its repositories; at first, the channel's default or the agent's only one"}, \
    {"access", ARG_TEXT, "`read`, as at first, or `write` to push and open pull requests"}, \
    {"budget_usd", ARG_TEXT | ARG_NUMBER, "the model spend of one run, such as `\"0.50\"`; at first " budget}
#define SCHEDULE_ARGUMENTS(need) ARGUMENTS(NAME_ARGUMENT, \
    {"task", ARG_TEXT | (need), "what each run is asked to do"}, \
    {"when", ARG_TEXT | (need), "such as `every Monday at 09:00`, or a cron expression"}, \
    {"channel", ARG_TEXT | (need), "the id of the Slack channel in which it runs"}, \
    {"zone", ARG_TEXT, "a time zone; at first, the caller's in Slack, or UTC"}, RIGHTS_ARGUMENTS("5"))
#define ALERT_ARGUMENTS(need) ARGUMENTS(NAME_ARGUMENT, \
    {"channel", ARG_TEXT | (need), "the id of the Slack channel in which the app posts"}, \
    {"app", ARG_TEXT | (need), "the id of the app or its bot, or its name as in `alert.apps`"}, \
    {"task", ARG_TEXT, "what each investigation is asked to do"}, \
    {"per_hour", ARG_TEXT | ARG_NUMBER, "the most investigations in an hour; at first 5"}, RIGHTS_ARGUMENTS("2"))
#define RECORDED "name channel when zone app per_hour repos access budget_usd"
#define SHOWN \
    "its `name`, its members as in the rules, its `state` (`on`, `paused`, `held` by a wider pause, or `blocked` by " \
    "its `problem`), its latest `runs`, and "
/* clang-format on */

const ApiRoute automation_routes[] = {
    {"schedule.list", FOR_ADMINS, .run = list, .about = "List the schedules",
     .gives = "a list as from `schedule.show`, each with only its latest run"},
    {"schedule.show", FOR_ADMINS, .run = show, .about = "Show a schedule", .gives = SHOWN "its `next_runs`",
     .arguments = ARGUMENTS(NAME_ARGUMENT)},
    {"schedule.add", FOR_ADMINS, RECORDED, .run = add, .previews = true, .about = "Add a schedule",
     .gives = "as `schedule.show`, with the new `version` of the rules", .arguments = SCHEDULE_ARGUMENTS(ARG_REQUIRED)},
    {"schedule.set", FOR_ADMINS, RECORDED, .run = set, .previews = true,
     .about = "Change only what is given of a schedule, and give it to its channel's agent",
     .gives = "as `schedule.add`", .arguments = SCHEDULE_ARGUMENTS(0)},
    {"schedule.remove", FOR_ADMINS, "name", .run = remove_one, .previews = true, .about = "Remove a schedule",
     .gives = "the new `version` of the rules", .arguments = ARGUMENTS(NAME_ARGUMENT)},
    {"schedule.pause", FOR_ADMINS, "name", .run = set_paused, .about = "Pause a schedule",
     .gives = "as `schedule.show`", .arguments = ARGUMENTS(NAME_ARGUMENT)},
    {"schedule.resume", FOR_ADMINS, "name", .run = set_paused, .about = "End the pause of a schedule",
     .gives = "as `schedule.show`", .arguments = ARGUMENTS(NAME_ARGUMENT)},
    {"schedule.run", FOR_ADMINS, "name", .run = run_now, .about = "Start one more run of a schedule",
     .gives = "`service_running`; if that is false, the run starts with the service",
     .arguments = ARGUMENTS(NAME_ARGUMENT)},
    {"alert.list", FOR_ADMINS, .run = list, .about = "List the alerts",
     .gives = "a list as from `alert.show`, each with only its latest run"},
    {"alert.show", FOR_ADMINS, .run = show, .about = "Show an alert", .gives = SHOWN "the counts of its `last_day`",
     .arguments = ARGUMENTS(NAME_ARGUMENT)},
    {"alert.add", FOR_ADMINS, RECORDED, .run = add, .previews = true, .about = "Add an alert",
     .gives = "as `alert.show`, with the new `version` of the rules", .arguments = ALERT_ARGUMENTS(ARG_REQUIRED)},
    {"alert.set", FOR_ADMINS, RECORDED, .run = set, .previews = true,
     .about = "Change only what is given of an alert, and give it to its channel's agent", .gives = "as `alert.add`",
     .arguments = ALERT_ARGUMENTS(0)},
    {"alert.remove", FOR_ADMINS, "name", .run = remove_one, .previews = true, .about = "Remove an alert",
     .gives = "the new `version` of the rules", .arguments = ARGUMENTS(NAME_ARGUMENT)},
    {"alert.pause", FOR_ADMINS, "name", .run = set_paused, .about = "Pause an alert", .gives = "as `alert.show`",
     .arguments = ARGUMENTS(NAME_ARGUMENT)},
    {"alert.resume", FOR_ADMINS, "name", .run = set_paused, .about = "End the pause of an alert",
     .gives = "as `alert.show`", .arguments = ARGUMENTS(NAME_ARGUMENT)},
    {"alert.apps", FOR_ADMINS, .run = list_apps, .about = "List the apps that have lately posted in a channel",
     .gives = "a list with each one's id as `app`, its `name` and `posted_ms`",
     .arguments = ARGUMENTS({"channel", ARG_TEXT | ARG_REQUIRED, "the channel's id"})},
    {0},
};
