#include "bot/triggers/pulls/feedback.h"

#include <inttypes.h>
#include <string.h>

#include "bot/review/pulls/excerpt.h"
#include "bot/review/pulls/report.h"
#include "bot/review/pulls/review_text.h"
#include "bot/triggers/mentions/mentions.h"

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
static bool mention(const LockedPull *pull, const char *key, const char *post_key, const char *text, GError **error)
{
    return locked_pull_post(pull, (Post){.key = post_key, .text = text}, error) &&
           pull_event_add(pull->pulls->store, pull->row->id, key, error);
}

static bool is_named_bot(const char *bots, const char *login)
{
    g_auto(GStrv) names = setting_split(bots);
    for (char **name = names; *name; name++)
        if (**name && g_ascii_strcasecmp(*name, login) == 0)
            return true;
    return false;
}

static char *describe_stranger(const LockedPull *pull, const char *author, const char *bots)
{
    /* Only a login that is safe to paste into a shell is put in a command. */
    if (!g_regex_match_simple("\\A[\\w.-]+\\[bot\\]\\z", author, G_REGEX_RAW, 0))
        return g_strdup_printf("`%s` reviewed %s but is not known to have write access, so I am not acting on it.",
                               author, pull->link);
    return g_strdup_printf("`%s` reviewed %s but is a bot that no admin has named, so I am not acting on it. An admin "
                           "can name it for its later reviews: `thimble config set review_bots '%s%s%s'`.",
                           author, pull->link, bots, *bots && !g_str_has_suffix(bots, ",") ? "," : "", author);
}

static char *review_key(int64_t id)
{
    return g_strdup_printf(PULL_EVENT_REVIEW, id);
}

/* A review that comes in parts may have gained or lost some since it was seen. It keeps only the new ones. */
static bool keep_unseen(ForgeReview *review, const char *const *seen)
{
    for (guint i = review->parts ? review->parts->len : 0; i-- > 0;) {
        g_autofree char *key = review_key(g_array_index(review->parts, int64_t, i));
        if (g_strv_contains(seen, key))
            g_array_remove_index(review->parts, i);
    }
    if (review->parts && review->parts->len > 0)
        review->id = g_array_index(review->parts, int64_t, review->parts->len - 1);
    g_autofree char *key = review_key(review->id);
    return !g_strv_contains(seen, key);
}

/* The last part has the review's own key. */
static void add_part_keys(json_t *keys, const ForgeReview *review)
{
    for (guint i = 0; review->parts && i + 1 < review->parts->len; i++) {
        g_autofree char *key = review_key(g_array_index(review->parts, int64_t, i));
        json_array_append_new(keys, json_string(key));
    }
}

static bool pass_over(const LockedPull *pull, const ForgeReview *review, const char *key, GError **error)
{
    json_auto_t *keys = json_pack("[s]", key);
    add_part_keys(keys, review);
    g_autoptr(Transaction) transaction = store_begin(pull->pulls->store, error);
    for (size_t i = 0; transaction && i < json_array_size(keys); i++)
        if (!pull_event_add(pull->pulls->store, pull->row->id, json_string_value(json_array_get(keys, i)), error))
            return false;
    return transaction && store_commit(transaction, error);
}

/* A stranger's words reach neither the model nor the thread. */
static bool take_review(const LockedPull *pull, const ForgeReview *review, Feedback *feedback, GError **error)
{
    g_autofree char *key = review_key(review->id);
    g_autoptr(GPtrArray) comments = forge_review_comments(pull->item, review, pull->wait, error);
    bool claimed = false;
    if (!comments ||
        !mentions_claim_review(pull->pulls->config, pull->item.forge, review, comments, &claimed, pull->wait, error))
        return false;
    if (claimed)
        return pass_over(pull, review, key, error);
    g_autofree char *author = g_strdelimit(text_one_line(review->author, MAX_NAME), "`", '\'');
    g_autofree char *bots = setting_text(pull->pulls->config, SETTING_review_bots);
    bool may_write = is_named_bot(bots, review->author);
    if (!may_write && !forge_reviewer_may_write(pull->item, review, &may_write, pull->wait, error))
        return false;
    if (!may_write) {
        g_autofree char *text = describe_stranger(pull, author, bots);
        g_autofree char *post_key = g_strconcat("stranger ", author, NULL);
        return mention(pull, key, post_key, text, error);
    }
    const char *verdict = forge_verdict_name(review->verdict);
    bool approves = review->verdict == FORGE_APPROVED;
    g_autofree char *headline = g_strdup_printf("`%s` %s%s %s.", author, verdict, approves ? "" : " on", pull->link);
    g_autofree char *text = report_review(review, comments, REVIEW_WITH_CODE);
    if (comments->len == 0 && (approves || !*text))
        return mention(pull, key, key, headline, error);
    g_autofree char *brief = report_review(review, comments, REVIEW_BRIEF);
    g_autofree char *reviewer = g_strdup_printf("reviewer %s (%s)", author, verdict);
    g_string_append_printf(feedback->shown, "%s%s", feedback->shown->len ? "\n\n" : "", headline);
    add_event(feedback, key, reviewer, text, brief);
    add_part_keys(feedback->keys, review);
    return true;
}

