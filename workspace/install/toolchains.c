/* Which versions of which tools workspaces have, and which of them PATH finds first. */
#include <string.h>

#include "base/error.h"
#include "base/json.h"
#include "workspace/install/commands.h"
#include "workspace/protocol/toolchain_kinds.h"

static const char *const home_path[] = {
    WORKSPACE_HOME "/" HOME_VENV "/bin",
    WORKSPACE_HOME "/.local/bin",
    WORKSPACE_HOME "/" HOME_OURS "/bin",
};

static void record_toolchain(json_t *record, char **fields)
{
    json_t *env = json_object();
    for (char **pair = fields + 3; pair[0] && pair[1]; pair += 2)
        json_object_set_new(env, pair[0], json_string(pair[1]));
    json_array_append_new(
        json_object_get(record, "toolchains"),
        json_pack("{s:s, s:s, s:s, s:o}", "tool", fields[0], "version", fields[1], "bin", fields[2], "env", env));
}

/* scripts/toolchains.sh describes the lines. */
static void record_line(json_t *record, const char *line)
{
    g_auto(GStrv) fields = g_strsplit(line, "\t", -1);
    unsigned count = g_strv_length(fields);
    if (count == 2 && g_str_equal(fields[0], "path"))
        json_array_append_new(json_object_get(record, "path"), json_string(fields[1]));
    else if (count == 3 && g_str_equal(fields[0], "env"))
        json_object_set_new(json_object_get(record, "env"), fields[1], json_string(fields[2]));
    else if (count >= 4 && g_str_equal(fields[0], "toolchain"))
        record_toolchain(record, fields + 1);
}

static json_t *survey_arguments(const json_t *record)
{
    g_autoptr(GString) programs = g_string_new(NULL);
    for (const ToolchainKind *kind = toolchain_kinds; kind->tool; kind++)
        if (kind->source != SOURCE_LAUNCHER)
            g_string_append_printf(programs, "%s ", kind->program);
    json_t *args = json_pack("[s]", programs->str);
    json_array_extend(args, json_object_get(record, "binds"));
    return args;
}

bool toolchains_survey(Installer *installer, GError **error)
{
    json_t *record = installer->record;
    json_array_clear(json_object_get(record, "path"));
    json_array_clear(json_object_get(record, "toolchains"));
    json_object_clear(json_object_get(record, "env"));
    json_auto_t *args = survey_arguments(record);
    g_auto(Outcome) survey = {0};
    if (!installer_save(installer, error) || !trial_start(installer, "survey", error) ||
        !trial_run(installer, "survey", install_script("toolchains.sh"), args, &survey, error))
        return fail_prefix(error, "looking for toolchains in a workspace");
    if (survey.status != 0) {
        g_autofree char *tail = outcome_tail(&survey);
        return fail(error, ERROR_FAILED, "looking for toolchains in a workspace: %s", tail);
    }
    for (size_t i = 0; i < G_N_ELEMENTS(home_path); i++)
        json_array_append_new(json_object_get(record, "path"), json_string(home_path[i]));
    g_auto(GStrv) lines = g_strsplit(survey.output, "\n", -1);
    for (char **line = lines; *line; line++)
        record_line(record, *line);
    return installer_save(installer, error);
}

bool toolchains_have(const Installer *installer, const char *tool)
{
    const json_t *toolchains = json_object_get(installer->record, "toolchains");
    for (size_t i = 0; i < json_array_size(toolchains); i++)
        if (g_str_equal(json_get_text(json_array_get(toolchains, i), "tool", ""), tool))
            return true;
    return false;
}

/* The operator who has a tool expects workspaces to have it too. */
static void report_unseen(const Installer *installer, const char *program)
{
    g_autofree char *outside = g_find_program_in_path(program);
    if (outside && !toolchains_have(installer, program))
        installer_report(installer,
                         "Workspaces cannot see %s, so they will use a fetched %s. To use yours, copy its toolchain "
                         "to a folder such as /opt/%s, and pass that with --bind.",
                         outside, program, program);
}

void toolchains_report(const Installer *installer)
{
    g_autoptr(GString) list = g_string_new(NULL);
    const json_t *toolchains = json_object_get(installer->record, "toolchains");
    for (size_t i = 0; i < json_array_size(toolchains); i++) {
        const json_t *toolchain = json_array_get(toolchains, i);
        g_string_append_printf(list, "%s%s %s", i ? ", " : "", json_get_text(toolchain, "tool", ""),
                               json_get_text(toolchain, "version", ""));
    }
    installer_report(installer, "Toolchains: %s", list->len ? list->str : "none");
    for (const char *const *program = (const char *const[]){"go", "cargo", "mvn", NULL}; *program; program++)
        report_unseen(installer, *program);
}
