#include "bot/triggers/pulls/feedback.h"

#include <inttypes.h>
#include <string.h>

#include "bot/review/pulls/excerpt.h"
#include "bot/review/pulls/report.h"

enum {
    MAX_LOGS = 4,
    LOG_BYTES = 7000,
    SHOWN_LOG_BYTES = 1200,
    SHOWN_BYTES = 2500,
    MAX_SHOWN_BYTES = 8000,
    MAX_NAME = 80
};

static Feedback feedback_new(const char *task)
{
    return (Feedback){.keys = json_array(), .context = json_array(), .shown = g_string_new(NULL), .task = task};
}

static void feedback_clear(Feedback *feedback)
{
    json_decref(feedback->keys);
    json_decref(feedback->context);
    g_string_free(feedback->shown, TRUE);
    g_free(feedback->subject);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Feedback, feedback_clear)

static void add_event(Feedback *feedback, const char *key, const char *author, const char *text, const char *brief)
{
    json_array_append_new(feedback->keys, json_text(key));
    json_array_append_new(feedback->context,
                          json_pack("{s:o, s:o}", "author", json_text(author), "text", json_text(text)));
    g_autofree char *bounded = text_head_tail(brief, SHOWN_BYTES);
    g_autofree char *block = text_code_block(bounded);
    if (feedback->shown->len < MAX_SHOWN_BYTES)
        g_string_append_printf(feedback->shown, "\n%s", block);
}

/* Tells the thread of a review that calls for no work. The same `post_key` is said only once. */
static bool mention(const Followed *pull, const char *key, const char *post_key, const char *text, GError **error)
{
    return followed_post(pull, (Post){.key = post_key, .text = text}, error) &&
           store_exec(pull->pulls->store, error, "INSERT OR IGNORE INTO pull_events VALUES (?, ?)", sql_int(pull->id),
                      sql_text(key));
}

/* A stranger's words reach neither the model nor the thread. */
static bool take_review(const Followed *pull, const json_t *review, const char *key, Feedback *feedback, GError **error)
{
    g_autofree char *author = g_strdelimit(text_one_line(json_get_text(review, "author", ""), MAX_NAME), "`", '\'');
    bool may_write = false;
    if (!forge_reviewer_may_write(pull->item, review, &may_write, pull->wait, error))
        return false;
    if (!may_write) {
        g_autofree char *text = g_strdup_printf(
            "`%s` reviewed %s but is not known to have write access, so I am not acting on it.", author, pull->link);
        g_autofree char *post_key = g_strconcat("stranger ", author, NULL);
        return mention(pull, key, post_key, text, error);
    }
    json_auto_t *comments = forge_review_comments(pull->item, review, pull->wait, error);
    if (!comments)
        return false;
    const char *verdict = json_get_text(review, "verdict", "");
    bool approves = g_str_equal(verdict, "approved");
    g_autofree char *headline = g_strdup_printf("`%s` %s%s %s.", author, verdict, approves ? "" : " on", pull->link);
    g_autofree char *text = report_review(review, comments, true);
    if (json_array_size(comments) == 0 && (approves || !*text))
        return mention(pull, key, key, headline, error);
    g_autofree char *brief = report_review(review, comments, false);
    g_autofree char *reviewer = g_strdup_printf("reviewer %s (%s)", author, verdict);
    g_string_append_printf(feedback->shown, "%s%s", feedback->shown->len ? "\n\n" : "", headline);
    add_event(feedback, key, reviewer, text, brief);
    return true;
}

static bool collect_reviews(Triggers *triggers, const Followed *pull, const json_t *seen, bool *found, GError **error)
{
    g_auto(Feedback) feedback = feedback_new("Make the changes that the review asks for, or say why not, and answer "
                                             "each of its comments.");
    json_auto_t *reviews = forge_reviews(pull->item, pull->wait, error);
    for (size_t i = 0; i < json_array_size(reviews); i++) {
        const json_t *review = json_array_get(reviews, i);
        g_autofree char *key = g_strdup_printf("review %" PRId64, json_get_int(review, "id", 0));
        if (!json_array_has_text(seen, key) && !take_review(pull, review, key, &feedback, error))
            return false;
    }
    *found = json_array_size(feedback.keys) > 0;
    feedback.subject = g_strdup(json_array_size(feedback.keys) > 1 ? "the latest reviews" : "the latest review");
    return reviews && (!*found || rounds_begin(triggers, pull, &feedback, error));
}