static bool collect_reviews(Triggers *triggers, const LockedPull *pull, const char *const *seen, bool *found,
                            GError **error)
{
    g_auto(Feedback) feedback = feedback_new("Make the changes that the review asks for, or say why not, and answer "
                                             "each of its comments.");
    g_autoptr(GPtrArray) reviews = forge_reviews(pull->item, pull->wait, error);
    for (guint i = 0; reviews && i < reviews->len; i++) {
        ForgeReview *review = reviews->pdata[i];
        if (!review_text_has_mark(review->body, NULL) && keep_unseen(review, seen) &&
            !take_review(pull, review, &feedback, error))
            return false;
    }
    *found = json_array_size(feedback.keys) > 0;
    feedback.subject = g_strdup(json_array_size(feedback.context) > 1 ? "the latest reviews" : "the latest review");
    feedback.is_for_author = pull->row->is_foreign;
    return reviews && (!*found || auto_fix_begin(triggers, pull, &feedback, error));
}

static char *event_key(const LockedPull *pull, const ForgeCheck *check)
{
    return g_strjoin(" ", pull->row->head ?: "", check->key, NULL);
}

static bool take_check(const LockedPull *pull, const ForgeCheck *check, const char *key, Feedback *feedback,
                       GError **error)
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

/* A failure waits a while for the checks that are still running, so that one fix deals with them all. */
static bool await_others(const LockedPull *pull, bool *waiting, GError **error)
{
    int64_t since_ms = pull->row->failing_ms ?: now_ms();
    *waiting = now_ms() - since_ms < setting_number(pull->pulls->config, SETTING_pull_ci_wait_s) * 1000;
    return pull_set_failing_since(pull->pulls->store, pull->row->id, since_ms, error);
}

static bool report_failures(Triggers *triggers, const LockedPull *pull, const GPtrArray *failed, GError **error)
{
    const char *commit = pull->row->head ?: "";
    g_auto(Feedback) feedback = feedback_new(
        "Find the cause and fix it; read_ci_log has more of each log. If this change did not cause the failure, say so "
        "and push nothing.");
    feedback.subject = g_strdup_printf("the failed CI run of `%.12s`", commit);
    g_string_printf(feedback.shown, "CI failed on `%.12s` of %s.", commit, pull->link);
    for (guint i = 0; i < failed->len; i++) {
        g_autofree char *key = event_key(pull, failed->pdata[i]);
        if (!json_array_has_text(feedback.keys, key) && !take_check(pull, failed->pdata[i], key, &feedback, error))
            return false;
    }
    return auto_fix_begin(triggers, pull, &feedback, error);
}

static bool tell_unreadable(const LockedPull *pull, GError **unreadable, GError **error)
{
    fail_prefix(unreadable, "Thimble may miss failed CI runs on %s", pull->item.repo.name);
    g_autofree char *text = post_format_refusal(*unreadable);
    return locked_pull_post(pull, (Post){.key = "unreadable", .text = text}, error);
}

static bool collect_checks(Triggers *triggers, const LockedPull *pull, const char *const *seen, GError **error)
{
    const char *commit = pull->row->head ?: "";
    g_autoptr(GError) unreadable = NULL;
    g_autoptr(GPtrArray) checks = forge_pull_checks(pull->item, commit, &unreadable, pull->wait, error);
    if (!checks || (unreadable && !tell_unreadable(pull, &unreadable, error)))
        return false;
    g_autoptr(GPtrArray) failed = g_ptr_array_new();
    bool waiting = false;
    for (guint i = 0; i < checks->len; i++) {
        const ForgeCheck *check = checks->pdata[i];
        g_autofree char *key = event_key(pull, check);
        waiting |= check->state == FORGE_CHECK_PENDING;
        if (check->state == FORGE_CHECK_FAILED && !g_strv_contains(seen, key))
            g_ptr_array_add(failed, checks->pdata[i]);
    }
    if (failed->len == 0)
        return true;
    return (!waiting || await_others(pull, &waiting, error)) &&
           (waiting || report_failures(triggers, pull, failed, error));
}

bool feedback_collect(Triggers *triggers, LockedPull *pull, GError **error)
{
    g_auto(GStrv) events = pull_events(pull->pulls->store, pull->row->id, error);
    const char *const *seen = (const char *const *)events;
    bool found = false;
    bool answers_for_ci = !pull->row->is_foreign || g_strcmp0(pull->row->head, pull->row->pushed) == 0;
    /* What has failed is tried at every poll, or a turn without it would pass for a recovery. */
    ForgePollPlan plan = pull->row->failures || !answers_for_ci ? (ForgePollPlan){true, answers_for_ci}
                                                                : forge_plan_poll(pull->item, pull->remote);
    return seen && (!plan.reviews || collect_reviews(triggers, pull, seen, &found, error)) &&
           (found || !plan.checks || collect_checks(triggers, pull, seen, error));
}
