#include "bot/config/automations.h"

#include <math.h>

#include "base/dialect.h"
#include "base/error_field.h"
#include "base/json.h"
#include "base/secret.h"
#include "bot/config/grants.h"
#include "bot/config/timetable.h"

const char *const automation_words[] = {[AUTOMATION_SCHEDULE] = "schedule", [AUTOMATION_ALERT] = "alert"};
static const char *const sections[] = {[AUTOMATION_SCHEDULE] = "schedules", [AUTOMATION_ALERT] = "alerts"};

/* The shape of the rules has checked the members' types, and which of them each kind has. */
static bool parse_record(Automation *automation, GError **error)
{
    const char *access = NULL;
    double budget_usd = 0;
    json_error_t why;
    if (json_unpack_ex(automation->record, &why, JSON_STRICT, "{ss ss ss so ss sF s?s s?s s?s s?i}", "task",
                       &automation->task, "channel", &automation->channel, "agent", &automation->agent, "repos",
                       &automation->scope.repos, "access", &access, "budget_usd", &budget_usd, "when",
                       &automation->when, "zone", &automation->zone, "app", &automation->app, "per_hour",
                       &automation->per_hour) < 0)
        return fail(error, ERROR_INVALID, "%s", why.text);
    automation->scope.write = g_str_equal(access, "write");
    automation->scope.budget_micros = llround(budget_usd * 1e6);
    g_snprintf(automation->id, sizeof automation->id, "%s:%s", automation_words[automation->kind], automation->name);
    return !automation->when || timetable_parse(automation->when, &(Timetable){0}, error) || fail_field(error, "when");
}

bool automations_parse(Rules *rules, GError **error)
{
    for (AutomationKind kind = 0; kind < G_N_ELEMENTS(sections); kind++) {
        const char *name = NULL;
        json_t *record = NULL;
        json_object_foreach (json_object_get(rules->document, sections[kind]), name, record) {
            Automation automation = {.kind = kind, .name = name, .record = record};
            if (!parse_record(&automation, error))
                return fail_prefix(error, "the %s %s", automation_words[kind], name);
            g_array_append_val(rules->automations, automation);
        }
    }
    return true;
}

const Automation *automation_by_id(const Rules *rules, const char *id, GError **error)
{
    for (guint i = 0; i < rules->automations->len; i++)
        if (g_str_equal(automation_at(rules, i)->id, id))
            return automation_at(rules, i);
    g_auto(GStrv) parts = g_strsplit(id, ":", 2);
    return or_null(fail(error, ERROR_NOT_FOUND, "no %s is named '%.64s'" NEXT_STEP "`thimble %s list` shows them.",
                        parts[0], parts[0] ? parts[1] ?: "" : "", parts[0]));
}

const Automation *automation_find(const Rules *rules, AutomationKind kind, const char *name, GError **error)
{
    g_autofree char *id = g_strjoin(":", automation_words[kind], name, NULL);
    return automation_by_id(rules, id, error);
}

bool automation_is_held(const Rules *rules, const Automation *automation)
{
    const AgentRules *agent = rules_agent(rules, automation->agent);
    return rules->paused || (agent && agent->paused);
}

bool automation_next_run(const Automation *schedule, int64_t after_ms, int64_t *next_ms, GError **error)
{
    Timetable table;
    g_autoptr(GTimeZone) zone = timetable_zone(schedule->zone, error);
    if (!zone || !timetable_parse(schedule->when, &table, error))
        return false;
    *next_ms = timetable_next(&table, zone, after_ms);
    return true;
}

char *automation_describe_when(const Automation *schedule)
{
    Timetable table;
    return timetable_parse(schedule->when, &table, NULL) ? timetable_describe(&table) : g_strdup(schedule->when);
}

json_t *automation_describe_next(const Automation *schedule, int count)
{
    json_t *runs = json_array();
    g_autoptr(GTimeZone) zone = timetable_zone(schedule->zone, NULL);
    for (int64_t at_ms = now_ms(); count-- > 0 && automation_next_run(schedule, at_ms, &at_ms, NULL);) {
        g_autofree char *text = timetable_format(zone, at_ms);
        json_array_append_new(runs, json_text(text));
    }
    return runs;
}

char *automation_describe_rights(const Automation *automation)
{
    const json_t *repos = automation->scope.repos;
    if (json_array_size(repos) == 0)
        return g_strdup("use no repository");
    GString *text = g_string_new(automation->scope.write ? dialect_text("read, push branches and open pull requests in")
                                                         : "only read");
    for (size_t i = 0; i < json_array_size(repos); i++)
        g_string_append_printf(text, "%s `%s`", i > 0 ? "," : "", json_string_value(json_array_get(repos, i)));
    return g_string_free(text, FALSE);
}

/* From a list or a text, with commas or spaces between the names. */
static json_t *parse_repos(const json_t *typed, GError **error)
{
    json_auto_t *items = json_is_array(typed) ? json_deep_copy(typed) : json_pack("[O]", typed);
    json_auto_t *repos = json_array();
    for (size_t i = 0; i < json_array_size(items); i++) {
        g_auto(GStrv) names = g_strsplit_set(json_string_value(json_array_get(items, i)) ?: "?", ", \n", -1);
        for (char **name = names; *name; name++) {
            g_autofree char *repo = **name ? grant_parse_name(*name, error) : NULL;
            if (**name && !repo)
                return NULL;
            if (repo && !json_array_has_text(repos, repo))
                json_array_append_new(repos, json_string(repo));
        }
    }
    return json_steal(&repos);
}

