#include "bot/review/pulls/review.h"

#include <inttypes.h>

#include "base/dialect.h"
#include "base/secret.h"
#include "bot/conversation/proposals.h"
#include "bot/policy/authorize.h"
#include "bot/repos/access.h"
#include "bot/review/pulls/pictures.h"
#include "bot/review/pulls/review_text.h"
#include "bot/review/receipts/wording.h"
#include "bot/store/history.h"
#include "bot/store/reviews.h"

/* A forge may go on working on a request after the connection has gone. */
enum { GRACE_MS = 15000, LOOK_AGAIN_S = 1, MARK_BYTES = 12 };

static bool mark_seen(Store *store, int64_t pull, const ForgeReview *review, GError **error)
{
    for (guint i = 0; i < (review->parts ? review->parts->len : 1); i++) {
        g_autofree char *key =
            g_strdup_printf(PULL_EVENT_REVIEW, review->parts ? g_array_index(review->parts, int64_t, i) : review->id);
        if (!pull_event_add(store, pull, key, error))
            return false;
    }
    return true;
}

bool review_follow(Pulls *pulls, const Context *context, const Existing *existing, GError **error)
{
    const ForgePullRequest *remote = existing->pull;
    Pull row = {.thread = context->thread->id,
                .number = remote->issue->number,
                .repo = existing->source->grant->name,
                .mirror = existing->source->mirror,
                .branch = existing->branch,
                .base = remote->base,
                .url = remote->issue->url,
                .head = existing->commit};
    g_autoptr(GPtrArray) earlier = forge_reviews(existing_item(existing), context->wait, error);
    g_autoptr(Transaction) transaction = earlier ? store_begin(pulls->store, error) : NULL;
    if (!transaction || !pull_follow(pulls->store, &row, &row.id, error))
        return false;
    for (guint i = 0; row.id && i < earlier->len; i++)
        if (!mark_seen(pulls->store, row.id, earlier->pdata[i], error))
            return false;
    return store_commit(transaction, error);
}

char *review_check(Pulls *pulls, Context *context, const Existing *existing, const char *commit, GError **error)
{
    if (!setting_switch(pulls->config, SETTING_receipts))
        return g_strdup_printf("There is no receipt for `%.12s`: an admin has switched receipts off.", commit);
    const Receipt wanted = {.thread = context->thread->id,
                            .repo = existing->source->grant->name,
                            .mirror = existing->source->mirror,
                            .branch = existing->pull->ref,
                            .commit_id = (char *)commit,
                            .review_base = (char *)existing->base};
    g_autoptr(Receipt) receipt = receipts_check_for_review(pulls->receipts, context, &wanted, error);
    ReceiptRecord record;
    return receipt && receipt_record_parse(receipt->record, &record, error) ? wording_receipt(receipt, &record) : NULL;
}

/* One review on its way. */
typedef struct {
    Pulls *pulls;
    Context *context;
    const Existing *existing;
    const ReviewRequest *request;
    GString *out;
    GArray *comments;
    ReviewRow *row;
} Posting;

static void posting_clear(Posting *posting)
{
    g_clear_pointer(&posting->comments, g_array_unref);
    row_free(posting->row);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Posting, posting_clear)

static bool may_write(const Posting *posting, GError **error)
{
    const Context *context = posting->context;
    Repos *repos = posting->pulls->repos;
    g_autoptr(Grant) grant = authorize_repo(posting->pulls->config, context_grantee(context),
                                            posting->existing->source->grant->name, true, error);
    return grant && access_check(repos, context->thread, context->wait, error) &&
           access_check_push(repos, context->thread, error);
}

