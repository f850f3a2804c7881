/* Receipts as a turn sees them: it waits for those of its pushes, and goes on if one has failed. */
#include <inttypes.h>

#include "bot/conversation/posts.h"
#include "bot/review/receipts/internal.h"
#include "bot/store/messages.h"

#define FLUSH_POLL_S 0.01
enum { FLUSH_TIMEOUT_S = 15 };

static const char ADVICE[] =
    "Thimble ran the repository's check on the commit that you pushed, in a clean workspace, and it did not pass. The "
    "receipt and its output come with this. People have seen both your answer and the receipt. A clean workspace has "
    "only what is committed: if the check passes in yours, look for ignored or uncommitted files and for things that "
    "you installed by hand. Do not weaken the check or its tests. Fix the cause and push again, or say plainly why you "
    "cannot. Then say what you did about it.";

static const Receipt *first_open(const GPtrArray *of_turn)
{
    for (guint i = 0; of_turn && i < of_turn->len; i++)
        if (receipt_is_open(of_turn->pdata[i]))
            return of_turn->pdata[i];
    return NULL;
}

bool receipts_are_awaited(Receipts *receipts, const Turn *turn)
{
    g_autoptr(GPtrArray) of_turn = receipt_list_for_turn(receipts->store, turn->id, NULL);
    return first_open(of_turn) != NULL;
}

bool receipts_of_turn_exist(Receipts *receipts, const Turn *turn, bool *exist, GError **error)
{
    g_autoptr(GPtrArray) of_turn = receipt_list_for_turn(receipts->store, turn->id, error);
    *exist = of_turn && of_turn->len > 0;
    return of_turn != NULL;
}

/* Returns the turn's receipts, having asked for those that were only pushed. */
static GPtrArray *start_receipts(Receipts *receipts, const Turn *turn, GError **error)
{
    g_autoptr(GPtrArray) seen = receipt_list_for_turn(receipts->store, turn->id, error);
    if (!first_open(seen))
        return g_steal_pointer(&seen);
    g_autoptr(Transaction) transaction = store_begin(receipts->store, error);
    g_autoptr(GPtrArray) of_turn = transaction ? receipt_list_for_turn(receipts->store, turn->id, error) : NULL;
    for (guint i = 0; of_turn && i < of_turn->len; i++)
        if (!receipts_apply(receipts, of_turn->pdata[i], &(ReceiptEvent){.kind = RECEIPT_WANTED}, NULL, error))
            return NULL;
    return of_turn && store_commit(transaction, error) ? g_steal_pointer(&of_turn) : NULL;
}

static bool is_worth_waiting(Receipts *receipts, const Turn *turn, bool *worth, GError **error)
{
    int64_t messages = 0;
    g_autoptr(GPtrArray) of_turn = receipt_list_for_turn(receipts->store, turn->id, error);
    if (!of_turn || !messages_count_awaiting_turn(receipts->store, turn->thread->id, &messages, error))
        return false;
    *worth = false;
    for (guint i = 0; i < of_turn->len && messages == 0; i++) {
        const Receipt *receipt = of_turn->pdata[i];
        *worth |= receipt->state == RECEIPT_DUE || receipt->state == RECEIPT_QUEUED;
    }
    return true;
}

/* With no service running, the command ends with its turn. What is still owed then goes out at the next start. */
static void flush_statuses(Receipts *receipts, const Turn *turn)
{
    Wait wait = wait_within(turn->wait, FLUSH_TIMEOUT_S);
    if (!receipts->has_service && statuses_schedule_owed(receipts, NULL))
        while (work_queue_size(receipts->reporting) > 0 && wait_sleep(FLUSH_POLL_S, wait, NULL))
            continue;
}

void receipts_take_up(Receipts *receipts, const Receipt *receipt)
{
    if (receipt->state == RECEIPT_DUE)
        work_queue_add(receipts->preparing, WORK_KEY(receipt->id));
    else if (receipt->state == RECEIPT_QUEUED)
        work_queue_add(receipts->checking, WORK_KEY(receipt->thread));
}

