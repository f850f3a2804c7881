#include <inttypes.h>

#include "base/json.h"
#include "cli/cli.h"
#include "cli/output.h"

/* The options' names are shorter than the routes' arguments. */
static bool rename_options(json_t *args, GError **error G_GNUC_UNUSED)
{
    static const char *const names[][2] = {{"repo", "repos"}, {"budget", "budget_usd"}};
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++) {
        json_object_set(args, names[i][1], json_object_get(args, names[i][0]));
        json_object_del(args, names[i][0]);
    }
    return true;
}

static void print_list(const json_t *list, const char *columns, const char *if_empty)
{
    json_auto_t *rows = json_deep_copy(list);
    size_t index = 0;
    json_t *row = NULL;
    json_array_foreach (rows, index, row) {
        json_object_set(row, "next", json_array_get(json_object_get(row, "next_runs"), 0));
        json_object_set(row, "last", json_object_get(json_array_get(json_object_get(row, "runs"), 0), "outcome"));
    }
    output_table(rows, columns, if_empty);
    json_array_foreach (rows, index, row)
        output_problem(json_get_text(row, "name", ""), json_object_get(row, "problem"));
}

static void print_schedules(const json_t *list)
{
    print_list(list, "name state when next last channel repos access",
               "There is no schedule. Use `thimble schedule add`.");
}

static void print_alerts(const json_t *list)
{
    print_list(list, "name state channel app per_hour last repos access",
               "There is no alert. Use `thimble alert add`.");
}

static void print_runs(const json_t *runs)
{
    json_auto_t *rows = json_deep_copy(runs);
    for (size_t i = 0; i < json_array_size(rows); i++) {
        json_t *row = json_array_get(rows, i);
        g_autofree char *cost = g_strdup_printf("$%.2f", (double)json_get_int(row, "cost_micros", 0) / 1e6);
        json_object_set_new(row, "cost", json_string(cost));
    }
    putchar('\n');
    output_table(rows, "thread started_ms outcome cost link", "It has not run yet.");
}

static void print_one(const json_t *one)
{
    static const char *const members[][2] = {
        {"name", "Name"},         {"state", "State"},        {"task", "Task"},
        {"when_in_full", "When"}, {"zone", "Time zone"},     {"next_runs", "Next runs"},
        {"app", "App"},           {"per_hour", "Per hour"},  {"channel", "Channel"},
        {"agent", "Agent"},       {"repos", "Repositories"}, {"access", "Access"}};
    for (size_t i = 0; i < G_N_ELEMENTS(members); i++) {
        g_autofree char *value = output_plain(json_object_get(one, members[i][0]));
        if (json_object_get(one, members[i][0]))
            output_line(stdout, "%-13s %s", members[i][1], *value ? value : "none");
    }
    output_line(stdout, "%-13s $%.2f a run", "Budget", json_number_value(json_object_get(one, "budget_usd")));
    const json_t *day = json_object_get(one, "last_day");
    if (day)
        output_line(stdout, "%-13s %" PRId64 " investigated, %" PRId64 " grouped as repeats, %" PRId64 " passed over",
                    "Last day", json_get_int(day, "investigated", 0), json_get_int(day, "repeats", 0),
                    json_get_int(day, "passed_over", 0));
    if (json_get_int(one, "skipped", 0) > 0)
        output_line(stdout, "%-13s %" PRId64 ", since the run before had not ended", "Skipped",
                    json_get_int(one, "skipped", 0));
    output_problem(json_get_text(one, "name", ""), json_object_get(one, "problem"));
    print_runs(json_object_get(one, "runs"));
}

static void print_state(const json_t *one)
{
    const char *next = json_string_value(json_array_get(json_object_get(one, "next_runs"), 0));
    output_line(stdout, "%s is %s.%s%s", json_get_text(one, "name", ""), json_get_text(one, "state", ""),
                next ? " Next run: " : "", next ?: "");
    output_problem(json_get_text(one, "name", ""), json_object_get(one, "problem"));
}

static void print_started(const json_t *result)
{
    output_line(stdout, json_get_bool(result, "service_running", false) ? "It is starting, in its channel."
                                                                        : "It will start when `thimble serve` does.");
}

static void print_apps(const json_t *apps)
{
    output_table(apps, "app name posted_ms", "No app has posted there lately.");
}

/* clang-format off */
#define NAME_OPERAND OPERANDS({"name", OPERAND_REQUIRED, "NAME"})
#define RIGHTS_OPTIONS(budget) \
    {"repo", OPTION_LIST, "OWNER/NAME", "a repository that it may use; at first, the channel's default or the only one"}, \
    {"access", OPTION_TEXT, "read|write", "with write it may push and open pull requests; at first, read"}, \
    {"budget", OPTION_TEXT, "USD", "the model spend of one run; at first, " budget}
#define SCHEDULE_OPTIONS OPTIONS( \
    {"task", OPTION_TEXT, "TEXT", "what each run is asked to do"}, \
    {"when", OPTION_TEXT, "TEXT", "such as 'every Monday at 09:00' or cron's '0 9 * * 1'"}, \
    {"channel", OPTION_TEXT, "ID", "the Slack channel in which it runs"}, \
    {"zone", OPTION_TEXT, "ZONE", "such as Europe/Berlin; at first, UTC"}, RIGHTS_OPTIONS("5"))
#define ALERT_OPTIONS OPTIONS( \
    {"channel", OPTION_TEXT, "ID", "the Slack channel in which the app posts"}, \
    {"app", OPTION_TEXT, "APP", "its id or name, as `thimble alert apps` shows them"}, \
    {"task", OPTION_TEXT, "TEXT", "what each investigation is asked to do; at first, to find the cause"}, \
    {"per-hour", OPTION_NUMBER, "N", "the most investigations in an hour; at first, 5"}, RIGHTS_OPTIONS("2"))
#define SHARED_COMMANDS(kind, article, needs, options, print_all) \
    {kind " list", .summary = "list the " kind "s", .route = kind ".list", .print = (print_all)}, \
    {kind " show", NAME_OPERAND, "show " article kind " and its latest runs", .route = kind ".show", .print = print_one}, \
    {kind " add", NAME_OPERAND, "add " article kind "; it needs " needs, options, kind ".add", rename_options, print_one, \
     .writes_rules = true}, \
    {kind " set", NAME_OPERAND, "change what is given of " article kind, options, kind ".set", rename_options, print_one, \
     .writes_rules = true}, \
    {kind " pause", NAME_OPERAND, "pause " article kind, .route = kind ".pause", .print = print_state}, \
    {kind " resume", NAME_OPERAND, "end its pause", .route = kind ".resume", .print = print_state}, \
    {kind " remove", NAME_OPERAND, "remove " article kind, .route = kind ".remove", .writes_rules = true}
/* clang-format on */

const CliCommand automation_commands[] = {
    SHARED_COMMANDS("schedule", "a ", "--task, --when and --channel", SCHEDULE_OPTIONS, print_schedules),
    {"schedule run", NAME_OPERAND, "start one more run now", .route = "schedule.run", .print = print_started},
    SHARED_COMMANDS("alert", "an ", "--channel and --app", ALERT_OPTIONS, print_alerts),
    {"alert apps", OPERANDS({"channel", OPERAND_REQUIRED, "CHANNEL"}), "list the apps that have lately posted there",
     .route = "alert.apps", .print = print_apps},
    {0},
};
