#include "base/error.h"
#include "base/json.h"
#include "cli/usage.h"

typedef struct {
    const char *name, *line;
    const char *args; /* as JSON, with ' for "; NULL if the line is refused */
} Case;

static const Case cases[] = {
    {"flag", "grant add a/b --read-only", "{'read_only':true,'repo':'a/b'}"},
    {"text-stays-text", "history --thread 7", "{'thread':'7'}"},
    {"number", "history --limit=7", "{'limit':7}"},
    {"list-and-rest", "ask --file a one --file b two", "{'file':['a','b'],'text':'one two'}"},
    {"end-of-options", "ask -- --file a", "{'text':'--file a'}"},
    {"optional-absent", "repo default C1", "{'channel':'C1'}"},
    {"optional-given", "repo default C1 a/b", "{'channel':'C1','repo':'a/b'}"},
    {"key-differs-from-placeholder", "network lane npm off", "{'lane':'npm','state':'off'}"},
    {"help-needs-no-operand", "grant add -h", "{'help':true}"},
    {"flag-with-value", "grant add a/b --read-only=no", NULL},
    {"value-missing", "grant add a/b --url", NULL},
    {"not-a-number", "history --limit 7x", NULL},
    {"negative-number", "history --limit -1", NULL},
    {"operand-missing", "config set key", NULL},
    {"rest-missing", "ask", NULL},
    {"extra-operand", "config get a b", NULL},
    {"json-where-text-only", "serve --json", NULL},
};

static void test_parse(const void *data)
{
    const Case *row = data;
    g_auto(GStrv) words = g_strsplit(row->line, " ", -1);
    int count = (int)g_strv_length(words);
    int used = 0;
    const CliCommand *command = usage_find(count, words, &used);
    g_assert_nonnull(command);
    g_autoptr(GError) error = NULL;
    json_auto_t *args = usage_parse(command, count - used, words + used, &error);
    if (!row->args) {
        g_assert_null(args);
        g_assert_error(error, THIMBLE_ERROR, ERROR_INVALID);
        return;
    }
    g_assert_no_error(error);
    g_autofree char *text = json_format(args);
    g_assert_cmpstr(g_strdelimit(text, "\"", '\''), ==, row->args);
}

static void test_tables_are_well_formed(void)
{
    g_autoptr(GPtrArray) commands = usage_commands();
    for (unsigned i = 0; i < commands->len; i++) {
        const CliCommand *command = commands->pdata[i];
        g_assert_true(!command->route != !command->run);
        for (const CliOption *option = command->options; option && option->name; option++)
            g_assert_true((option->type == OPTION_FLAG) == !option->placeholder);
        for (const CliOperand *operand = command->operands; operand && operand->key && operand[1].key; operand++)
            g_assert_true(operand->type == OPERAND_REQUIRED ||
                          (operand->type == OPERAND_OPTIONAL && operand[1].type == OPERAND_OPTIONAL));
    }
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autofree char *path = g_strconcat("/usage/parse/", cases[i].name, NULL);
        g_test_add_data_func(path, &cases[i], test_parse);
    }
    g_test_add_func("/usage/tables", test_tables_are_well_formed);
    return g_test_run();
}
