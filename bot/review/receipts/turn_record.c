/* Thimble's own account of a turn, from the history, so that a false claim in the model's answer shows. */
#include "base/dialect.h"
#include "base/regex.h"
#include "bot/review/receipts/internal.h"
#include "bot/store/history.h"
#include "bot/store/messages.h"
#include "bot/store/turns.h"
#include "bot/store/workflow_approvals.h"

#define CLAIM "\\b((pull|merge)[ -]?requests?|[PM]Rs?|pushed)\\b|/(pulls?|merge_requests)/\\d"

enum { MAX_ENTRIES = 200, MAX_SHOWN = 5 };

/* To people, the approval's push and the turn that goes on after it are one. `key` is that of the turn's message. */
static bool is_of_turn(const HistoryRow *row, const Turn *turn, const char *key)
{
    g_autofree char *approved = g_strconcat(APPROVED_MESSAGE_KEY, json_get_text(row->detail, "commit", ""), NULL);
    return row->at_ms >= turn->started_ms || g_str_equal(key, approved);
}

static bool is_done(const HistoryRow *row, const char *action)
{
    return g_str_equal(row->action, action) && g_str_equal(row->outcome, "done");
}

/* `rows` are newest first, so each branch is named with its last commit. */
static void append_pushes(GString *text, const GPtrArray *rows)
{
    g_autoptr(GPtrArray) branches = g_ptr_array_new();
    for (guint i = 0; i < rows->len && branches->len < MAX_SHOWN; i++) {
        const HistoryRow *row = rows->pdata[i];
        if (!is_done(row, "git.push") || g_ptr_array_find_with_equal_func(branches, row->subject, g_str_equal, NULL))
            continue;
        const char *ref = json_get_text(row->detail, "ref", "");
        g_string_append_printf(
            text, "%s%.12s to %s of %s", branches->len ? ", " : " pushed ", json_get_text(row->detail, "commit", ""),
            g_str_has_prefix(ref, HEADS) ? ref + strlen(HEADS) : ref, json_get_text(row->detail, "repo", ""));
        g_ptr_array_add(branches, row->subject);
    }
    g_string_append(text, branches->len ? "." : " nothing was pushed.");
}

static void append_pulls(GString *text, const GPtrArray *rows)
{
    unsigned count = 0;
    for (guint i = 0; i < rows->len && count < MAX_SHOWN; i++) {
        const HistoryRow *row = rows->pdata[i];
        if (is_done(row, "git.pull_request"))
            g_string_append_printf(text, "%s%s", count++ ? " and " : " It opened ", row->subject);
    }
    g_string_append(text, count ? "." : dialect_text(" No pull request was opened."));
}

static void append_reviews(GString *text, const GPtrArray *rows)
{
    for (guint i = 0; i < rows->len; i++)
        if (is_done(rows->pdata[i], "git.pull_review"))
            g_string_append_printf(text, " It reviewed %s.", ((const HistoryRow *)rows->pdata[i])->subject);
}

static void append_checks(GString *text, const GPtrArray *of_turn)
{
    for (guint i = 0; i < of_turn->len; i++) {
        const Receipt *receipt = of_turn->pdata[i];
        ReceiptRecord record;
        if (receipt->stale_by)
            continue;
        if (receipt_is_open(receipt))
            g_string_append_printf(text, " %.12s is being checked; its receipt will follow.", receipt->commit_id);
        else if (receipt_record_parse(receipt->record, &record, NULL) && record.outcome)
            g_string_append_printf(text, " The check of %.12s ended as \"%s\".", receipt->commit_id,
                                   outcome_name(record.outcome));
    }
}

bool receipts_write_turn_record(Receipts *receipts, const Turn *turn, const char *answer, char **record, GError **error)
{
    *record = NULL;
    g_autoptr(GPtrArray) of_turn = receipt_list_for_turn(receipts->store, turn->id, error);
    if (!of_turn)
        return false;
    bool matters = of_turn->len > 0 || g_regex_match(REGEX(CLAIM, G_REGEX_RAW | G_REGEX_CASELESS), answer, 0, NULL);
    if (!matters && !turn_worked_on_repo(receipts->store, turn->id, &matters, error))
        return false;
    if (!matters)
        return true;
    HistoryQuery query = {.thread = turn->thread->id, .search = "git.pu", .limit = MAX_ENTRIES};
    g_autoptr(GPtrArray) rows = history_find(receipts->store, &query, error);
    g_autoptr(Message) message = NULL;
    if (!rows || !message_of_turn(receipts->store, turn->id, &message, error))
        return false;
    for (guint i = rows->len; i-- > 0;)
        if (!is_of_turn(rows->pdata[i], turn, message ? message->key : ""))
            g_ptr_array_remove_index(rows, i);
    GString *text = g_string_new("Thimble's own record of this turn:");
    append_pushes(text, rows);
    append_pulls(text, rows);
    append_reviews(text, rows);
    append_checks(text, of_turn);
    *record = g_string_free(text, FALSE);
    return true;
}
