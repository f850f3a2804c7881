#include "cli/usage.h"

#include <string.h>

#include "base/error.h"
#include "base/json.h"

static const CliCommand *const tables[] = {
    serve_commands, host_commands,  doctor_commands, ask_commands,     connection_commands, sandbox_commands,
    grant_commands, spare_commands, fleet_commands,  config_commands,  network_commands,    people_commands,
    agent_commands, skill_commands, rules_commands,  history_commands, backup_commands};

static const CliOption json_option = {"json", NULL, "print JSON"};
static const CliOption common_options[] = {
    {"env-file", "FILE", "read variables from this file"},
    {"help", NULL, "print this"},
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
    if (!command->text_only)
        g_ptr_array_add(options, (void *)&json_option);
    for (size_t i = 0; i < G_N_ELEMENTS(common_options); i++)
        g_ptr_array_add(options, (void *)&common_options[i]);
    return options;
}

/* "[OWNER/NAME]" and "read-only" become "repo" and "read_only". */
static char *key_for(const char *name)
{
    if (strstr(name, "OWNER/NAME"))
        return g_strdup("repo");
    if (strstr(name, "on|off"))
        return g_strdup("state");
    const char *start = name + (*name == '[');
    return g_strdelimit(g_ascii_strdown(start, (gssize)strcspn(start, "[].")), "-", '_');
}

static bool store_option(json_t *args, const CliOption *option, const char *value, GError **error)
{
    g_autofree char *key = key_for(option->name);
    int64_t number = 0;
    if (!option->value != !value)
        return fail(error, ERROR_INVALID, "--%s %s", option->name, value ? "takes no value" : "needs a value");
    if (!value) {
        json_object_set_new(args, key, json_true());
    } else if (g_str_equal(option->value, "N")) {
        if (!g_ascii_string_to_signed(value, 10, 0, INT64_MAX, &number, NULL))
            return fail(error, ERROR_INVALID, "--%s needs a whole number, not '%s'", option->name, value);
        json_object_set_new(args, key, json_integer(number));
    } else if (g_str_has_suffix(option->value, "...")) {
        if (!json_object_get(args, key))
            json_object_set_new(args, key, json_array());
        json_array_append_new(json_object_get(args, key), json_text(value));
    } else {
        json_object_set_new(args, key, json_text(value));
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
        const char *value = word[length] ? word + length + 1 : option->value && *at + 1 < count ? words[++*at] : NULL;
        return store_option(args, option, value, error);
    }
    return fail(error, ERROR_INVALID, "there is no option --%.*s", (int)length, word);
}

static bool store_operands(const CliCommand *command, json_t *args, char **operands, GError **error)
{
    g_auto(GStrv) names = g_strsplit(command->operands ? command->operands : "", " ", -1);
    for (char **name = names; *name; name++) {
        if (!*operands)
            return **name == '[' || fail(error, ERROR_INVALID, "%s is missing", *name);
        bool takes_rest = g_str_has_suffix(*name, "...");
        g_autofree char *key = key_for(*name);
        g_autofree char *value = takes_rest ? g_strjoinv(" ", operands) : g_strdup(*operands);
        json_object_set_new(args, key, json_text(value));
        operands += takes_rest ? g_strv_length(operands) : 1;
    }
    return !*operands || fail(error, ERROR_INVALID, "'%s' is one word too many", *operands);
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
    fprintf(stream, "usage: thimble %s [OPTIONS]%s%s\n\n%c%s.\n\n", command->name, command->operands ? " " : "",
            command->operands ? command->operands : "", g_ascii_toupper(*command->summary), command->summary + 1);
    g_autoptr(GPtrArray) options = usage_options(command);
    for (unsigned i = 0; i < options->len; i++) {
        const CliOption *option = options->pdata[i];
        g_autofree char *form = g_strjoin(" ", option->name, option->value, NULL);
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
        g_autofree char *form = g_strjoin(" ", command->name, command->operands, NULL);
        g_string_append_printf(list, "  %-41s %s\n", form, command->summary);
        count++;
    }
    if (count > 0)
        fprintf(stream, "usage: thimble %sCOMMAND [OPTIONS]\n\n%s\nEach command takes --help.\n", prefix, list->str);
    return count;
}
