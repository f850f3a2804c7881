#include "bot/review/pulls/review_text.h"

#include <inttypes.h>
#include <string.h>

#include "base/secret.h"
#include "bot/conversation/imitation.h"
#include "bot/conversation/posts.h"
#include "bot/repos/tree.h"
#include "bot/review/pulls/description.h"
#include "git/repo/members.h"

#define MARK "<!-- thimble:review-"

/* Quoted, and with the receipt, it must fit in 65,536 characters. */
enum { MAX_COMMENTS = 50, MAX_WORDS = 25000, MAX_PATH = 300 };

static char *labelled(const char *words)
{
    g_autofree char *masked = secret_mask(words);
    return imitation_label(masked);
}

/* As a quotation, no line of it is a command such as "/approve" to a bot that reads reviews. */
static char *quoted(const char *words, const char *forge_url)
{
    g_autofree char *text = g_strstrip(labelled(words));
    return *text ? description_quote(text, forge_url) : g_strdup("");
}

static void comment_clear(void *data)
{
    ForgeLineComment *comment = data;
    g_free(comment->path);
    g_free(comment->old_path);
    g_free(comment->body);
    g_free(comment->suggestion);
}

static bool add_comment(GArray *comments, const json_t *json, const char *forge_url, size_t *size, GError **error)
{
    const char *path = NULL, *body = "", *suggestion = NULL;
    int64_t line = 0, first = 0;
    if (!members_parse(
            json,
            MEMBERS({"path", .text = &path}, {"line", .size = &line}, {"start_line", .optional = true, .size = &first},
                    {"body", .optional = true, .text = &body}, {"suggestion", .optional = true, .text = &suggestion}),
            error))
        return false;
    if (line < 1 || first > line)
        return fail(error, ERROR_INVALID, "lines count from 1, and `start_line` may not come after `line`");
    if (!suggestion && !body[strspn(body, " \t\r\n")])
        return fail(error, ERROR_INVALID, "it has neither a body nor a suggestion");
    *size += strlen(path) + strlen(body) + strlen(suggestion ?: "");
    if (*size > MAX_WORDS)
        return true;
    ForgeLineComment comment = {.path = g_strdup(g_str_has_prefix(path, "./") ? path + 2 : path),
                                .first_line = first ?: line,
                                .line = line,
                                .body = quoted(body, forge_url),
                                .suggestion = suggestion ? labelled(suggestion) : NULL};
    g_array_append_val(comments, comment);
    return true;
}

GArray *review_text_read_comments(const char *body, const json_t *list, const char *forge_url, GError **error)
{
    g_autoptr(GArray) comments = g_array_new(FALSE, FALSE, sizeof(ForgeLineComment));
    g_array_set_clear_func(comments, comment_clear);
    size_t size = strlen(body), count = json_array_size(list);
    for (size_t i = 0; i < count && count <= MAX_COMMENTS; i++)
        if (!add_comment(comments, json_array_get(list, i), forge_url, &size, error))
            return or_null(fail_prefix(error, "comment %zu", i + 1));
    if (count > MAX_COMMENTS || size > MAX_WORDS)
        return or_null(fail(error, ERROR_TOO_LARGE,
                            "a review may have %d comments, and %d bytes of text in all" NEXT_STEP
                            "Keep what matters most. Nothing was posted.",
                            MAX_COMMENTS, MAX_WORDS));
    return g_steal_pointer(&comments);
}

static bool take_place(ForgeLineComment *comment, const json_t *place, GError **error)
{
    const char *old_path = NULL, *ranges = json_get_text(place, "ranges", NULL);
    if (ranges)
        return fail(error, ERROR_INVALID,
                    "%.300s:%" PRId64 " is not in the patch, which has %s%s of that file" NEXT_STEP
                    "Keep a comment within one such range, or say it in the body. Nothing was posted.",
                    comment->path, comment->line, *ranges ? "lines " : "no lines", ranges);
    if (!members_parse(place, MEMBERS({"old_path", .text = &old_path}, {"old_line", .size = &comment->old_line}),
                       error))
        return false;
    comment->old_path = g_strdup(old_path);
    return true;
}

bool review_text_place(Source *source, const char *base, const char *commit, GArray *comments, Wait wait,
                       GError **error)
{
    if (comments->len == 0)
        return true;
    json_t *lines = json_array();
    for (guint i = 0; i < comments->len; i++) {
        const ForgeLineComment *comment = &g_array_index(comments, ForgeLineComment, i);
        json_array_append_new(lines, json_pack("{s:s, s:I, s:I}", "path", comment->path, "first",
                                               (json_int_t)comment->first_line, "last", (json_int_t)comment->line));
    }
    json_auto_t *args = json_pack("{s:s?, s:o}", "from", source_tip(source, base), "lines", lines);
    json_auto_t *result = tree_run(&(Tree){source, .commit = (char *)commit}, "places", "", args, NULL, wait, error);
    for (guint i = 0; result && i < comments->len; i++)
        if (!take_place(&g_array_index(comments, ForgeLineComment, i),
                        json_array_get(json_object_get(result, "places"), i), error))
            return false;
    return result != NULL;
}

static void append_comment(GString *text, const ForgeLineComment *comment)
{
    g_autofree char *place = g_strdup_printf("%s:%" PRId64, comment->path, comment->first_line);
    g_autofree char *code = post_format_code(place, MAX_PATH);
    g_autofree char *block = comment->suggestion ? text_code_block(comment->suggestion) : NULL;
    g_string_append_printf(text, "\n\nOn %s:\n\n%s", code, comment->body);
    if (block)
        g_string_append_printf(text, "\n\nSuggested, up to line %" PRId64 ":\n\n%s", comment->line, block);
}

char *review_text_body(const char *mark, const char *record, const char *words, const GArray *comments,
                       const char *forge_url)
{
    g_autofree char *quotation = quoted(words, forge_url);
    GString *text = g_string_new(NULL);
    g_string_printf(text, MARK "%s -->\n%s\n\n" DESCRIPTION_RECORD_END "\n\n%s", mark, record, quotation);
    for (guint i = 0; comments && i < comments->len; i++)
        append_comment(text, &g_array_index(comments, ForgeLineComment, i));
    return g_strchomp(g_string_free(text, FALSE));
}

bool review_text_has_mark(const char *text, const char *mark)
{
    g_autofree char *start = g_strconcat(MARK, mark, NULL);
    return g_str_has_prefix(text, start);
}