/* The channel's own repository, or else the agent's only one. */
static json_t *default_repos(const Rules *rules, const char *agent, const char *channel, GError **error)
{
    if (rules_grants_of(rules, agent)->len == 0)
        return json_array();
    g_autofree char *repo = grant_default_in(rules, (Grantee){.agent = agent}, channel, error);
    return repo ? json_pack("[s]", repo) : NULL;
}

/* The command line and forms give numbers as text. What is no number stays, for the shape of the rules to refuse. */
static json_t *parse_number(json_t *value)
{
    const char *text = json_string_value(value);
    json_t *number = text ? json_loads(text + (*text == '$'), JSON_DECODE_ANY, NULL) : NULL;
    return number ?: json_incref(value);
}

static void copy_arguments(json_t *record, const json_t *args)
{
    static const char *const texts[] = {"task", "channel", "access", "when", "zone", "app"};
    static const char *const numbers[] = {"budget_usd", "per_hour"};
    for (size_t i = 0; i < G_N_ELEMENTS(texts); i++)
        if (json_object_get(args, texts[i]))
            json_object_set_new(record, texts[i], secret_mask_json(json_object_get(args, texts[i])));
    for (size_t i = 0; i < G_N_ELEMENTS(numbers); i++)
        if (json_object_get(args, numbers[i]))
            json_object_set_new(record, numbers[i], parse_number(json_object_get(args, numbers[i])));
}

static void anchor_when(json_t *record)
{
    const char *when = json_get_text(record, "when", NULL);
    g_autoptr(GTimeZone) zone = when ? timetable_zone(json_get_text(record, "zone", "UTC"), NULL) : NULL;
    g_autofree char *anchored = zone ? timetable_anchor(when, zone, now_ms()) : NULL;
    if (anchored)
        json_object_set_new(record, "when", json_text(anchored));
}

static json_t *pack_change(AutomationKind kind, const char *name, const Automation *earlier, json_t *record)
{
    return json_pack("{ss so so* sO*}", "section", sections[kind], "name", json_text(name), "earlier",
                     earlier ? json_deep_copy(earlier->record) : NULL, "record", record);
}

json_t *automation_change(const Rules *rules, AutomationKind kind, const char *name, const Automation *earlier,
                          const json_t *args, GError **error)
{
    json_auto_t *record = earlier ? json_deep_copy(earlier->record) : json_object();
    copy_arguments(record, args);
    anchor_when(record);
    const char *channel = json_get_text(record, "channel", NULL), *agent = rules_agent_for(rules, channel);
    const json_t *typed = json_object_get(args, "repos") ?: json_object_get(record, "repos");
    json_t *repos = typed ? parse_repos(typed, error) : default_repos(rules, agent, channel, error);
    if (!repos)
        return or_null(fail_field(error, "repos"));
    json_object_set_new(record, "repos", repos);
    json_object_set_new(record, "agent", json_string(agent));
    /* For the defaults, so that the change says all that it will do. */
    json_auto_t *change = pack_change(kind, name, earlier, record);
    const Automation *completed = NULL;
    g_autoptr(Rules) preview = automation_preview(rules, change, &completed, error);
    json_auto_t *whole = preview ? json_deep_copy(completed->record) : NULL;
    return whole ? pack_change(kind, name, earlier, whole) : NULL;
}

json_t *automation_removal(const Automation *automation)
{
    return pack_change(automation->kind, automation->name, automation, NULL);
}

static bool is_same(const json_t *a, const json_t *b)
{
    return a == b || json_equal(a, b);
}

bool edit_automation(json_t *rules, const void *change, GError **error)
{
    const char *section = json_get_text(change, "section", ""), *name = json_get_text(change, "name", "");
    const json_t *earlier = json_object_get(change, "earlier"), *record = json_object_get(change, "record");
    json_t *records = json_ensure_object(rules, section);
    const json_t *present = json_object_get(records, name);
    if (!is_same(present, earlier) && !is_same(present, record)) {
        fail(error, ERROR_CONFLICT, "%s.%.64s %s" NEXT_STEP "%s", section, name,
             earlier ? "has been changed or removed meanwhile" : "exists already",
             earlier ? "Look at it again, and ask for the change anew." : "Change that one, or choose another name.");
        return fail_field(error, "name");
    }
    if (record)
        json_object_set_new(records, name, json_deep_copy(record));
    else
        json_object_del(records, name);
    if (json_object_size(records) == 0)
        json_object_del(rules, section);
    return true;
}

Rules *automation_preview(const Rules *rules, const json_t *change, const Automation **automation, GError **error)
{
    json_auto_t *document = json_deep_copy(rules->document);
    g_autoptr(Rules) after =
        edit_automation(document, change, error) ? rules_parse(document, rules->version, error) : NULL;
    bool is_alert = g_str_equal(json_get_text(change, "section", ""), sections[AUTOMATION_ALERT]);
    *automation = after ? automation_find(after, is_alert ? AUTOMATION_ALERT : AUTOMATION_SCHEDULE,
                                          json_get_text(change, "name", ""), error)
                        : NULL;
    return *automation ? g_steal_pointer(&after) : NULL;
}
