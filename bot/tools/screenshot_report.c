#include "bot/tools/screenshot_report.h"

#include "base/error.h"
#include "base/json.h"
#include "base/text.h"
#include "bot/conversation/posts.h"
#include "bot/store/files.h"
#include "bot/workspaces/guest.h"
#include "bot/workspaces/workspaces.h"
#include "screenshots/protocol.h"

enum { SHOT_S = 240, MODEL_TILES = 4, MAX_LINES = 25, MAX_LINE_BYTES = 700, MAX_CAPTION_BYTES = 300 };

json_t *shot_take(ToolCall *call, json_t *request, GError **error)
{
    Wait wait = wait_within(call->context->wait, SHOT_S);
    return workspace_call(call->tools->workspaces, call->context->workspace, "browser.shoot", request, NULL, NULL, wait,
                          error);
}

static json_t *fetch_tiles(ToolCall *call, int count, const char *name, const char *file_stem, GError **error)
{
    json_auto_t *files = json_array();
    for (int number = 1; number <= count; number++) {
        g_autofree char *path = g_strdup_printf(SHOT_TILE_PATH, name, number);
        g_autofree char *file_name = count == 1 ? g_strdup_printf("%s.png", file_stem)
                                                : g_strdup_printf("%s-%02d-of-%02d.png", file_stem, number, count);
        g_autoptr(GBytes) png = guest_read_file(call->tools->workspaces, call->context->workspace, path,
                                                SHOT_MAX_TILE_BYTES, call->context->wait, error);
        json_t *file = png ? files_add(call->tools->store, file_name, png, error) : NULL;
        if (!file)
            return NULL;
        json_array_append_new(files, file);
        if (!g_str_equal(json_get_text(file, "type", ""), "image/png"))
            return or_null(fail(error, ERROR_FAILED, "the browser's picture is not a PNG"));
    }
    return json_steal(&files);
}

bool shot_deliver(ToolCall *call, const json_t *reply, const Delivery *delivery, GError **error)
{
    int64_t count = json_get_int(reply, "tiles", 0);
    if (count < 1 || count > SHOT_MAX_TILES)
        return fail(error, ERROR_FAILED, "the browser returned no picture");
    json_auto_t *files = fetch_tiles(call, (int)count, delivery->name, delivery->file_stem, error);
    if (!files)
        return false;
    for (size_t i = 0; i < MIN((size_t)count, MODEL_TILES); i++)
        json_array_append(call->images, json_array_get(files, i));
    if (count > 1)
        g_string_append_printf(call->output, "It is in %d tiles, from the top down.\n", (int)count);
    if (count > MODEL_TILES && !call->context->direct)
        g_string_append_printf(call->output, "You see the first %d; use `selector` for a part below.\n", MODEL_TILES);
    if (!delivery->post)
        return true;
    if (!call->context->direct)
        g_string_append(call->output, "It is posted in the thread.\n");
    g_autofree char *key = g_strconcat(call->key, POST_PICTURE, NULL);
    g_autofree char *caption = text_one_line(json_get_text(call->args, "caption", ""), MAX_CAPTION_BYTES);
    return post_add(call->tools->conversations, call->context->thread,
                    &(Post){.key = key, .text = caption, .files = files}, error);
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

bool shot_check_steps(const json_t *reply, GError **error)
{
    const json_t *failure = json_object_get(reply, "failed_step");
    return !failure || fail_from_json(error, failure);
}
