#include "bot/tools/screenshot_report.h"

#include "base/json.h"
#include "base/text.h"

enum { MAX_LINES = 25, MAX_LINE_BYTES = 700 };

static void append_lines(GString *text, const json_t *lines, const char *before, const char *after)
{
    for (size_t i = 0; i < MIN(json_array_size(lines), MAX_LINES); i++) {
        const char *raw = json_string_value(json_array_get(lines, i));
        g_autofree char *line = text_one_line(raw ? raw : "", MAX_LINE_BYTES);
        g_string_append_printf(text, "%s%s%s", i > 0 || *after ? before : "", line, after);
    }
}

void shot_report_findings(ToolCall *call, const json_t *reply, const char *heading)
{
    g_autoptr(GString) findings = g_string_new(NULL);
    const json_t *redirects = json_object_get(reply, "redirects");
    if (json_array_size(redirects) > 1) {
        g_string_append(findings, "Redirected: ");
        append_lines(findings, redirects, " → ", "");
        g_string_append_c(findings, '\n');
    }
    int64_t status = json_get_int(reply, "status", 0);
    if (status >= 400)
        g_string_append_printf(findings, "The server answered with status %d.\n", (int)status);
    append_lines(findings, json_object_get(reply, "notes"), "", "\n");
    append_lines(findings, json_object_get(reply, "console"), "Console error: ", "\n");
    append_lines(findings, json_object_get(reply, "failed"), "Failed request: ", "\n");
    if (findings->len == 0)
        return;
    /* The page wrote much of this, so it must not be read as Markdown. */
    g_autofree char *block = text_code_block(g_strchomp(findings->str));
    g_string_append_printf(call->output, "%s%s\n", heading, block);
}
