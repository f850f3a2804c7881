/* The command line: for the reference, the man page and the shells. */
#include "cli/usage.h"
#include "packaging/manual/fillers.h"
#include "packaging/manual/format.h"

/* Without those that the templates describe once for all commands. */
static GPtrArray *own_options(const CliCommand *command)
{
    static const char *const common[] = {"json", "env-file", "help", NULL};
    GPtrArray *options = usage_options(command);
    for (unsigned i = options->len; i-- > 0;)
        if (g_strv_contains(common, ((const CliOption *)options->pdata[i])->name))
            g_ptr_array_remove_index(options, i);
    return options;
}

static void append_option_row(GString *out, const CliOption *option)
{
    g_autofree char *value = usage_option_value(option), *flag = g_strconcat("--", option->name, NULL);
    g_autofree char *form = g_strjoin(" ", flag, value, NULL), *meaning = sentence(option->help, flag);
    markdown_row(out, form, meaning, NULL);
}

static void append_section(GString *out, const CliCommand *command)
{
    g_autoptr(GPtrArray) options = own_options(command);
    g_autofree char *start = g_strconcat("thimble ", command->name, options->len ? " [OPTIONS]" : "",
                                         command->text_only ? "" : " [--json]", NULL);
    g_autofree char *synopsis = usage_synopsis(start, command), *summary = sentence(command->summary, command->name);
    g_string_append_printf(out, "## thimble %s\n\n```text\n%s\n```\n\n", command->name, synopsis);
    markdown_paragraph(out, summary);
    if (options->len == 0)
        return;
    markdown_header(out, "Option | Meaning");
    for (unsigned i = 0; i < options->len; i++)
        append_option_row(out, options->pdata[i]);
    g_string_append_c(out, '\n');
}

static void append_man_entry(GString *out, const CliCommand *command)
{
    g_autofree char *operands = usage_synopsis(command->text_only ? "" : "[--json]", command);
    roff_entry(out, command->name, operands, command->summary);
    g_autoptr(GPtrArray) options = own_options(command);
    if (options->len == 0)
        return;
    g_string_append(out, ".RS\n");
    for (unsigned i = 0; i < options->len; i++) {
        const CliOption *option = options->pdata[i];
        g_autofree char *value = usage_option_value(option), *flag = g_strconcat("--", option->name, NULL);
        roff_entry(out, flag, value, option->help);
    }
    g_string_append(out, ".RE\n");
}

/* A line of the completions' table: "COMMAND: --OPTION...". */
static void append_completion(GString *out, const CliCommand *command)
{
    g_string_append_printf(out, "\n        '%s:", command->name);
    g_autoptr(GPtrArray) options = usage_options(command);
    for (unsigned i = 0; i < options->len; i++)
        g_string_append_printf(out, " --%s", ((const CliOption *)options->pdata[i])->name);
    g_string_append_c(out, '\'');
}

static void append_each(GString *out, void (*append)(GString *, const CliCommand *))
{
    g_autoptr(GPtrArray) commands = usage_commands();
    for (unsigned i = 0; i < commands->len; i++)
        append(out, commands->pdata[i]);
}

void fill_commands(GString *out)
{
    append_each(out, append_section);
}

void fill_man_commands(GString *out)
{
    append_each(out, append_man_entry);
}

void fill_completions(GString *out)
{
    append_each(out, append_completion);
}
