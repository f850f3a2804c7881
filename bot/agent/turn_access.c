#include "bot/agent/turn_access.h"

#include "bot/agent/loop_transcript.h"
#include "bot/store/history.h"
#include "bot/store/thread_reads.h"

#define FRESH_START \
    "The earlier part of this conversation is left out, because it holds content of a repository or an MCP " \
    "server that may no longer be shown here."

/* The answer that was fetched when the message came will do, unless the message has waited longer than this. */
enum { MAX_AGE_S = 30 };
/* A short turn's answer costs no second question. */
enum { ANSWER_MAX_AGE_S = 5, ANSWER_WAIT_S = 3 };

Access turn_access_find(Tools *tools, const Turn *turn)
{
    int64_t ended_ms = 0;
    bool known = turn_last_ended_ms(tools->store, turn->thread->id, &ended_ms, NULL);
    double max_age_s = known ? CLAMP((double)(now_ms() - ended_ms) / 1000, 0, MAX_AGE_S) : 0;
    return access_find(tools->repos, turn->thread, max_age_s, turn->wait);
}

json_t *turn_access_buttons(const Access *access)
{
    return access->unnamed ? json_pack("[{s:s, s:s}]", "label", "Allow this channel (admins)", "command", "!channel")
                           : NULL;
}

bool turn_access_check_answer(Tools *tools, const Turn *turn, GError **error)
{
    bool has_read = false;
    if (!thread_reads_in_conversation(tools->store, turn->thread->id, &has_read, NULL) || !has_read)
        return true;
    g_auto(Access) access =
        access_find(tools->repos, turn->thread, ANSWER_MAX_AGE_S, wait_within(turn->wait, ANSWER_WAIT_S));
    if (!error_is(access.refusal, ERROR_CHANNEL_NOT_ALLOWED) || access.uncertain)
        return true;
    fail_prefix(&access.refusal, "the answer is withheld");
    return fail_take(error, &access.refusal);
}

static bool start_afresh(Store *store, Turn *turn, GError **error)
{
    g_autoptr(Transcript) transcript = transcript_open(store, turn, error);
    g_autoptr(Transaction) transaction = transcript ? store_begin(store, error) : NULL;
    if (!transaction)
        return false;
    json_auto_t *items = json_pack("[o]", transcript_note(FRESH_START));
    json_array_clear(transcript->calls);
    return transcript_restart(transcript, items, error) &&
           thread_reads_leave_conversation(store, turn->thread->id, error) && store_commit(transaction, error);
}

bool turn_access_talk_only(Tools *tools, Turn *turn, const Access *access, GError **error)
{
    bool has_read = false;
    if (!thread_reads_in_conversation(tools->store, turn->thread->id, &has_read, error))
        return false;
    if (!error_is(access->refusal, ERROR_CHANNEL_NOT_ALLOWED) || (has_read && access->uncertain)) {
        g_autoptr(GError) refusal = g_error_copy(access->refusal);
        return fail_take(error, &refusal);
    }
    history_record(tools->store, &(HistoryEntry){turn->thread->id, turn->requester.id, "channel.use",
                                                 turn->thread->channel, .refusal = access->refusal});
    g_autofree char *key = g_strdup_printf("no-grants-%x", g_str_hash(access->refusal->message));
    g_autofree char *text = post_format_refusal(access->refusal);
    json_auto_t *buttons = turn_access_buttons(access);
    return (!has_read || start_afresh(tools->store, turn, error)) &&
           post_add(tools->conversations, turn->thread, &(Post){.key = key, .text = text, .buttons = buttons}, error);
}
