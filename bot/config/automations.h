/* Schedules and alerts: work that starts by itself, under a name of its own and with the rights that an admin gave it.
 *
 *   "schedules": {NAME: {"task", "channel", "agent", "repos", "access", "budget_usd", "when", "zone"}}
 *   "alerts":    {NAME: {"task", "channel", "agent", "repos", "access", "budget_usd", "app", "per_hour"}} */
#pragma once
#include "bot/config/rules.h"
#include "bot/store/threads.h"

typedef enum { AUTOMATION_SCHEDULE, AUTOMATION_ALERT } AutomationKind;

/* "schedule" and "alert". */
extern const char *const automation_words[];

enum { AUTOMATION_ID_SIZE = 80 };

/* The pointers are borrowed from the rules. */
typedef struct Automation {
    AutomationKind kind;
    char id[AUTOMATION_ID_SIZE]; /* as a principal: "schedule:NAME" */
    const char *name, *task, *channel, *agent;
    Scope scope; /* of each run */
    bool paused; /* by itself, from pauses.h */
    json_t *record;

    const char *when, *zone; /* of a schedule: see timetable.h */
    const char *app;         /* of an alert: Slack's id of an app or of its bot */
    int per_hour;
} Automation;

/* For rules_parse. */
G_GNUC_WARN_UNUSED_RESULT bool automations_parse(Rules *rules, GError **error);

static inline const Automation *automation_at(const Rules *rules, size_t index)
{
    return &g_array_index(rules->automations, Automation, index);
}

/* Each fails with ERROR_NOT_FOUND. */
const Automation *automation_find(const Rules *rules, AutomationKind kind, const char *name, GError **error);
const Automation *automation_by_id(const Rules *rules, const char *id, GError **error);

/* Whether a pause of its agent, or of all, holds it up. */
bool automation_is_held(const Rules *rules, const Automation *automation);

/* A schedule's first run after that moment. */
G_GNUC_WARN_UNUSED_RESULT
bool automation_next_run(const Automation *schedule, int64_t after_ms, int64_t *next_ms, GError **error);

/* "every Monday at 09:00" */
char *automation_describe_when(const Automation *schedule);

/* A schedule's next runs from now, as an array of texts in its own zone. Empty if that zone is unknown. */
json_t *automation_describe_next(const Automation *schedule, int count);

/* Markdown: "read and push `acme/shop`". */
char *automation_describe_rights(const Automation *automation);

/* A change for edit_automation, which replaces `earlier` (optional). `args` has members as in the rules; the others are
 * those of `earlier`, or defaults. */
json_t *automation_change(const Rules *rules, AutomationKind kind, const char *name, const Automation *earlier,
                          const json_t *args, GError **error);
json_t *automation_removal(const Automation *automation);

/* A RulesEdit. It fails with ERROR_CONFLICT unless the rules hold what the change replaces, or its outcome already. */
bool edit_automation(json_t *rules, const void *change, GError **error);

/* The rules as they would be after a change, and in them the automation. Nothing is stored. */
Rules *automation_preview(const Rules *rules, const json_t *change, const Automation **automation, GError **error);
