/* The `receipts` table: a push adds a row, a later commit makes it stale, and an outcome ends it. */
#include <inttypes.h>

#include "base/log.h"
#include "base/secret.h"
#include "bot/conversation/posts.h"
#include "bot/review/receipts/internal.h"
#include "bot/store/history.h"
#include "bot/store/usage.h"

/* For so long after a push, a forge may go on reporting the branch's previous tip. */
enum { FORGE_LAG_MS = 60000, MAX_POSTED_OUTPUT = 2000, MAX_NOTED_OUTPUT = 20000 };

static json_t *latest(Receipts *receipts, const char *mirror, const char *branch, GError **error)
{
    return store_row(receipts->store, error, "SELECT * FROM receipts WHERE mirror = ? AND branch = ? ORDER BY id DESC",
                     sql_text(mirror), sql_text(branch));
}

static json_t *latest_done(Receipts *receipts, const char *mirror, const char *branch, GError **error)
{
    return store_row(receipts->store, error,
                     "SELECT * FROM receipts WHERE mirror = ? AND branch = ? AND state = 'done' ORDER BY id DESC",
                     sql_text(mirror), sql_text(branch));
}

char *receipts_markdown(Receipts *receipts, const char *mirror, const char *branch)
{
    json_auto_t *row = latest_done(receipts, mirror, branch, NULL);
    return json_is_object(row) ? wording_receipt(row) : NULL;
}

static bool set_tip(Receipts *receipts, const char *mirror, const char *branch, const char *commit, GError **error)
{
    return store_exec(receipts->store, error,
                      "UPDATE receipts SET stale_by = nullif(?, commit_id) WHERE mirror = ? AND branch = ?",
                      sql_text(commit), sql_text(mirror), sql_text(branch));
}

static bool post_stale(Receipts *receipts, const char *mirror, const char *branch, GError **error)
{
    json_auto_t *row = latest_done(receipts, mirror, branch, error);
    if (!json_get_text(row, "stale_by", NULL))
        return row != NULL;
    g_autoptr(Thread) thread = thread_get(receipts->store, json_get_int(row, "thread", 0), error);
    g_autofree char *key = g_strdup_printf("receipt-%" PRId64 "-stale", json_get_int(row, "id", 0));
    g_autofree char *text = wording_stale(row);
    return thread && post_add(receipts->conversations, thread, &(Post){.key = key, .text = text}, error);
}

/* Whether the tip is one of Thimble's own pushes: the one on its way, or one that it has only just replaced. */
static bool is_echo(Receipts *receipts, const json_t *row, const char *commit, int64_t asked_ms)
{
    json_auto_t *own = store_row(
        receipts->store, NULL,
        "SELECT 1 FROM branches WHERE mirror = ?1 AND branch = ?2 AND sending = ?3 UNION ALL"
        " SELECT 1 FROM receipts WHERE mirror = ?1 AND branch = ?2 AND commit_id = ?3 AND id < ?4 AND ?5",
        sql_text(json_get_text(row, "mirror", "")), sql_text(json_get_text(row, "branch", "")), sql_text(commit),
        sql_int(json_get_int(row, "id", 0)), sql_int(asked_ms < json_get_int(row, "pushed_ms", 0) + FORGE_LAG_MS));
    return json_is_object(own);
}

bool receipts_note_tip(Receipts *receipts, const char *mirror, const char *branch, const char *commit, int64_t asked_ms,
                       GError **error)
{
    if (!repo_is_object_id(commit))
        return fail(error, ERROR_INVALID, "the tip of %s is not a commit's id", branch);
    g_autoptr(Transaction) transaction = store_begin(receipts->store, error);
    json_auto_t *row = transaction ? latest(receipts, mirror, branch, error) : NULL;
    const char *known = json_get_text(row, "stale_by", json_get_text(row, "commit_id", NULL));
    if (!known || g_str_equal(known, commit) || asked_ms <= json_get_int(row, "pushed_ms", 0) ||
        is_echo(receipts, row, commit, asked_ms))
        return row && store_commit(transaction, error);
    return set_tip(receipts, mirror, branch, commit, error) && post_stale(receipts, mirror, branch, error) &&
           store_commit(transaction, error);
}

static void on_fetch(void *data, const Source *source, int64_t asked_ms)
{
    Receipts *receipts = data;
    g_autoptr(GError) error = NULL;
    json_auto_t *rows = store_rows(receipts->store, &error,
                                   "SELECT branch, commit_id FROM receipts WHERE mirror = ? AND stale_by IS NULL",
                                   sql_text(source->mirror));
    for (size_t i = 0; i < json_array_size(rows) && !error; i++) {
        const char *branch = json_get_text(json_array_get(rows, i), "branch", "");
        const char *tip = source_tip(source, branch);
        if (tip && !g_str_equal(tip, json_get_text(json_array_get(rows, i), "commit_id", "")))
            receipts_note_tip(receipts, source->mirror, branch, tip, asked_ms, &error);
    }
    if (error)
        log_warn("looking for stale receipts: %s", error->message);
}

