/* Which thread a mention belongs to. */
#include "bot/policy/authorize.h"
#include "bot/repos/access.h"
#include "bot/store/history.h"
#include "bot/triggers/mentions/visit.h"

enum { SLACK_WAIT_S = 10, AUDIENCE_MAX_AGE_S = 5 };

void placing_clear(Placing *placing)
{
    g_free(placing->agent);
    g_free(placing->surface);
    g_free(placing->address);
}

static bool grants_hold(const Visit *visit, const Thread *thread, GError **error)
{
    g_auto(Access) access =
        access_find(visit->triggers->repos, thread, AUDIENCE_MAX_AGE_S, wait_within(visit->wait, SLACK_WAIT_S));
    return !access.refusal || fail_take(error, &access.refusal);
}

/* Slack must never keep a mention from being answered, so a channel that may not see the repository gets no mirror. */
static void place_anew(const Visit *visit, Placing *placing)
{
    Triggers *triggers = visit->triggers;
    g_autoptr(Rules) rules = rules_get(triggers->config);
    char *agent = visit->source->grant->agent;
    const char *channel =
        connections_have_any(triggers->connections, "slack") ? mention_channel(rules_agent(rules, agent)) : NULL;
    g_autofree char *name = visit_name(visit), *random = text_random_hex(6);
    g_autofree char *address = channel ? thread_opening_address(channel, random) : NULL;
    g_autoptr(GError) refusal = NULL;
    Thread mirror = {.surface = "slack", .address = address, .channel = (char *)channel, .agent = agent};
    if (channel && grants_hold(visit, &mirror, &refusal))
        *placing = (Placing){g_strdup(agent), g_strdup(mirror.surface), g_strdup(address)};
    else
        *placing = (Placing){g_strdup(agent), g_strdup(MENTION_SURFACE), g_strconcat(name, " ", random, NULL)};
    if (refusal)
        history_record(triggers->store, &(HistoryEntry){0, THIMBLE, "mention.mirror", name, .refusal = refusal});
}

/* That of the last mention here, or else the one that opened this pull request. `*thread` may stay NULL. */
static bool find_candidate(const Visit *visit, const GPtrArray *earlier, Thread **thread, GError **error)
{
    Store *store = visit->triggers->store;
    const Mention *last = NULL;
    for (guint i = 0; i < earlier->len; i++)
        last = ((const Mention *)earlier->pdata[i])->address ? earlier->pdata[i] : last;
    int64_t opener = 0;
    if (!last && !mentions_thread_of_pull(store, visit->place, &opener, error))
        return false;
    g_autoptr(GError) cause = NULL;
    *thread = last ? thread_find(store, last->surface, last->address, &cause) : thread_get(store, opener, &cause);
    return *thread || error_is(cause, ERROR_NOT_FOUND) || fail_take(error, &cause);
}

static bool can_go_on(const Visit *visit, const Thread *thread)
{
    g_autoptr(Grant) grant =
        authorize_repo(visit->triggers->config, thread_grantee(thread), visit->source->grant->name, true, NULL);
    return grant && !g_str_equal(thread->surface, "deleted") && !thread_is_direct(thread) &&
           grants_hold(visit, thread, NULL);
}

/* From here on the forge reads the thread, so it keeps this repository alone. Sets `*narrowed` unless the thread
 * already knows of more. */
static bool narrow(const Visit *visit, const Thread *thread, bool *narrowed, GError **error)
{
    Store *store = visit->triggers->store;
    const char *repo = visit->source->grant->name;
    bool knows_more = false;
    g_autoptr(Transaction) transaction = store_begin(store, error);
    if (!transaction || !mentions_thread_knows_more(store, thread->id, visit->place.mirror, &knows_more, error))
        return false;
    g_autofree char *text = g_strdup_printf("This thread is now answered on the forge too, so from here on it holds %s "
                                            "and nothing else. For other work, start a new thread.",
                                            repo);
    *narrowed = !knows_more;
    return knows_more ||
           (thread_keep_to_forge(store, thread->id, repo, error) &&
            post_add(visit->triggers->conversations, thread, &(Post){.key = "narrowed", .text = text}, error) &&
            store_commit(transaction, error));
}

bool placing_choose(Visit *visit, const GPtrArray *earlier, Placing *placing, GError **error)
{
    g_autoptr(Thread) thread = NULL;
    if (!find_candidate(visit, earlier, &thread, error))
        return false;
    bool goes_on = thread && can_go_on(visit, thread);
    if (goes_on && !(thread->scope && thread->scope->on_forge)) {
        /* A running turn keeps the grants that it began with. */
        if (agent_is_busy(visit->triggers->agent, thread->id))
            return true;
        if (!narrow(visit, thread, &goes_on, error))
            return false;
    }
    if (goes_on)
        *placing = (Placing){g_strdup(thread->agent), g_strdup(thread->surface), g_strdup(thread->address)};
    else
        place_anew(visit, placing);
    return wait_check(visit->wait, error);
}
