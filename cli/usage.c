#include "cli/usage.h"

#include <string.h>

#include "base/error.h"
#include "base/json.h"

static const CliCommand *const tables[] = {
    serve_commands,      host_commands,  doctor_commands,  ask_commands,    connection_commands, sandbox_commands,
    grant_commands,      spare_commands, mention_commands, hosts_commands,  config_commands,     network_commands,
    people_commands,     agent_commands, skill_commands,   memory_commands, mcp_commands,        mcp_login_commands,
    automation_commands, rules_commands, history_commands, backup_commands};

static const CliOption json_option = {"json", OPTION_FLAG, NULL, "print JSON"};
static const CliOption rules_options[] = {
    {"base-version", OPTION_NUMBER, "N", "made from this version of the rules: refuse to overwrite a later change"},
    {"preview", OPTION_FLAG, NULL, "only show what would change"},
};
static const CliOption common_options[] = {
    {"env-file", OPTION_TEXT, "FILE", "read variables from this file"},
    {"help", OPTION_FLAG, NULL, "print this"},
};

const CliCommand *usage_find(int count, char **words, int *used)
{
    g_autofree char *two = count >= 2 ? g_strconcat(words[0], " ", words[1], NULL) : NULL;
    g_autoptr(GPtrArray) commands = usage_commands();
    for (unsigned i = 0; count >= 1 && i < commands->len; i++) {
        const CliCommand *command = commands->pdata[i];
        *used = strchr(command->name, ' ') ? 2 : 1;
        if (g_strcmp0(command->name, *used == 2 ? two : words[0]) == 0)
            return command;
    }
    return NULL;
}

GPtrArray *usage_commands(void)
{
    GPtrArray *commands = g_ptr_array_new();
    for (size_t i = 0; i < G_N_ELEMENTS(tables); i++)
        for (const CliCommand *command = tables[i]; command->name; command++)
            g_ptr_array_add(commands, (void *)command);
    return commands;
}

GPtrArray *usage_options(const CliCommand *command)
{
    GPtrArray *options = g_ptr_array_new();
    for (const CliOption *option = command->options; option && option->name; option++)
        g_ptr_array_add(options, (void *)option);
    for (size_t i = 0; command->writes_rules && i < G_N_ELEMENTS(rules_options); i++)
        g_ptr_array_add(options, (void *)&rules_options[i]);
    if (!command->text_only)
        g_ptr_array_add(options, (void *)&json_option);
    for (size_t i = 0; i < G_N_ELEMENTS(common_options); i++)
        g_ptr_array_add(options, (void *)&common_options[i]);
    return options;
}

char *usage_option_value(const CliOption *option)
{
    if (option->type == OPTION_FLAG)
        return NULL;
    return g_strconcat(option->placeholder, option->type == OPTION_LIST ? "..." : "", NULL);
}

static char *format_operand(const CliOperand *operand)
{
    if (operand->type == OPERAND_OPTIONAL)
        return g_strdup_printf("[%s]", operand->placeholder);
    return g_strconcat(operand->placeholder, operand->type == OPERAND_REST ? "..." : "", NULL);
}

char *usage_synopsis(const char *prefix, const CliCommand *command)
{
    GString *line = g_string_new(prefix);
    for (const CliOperand *operand = command->operands; operand && operand->key; operand++) {
        g_autofree char *word = format_operand(operand);
        g_string_append_printf(line, "%s%s", line->len ? " " : "", word);
    }
    return g_string_free(line, FALSE);
}

static bool store_option(json_t *args, const CliOption *option, const char *value, GError **error)
{
    if ((option->type == OPTION_FLAG) != !value)
        return fail(error, ERROR_INVALID, "--%s %s", option->name, value ? "takes no value" : "needs a value");
    g_autofree char *key = g_strdelimit(g_strdup(option->name), "-", '_');
    int64_t number = 0;
    switch (option->type) {
    case OPTION_FLAG:
        json_object_set_new(args, key, json_true());
        break;
    case OPTION_TEXT:
        json_object_set_new(args, key, json_text(value));
        break;
    case OPTION_NUMBER:
        if (!g_ascii_string_to_signed(value, 10, 0, INT64_MAX, &number, NULL))
            return fail(error, ERROR_INVALID, "--%s needs a whole number, not '%s'", option->name, value);
        json_object_set_new(args, key, json_integer(number));
        break;
    case OPTION_LIST:
        if (!json_object_get(args, key))
            json_object_set_new(args, key, json_array());
        json_array_append_new(json_object_get(args, key), json_text(value));
        break;
    }
    return true;
}

