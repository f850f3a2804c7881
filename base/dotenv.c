#include "base/dotenv.h"

#include <string.h>

#include "base/json.h"
#include "base/regex.h"
#include "base/text.h"

enum { MAX_VALUE = 2000, MAX_VARIABLES = 200 };

static gboolean append_variable(const GMatchInfo *match, GString *out, void *variables)
{
    g_autofree char *name = g_match_info_fetch(match, 1);
    g_autofree char *fallback = g_match_info_fetch(match, 2);
    const char *value = text_is_empty(name) ? "$" : json_get_text(variables, name, "");
    g_string_append(out, *value ? value : fallback ?: "");
    return out->len > MAX_VALUE;
}

char *dotenv_fill(const char *text, const json_t *variables)
{
    const GRegex *reference = REGEX("\\$\\$|\\$(?|\\{(\\w+)(?::?-([^}]*)|[^}]*)\\}|(\\w+))", 0);
    return g_regex_replace_eval(reference, text, -1, 0, 0, append_variable, (void *)variables, NULL) ?: g_strdup("");
}

static void add_line(json_t *variables, const char *line)
{
    const GRegex *assignment =
        REGEX("^\\s*(?:export +)?(\\w+) *= *(?|(\")(.*?)\"|(')(.*?)'|()(?![\"'])(.*?))(?: +#.*|\\s*)$", 0);
    g_autoptr(GMatchInfo) match = NULL;
    if (strlen(line) > MAX_VALUE || !g_regex_match(assignment, line, 0, &match))
        return;
    g_autofree char *name = g_match_info_fetch(match, 1);
    g_autofree char *quote = g_match_info_fetch(match, 2);
    g_autofree char *written = g_match_info_fetch(match, 3);
    bool is_comment = !*quote && g_str_has_prefix(written, "# ");
    /* A lone dollar is more often part of a password than a reference. */
    g_autofree char *filled = *quote != '\'' && strstr(written, "${") ? dotenv_fill(written, variables) : NULL;
    if (strlen(filled ?: "") <= MAX_VALUE)
        json_object_set_new(variables, name, json_text(is_comment ? "" : filled ?: written));
}

json_t *dotenv_parse(const char *text)
{
    g_auto(GStrv) lines = g_strsplit(text, "\n", 2000);
    json_t *variables = json_object();
    for (char **line = lines; *line && json_object_size(variables) < MAX_VARIABLES; line++)
        add_line(variables, *line);
    return variables;
}
