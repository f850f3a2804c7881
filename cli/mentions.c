#include "base/json.h"
#include "cli/cli.h"
#include "cli/output.h"

static void print_mentions(const json_t *result)
{
    const json_t *repositories = json_object_get(result, "repositories");
    output_table(repositories, "repo agent channel state polled_ms", "No repository is granted.");
    for (size_t i = 0; i < json_array_size(repositories); i++) {
        const json_t *row = json_array_get(repositories, i);
        output_problem(json_get_text(row, "repo", ""), json_object_get(row, "problem"));
    }
    output_line(stdout, "%s", "");
    output_table(json_object_get(result, "mentions"), "at_ms author state thread url",
                 "Nobody has mentioned Thimble yet.");
}

const CliCommand mention_commands[] = {
    {"mentions list", .summary = "show where Thimble looks for mentions on the forge, and the latest ones",
     .route = "mentions.list", .print = print_mentions},
    {0},
};