/* Reads the option at `words[*at]`, and moves past its value if that is the next word. */
static bool read_option(const CliCommand *command, json_t *args, int count, char **words, int *at, GError **error)
{
    const char *word = g_str_equal(words[*at], "-h") ? "help" : words[*at] + 2;
    size_t length = strcspn(word, "=");
    g_autoptr(GPtrArray) options = usage_options(command);
    for (unsigned i = 0; i < options->len; i++) {
        const CliOption *option = options->pdata[i];
        if (strlen(option->name) != length || strncmp(option->name, word, length) != 0)
            continue;
        const char *value = word[length] ? word + length + 1 : NULL;
        if (!value && option->type != OPTION_FLAG && *at + 1 < count)
            value = words[++*at];
        return store_option(args, option, value, error);
    }
    return fail(error, ERROR_INVALID, "there is no option --%.*s", (int)length, word);
}

static bool store_operands(const CliCommand *command, json_t *args, char **words, GError **error)
{
    for (const CliOperand *operand = command->operands; operand && operand->key; operand++) {
        if (!*words) {
            g_autofree char *name = format_operand(operand);
            return operand->type == OPERAND_OPTIONAL || fail(error, ERROR_INVALID, "%s is missing", name);
        }
        bool takes_rest = operand->type == OPERAND_REST;
        g_autofree char *value = takes_rest ? g_strjoinv(" ", words) : g_strdup(*words);
        json_object_set_new(args, operand->key, json_text(value));
        words += takes_rest ? g_strv_length(words) : 1;
    }
    return !*words || fail(error, ERROR_INVALID, "'%s' is one word too many", *words);
}

json_t *usage_parse(const CliCommand *command, int count, char **words, GError **error)
{
    json_auto_t *args = json_object();
    g_autoptr(GPtrArray) operands = g_ptr_array_new();
    bool options_ended = false;
    for (int i = 0; i < count; i++) {
        if (options_ended || !(g_str_has_prefix(words[i], "--") || g_str_equal(words[i], "-h")))
            g_ptr_array_add(operands, words[i]);
        else if (g_str_equal(words[i], "--"))
            options_ended = true;
        else if (!read_option(command, args, count, words, &i, error))
            return NULL;
    }
    g_ptr_array_add(operands, NULL);
    if (!json_get_bool(args, "help", false) && !store_operands(command, args, (char **)operands->pdata, error))
        return NULL;
    return json_steal(&args);
}

void usage_print_command(FILE *stream, const CliCommand *command)
{
    g_autofree char *synopsis = usage_synopsis("[OPTIONS]", command);
    fprintf(stream, "usage: thimble %s %s\n\n%c%s.\n\n", command->name, synopsis, g_ascii_toupper(*command->summary),
            command->summary + 1);
    g_autoptr(GPtrArray) options = usage_options(command);
    for (unsigned i = 0; i < options->len; i++) {
        const CliOption *option = options->pdata[i];
        g_autofree char *value = usage_option_value(option);
        g_autofree char *form = g_strjoin(" ", option->name, value, NULL);
        fprintf(stream, "  --%-18s %s\n", form, option->help);
    }
}

size_t usage_print_group(FILE *stream, const char *group)
{
    g_autofree char *prefix = group ? g_strconcat(group, " ", NULL) : g_strdup("");
    g_autoptr(GString) list = g_string_new(NULL);
    g_autoptr(GPtrArray) commands = usage_commands();
    size_t count = 0;
    for (unsigned i = 0; i < commands->len; i++) {
        const CliCommand *command = commands->pdata[i];
        if (!g_str_has_prefix(command->name, prefix))
            continue;
        g_autofree char *form = usage_synopsis(command->name, command);
        g_string_append_printf(list, "  %-41s %s\n", form, command->summary);
        count++;
    }
    if (count > 0)
        fprintf(stream, "usage: thimble %sCOMMAND [OPTIONS]\n\n%s\nEach command takes --help.\n", prefix, list->str);
    return count;
}
