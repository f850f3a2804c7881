#include "base/error.h"
#include "base/json.h"
#include "cli/cli.h"
#include "cli/input.h"
#include "cli/output.h"

static void print_registries(const json_t *registries)
{
    output_table(registries, "name lane url scope agent token", "No private registry is added.");
}

static void print_network(const json_t *network)
{
    const json_t *rows = json_object_get(network, "lanes");
    output_table(rows, "lane on state access works hosts", "");
    for (size_t i = 0; i < json_array_size(rows); i++) {
        const json_t *lane = json_array_get(rows, i);
        output_problem(json_get_text(lane, "lane", ""), json_object_get(lane, "problem"));
    }
    putchar('\n');
    output_table(json_object_get(network, "hosts"), "host port access internal address", "No other host is allowed.");
    putchar('\n');
    print_registries(json_object_get(network, "registries"));
}

static bool read_token(json_t *args, GError **error)
{
    if (json_object_get(args, "user") && !json_get_bool(args, "token_stdin", false))
        return fail(error, ERROR_INVALID, "--user needs --token-stdin, for its password");
    return input_read_token(args, error);
}

const CliCommand network_commands[] = {
    {"network list", .summary = "list what workspaces can reach", .route = "network.list", .print = print_network},
    {"network allow", OPERANDS({"host", OPERAND_REQUIRED, "HOST[:PORT]"}), "let workspaces reach a host",
     OPTIONS({"download-only", OPTION_FLAG, NULL, "refuse uploads to it"},
             {"internal", OPTION_FLAG, NULL, "it may have a private or loopback address"},
             {"address", OPTION_TEXT, "IP", "connect to this address instead of looking the name up"}),
     .route = "network.allow", .writes_rules = true},
    {"network remove", OPERANDS({"host", OPERAND_REQUIRED, "HOST[:PORT]"}), "take a host off the list",
     .route = "network.remove", .writes_rules = true},
    {"network lane", OPERANDS({"lane", OPERAND_REQUIRED, "LANE"}, {"state", OPERAND_REQUIRED, "on|off|auto"}),
     "switch a package lane", .route = "network.lane", .writes_rules = true},
    {"registry list", .summary = "list the private package registries", .route = "registry.list",
     .print = print_registries},
    {"registry add",
     OPERANDS({"name", OPERAND_REQUIRED, "NAME"}, {"lane", OPERAND_REQUIRED, "LANE"}, {"url", OPERAND_REQUIRED, "URL"}),
     "let workspaces install from a private registry",
     OPTIONS({"token-stdin", OPTION_FLAG, NULL, "read its token from standard input"},
             {"user", OPTION_TEXT, "NAME", "send the token as this user's password"},
             {"scope", OPTION_TEXT, "SCOPE", "use it beside the lane's own registry, not in its place"},
             {"agent", OPTION_TEXT, "NAME", "only for this agent"},
             {"address", OPTION_TEXT, "IP", "connect to this address instead of looking the name up"}),
     .route = "registry.add", .writes_rules = true, .prepare = read_token},
    {"registry remove", OPERANDS({"name", OPERAND_REQUIRED, "NAME"}), "remove a registry and its token",
     .route = "registry.remove", .writes_rules = true},
    {0},
};
