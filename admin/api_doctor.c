/* Routes that test an installation. */
#include "admin/api.h"
#include "admin/doctor.h"
#include "admin/doctor_report.h"
#include "admin/doctor_runs.h"
#include "base/error.h"
#include "base/json.h"
#include "bot/chat/slack/slack.h"

enum { CHANNELS_TIMEOUT_S = 20 };

static int64_t begin(ApiCall *call, const char *name, GError **error)
{
    bool silent = json_get_bool(call->args, "silent", false);
    return doctor_check_name(name, error) ? doctor_runs_begin(call->service->doctor, name, silent, error) : 0;
}

static json_t *run_check(ApiCall *call, const char *name, GError **error)
{
    int64_t ticket = begin(call, name, error);
    json_t *result = ticket ? doctor_runs_await(call->service->doctor, name, ticket, call->wait, error) : NULL;
    doctor_runs_leave(call->service->doctor, name, ticket);
    return json_is_null(result) && !wait_check(call->wait, error) ? NULL : result;
}

/* The results of the named `check`, or of all. */
static json_t *run_checks(ApiCall *call, GError **error)
{
    const char *only = json_get_text(call->args, "check", NULL);
    g_autoptr(GPtrArray) names = only ? g_ptr_array_new() : doctor_list(call->service, call->wait);
    if (only)
        g_ptr_array_add(names, (char *)only);
    json_auto_t *results = json_array();
    for (guint i = 0; i < names->len; i++)
        if (json_array_append_new(results, run_check(call, names->pdata[i], error)) < 0)
            return NULL;
    return json_steal(&results);
}

/* The next three routes are for the page, where a test that hangs must not hold one of the browser's few connections.
 * {"check", "silent"} gives {"check", "ticket"}, which are the arguments of the other two. */
static json_t *begin_check(ApiCall *call, GError **error)
{
    const char *name = json_require_text(call->args, "check", error);
    json_int_t ticket = name ? begin(call, name, error) : 0;
    return ticket ? json_pack("{s:s, s:I}", "check", name, "ticket", ticket) : NULL;
}

/* Null while it runs. */
static json_t *get_result(ApiCall *call, GError **error)
{
    return doctor_runs_await(call->service->doctor, json_get_text(call->args, "check", ""),
                             json_get_int(call->args, "ticket", 0), wait_within(call->wait, 0), error);
}

static json_t *leave_check(ApiCall *call, GError **error G_GNUC_UNUSED)
{
    doctor_runs_leave(call->service->doctor, json_get_text(call->args, "check", ""),
                      json_get_int(call->args, "ticket", 0));
    return json_object();
}

static json_t *write_report(ApiCall *call, GError **error)
{
    json_auto_t *results = run_checks(call, error);
    return results ? doctor_report(call->bot, results, error) : NULL;
}

static json_t *describe_slack(ApiCall *call, GError **error)
{
    return call->bot->slack ? slack_status(call->bot->slack)
                            : or_null(fail(error, ERROR_UNAVAILABLE, "the service is not running"));
}

/* [{"id", "name", "shared"}] of the channels that the bot is in. */
static json_t *describe_channels(ApiCall *call, GError **error)
{
    json_auto_t *channels = doctor_list_channels(call->bot, wait_within(call->wait, CHANNELS_TIMEOUT_S), error);
    json_t *described = channels ? json_array() : NULL;
    for (size_t i = 0; i < json_array_size(channels); i++) {
        const json_t *channel = json_array_get(channels, i);
        const char *id = json_get_text(channel, "id", "");
        json_array_append_new(described,
                              json_pack("{s:s, s:s, s:b}", "id", id, "name", json_get_text(channel, "name", id),
                                        "shared", json_get_bool(channel, "is_ext_shared", false)));
    }
    return described;
}

/* clang-format off */
#define SILENT_ARGUMENT {"silent", ARG_SWITCH, "post no test message in Slack, and ask the model only briefly"}
#define TICKET_ARGUMENTS \
    {"check", ARG_TEXT | ARG_REQUIRED, "from `doctor.begin`"}, \
    {"ticket", ARG_NUMBER | ARG_REQUIRED, "from `doctor.begin`"}
/* clang-format on */

const ApiRoute doctor_routes[] = {
    {"doctor.run", FOR_ADMINS, .run = run_checks, .about = "Run the checks of `thimble doctor`, and wait for them",
     .gives = "a list with each `check`, its `title`, whether it is `ok`, and its `detail` or `problem`",
     .arguments = ARGUMENTS({"check", ARG_TEXT, "only this check, such as `slack`"}, SILENT_ARGUMENT)},
    {"doctor.begin", FOR_ADMINS, .run = begin_check, .about = "Begin one check in the background",
     .gives = "the `check` and a `ticket`",
     .arguments = ARGUMENTS({"check", ARG_TEXT | ARG_REQUIRED, "the check, such as `slack`"}, SILENT_ARGUMENT)},
    {"doctor.result", FOR_ADMINS, .run = get_result, .about = "Ask for the result of a check that was begun",
     .gives = "one result as in `doctor.run`, or null while it runs", .arguments = ARGUMENTS(TICKET_ARGUMENTS)},
    {"doctor.leave", FOR_ADMINS, .run = leave_check,
     .about = "Stop waiting for a check, which ends it if nobody else waits", .gives = "an empty object",
     .arguments = ARGUMENTS(TICKET_ARGUMENTS)},
    {"doctor.report", FOR_ADMINS, .run = write_report, .about = "Run the checks, and gather what a bug report needs",
     .gives = "versions, the checks' results, changed settings and recent refusals, with no credential",
     .arguments = ARGUMENTS({"check", ARG_TEXT, "only this check, such as `slack`"}, SILENT_ARGUMENT)},
    {"slack.channels", FOR_ADMINS, .run = describe_channels, .about = "List the Slack channels that the bot is in",
     .gives = "a list with each one's `id` and `name`, and whether it is `shared` with another organisation"},
    {"slack.status", FOR_ADMINS, .run = describe_slack, .about = "Show the connection to Slack",
     .gives = "its `state`, the `team`, the `bot_user` and any `problem`"},
    {0},
};
