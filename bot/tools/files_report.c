#include "bot/tools/files_report.h"

#include <string.h>
#include <unistd.h>

#include "base/error.h"
#include "base/fd.h"
#include "base/json.h"
#include "base/mask.h"
#include "base/saved_text.h"
#include "base/secret.h"
#include "base/text.h"
#include "base/token.h"
#include "bot/conversation/imitation.h"
#include "bot/conversation/posts.h"
#include "bot/store/files.h"
#include "bot/tools/file_as_text.h"
#include "bot/tools/line_diff.h"
#include "bot/tools/line_range.h"
#include "bot/tools/nearest.h"

enum { NEAREST_BYTES = 6000 };

#define REPLACEMENT_MARK "\uFFFD"
#define HOW_TO_EDIT_OTHER_ENCODINGS \
    "edit_file can change only its ASCII text. For more, find its encoding, and use `iconv` or python to keep it."

static const char *named(const ToolCall *call)
{
    return json_get_text(call->args, "path", "");
}

static bool show_picture(ToolCall *call, FileReader *picture, GError **error)
{
    json_t *file = file_reader_store(picture, call->tools->store, named(call), NULL, error);
    if (!file)
        return false;
    g_autofree char *size = text_size(file_reader_size(picture));
    g_string_append_printf(call->output, "%s: %s, %s\n", named(call), json_get_text(file, "type", ""), size);
    json_array_append_new(call->images, file);
    return true;
}

static bool check_text(const ToolCall *call, GBytes *head, size_t file_size, GError **error)
{
    if (!content_is_binary(head))
        return true;
    g_autofree char *size = text_size(file_size);
    return fail(error, ERROR_INVALID,
                "%s (%s) is binary, or text in UTF-16" NEXT_STEP
                "Use bash, with `file`, `iconv` or a program that knows the format.",
                named(call), size);
}

static bool show_lines(ToolCall *call, FileReader *file, const json_t *env, Utf8Check *check, GError **error)
{
    g_autoptr(LineRange) range = line_range_new(json_get_int(call->args, "start_line", 1),
                                                json_get_int(call->args, "end_line", 0), FILE_SHOWN_BYTES, env, error);
    if (range)
        line_range_set_column(range, json_get_int(call->args, "start_column", 1));
    for (size_t size = 1; range && size > 0;) {
        g_autoptr(GBytes) piece = file_reader_next(file, error);
        if (!piece)
            return false;
        const char *data = g_bytes_get_data(piece, &size);
        line_range_feed(range, data, size);
        utf8_check_feed(check, data, size);
    }
    return range && line_range_finish(range, call->output, error);
}

static bool show_converted(ToolCall *call, FileReader *file, const json_t *env, GError **error)
{
    g_autofree char *summary = NULL;
    g_autoptr(FileReader) text = file_as_text(file, call->tools->store, &summary, call->context->wait, error);
    if (!text)
        return fail_prefix(error, "%s", named(call));
    /* A sheet's name is the file's text too. */
    g_autoptr(Mask) mask = mask_new(env);
    g_string_append_printf(call->output, "[%s is ", named(call));
    mask_feed(mask, summary, strlen(summary), true, call->output);
    g_string_append(call->output, "]\n");
    return show_lines(call, text, env, &(Utf8Check){0}, error);
}

bool file_report_content(ToolCall *call, FileReader *file, const json_t *env, GError **error)
{
    if (g_str_has_prefix(files_media_type(file_reader_head(file)), "image/"))
        return show_picture(call, file, error);
    if (file_needs_converting(file_reader_head(file)))
        return show_converted(call, file, env, error);
    Utf8Check check = {0};
    if (!check_text(call, file_reader_head(file), file_reader_size(file), error) ||
        !show_lines(call, file, env, &check, error))
        return false;
    g_autofree char *flaw = utf8_check_finish(&check);
    if (flaw)
        g_string_append_printf(call->output,
                               "[In this file %s, and " REPLACEMENT_MARK
                               " stands for such bytes. " HOW_TO_EDIT_OTHER_ENCODINGS "]\n",
                               flaw);
    return true;
}

