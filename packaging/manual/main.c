/* thimble-manual TEMPLATE OUTPUT: fills in the man page or a shell's completion from the table of commands, at build
 * time. */
#include <string.h>

#include "cli/usage.h"

static void append_roff(GString *page, const char *before, const char *text, const char *after)
{
    g_autoptr(GString) escaped = g_string_new(text);
    g_string_replace(escaped, "\\", "\\e", 0);
    g_string_replace(escaped, "-", "\\-", 0);
    g_string_append_printf(page, "%s%s%s", before, escaped->str, after);
}

static void append_entry(GString *page, const char *prefix, const char *name, const char *operands, const char *help)
{
    g_autofree char *word = g_strconcat(prefix, name, NULL);
    append_roff(page, ".TP\n\\fB", word, "\\fR");
    if (operands && *operands)
        append_roff(page, " \\fI", operands, "\\fR");
    g_autofree char *sentence = g_strdup_printf("%c%s", g_ascii_toupper(*help), help + 1);
    append_roff(page, "\n\\&", sentence, ".\n");
}

static void describe(GString *page, const CliCommand *command)
{
    g_autofree char *operands = usage_synopsis(command->text_only ? "" : "[--json]", command);
    append_entry(page, "", command->name, operands, command->summary);
    if (!command->options)
        return;
    g_string_append(page, ".RS\n");
    for (const CliOption *option = command->options; option->name; option++) {
        g_autofree char *value = usage_option_value(option);
        append_entry(page, "--", option->name, value, option->help);
    }
    g_string_append(page, ".RE\n");
}

/* A line of the completions' table: "COMMAND: --OPTION...". */
static void list_options(GString *table, const CliCommand *command)
{
    g_string_append_printf(table, "\n        '%s:", command->name);
    g_autoptr(GPtrArray) options = usage_options(command);
    for (unsigned i = 0; i < options->len; i++) {
        const CliOption *option = options->pdata[i];
        g_string_append_printf(table, " --%s", option->name);
    }
    g_string_append_c(table, '\'');
}

static void fill(GString *text, const char *marker, void (*append)(GString *, const CliCommand *))
{
    g_autoptr(GString) filling = g_string_new(NULL);
    g_autoptr(GPtrArray) commands = usage_commands();
    for (unsigned i = 0; i < commands->len; i++)
        append(filling, commands->pdata[i]);
    g_string_replace(text, marker, filling->str, 0);
}

static bool write_filled(const char *template_path, const char *output_path, GError **error)
{
    g_autofree char *template = NULL;
    if (!g_file_get_contents(template_path, &template, NULL, error))
        return false;
    g_autoptr(GString) text = g_string_new(template);
    g_string_replace(text, "@VERSION@", THIMBLE_VERSION, 0);
    fill(text, "@COMMANDS@\n", describe);
    fill(text, "@TABLE@", list_options);
    return g_file_set_contents(output_path, text->str, (gssize)text->len, error);
}

int main(int argc, char **argv)
{
    g_autoptr(GError) error = NULL;
    if (argc == 3 && write_filled(argv[1], argv[2], &error))
        return 0;
    fprintf(stderr, "thimble-manual: %s\n", error ? error->message : "give a template and an output file");
    return 1;
}
