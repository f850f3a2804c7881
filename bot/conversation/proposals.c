#include "bot/conversation/proposals.h"

#include "base/error.h"
#include "base/json.h"
#include "base/secret.h"
#include "base/text.h"

enum { ID_DIGITS = 10, MAX_ID_SHOWN = 64 };

static char *id_of(const Thread *thread, const ProposalOffer *offer)
{
    json_auto_t *whole = json_pack("[I, s, s, O]", (json_int_t)thread->id, offer->kind, offer->key, offer->content);
    g_autofree char *text = json_format(whole);
    g_autofree char *digest = g_compute_checksum_for_string(G_CHECKSUM_SHA256, text, -1);
    return g_strndup(digest, ID_DIGITS);
}

char *proposal_offer(Conversations *conversations, Store *store, const Thread *thread, const ProposalOffer *offer,
                     GError **error)
{
    g_autofree char *id = id_of(thread, offer);
    g_autofree char *command = g_strdup_printf("!%s %s", offer->kind, id);
    g_autofree char *key = g_strjoin("-", offer->key, id, NULL);
    g_autofree char *text = g_strdup_printf("%s\n\nPress the button, or send `%s`.", offer->text, command);
    json_auto_t *buttons =
        json_pack("[{s:s, s:s, s:s}]", "label", offer->label, "command", command, "style", "primary");
    if (offer->resumes_turn)
        json_array_append_new(buttons, json_pack("{s:s, s:s+}", "label", "Decline", "command", "!decline ", id));
    json_auto_t *content = secret_mask_json(offer->content);
    const ProposalRow row = {thread->id, id, (char *)offer->kind, content, .asking_turn = offer->resumes_turn};

    g_autoptr(Transaction) transaction = store_begin(store, error);
    bool is_posted = transaction && proposal_row_add(store, &row, error) &&
                     post_add(conversations, thread, &(Post){.key = key, .text = text, .buttons = buttons}, error) &&
                     store_commit(transaction, error);
    return is_posted ? g_steal_pointer(&id) : NULL;
}

/* A NULL `kind` stands for those that can be declined. */
ProposalRow *proposal_find(Store *store, int64_t thread, const char *kind, const char *id, GError **error)
{
    g_autoptr(ProposalRow) row = NULL;
    if (!proposal_row_find(store, thread, id, &row, error))
        return NULL;
    if (row && (kind ? g_str_equal(row->kind, kind) : row->asking_turn != 0))
        return g_steal_pointer(&row);
    g_autofree char *typed = text_one_line(id, MAX_ID_SHOWN);
    return or_null(fail(error, ERROR_NOT_FOUND,
                        "this thread has no proposal for !%s with the id '%s'" NEXT_STEP
                        "Use the button on the proposal, or give the id as it shows it.",
                        kind ?: "decline", typed));
}

static ProposalRow *decide(Store *store, const Message *message, const char *kind, const char *id, GError **error)
{
    g_autoptr(Transaction) transaction = store_begin(store, error);
    g_autoptr(ProposalRow) row = transaction ? proposal_find(store, message->thread, kind, id, error) : NULL;
    if (!row)
        return NULL;
    if (row->message && row->message != message->id)
        return or_null(fail(error, ERROR_CONFLICT,
                            "this proposal has already been %s, so nothing more was done" NEXT_STEP
                            "If you want it done now, ask me to propose it again.",
                            row->state == PROPOSAL_ACCEPTED ? "accepted" : "declined"));
    row->state = kind ? PROPOSAL_ACCEPTED : PROPOSAL_DECLINED;
    row->message = message->id;
    return proposal_row_decide(store, row, error) && store_commit(transaction, error) ? g_steal_pointer(&row) : NULL;
}

ProposalRow *proposal_claim(Store *store, const Message *message, const char *kind, const char *id, GError **error)
{
    return decide(store, message, kind, id, error);
}

ProposalRow *proposal_claim_in_turn(Store *store, const Turn *turn, const char *kind, const char *id, GError **error)
{
    g_autoptr(Message) message = NULL;
    if (!message_of_turn(store, turn->id, &message, error))
        return NULL;
    return message ? decide(store, message, kind, id, error)
                   : or_null(fail(error, ERROR_FAILED, "this turn has no message"));
}

ProposalRow *proposal_decline(Store *store, const Message *message, const char *id, GError **error)
{
    return decide(store, message, NULL, id, error);
}
