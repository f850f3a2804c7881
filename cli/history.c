#include <unistd.h>

#include "base/fd.h"
#include "base/json.h"
#include "cli/cli.h"
#include "cli/output.h"

static void print_history(const json_t *newest_first)
{
    json_auto_t *rows = json_array();
    for (size_t i = json_array_size(newest_first); i-- > 0;) {
        json_t *row = json_copy(json_array_get(newest_first, i));
        const char *subject = json_get_text(row, "subject", "");
        const char *reason = json_get_text(row, "reason", NULL);
        if (reason)
            json_object_set_new(row, "subject", json_sprintf("%s%s(%s)", subject, *subject ? " " : "", reason));
        const char *name = json_get_text(row, "actor_name", NULL);
        if (name)
            json_object_set_new(row, "actor", json_sprintf("%s (%s)", name, json_get_text(row, "actor", "")));
        json_array_append_new(rows, row);
    }
    output_table(rows, "at_ms thread actor action outcome subject", "Nothing has been recorded.");
}

static bool show_history(Cli *cli, GError **error)
{
    g_autoptr(GBytes) csv = NULL;
    bool export = json_get_bool(cli->args, "csv", false);
    json_auto_t *rows = cli_call_bytes(cli, export ? "history.export" : "history.list", cli->args, NULL, &csv, error);
    if (rows && export)
        return fd_write_all(STDOUT_FILENO, g_bytes_get_data(csv, NULL), g_bytes_get_size(csv), error);
    if (rows)
        (cli->json ? output_json : print_history)(rows);
    return rows != NULL;
}

static void print_usage(const json_t *usage)
{
    static const char *const budgets[][2] = {
        {"sessions", "Coding sessions"}, {"model_usd", "Model spend, US$"}, {"code_min", "Code run time, min"}};
    const json_t *month = json_object_get(usage, "budgets");
    output_line(stdout, "In %s (UTC):", json_get_text(month, "month", ""));
    for (size_t i = 0; i < G_N_ELEMENTS(budgets); i++) {
        const json_t *budget = json_object_get(month, budgets[i][0]);
        g_autofree char *limit = output_plain(json_object_get(budget, "limit"));
        output_line(stdout, "  %-19s %.*f of %s", budgets[i][1], i == 0 ? 0 : 2,
                    json_number_value(json_object_get(budget, "used")),
                    json_get_int(budget, "limit", 0) ? limit : "no limit");
    }
    const json_t *counts = json_object_get(usage, "counts");
    output_line(stdout, "  %-19s %" G_GINT64_FORMAT, "Web pages read", json_get_int(counts, "pages_read", 0));
    output_line(stdout, "  %-19s %" G_GINT64_FORMAT, "Notes saved", json_get_int(counts, "notes_saved", 0));
    if (json_array_size(json_object_get(usage, "mcp")) > 0) {
        output_line(stdout, "\nMCP servers:");
        output_table(json_object_get(usage, "mcp"), "server calls failures", "");
    }
}

static void print_threads(const json_t *threads)
{
    output_table(threads, "id updated_ms surface address busy title", "There are no threads yet.");
}

static void print_deleted(const json_t *gone)
{
    output_line(stdout, "Deleted thread %" G_GINT64_FORMAT ", with:", json_get_int(gone, "thread", 0));
    output_line(stdout, "  messages: %" G_GINT64_FORMAT ", replies: %" G_GINT64_FORMAT ", files: %" G_GINT64_FORMAT,
                json_get_int(gone, "messages", 0), json_get_int(gone, "posts", 0), json_get_int(gone, "files", 0));
    if (json_get_bool(gone, "disk", false))
        output_line(stdout, "  its workspace's disk");
    if (json_get_bool(gone, "unpushed_work", false))
        output_line(stdout, "  its unpushed work");
    output_line(stdout, "Its messages in Slack, its branches and pull or merge requests, and earlier backups remain.");
}

const CliCommand history_commands[] = {
    {"history", .summary = "show what was done and refused",
     .options = OPTIONS({"thread", OPTION_TEXT, "ID", "in this thread, by number or name"},
                        {"search", OPTION_TEXT, "TEXT", "entries with these words, this person or this repository"},
                        {"limit", OPTION_NUMBER, "N", "the latest N entries; 200 by default, 5000 at most"},
                        {"before", OPTION_NUMBER, "N", "entries before the one with this id"},
                        {"csv", OPTION_FLAG, NULL, "export every matching entry as CSV"}),
     .run = show_history},
    {"usage", .summary = "show this month's use of the budgets", .route = "usage.get", .print = print_usage},
    {"threads", .summary = "list the latest threads",
     .options = OPTIONS({"search", OPTION_TEXT, "TEXT", "threads with these words, this person or this repository"},
                        {"limit", OPTION_NUMBER, "N", "200 by default"}),
     .route = "thread.list", .print = print_threads},
    {"thread delete", OPERANDS({"thread", OPERAND_REQUIRED, "THREAD"}),
     "delete a thread, by number or name, with its messages, files, disk and saved work",
     OPTIONS({"discard-work", OPTION_FLAG, NULL, "even if it has work that was never pushed"}),
     .route = "thread.delete", .print = print_deleted},
    {0},
};
