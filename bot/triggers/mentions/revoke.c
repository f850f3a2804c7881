/* A mention that no longer stands as it was read. */
#include <inttypes.h>

#include "bot/agent/revise.h"
#include "bot/policy/authorize.h"
#include "bot/triggers/mentions/visit.h"

static bool find_cause(Visit *visit, const Mention *mention, bool check_rights, GError **cause, GError **error)
{
    const ForgeRemark *remark = visit_find(visit, mention->remark);
    g_autofree char *digest = remark ? remark_digest(remark) : NULL;
    MentionFacts facts = {.may_write = true};
    if (!remark)
        fail(cause, ERROR_NOT_FOUND,
             "the comment that asked for this has been deleted" NEXT_STEP
             "If it is still wanted, ask in a new comment.");
    else if (!g_str_equal(digest, mention->digest))
        fail(cause, ERROR_CONFLICT,
             "the request was edited after Thimble had read it, and an edit asks for nothing" NEXT_STEP
             "Write what you want now in a new comment.");
    else if (check_rights && !visit_may_write(visit, mention->author, &facts.may_write, error))
        return false;
    if (!facts.may_write)
        return !authorize(visit->triggers->config, cause, ACTION_TAKE_MENTION, .agent = mention->agent,
                          .repo = mention->repo, .mention = &facts);
    return true;
}

/* A turn that is stopped posts the cause itself. Nobody need hear of a comment that was deleted after its answer. */
static bool end_work(Visit *visit, const Mention *mention, const Thread *thread, const char *key, const GError *cause,
                     GError **error)
{
    Triggers *triggers = visit->triggers;
    bool moved = false, was_owed = false;
    Withdrawn withdrawn = WITHDRAWN_NOTHING;
    g_autoptr(Transaction) transaction = store_begin(triggers->store, error);
    if (!transaction || !mention_move(triggers->store, mention->id, MENTION_TAKEN, MENTION_REVOKED, &moved, error))
        return false;
    if (!moved)
        return true;
    if (!mention_answers_drop(triggers->store, mention->id, &was_owed, error) ||
        !agent_withdraw(triggers->agent, thread->id, key, cause, &withdrawn, error))
        return false;
    bool tell = withdrawn != WITHDRAWN_TURN &&
                (withdrawn == WITHDRAWN_MESSAGE || was_owed || !error_is(cause, ERROR_NOT_FOUND));
    g_autofree char *post_key = g_strconcat(key, "-revoked", NULL);
    return mention_record(triggers, mention, thread->id, cause, tell, error) &&
           (!tell || post_refusal(triggers->conversations, thread, post_key, cause, error)) &&
           store_commit(transaction, error);
}

bool mention_recheck(Visit *visit, const Mention *mention, bool check_rights, GError **error)
{
    g_autoptr(GError) cause = NULL, missing = NULL;
    if (!find_cause(visit, mention, check_rights, &cause, error))
        return false;
    g_autoptr(Thread) thread =
        cause ? thread_find(visit->triggers->store, mention->surface, mention->address, &missing) : NULL;
    if (!thread)
        return !missing || error_is(missing, ERROR_NOT_FOUND) || fail_take(error, &missing);
    g_autofree char *key = g_strdup_printf(MENTION_MESSAGE_KEY "%" PRId64, mention->id);
    Revision deletion = {mention->surface, mention->address, .key = key};
    return end_work(visit, mention, thread, key, cause, error) &&
           (!error_is(cause, ERROR_NOT_FOUND) || agent_revise(visit->triggers->agent, &deletion, visit->wait, error));
}
