#include "cli/cli.h"
#include "cli/output.h"

static void print_people(const json_t *result)
{
    json_auto_t *people = json_array();
    json_auto_t *roles = json_array();
    const char *key = NULL;
    json_t *value = NULL;
    json_object_foreach (json_object_get(result, "people"), key, value)
        json_array_append_new(people,
                              json_pack("{s:s, s:O, s:O?}", "person", key, "role", json_object_get(value, "role"),
                                        "name", json_object_get(value, "name")));
    json_object_foreach (json_object_get(result, "roles"), key, value)
        json_array_append_new(roles, json_pack("{s:s, s:O}", "role", key, "permissions", value));
    output_table(people, "person role name", "Everyone is a member.");
    putchar('\n');
    output_table(roles, "role permissions", "");
}

const CliCommand people_commands[] = {
    {"people list", .summary = "list roles and permissions", .route = "people.list", .print = print_people},
    {"people set", OPERANDS({"person", OPERAND_REQUIRED, "PERSON"}, {"role", OPERAND_REQUIRED, "ROLE"}),
     "make a Slack member id an owner, admin or member", .route = "people.set", .writes_rules = true},
    {"people permit",
     OPERANDS({"role", OPERAND_REQUIRED, "ROLE"}, {"permission", OPERAND_REQUIRED, "PERMISSION"},
              {"state", OPERAND_REQUIRED, "on|off"}),
     "give or take admin.configure, run_code or push", .route = "people.permit", .writes_rules = true},
    {0},
};
