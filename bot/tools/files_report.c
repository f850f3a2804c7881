#include "bot/tools/files_report.h"

#include <string.h>

#include "base/error.h"
#include "base/json.h"
#include "base/mask.h"
#include "base/text.h"
#include "bot/conversation/posts.h"
#include "bot/store/files.h"

static const char *named(const ToolCall *call)
{
    return json_get_text(call->args, "path", "");
}

static bool show_picture(ToolCall *call, GBytes *content, GError **error)
{
    json_t *file = files_add(call->tools->store, named(call), content, error);
    if (!file)
        return false;
    g_autofree char *size = text_size(g_bytes_get_size(content));
    g_string_append_printf(call->output, "%s: %s, %s\n", named(call), json_get_text(file, "type", ""), size);
    json_array_append_new(call->images, file);
    return true;
}

static bool check_text(const ToolCall *call, GBytes *content, GError **error)
{
    if (!content_is_binary(content))
        return true;
    g_autofree char *size = text_size(g_bytes_get_size(content));
    return fail(error, ERROR_INVALID,
                "%s (%s) is binary, or text in UTF-16" NEXT_STEP
                "Use bash, with `file`, `iconv` or a program that knows the format.",
                named(call), size);
}

bool file_report_content(ToolCall *call, GBytes *content, const json_t *env, GError **error)
{
    if (g_str_has_prefix(files_media_type(content), "image/"))
        return show_picture(call, content, error);
    if (!check_text(call, content, error))
        return false;
    /* Masked before any line is cut. */
    g_autofree char *raw = text_from_bytes(g_bytes_get_data(content, NULL), g_bytes_get_size(content));
    g_autofree char *text = mask_text(env, raw);
    return content_show_lines(text, json_get_int(call->args, "start_line", 1), json_get_int(call->args, "end_line", 0),
                              FILE_SHOWN_BYTES, call->output, error);
}

GBytes *file_new_content(const ToolCall *call, GBytes *old)
{
    const char *text = json_get_text(call->args, "content", "");
    return old && !content_is_binary(old) ? content_in_style_of(old, text) : g_bytes_new(text, strlen(text));
}

void file_report_written(ToolCall *call, GBytes *content, bool created)
{
    g_autofree char *size = text_size(g_bytes_get_size(content));
    g_string_append_printf(call->output, "%s %s (%s).\n", created ? "Created" : "Replaced", named(call), size);
}

GBytes *file_edited_content(const ToolCall *call, GBytes *old, Replacement *replacement, GError **error)
{
    *replacement = (Replacement){.old = json_get_text(call->args, "old", ""),
                                 .new = json_get_text(call->args, "new", ""),
                                 .everywhere = json_get_bool(call->args, "replace_all", false)};
    if (!check_text(call, old, error))
        return NULL;
    GBytes *edited = content_replace(old, replacement, error);
    return edited ? edited : or_null(fail_prefix(error, "%s", named(call)));
}

void file_report_edited(ToolCall *call, const Replacement *replacement)
{
    if (replacement->count == 1)
        g_string_append_printf(call->output, "Edited %s at line %zu.\n", named(call), replacement->first_line);
    else
        g_string_append_printf(call->output, "Edited %s in %u places, the first at line %zu.\n", named(call),
                               replacement->count, replacement->first_line);
}

bool file_post(ToolCall *call, GBytes *content, GError **error)
{
    if (g_bytes_get_size(content) == 0)
        return fail(error, ERROR_INVALID, "%s is empty", named(call));
    json_t *file = files_add(call->tools->store, named(call), content, error);
    if (!file)
        return false;
    json_auto_t *files = json_pack("[o]", file);
    g_autofree char *key = g_strconcat(call->key, "/file", NULL);
    const Post post = {.key = key, .text = json_get_text(call->args, "caption", ""), .files = files};
    if (!post_add(call->tools->conversations, call->context->thread, &post, error))
        return false;
    g_autofree char *size = text_size(g_bytes_get_size(content));
    g_string_append_printf(call->output, "Posted %s (%s).\n", json_get_text(file, "name", ""), size);
    return true;
}
