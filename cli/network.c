#include "cli/cli.h"
#include "cli/output.h"

static void print_network(const json_t *network)
{
    output_table(json_object_get(network, "lanes"), "lane on hosts", "");
    putchar('\n');
    output_table(json_object_get(network, "hosts"), "host port internal address", "No other host is allowed.");
}

const CliCommand network_commands[] = {
    {"network list", .summary = "list what workspaces can reach", .route = "network.list", .print = print_network},
    {"network allow", OPERANDS({"host", OPERAND_REQUIRED, "HOST[:PORT]"}), "let workspaces reach a host",
     OPTIONS({"internal", OPTION_FLAG, NULL, "it may have a private or loopback address"},
             {"address", OPTION_TEXT, "IP", "connect to this address instead of looking the name up"}),
     .route = "network.allow"},
    {"network remove", OPERANDS({"host", OPERAND_REQUIRED, "HOST[:PORT]"}), "take a host off the list",
     .route = "network.remove"},
    {"network lane", OPERANDS({"lane", OPERAND_REQUIRED, "LANE"}, {"state", OPERAND_REQUIRED, "on|off"}),
     "switch a package lane", .route = "network.lane"},
    {0},
};
