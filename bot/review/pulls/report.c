#include "bot/review/pulls/report.h"

#include <inttypes.h>
#include <string.h>

#include "base/error.h"
#include "base/text.h"

enum { MAX_COMMENT = 8000, MAX_SUMMARY = 1500, MAX_NAME = 200, HUNK_LINES = 4, MAX_CODE_LINE = 200 };

/* A hunk ends at the line that the comment is on. */
static void append_hunk_end(GString *text, const char *hunk)
{
    g_autofree char *trimmed = g_strchomp(g_strdup(hunk));
    g_auto(GStrv) lines = g_strsplit(trimmed, "\n", -1);
    size_t count = g_strv_length(lines);
    for (size_t i = count - MIN(count, HUNK_LINES); i < count; i++) {
        g_autofree char *line = text_clip(lines[i], MAX_CODE_LINE);
        g_string_append_printf(text, "    %s\n", line);
    }
}

char *report_review(const ForgeReview *review, const GPtrArray *comments, ReviewDetail detail)
{
    size_t limit = detail == REVIEW_WHOLE ? G_MAXSIZE : MAX_COMMENT;
    g_autofree char *body = text_head_tail(review->body, limit);
    GString *text = g_string_new(body);
    for (guint i = 0; i < comments->len; i++) {
        const ForgeComment *comment = comments->pdata[i];
        g_autofree char *said = text_head_tail(comment->body, limit);
        g_string_append_printf(text, "\n\n%u. %s", i + 1, comment->path);
        if (comment->line > 0)
            g_string_append_printf(text, ":%" PRId64, comment->line);
        if (*comment->path)
            g_string_append_c(text, '\n');
        if (detail != REVIEW_BRIEF)
            append_hunk_end(text, comment->hunk);
        g_string_append(text, said);
    }
    return g_strstrip(g_string_free(text, FALSE));
}

char *report_fetch_log(ForgeItem item, const ForgeCheck *check, Wait wait, GError **error)
{
    g_autoptr(GError) cause = NULL;
    char *log = forge_check_log(item.forge, item.repo, check, wait, &cause);
    if (log)
        return log;
    /* Logs come from another server, which this machine may never be able to reach. */
    if (error_is(cause, ERROR_RATE_LIMITED) || cancel_is_triggered(wait.cancel))
        return or_null(fail_take(error, &cause));
    return g_strdup_printf("(The log could not be read: %s)", cause->message);
}

char *report_check(const ForgeCheck *check, const char *excerpt)
{
    g_autofree char *name = text_one_line(check->name, MAX_NAME);
    g_autofree char *url = text_one_line(check->url, MAX_SUMMARY);
    g_autofree char *summary = text_head_tail(check->summary, MAX_SUMMARY);
    return g_strchomp(g_strdup_printf("%s: %s%s%s%s%s\n%s", name, forge_check_state_name(check->state), *url ? " " : "",
                                      url, *summary ? "\n" : "", summary, excerpt));
}
