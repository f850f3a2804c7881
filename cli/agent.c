#include "base/json.h"
#include "cli/cli.h"
#include "cli/output.h"

static void print_agents(const json_t *agents)
{
    output_table(agents, "name paused model channels allow_outsiders skills instructions", "");
}

static void print_pause(const json_t *result)
{
    output_line(stdout, json_get_bool(result, "paused", false) ? "Paused until `thimble resume`." : "Resumed.");
}

const CliCommand agent_commands[] = {
    {"agent list", .summary = "list the agents", .route = "agent.list", .print = print_agents},
    {"agent set", OPERANDS({"name", OPERAND_REQUIRED, "NAME"}), "make an agent, or change one",
     OPTIONS({"instructions", OPTION_TEXT, "TEXT", "its standing instructions"},
             {"model", OPTION_TEXT, "MODEL", "instead of THIMBLE_MODEL"},
             {"channels", OPTION_TEXT, "IDS",
              "the Slack channels where it answers and its grants hold, with commas; '*' is every internal one"},
             {"allow-outsiders", OPTION_TEXT, "IDS",
              "those of them that may have guests or be shared with another organisation"},
             {"skills", OPTION_TEXT, "NAMES", "its skills, with commas"}),
     .route = "agent.set", .writes_rules = true},
    {"agent remove", OPERANDS({"name", OPERAND_REQUIRED, "NAME"}), "remove an agent, stopping its work",
     .route = "agent.remove", .writes_rules = true},
    {"pause", .summary = "stop all work at once, and take no more",
     .options = OPTIONS({"agent", OPTION_TEXT, "NAME", "this agent only"}), .route = "agent.pause",
     .print = print_pause},
    {"resume", .summary = "end a pause", .options = OPTIONS({"agent", OPTION_TEXT, "NAME", "this agent's own pause"}),
     .route = "agent.resume", .print = print_pause},
    {0},
};