/* For text that is about to be written to the file, or was not found in it. */
static bool check_utf8(const ToolCall *call, int fd, const char *so, GError **error)
{
    g_autofree char *flaw = NULL;
    return utf8_check_file(fd, &flaw, error) &&
           (!flaw ||
            fail(error, ERROR_INVALID, "in %s %s, so %s" NEXT_STEP HOW_TO_EDIT_OTHER_ENCODINGS, named(call), flaw, so));
}

static bool has_marker(const char *text)
{
    return token_find_marker(text) || strstr(text, SECRET_MARKER);
}

/* The argument as the file should get it. What was read showed markers in place of the tokens in `fd`, which is -1 for
 * a new file. */
static char *unmasked_argument(const ToolCall *call, const char *name, int fd, GError **error)
{
    const char *text = json_get_text(call->args, name, "");
    if (!has_marker(text))
        return g_strdup(text);
    g_autoptr(GMappedFile) file = fd < 0 ? NULL : g_mapped_file_new_from_fd(fd, FALSE, error);
    if (fd >= 0 && !file)
        return NULL;
    const char *data = file ? g_mapped_file_get_contents(file) : NULL;
    size_t size = file ? g_mapped_file_get_length(file) : 0;
    char *restored = NULL;
    if (strstr(text, SECRET_MARKER) && secret_occurs_in(data, size))
        fail(error, ERROR_INVALID, SECRET_MARKER " stands for a credential that is hidden");
    else
        restored = token_restore(text, data, size, error);
    return restored
               ?: or_null(fail_next_step(error, "It cannot be written to this file. Edit around it, have the code "
                                                "read it from a variable, or move the whole file with bash."));
}

static bool read_style(FileReader *file, TextStyle *style, GError **error)
{
    for (bool more = !content_is_binary(file_reader_head(file)); more;) {
        g_autoptr(GBytes) piece = file_reader_next(file, error);
        if (!piece)
            return false;
        more = text_style_feed(style, g_bytes_get_data(piece, NULL), g_bytes_get_size(piece));
    }
    return true;
}

enum { MAX_DIFFED_BYTES = 1 << 20 };

GBytes *file_new_content(const ToolCall *call, FileReader *old, GError **error)
{
    const char *given = json_get_text(call->args, "content", "");
    bool is_lossy = old && strstr(given, REPLACEMENT_MARK);
    bool needs_copy = is_lossy || (old && has_marker(given));
    if (old)
        file_reader_keep(old, MAX_DIFFED_BYTES);
    int fd = needs_copy ? file_reader_copy(old, call->tools->store, error) : -1;
    g_autoptr(FileReader) copy = file_reader_take_fd(fd, named(call), READ_MAX_BYTES, call->context->wait, error);
    TextStyle style = {0};
    if ((needs_copy && !copy) || (old && !read_style(copy ?: old, &style, error)))
        return NULL;
    if (is_lossy &&
        !check_utf8(call, fd, "writing " REPLACEMENT_MARK " would lose the characters that it stands for", error))
        return NULL;
    g_autofree char *content = unmasked_argument(call, "content", fd, error);
    return content ? text_style_apply(&style, content) : NULL;
}

/* Whole, since a part of a key could not be recognised. */
static char *masked_content(GBytes *content, const json_t *env)
{
    g_autofree char *text = text_from_bytes(g_bytes_get_data(content, NULL) ?: "", g_bytes_get_size(content));
    return mask_text(env, text);
}

void file_note_diff(ToolCall *call, FileReader *old, GBytes *content, const json_t *env)
{
    g_autoptr(GBytes) held = old ? file_reader_kept(old) : NULL;
    if (!held || content_is_binary(held))
        return;
    g_autofree char *before = masked_content(held, env), *after = masked_content(content, env);
    call->diff = line_diff(before, after);
}

static bool is_in_other_encoding(const FileReader *file)
{
    GBytes *head = file_reader_head(file);
    size_t size = 0;
    const char *data = g_bytes_get_data(head, &size);
    if (size < file_reader_size(file))
        size = text_complete_length(data, size);
    return saved_text_mark(head) == MARK_UTF16 ||
           (size > 0 && !content_is_binary(head) && !g_utf8_validate_len(data, size, NULL));
}