bool receipts_await(Receipts *receipts, Turn *turn, GError **error)
{
    if (cancel_is_triggered(turn->wait.cancel) && receipts_are_awaited(receipts, turn))
        return wait_check(turn->wait, error);
    g_autoptr(GPtrArray) of_turn = start_receipts(receipts, turn, error);
    const Receipt *first = first_open(of_turn);
    if (!first)
        return of_turn != NULL;
    for (guint i = 0; i < of_turn->len; i++)
        receipts_take_up(receipts, of_turn->pdata[i]);
    g_autofree char *detail = g_strdup_printf("%.12s of %s", first->commit_id, first->repo);
    turn_progress(turn, "Checking the push in a clean workspace", detail);
    Wait wait = wait_within(turn->wait, (double)setting_number(receipts->config, SETTING_receipt_wait_s));
    for (bool worth = true; worth;) {
        uint64_t seen = conversations_changes(receipts->conversations);
        if (!is_worth_waiting(receipts, turn, &worth, error))
            return false;
        if (worth && (!wait_check(wait, NULL) || !conversations_await(receipts->conversations, seen, wait)))
            return !cancel_is_triggered(wait.cancel) || wait_check(wait, error);
    }
    flush_statuses(receipts, turn);
    return !cancel_is_triggered(wait.cancel) || wait_check(wait, error);
}

static bool apply_to_each(Receipts *receipts, const GPtrArray *of_turn, const ReceiptEvent *event, bool *any,
                          GError **error)
{
    for (guint i = 0; i < of_turn->len; i++) {
        bool changed = false;
        if (!receipts_apply(receipts, of_turn->pdata[i], event, &changed, error))
            return false;
        *any |= changed;
    }
    return true;
}

/* Receipts of several repositories that fail together make one round. */
bool receipts_send_back(Receipts *receipts, Turn *turn, const char **advice, GError **error)
{
    int64_t used = 0;
    g_autoptr(GPtrArray) of_turn = receipt_list_for_turn(receipts->store, turn->id, error);
    if (!of_turn || !receipt_rounds_used(receipts->store, turn->thread->id, turn->id, &used, error))
        return false;
    int64_t round = receipt_next_round(used, setting_number(receipts->config, SETTING_receipt_rounds));
    bool sent = false;
    if (!apply_to_each(receipts, of_turn, &(ReceiptEvent){RECEIPT_SENT_BACK, .round = round}, &sent, error))
        return false;
    *advice = sent ? ADVICE : NULL;
    return sent || apply_to_each(receipts, of_turn, &(ReceiptEvent){RECEIPT_LEFT, .round = round}, &sent, error);
}

void receipts_watch_resumes(Receipts *receipts, void (*resume)(void *data, int64_t thread), void *data)
{
    receipts->resume = resume;
    receipts->resume_data = data;
}

static void announce_resume(void *data, const char *thread)
{
    Receipts *receipts = data;
    receipts->resume(receipts->resume_data, g_ascii_strtoll(thread, NULL, 10));
}

/* In the name of whoever asked for the push, and so with no more than their rights. */
bool receipts_resume_late(Receipts *receipts, Receipt *done, GError **error)
{
    bool sent = false;
    g_autoptr(Message) asked = NULL;
    if (!receipts_apply(receipts, done, &(ReceiptEvent){RECEIPT_SENT_BACK, .round = done->late_round}, &sent, error) ||
        (sent && !message_of_turn(receipts->store, done->turn, &asked, error)))
        return false;
    if (!asked)
        return true;
    g_autofree char *key = g_strdup_printf(RECEIPT_MESSAGE_KEY "%" PRId64, done->id);
    g_autofree char *text = g_strconcat("Thimble sends this for me automatically. ", ADVICE, NULL);
    const Message fields = {.thread = done->thread,
                            .key = key,
                            .kind = MESSAGE_WORDS,
                            .person = asked->person,
                            .name = asked->name,
                            .email = asked->email,
                            .text = text};
    g_autoptr(Message) added = message_add(receipts->store, &fields, error);
    if (added)
        store_after_commit(receipts->store, announce_resume, receipts, WORK_KEY(done->thread));
    return added != NULL;
}
