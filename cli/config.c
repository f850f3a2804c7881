#include "base/json.h"
#include "cli/cli.h"
#include "cli/output.h"

static void print_settings(const json_t *settings)
{
    json_auto_t *rows = json_deep_copy(settings);
    for (size_t i = 0; i < json_array_size(rows); i++) {
        json_t *row = json_array_get(rows, i);
        g_autofree char *value = output_plain(json_object_get(row, "value"));
        json_object_set_new(row, "value", json_text(value));
    }
    output_table(rows, "key value help", "");
}

static void print_value(const json_t *setting)
{
    g_autofree char *value = output_plain(json_object_get(setting, "value"));
    output_line(stdout, "%s", value);
}

static void print_assignment(const json_t *setting)
{
    g_autofree char *value = output_plain(json_object_get(setting, "value"));
    output_line(stdout, "%s = %s", json_get_text(setting, "key", ""), value);
}

const CliCommand config_commands[] = {
    {"config list", .summary = "list the settings", .route = "config.list", .print = print_settings},
    {"config get", OPERANDS({"key", OPERAND_REQUIRED, "KEY"}), "print one setting", .route = "config.get",
     .print = print_value},
    {"config set", OPERANDS({"key", OPERAND_REQUIRED, "KEY"}, {"value", OPERAND_REQUIRED, "VALUE"}), "change one",
     .route = "config.set", .writes_rules = true, .print = print_assignment},
    {"config reset", OPERANDS({"key", OPERAND_REQUIRED, "KEY"}), "put one back to its default", .route = "config.set",
     .writes_rules = true, .print = print_assignment},
    {0},
};