void file_report_written(ToolCall *call, const FileReader *old, GBytes *content, bool created)
{
    g_autofree char *size = text_size(g_bytes_get_size(content));
    g_string_append_printf(call->output, "%s %s (%s).\n", created ? "Created" : "Replaced", named(call), size);
    if (old && is_in_other_encoding(old))
        g_string_append(call->output, "It was not UTF-8 before, and now is. If what reads it needs the old encoding, "
                                      "convert it back with `iconv`.\n");
}

static bool replace_text(const ToolCall *call, int old, size_t size, int edited, Replacement *replacement,
                         GError **error)
{
    if (!g_str_is_ascii(replacement->new) && !check_utf8(call, old, "`new` would mix two encodings in it", error))
        return false;
    g_autoptr(GError) cause = NULL;
    if (content_replace(old, size, edited, replacement, &cause))
        return true;
    if (error_is(cause, ERROR_NOT_FOUND) && !g_str_is_ascii(replacement->old) &&
        !check_utf8(call, old, "what is beyond ASCII in `old` cannot match", error))
        return false;
    return fail_take(error, &cause) || fail_prefix(error, "%s", named(call));
}

static void show_nearest(const ToolCall *call, int fd, const char *text, const json_t *env)
{
    int64_t first = 0, last = 0;
    if (!nearest_lines(fd, text, &first, &last))
        return;
    g_autoptr(LineRange) range = line_range_new(first, last, NEAREST_BYTES, env, NULL);
    char piece[EDIT_WINDOW_BYTES];
    off_t at = 0;
    for (ssize_t count; (count = pread(fd, piece, sizeof piece, at)) > 0; at += count)
        line_range_feed(range, piece, (size_t)count);
    g_autoptr(GString) lines = g_string_new(NULL);
    if (line_range_finish(range, lines, NULL))
        g_string_append_printf(call->output,
                               "Nothing was changed. The nearest match is at line %" G_GINT64_FORMAT ":\n%s", first,
                               lines->str);
}

int file_edit(const ToolCall *call, int old, const json_t *env, size_t limit, Replacement *replacement, GError **error)
{
    g_autofree char *old_text = unmasked_argument(call, "old", old, error);
    g_autofree char *new_text = old_text ? unmasked_argument(call, "new", old, error) : NULL;
    if (!new_text)
        return -1;
    *replacement = (Replacement){.old = old_text,
                                 .new = new_text,
                                 .everywhere = json_get_bool(call->args, "replace_all", false),
                                 .limit = limit};
    size_t size = 0;
    g_autoptr(GBytes) head = fd_read_head(old, EDIT_WINDOW_BYTES, &size, error);
    auto_fd int edited =
        head && check_text(call, head, size, error) ? files_open_temporary(call->tools->store, error) : -1;
    bool replaced = edited >= 0 && replace_text(call, old, size, edited, replacement, error);
    replacement->old = replacement->new = NULL;
    if (error && error_is(*error, ERROR_NOT_FOUND))
        show_nearest(call, old, old_text, env);
    if (!replaced)
        return -1;
    lseek(edited, 0, SEEK_SET);
    return fd_steal(&edited);
}

void file_report_edited(ToolCall *call, const Replacement *replacement)
{
    if (replacement->count == 1)
        g_string_append_printf(call->output, "Edited %s at line %zu.\n", named(call), replacement->first_line);
    else
        g_string_append_printf(call->output, "Edited %s in %u places, the first at line %zu.\n", named(call),
                               replacement->count, replacement->first_line);
}

bool file_post(ToolCall *call, FileReader *reader, const json_t *env, GError **error)
{
    if (g_bytes_get_size(file_reader_head(reader)) == 0)
        return fail(error, ERROR_INVALID, "%s is empty", named(call));
    json_t *file = file_reader_store(reader, call->tools->store, named(call), env, error);
    if (!file)
        return false;
    json_auto_t *files = json_pack("[o]", file);
    g_autofree char *key = g_strconcat(call->key, "/file", NULL);
    g_autofree char *caption = imitation_label(json_get_text(call->args, "caption", ""));
    const Post post = {.key = key, .text = caption, .files = files};
    if (!post_add(call->tools->conversations, call->context->thread, &post, error))
        return false;
    g_autofree char *size = text_size((uint64_t)json_get_int(file, "size", 0));
    g_string_append_printf(call->output, "Posted %s (%s).\n", json_get_text(file, "name", ""), size);
    return true;
}