/* Returns the rows that the push overtook. After a crash the same push may be told again. */
static json_t *store_push(Receipts *receipts, const Source *source, int64_t thread, const char *branch,
                          const char *commit, GError **error)
{

    bool wanted = setting_switch(receipts->config, SETTING_receipts);
    g_autoptr(Transaction) transaction = store_begin(receipts->store, error);
    json_auto_t *last = transaction ? latest(receipts, source->mirror, branch, error) : NULL;
    if (!last || !set_tip(receipts, source->mirror, branch, commit, error))
        return NULL;
    if (g_strcmp0(json_get_text(last, "commit_id", NULL), commit) == 0)
        return store_commit(transaction, error) ? json_array() : NULL;
    json_auto_t *dropped = store_rows(
        receipts->store, error,
        "UPDATE receipts SET state = 'dropped' WHERE mirror = ? AND branch = ? AND " RECEIPT_IS_OPEN " RETURNING id",
        sql_text(source->mirror), sql_text(branch));
    bool stored =
        dropped && post_stale(receipts, source->mirror, branch, error) &&
        (!wanted || store_exec(receipts->store, error,
                               "INSERT INTO receipts (thread, turn, repo, mirror, branch, commit_id, state, pushed_ms)"
                               " SELECT ?1, coalesce(max(id), 0), ?, ?, ?, ?, 'pushed', ? FROM turns WHERE thread = ?1",
                               sql_int(thread), sql_text(source->grant->name), sql_text(source->mirror),
                               sql_text(branch), sql_text(commit), sql_int(now_ms())));
    return stored && store_commit(transaction, error) ? json_steal(&dropped) : NULL;
}

static bool on_push(void *receipts, const Source *source, int64_t thread, const char *branch, const char *commit,
                    GError **error)
{
    json_auto_t *dropped = store_push(receipts, source, thread, branch, commit, error);
    if (!dropped)
        return false;
    for (size_t i = 0; i < json_array_size(dropped); i++)
        receipts_abandon(receipts, json_get_int(json_array_get(dropped, i), "id", 0));
    receipts_wake(receipts);
    return true;
}

const RepoWatcher ledger_watcher = {.pushed = on_push, .fetched = on_fetch};

static bool add_cost(Receipt *receipt, GError **error)
{
    Usage total;
    if ((receipt->code_ms &&
         !usage_record(receipt->receipts->store, receipt->thread->id, json_get_int(receipt->row, "turn", 0),
                       &(Usage){.code_ms = receipt->code_ms}, error)) ||
        !usage_total(receipt->receipts->store, receipt->thread->id, 0, &total, error))
        return false;
    json_object_update_new(receipt->record,
                           json_pack("{s:I, s:I, s:I}", "code_ms", (json_int_t)receipt->code_ms, "thread_micros",
                                     (json_int_t)total.cost_micros, "thread_code_ms", (json_int_t)total.code_ms));
    return true;
}

static char *with_output(const char *words, const GString *output, size_t limit)
{
    g_autofree char *masked = secret_mask(output->str);
    g_autofree char *shortened = text_head_tail(masked, limit);
    g_autofree char *block = output->len ? text_code_block(shortened) : NULL;
    return g_strjoin("\n\n", words, block, NULL);
}

static bool announce(const Receipt *receipt, const json_t *row, GError **error)
{
    g_autofree char *words = wording_receipt(row);
    g_autofree char *posted = with_output(words, receipt->output, MAX_POSTED_OUTPUT);
    g_autofree char *noted = with_output(words, receipt->output, MAX_NOTED_OUTPUT);
    g_autofree char *key = g_strdup_printf("receipt-%" PRId64, receipt->id);
    g_autofree char *subject =
        g_strdup_printf("%s %.12s: %s", receipt->repo, receipt->commit, json_get_text(receipt->record, "outcome", ""));
    g_autoptr(GError) refusal = NULL;
    if (json_object_get(receipt->record, "why"))
        fail_from_json(&refusal, json_object_get(receipt->record, "why"));
    history_record(receipt->receipts->store,
                   &(HistoryEntry){receipt->thread->id, "thimble", "receipt", subject, receipt->record, refusal});
    return thread_note(receipt->receipts->store, receipt->thread->id, noted, error) &&
           post_add(receipt->receipts->conversations, receipt->thread, &(Post){.key = key, .text = posted}, error);
}

bool ledger_finish(Receipt *receipt, Outcome outcome, GError **error)
{
    json_object_set_new(receipt->record, "outcome", json_string(wording_outcome(outcome)));
    Store *store = receipt->receipts->store;
    g_autoptr(Transaction) transaction = store_begin(store, error);
    if (!transaction || !add_cost(receipt, error))
        return false;
    json_auto_t *masked = secret_mask_json(receipt->record);
    json_auto_t *row = store_row(
        store, error, "UPDATE receipts SET state = 'done', record = ? WHERE id = ? AND " RECEIPT_IS_OPEN " RETURNING *",
        sql_json(masked), sql_int(receipt->id));
    /* One that was dropped meanwhile leaves only its cost. */
    return row && (json_is_null(row) || announce(receipt, row, error)) && store_commit(transaction, error);
}
