#include "base/json.h"
#include "cli/cli.h"
#include "cli/output.h"

static void print_hosts(const json_t *hosts)
{
    output_table(hosts, "name state awake capacity disks stranded load_percent free_memory_mb free_disk_mb seen_ms",
                 "");
    for (size_t i = 0; i < json_array_size(hosts); i++)
        output_problem(json_get_text(json_array_get(hosts, i), "name", ""),
                       json_object_get(json_array_get(hosts, i), "problem"));
}

const CliCommand hosts_commands[] = {
    {"hosts list", .summary = "show the machines that hold workspaces, and their load", .route = "hosts.list",
     .print = print_hosts},
    {"hosts drain", OPERANDS({"host", OPERAND_REQUIRED, "HOST"}),
     "move a host's threads to other hosts, and give it no more", .route = "hosts.drain", .print = print_hosts},
    {"hosts undrain", OPERANDS({"host", OPERAND_REQUIRED, "HOST"}), "let a drained host take workspaces again",
     .route = "hosts.undrain", .print = print_hosts},
    {"hosts forget", OPERANDS({"host", OPERAND_REQUIRED, "HOST"}), "stop waiting for a host that is away for good",
     .route = "hosts.forget", .print = print_hosts},
    {0},
};
