#include "bot/repos/script.h"

#include <string.h>

#include "bot/workspaces/guest_script.h"

enum { OUTPUT_LIMIT = 200000, MAX_FAILURE_TEXT = 4000, MAX_SAID_LINES = 30, MAX_SAID_LINE = 1500 };

extern const EmbeddedFile repos_scripts[];

/* The value of a line "::KEY VALUE", or NULL if it is another line. */
static const char *value_in(const char *line, const char *key)
{
    if (!g_str_has_prefix(line, "::") || !g_str_has_prefix(line + 2, key))
        return NULL;
    const char *rest = line + 2 + strlen(key);
    return *rest == ' ' ? rest + 1 : *rest == '\0' ? rest : NULL;
}

static const char *last_value(GStrv lines, const char *key)
{
    const char *value = NULL;
    for (; *lines; lines++)
        value = value_in(*lines, key) ?: value;
    return value;
}

static char *said_in(GStrv lines)
{
    GString *said = g_string_new(NULL);
    for (unsigned count = 0; *lines && count < MAX_SAID_LINES; lines++) {
        const char *value = value_in(*lines, "say");
        if (!value)
            continue;
        g_autofree char *line = text_one_line(value, MAX_SAID_LINE);
        g_string_append_printf(said, "%s\n", line);
        count++;
    }
    return g_string_free(said, FALSE);
}

static char *other_output(GStrv lines)
{
    g_autoptr(GString) text = g_string_new(NULL);
    for (; *lines; lines++)
        if (!g_str_has_prefix(*lines, "::"))
            g_string_append_printf(text, "%s\n", *lines);
    return text_head_tail(g_strstrip(text->str), MAX_FAILURE_TEXT);
}

static bool explain_failure(GStrv lines, int status, GError **error)
{
    const char *refusal = last_value(lines, "refusal"), *code = last_value(lines, "code");
    json_auto_t *parsed = refusal ? json_parse(refusal, strlen(refusal), NULL) : NULL;
    if (parsed)
        return fail_from_json(error, parsed);
    g_autofree char *text = other_output(lines);
    if (!code)
        return fail(error, ERROR_FAILED, "git ended with status %d:\n%s", status, text);
    g_autofree char *reason = g_strchomp(g_strjoin("\n", last_value(lines, "reason") ?: "", text, NULL));
    json_auto_t *named =
        json_pack("{s:s, s:s, s:s*}", "code", code, "reason", reason, "next", last_value(lines, "next"));
    return fail_from_json(error, named);
}

static char *text_of(const Script *script)
{
    GString *text = g_string_new(embedded_find(repos_scripts, "common.sh")->data);
    for (const char *const *part = script->parts; part && *part; part++)
        g_string_append(text, embedded_find(repos_scripts, *part)->data);
    g_string_append(text, embedded_find(repos_scripts, script->name)->data);
    return g_string_free(text, FALSE);
}

ScriptResult *script_run(Repos *repos, const WorkspaceRef *workspace, const Script *script, Wait wait, GError **error)
{
    g_autoptr(GBytes) input = script->input ? g_bytes_new(script->input, strlen(script->input)) : NULL;
    g_autofree char *text = text_of(script);
    Command command = {.script = text,
                       .args = script->args,
                       .directory = script->directory,
                       .env = script->env,
                       .input = input,
                       .memory_only = script->memory_only,
                       .output_limit = OUTPUT_LIMIT,
                       .title = "git"};
    g_auto(CommandResult) ran = {0};
    if (!guest_run(repos->workspaces, workspace, &command, &ran, wait, error))
        return NULL;
    g_auto(GStrv) lines = g_strsplit(ran.output ?: "", "\n", -1);
    g_autofree char *said = said_in(lines);
    if (script->said)
        g_string_append(script->said, said);
    if (ran.status != 0)
        return or_null(explain_failure(lines, ran.status, error));
    ScriptResult *result = g_new(ScriptResult, 1);
    *result = (ScriptResult){.said = g_steal_pointer(&said),
                             .committed = g_strdup(last_value(lines, "committed")),
                             .branch = g_strdup(last_value(lines, "branch")),
                             .commit = g_strdup(last_value(lines, "commit")),
                             .set_up = last_value(lines, "set-up") != NULL,
                             .clean = last_value(lines, "clean") != NULL,
                             .unprepared = last_value(lines, "unprepared") != NULL};
    return result;
}

ScriptResult *script_run_with_notices(Repos *repos, Context *context, const Script *script, GError **error)
{
    ScriptResult *result = script_run(repos, context->workspace, script, context->wait, error);
    if (result && context->notices)
        g_string_append(context->notices, result->said);
    return result;
}

void script_result_free(ScriptResult *result)
{
    g_free(result->said);
    g_free(result->branch);
    g_free(result->commit);
    g_free(result->committed);
    g_free(result);
}
