#include "base/json.h"
#include "bot/config/connections.h"
#include "cli/cli.h"
#include "cli/input.h"
#include "cli/output.h"

static void print_connections(const json_t *connections)
{
    output_table(connections, "name source value", "");
}

/* From standard input, since other users can read a command line. */
static bool read_values(json_t *args, GError **error)
{
    json_auto_t *values =
        input_read_variables("Type NAME=VALUE lines, then Ctrl-D. An empty value removes one.", error);
    if (!values || !connections_read_files(values, error))
        return false;
    json_object_set(args, "values", values);
    return true;
}

const CliCommand connection_commands[] = {
    {"connection list", .summary = "list addresses and keys, the keys masked", .route = "connection.list",
     .print = print_connections},
    {"connection set", .summary = "save NAME=VALUE lines from standard input", .route = "connection.set",
     .prepare = read_values, .print = print_connections},
    {"connection remove", OPERANDS({"name", OPERAND_REQUIRED, "NAME"}), "remove a saved value",
     .route = "connection.set", .print = print_connections},
    {0},
};
