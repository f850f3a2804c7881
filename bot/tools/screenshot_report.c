#include "bot/tools/screenshot_report.h"

#include "base/json.h"
#include "base/regex.h"
#include "base/text.h"
#include "bot/conversation/posts.h"

enum { MAX_LINES = 25, MAX_LINE_BYTES = 700, MAX_SHOWN_BYTES = 200, MAX_VALUE_BYTES = 11000, MAX_TEXT_BYTES = 40000 };

static void append_setting(GString *text, const json_t *reply, const char *key)
{
    const char *value = json_get_text(reply, key, "");
    if (*value && g_regex_match(REGEX("^[\\w/+-]{1,64}\\z", 0), value, 0, NULL))
        g_string_append_printf(text, "%s%s", text->len > 0 ? ", " : "", value);
}

void shot_report_heading(ToolCall *call, const json_t *reply)
{
    const json_t *clip = json_object_get(reply, "clip");
    bool is_picture = json_get_int(reply, "tiles", 0) != 0;
    g_autofree char *url = post_format_code(json_get_text(reply, "url", ""), MAX_SHOWN_BYTES);
    g_autofree char *title = post_format_code(json_get_text(reply, "title", ""), MAX_SHOWN_BYTES);
    if (clip)
        g_string_append_printf(call->output, "Recording of %d s, which ends at %s",
                               (int)json_get_int(clip, "seconds", 0), url);
    else
        g_string_append_printf(call->output, "%s %s", is_picture ? "Screenshot of" : "The page is", url);
    if (*json_get_text(reply, "title", "") && !call->context->direct)
        g_string_append_printf(call->output, ", titled %s", title);
    g_autoptr(GString) how = g_string_new(NULL);
    append_setting(how, reply, "device");
    g_string_append(how, json_get_bool(reply, "dark", false) ? ", dark" : "");
    append_setting(how, reply, "language");
    append_setting(how, reply, "timezone");
    if (is_picture && !clip)
        g_string_append_printf(how, ", %d × %d px", (int)json_get_int(reply, "width", 0),
                               (int)json_get_int(reply, "height", 0));
    g_string_append_printf(call->output, " (%s).\n", how->str);
}

static void append_member(GString *text, const json_t *reply, const char *key, const char *label, size_t limit)
{
    const char *value = json_get_text(reply, key, NULL);
    g_autofree char *clipped = value ? text_clip(value, limit) : NULL;
    if (clipped)
        g_string_append_printf(text, "%s%s\n", label, *clipped ? clipped : "(empty)");
}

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
    if (status >= 400 && status < 500)
        g_string_append_printf(findings, "The server answered with status %d.\n", (int)status);
    append_member(findings, reply, "broken", "", MAX_LINE_BYTES);
    append_lines(findings, json_object_get(reply, "stubbed"), "Stubbed: ", "\n");
    append_lines(findings, json_object_get(reply, "notes"), "", "\n");
    append_lines(findings, json_object_get(reply, "console"), "Console error: ", "\n");
    append_lines(findings, json_object_get(reply, "failed"), "Failed request: ", "\n");
    /* People read what comes with !shot, and a healthy page logs much. */
    if (!call->context->direct)
        append_lines(findings, json_object_get(reply, "logs"), "Console: ", "\n");
    append_member(findings, reply, "value", "The script's value: ", MAX_VALUE_BYTES);
    append_member(findings, reply, "text", "The page as text:\n", MAX_TEXT_BYTES);
    if (findings->len == 0)
        return;
    /* The page wrote much of this, so it must not be read as Markdown. */
    g_autofree char *block = text_code_block(g_strchomp(findings->str));
    g_string_append_printf(call->output, "%s%s\n", heading, block);
}