static bool take_check(const Followed *pull, const json_t *check, const char *key, Feedback *feedback, GError **error)
{
    bool with_log = json_array_size(feedback->keys) < MAX_LOGS;
    g_autofree char *log = with_log ? report_fetch_log(pull->item, check, pull->wait, error) : g_strdup("");
    if (!log)
        return false;
    g_autofree char *excerpt = log_excerpt(log, LOG_BYTES);
    g_autofree char *short_excerpt = log_excerpt(log, SHOWN_LOG_BYTES);
    g_autofree char *text = report_check(check, excerpt);
    g_autofree char *brief = report_check(check, short_excerpt);
    add_event(feedback, key, "CI", text, brief);
    return true;
}

/* A failure waits a while for the checks that are still running, so that one round deals with them all. */
static bool await_others(const Followed *pull, bool *waiting, GError **error)
{
    int64_t since_ms = json_get_int(pull->row, "failing_ms", now_ms());
    *waiting = now_ms() - since_ms < setting_number(pull->pulls->config, SETTING_pull_ci_wait_s) * 1000;
    return store_exec(pull->pulls->store, error, "UPDATE pulls SET failing_ms = ?, active_ms = ? WHERE id = ?",
                      sql_int(since_ms), sql_int(now_ms()), sql_int(pull->id));
}

static bool report_failures(Triggers *triggers, const Followed *pull, json_t *failed, GError **error)
{
    const char *commit = json_get_text(pull->row, "head", "");
    g_auto(Feedback) feedback = feedback_new(
        "Find the cause and fix it; read_ci_log has more of each log. If this change did not cause the failure, say so "
        "and push nothing.");
    feedback.subject = g_strdup_printf("the failed CI run of `%.12s`", commit);
    g_string_printf(feedback.shown, "CI failed on `%.12s` of %s.", commit, pull->link);
    const char *key = NULL;
    json_t *check = NULL;
    json_object_foreach (failed, key, check)
        if (!take_check(pull, check, key, &feedback, error))
            return false;
    return rounds_begin(triggers, pull, &feedback, error);
}

static bool tell_unreadable(const Followed *pull, GError **unreadable, GError **error)
{
    fail_prefix(unreadable, "Thimble may miss failed CI runs on %s", pull->item.repo.name);
    g_autofree char *text = post_format_refusal(*unreadable);
    return followed_post(pull, (Post){.key = "unreadable", .text = text}, error);
}

static bool collect_checks(Triggers *triggers, const Followed *pull, const json_t *seen, GError **error)
{
    const char *commit = json_get_text(pull->row, "head", "");
    g_autoptr(GError) unreadable = NULL;
    json_auto_t *checks = forge_checks(pull->item.forge, pull->item.repo, commit, &unreadable, pull->wait, error);
    if (!checks || (unreadable && !tell_unreadable(pull, &unreadable, error)))
        return false;
    json_auto_t *failed = json_object();
    bool waiting = false;
    for (size_t i = 0; i < json_array_size(checks); i++) {
        json_t *check = json_array_get(checks, i);
        g_autofree char *key = g_strjoin(" ", commit, json_get_text(check, "key", ""), NULL);
        waiting |= g_str_equal(json_get_text(check, "state", ""), "pending");
        if (g_str_equal(json_get_text(check, "state", ""), "failed") && !json_array_has_text(seen, key))
            json_object_set(failed, key, check);
    }
    if (json_object_size(failed) == 0)
        return true;
    return (!waiting || await_others(pull, &waiting, error)) &&
           (waiting || report_failures(triggers, pull, failed, error));
}

bool feedback_collect(Triggers *triggers, Followed *pull, GError **error)
{
    json_auto_t *rows =
        store_rows(pull->pulls->store, error, "SELECT key FROM pull_events WHERE pull = ?", sql_int(pull->id));
    json_auto_t *seen = rows_column(rows, "key");
    bool found = false;
    return seen && collect_reviews(triggers, pull, seen, &found, error) &&
           (found || collect_checks(triggers, pull, seen, error));
}
