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
        json_array_append_new(rows, row);
    }
    output_table(rows, "at_ms thread actor action outcome subject", "Nothing has been recorded.");
}

static void print_threads(const json_t *threads)
{
    output_table(threads, "id updated_ms surface address busy title", "There are no threads yet.");
}

const CliCommand history_commands[] = {
    {"history", .summary = "show what was done and refused",
     .options =
         OPTIONS({"thread", "ID", "in this thread, by number or name"}, {"search", "TEXT", "entries that contain this"},
                 {"limit", "N", "the latest N entries; 200 by default, 5000 at most"},
                 {"before", "N", "entries before the one with this id"}),
     .route = "history.list", .print = print_history},
    {"threads", .summary = "list the latest threads", .options = OPTIONS({"limit", "N", "200 by default"}),
     .route = "thread.list", .print = print_threads},
    {0},
};