/* A direct command's text is a person's own, or what an admin has approved. */
static bool check_disclosure(const Posting *posting, GError **error)
{
    const Context *context = posting->context;
    const ReviewRequest *request = posting->request;
    const char *url = posting->existing->pull->issue->url;
    g_autofree char *private_repo = NULL;
    if (!context->direct &&
        !access_find_disclosure(posting->existing->source, context->thread, &private_repo, context->wait, error))
        return false;
    if (!private_repo)
        return true;
    json_auto_t *content =
        json_pack("{s:o, s:s, s:s, s:O*}", "link",
                  json_sprintf("%s%c%" PRId64, posting->row->repo, dialect_pull_sign(), posting->row->number), "commit",
                  request->commit, "body", request->body, "comments", request->comments);
    g_autofree char *comments = request->comments ? json_dumps(request->comments, JSON_INDENT(2)) : NULL;
    g_autofree char *words = g_strjoin("\n\n", request->body, comments, NULL);
    g_autofree char *block = text_code_block(words);
    g_autofree char *text = g_strdup_printf("This review would go on %s, which is public, from a thread that has read "
                                            "%s, which is not. It goes only if an admin approves.\n%s",
                                            url, private_repo, block);
    g_autofree char *id = proposal_offer(
        posting->pulls->conversations, posting->pulls->store, context->thread,
        &(ProposalOffer){REVIEW_PROPOSAL, request->attempt, content, text, .label = "Approve and post"}, error);
    return id && fail(error, ERROR_APPROVAL_REQUIRED,
                      "%s is public, and this thread has read %s, which is not" NEXT_STEP
                      "An admin must approve the review in the thread, with the button or `!" REVIEW_PROPOSAL " %s`.",
                      posting->row->repo, private_repo, id);
}

/* Some forges keep a review's text among the comments. */
static bool look_on_forge(const Posting *posting, bool *found, GError **error)
{
    ForgeItem item = existing_item(posting->existing);
    g_autoptr(GPtrArray) reviews = forge_reviews(item, posting->context->wait, error);
    g_autoptr(GPtrArray) comments = reviews ? forge_comments(item, true, posting->context->wait, error) : NULL;
    for (guint i = 0; comments && i < reviews->len; i++)
        *found |= review_text_has_mark(((const ForgeReview *)reviews->pdata[i])->body, posting->row->mark);
    for (guint i = 0; comments && i < comments->len; i++)
        *found |= review_text_has_mark(((const ForgeComment *)comments->pdata[i])->body, posting->row->mark);
    return comments != NULL;
}

/* For a request that got no answer. */
static bool find_sent(const Posting *posting, bool *found, GError **error)
{
    while (look_on_forge(posting, found, error)) {
        if (*found || ABS(now_ms() - posting->row->sent_ms) >= GRACE_MS)
            return true;
        if (!wait_sleep(LOOK_AGAIN_S, posting->context->wait, error))
            break;
    }
    return fail_prefix(error, "finding out whether the review has arrived");
}

static bool send_once(Posting *posting, const ForgeNewReview *review, GError **error)
{
    Store *store = posting->pulls->store;
    ReviewRow *row = posting->row;
    row->sent_ms = now_ms();
    if (!may_write(posting, error) || !review_row_save(store, row, error))
        return false;
    g_autoptr(GError) cause = NULL;
    Wait wait = posting->context->wait;
    if (forge_post_review(existing_item(posting->existing), posting->existing->pull, review, wait, &cause))
        return true;
    bool arrived = false;
    if (error_may_pass(cause) && !find_sent(posting, &arrived, error))
        return false;
    /* Unless the wait for it was cut short, it is now known that this request has left nothing. */
    row->sent_ms = arrived || !wait_check(wait, NULL) ? row->sent_ms : 0;
    return arrived || (review_row_save(store, row, error) && fail_take(error, &cause));
}

