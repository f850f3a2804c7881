#include "base/json.h"
#include "cli/cli.h"
#include "cli/output.h"

enum { SHORT_COMMIT = 7 };
#define COLUMNS "repo agent state step commit spares size_mb updated_ms"

static void print_bases(const json_t *bases)
{
    json_auto_t *rows = json_deep_copy(bases);
    bool has_other_hosts = false;
    size_t index;
    json_t *row;
    json_array_foreach (rows, index, row) {
        g_autofree char *commit = g_strndup(json_get_text(row, "commit", ""), SHORT_COMMIT);
        json_object_set_new(row, "commit", json_text(commit));
        has_other_hosts |= !g_str_equal(json_get_text(row, "host", ""), "local");
    }
    output_table(rows, has_other_hosts ? "host " COLUMNS : COLUMNS,
                 "No repository is kept ready. That needs a grant, the coding sandbox On and the setting `spares`.");
    json_array_foreach (rows, index, row)
        output_problem(json_get_text(row, "repo", ""), json_object_get(row, "problem"));
}

const CliCommand spare_commands[] = {
    {"spares list", .summary = "show how ready each repository is for new threads", .route = "spares.list",
     .print = print_bases},
    {"spares rebuild", OPERANDS({"repo", OPERAND_REQUIRED, "OWNER/NAME"}),
     "delete a repository's base and set it up again", .route = "spares.rebuild", .print = print_bases},
    {0},
};
