#include "bot/repos/script.h"

#include <string.h>

#include "bot/workspaces/guest_script.h"

enum { OUTPUT_LIMIT = 200000, MAX_FAILURE_TEXT = 4000, MAX_SAID_LINES = 30, MAX_SAID_LINE = 1500 };

extern const EmbeddedFile repos_scripts[];

static void add_fact(json_t *facts, char *line)
{
    char *space = strchr(line, ' ');
    if (space)
        *space = '\0';
    if (!json_object_get(facts, line))
        json_object_set_new(facts, line, json_array());
    json_array_append_new(json_object_get(facts, line), json_text(space ? space + 1 : ""));
}

static json_t *parse_output(const char *output)
{
    json_t *facts = json_object();
    g_autoptr(GString) text = g_string_new(NULL);
    g_auto(GStrv) lines = g_strsplit(output, "\n", -1);
    for (char **line = lines; *line; line++) {
        if (g_str_has_prefix(*line, "::"))
            add_fact(facts, *line + strlen("::"));
        else
            g_string_append_printf(text, "%s\n", *line);
    }
    return json_pack("{s:o, s:o}", "text", json_text(g_strstrip(text->str)), "facts", facts);
}

const char *script_fact(const json_t *result, const char *key)
{
    const json_t *values = json_object_get(json_object_get(result, "facts"), key);
    return json_string_value(json_array_get(values, json_array_size(values) - 1));
}

void script_repeat(const json_t *result, GString *out)
{
    const json_t *lines = json_object_get(json_object_get(result, "facts"), "say");
    for (size_t i = 0; i < MIN(json_array_size(lines), MAX_SAID_LINES); i++) {
        g_autofree char *line = text_one_line(json_string_value(json_array_get(lines, i)), MAX_SAID_LINE);
        g_string_append_printf(out, "%s\n", line);
    }
}

static bool explain_failure(const json_t *result, int status, GError **error)
{
    const char *refusal = script_fact(result, "refusal");
    json_auto_t *parsed = refusal ? json_parse(refusal, strlen(refusal), NULL) : NULL;
    if (parsed)
        return fail_from_json(error, parsed);
    g_autofree char *text = text_head_tail(json_get_text(result, "text", ""), MAX_FAILURE_TEXT);
    if (!script_fact(result, "code"))
        return fail(error, ERROR_FAILED, "git ended with status %d:\n%s", status, text);
    g_autofree char *reason = g_strchomp(g_strjoin("\n", script_fact(result, "reason") ?: "", text, NULL));
    json_auto_t *named = json_pack("{s:s, s:s, s:s*}", "code", script_fact(result, "code"), "reason", reason, "next",
                                   script_fact(result, "next"));
    return fail_from_json(error, named);
}

json_t *script_run(Repos *repos, const WorkspaceRef *workspace, const Script *script, Wait wait, GError **error)
{
    g_autoptr(GBytes) input = script->input ? g_bytes_new(script->input, strlen(script->input)) : NULL;
    Command command = {.script = script->name,
                       .args = script->args,
                       .directory = script->directory,
                       .env = script->env,
                       .input = input,
                       .output_limit = OUTPUT_LIMIT,
                       .title = "git"};
    g_auto(CommandResult) ran = {0};
    if (!guest_run_script(repos->workspaces, workspace, repos_scripts, &command, &ran, wait, error))
        return NULL;
    json_auto_t *result = parse_output(ran.output ?: "");
    return ran.status == 0 ? json_steal(&result) : or_null(explain_failure(result, ran.status, error));
}

void script_notices(const json_t *result, Context *context)
{
    if (context->notices)
        script_repeat(result, context->notices);
}