static char *write_record(const Posting *posting, GError **error)
{
    const Existing *existing = posting->existing;
    const char *commit = posting->request->commit;
    g_autofree char *receipt = review_check(posting->pulls, posting->context, existing, commit, error);
    g_autoptr(GString) text = g_string_new(receipt);
    if (!g_str_equal(commit, existing->commit))
        g_string_append_printf(text, "\n\nThe head is now `%.12s`, which this review does not cover.",
                               existing->commit);
    if (!receipt || !may_write(posting, error) ||
        !pulls_append_review_pictures(text, posting->pulls, posting->context, existing, posting->row->mark, error))
        return NULL;
    return secret_mask(text->str);
}

/* A forge may cut the patch into other hunks than the mirror does, and then refuses the whole review. */
static bool send(Posting *posting, GError **error)
{
    const ReviewRequest *request = posting->request;
    const GArray *comments = posting->comments;
    g_autofree char *record = write_record(posting, error);
    if (!record)
        return false;
    const char *url = forge_url(posting->existing->source->forge);
    g_autofree char *body = review_text_body(posting->row->mark, record, request->body, NULL, url);
    g_autoptr(GError) cause = NULL;
    if (send_once(posting, &(ForgeNewReview){request->commit, body, (void *)comments->data, comments->len}, &cause))
        return true;
    if (comments->len == 0 || !error_is(cause, ERROR_INVALID))
        return fail_take(error, &cause);
    g_autofree char *whole = review_text_body(posting->row->mark, record, request->body, comments, url);
    g_string_append(posting->out, "The forge did not take the comments on their lines, so they go in the body.\n");
    return send_once(posting, &(ForgeNewReview){request->commit, .body = whole}, error);
}

static bool record_posted(Posting *posting, GError **error)
{
    Store *store = posting->pulls->store;
    ReviewRow *row = posting->row;
    row->is_posted = true;
    json_auto_t *detail = json_pack("{s:s, s:I, s:s, s:i}", "repo", row->repo, "number", (json_int_t)row->number,
                                    "commit", row->commit_id, "comments", (int)posting->comments->len);
    g_autoptr(Transaction) transaction = store_begin(store, error);
    if (transaction)
        history_record(store, &(HistoryEntry){row->thread, posting->context->principal.id, "git.pull_review", row->url,
                                              .detail = detail});
    return transaction && review_row_save(store, row, error) && store_commit(transaction, error);
}

static bool prepare(Posting *posting, GError **error)
{
    const Existing *existing = posting->existing;
    const ReviewRequest *request = posting->request;
    Source *source = existing->source;
    g_autofree char *mark = text_random_hex(MARK_BYTES);
    const ForgeIssue *issue = existing->pull->issue;
    ReviewRow row = {posting->context->thread->id, request->turn,       source->mirror, issue->number,
                     (char *)request->commit,      source->grant->name, issue->url,     .mark = mark};
    return may_write(posting, error) &&
           (posting->comments = review_text_read_comments(request->body, request->comments,
                                                          forge_url(posting->existing->source->forge), error)) &&
           review_text_place(source, existing->base, request->commit, posting->comments, posting->context->wait,
                             error) &&
           (posting->row = review_row_claim(posting->pulls->store, &row, error));
}

bool review_post(Pulls *pulls, Context *context, const Existing *existing, const ReviewRequest *request, GString *out,
                 GError **error)
{
    g_auto(Posting) posting = {pulls, context, existing, request, .out = out};
    if (!prepare(&posting, error))
        return false;
    const ReviewRow *row = posting.row;
    if (row->is_posted) {
        g_string_append_printf(out, "This request already has its review of `%.12s` on %s, so no other was posted.\n",
                               row->commit_id, row->url);
        return true;
    }
    bool arrived = false;
    if ((row->sent_ms && !find_sent(&posting, &arrived, error)) ||
        (!arrived &&
         !(existing_check_open(existing->pull, error) && check_disclosure(&posting, error) && send(&posting, error))) ||
        !record_posted(&posting, error))
        return false;
    g_string_append_printf(out, "Posted a review of `%.12s` on %s.\n", row->commit_id, row->url);
    return true;
}
