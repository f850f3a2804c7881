#include "bot/chat/slack/channels.h"

#include <string.h>

#include "base/error.h"
#include "base/lock.h"
#include "bot/chat/slack/channel_upgrade.h"
#include "bot/chat/slack/messages.h"
#include "bot/chat/slack/retry.h"

/* Keys of the queue that are no look-ups. */
#define UPGRADE "upgrade"
#define STANDINGS_OF "standings:"

#define SECONDS(count) ((int64_t)((count)*G_USEC_PER_SEC))

/* Within a turn, an answer is renewed in the background after the first span, and not used after the second. */
enum { RENEW_AFTER_S = 60, USABLE_S = 600, FAILURE_USABLE_S = 10, ANSWER_WAIT_S = 30, LONGEST_PAUSE_S = 5 };

/* The times are on the monotonic clock. */
typedef struct {
    Membership *known; /* may be NULL */
    int64_t known_us;  /* when it came */
    int64_t wanted_us; /* a look-up is due until one that began after this has ended */
    int64_t prefetched_us, changed_us;
    int64_t waiting_us; /* since when a look-up has been due without any ending; 0 if none is due */
} Entry;

struct Channels {
    Store *store;
    Config *config;
    pthread_mutex_t lock; /* for the rest */
    pthread_cond_t answered;
    GHashTable *entries;
    WorkQueue *lookups; /* these three are the session's; NULL between sessions */
    SlackApi *api;
    People *people;
};

static void entry_free(void *data)
{
    g_clear_pointer(&((Entry *)data)->known, membership_unref);
    g_free(data);
}

Channels *channels_new(Store *store, Config *config)
{
    Channels *channels = g_new(Channels, 1);
    *channels = (Channels){store, config, PTHREAD_MUTEX_INITIALIZER, PTHREAD_COND_INITIALIZER,
                           .entries = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, entry_free)};
    return channels;
}

void channels_free(Channels *channels)
{
    g_hash_table_unref(channels->entries);
    g_free(channels);
}

Config *channels_config(const Channels *channels)
{
    return channels->config;
}

/* These two need the lock. */
static Entry *entry_of(Channels *channels, const char *key)
{
    if (!g_hash_table_contains(channels->entries, key))
        g_hash_table_insert(channels->entries, g_strdup(key), g_new0(Entry, 1));
    return g_hash_table_lookup(channels->entries, key);
}

static void want(Channels *channels, const char *key, Entry *entry, int64_t since_us)
{
    if (entry->waiting_us && entry->wanted_us >= since_us)
        return;
    entry->wanted_us = g_get_monotonic_time();
    entry->waiting_us = entry->waiting_us ?: entry->wanted_us;
    if (channels->lookups)
        work_queue_add(channels->lookups, key);
}

/* Who is in a channel that no agent names does not matter, and it may be vast. */
static bool members_matter(Channels *channels, const char *key)
{
    g_autoptr(Rules) rules = rules_get(channels->config);
    const AgentRules *agent = rules_agent(rules, rules_agent_for(rules, key));
    return agent_lists_channel(agent, key) || agent_lists_channel(agent, EVERY_CHANNEL);
}

static Membership *last_answer(Channels *channels, const char *key)
{
    HOLD(&channels->lock);
    const Entry *entry = entry_of(channels, key);
    return entry->known && entry->known->listed_us >= entry->changed_us ? membership_ref(entry->known) : NULL;
}

static void publish(Channels *channels, const char *key, Membership *answer)
{
    HOLD(&channels->lock);
    Entry *entry = entry_of(channels, key);
    g_clear_pointer(&entry->known, membership_unref);
    entry->known = membership_ref(answer);
    entry->known_us = g_get_monotonic_time();
    entry->waiting_us = answer->asked_us >= entry->wanted_us ? 0 : entry->known_us;
    pthread_cond_broadcast(&channels->answered);
    g_autofree char *standings = g_strconcat(STANDINGS_OF, key, NULL);
    if (channels->lookups && answer->members && !answer->shared && !g_str_has_prefix(key, SLACK_PERSON))
        work_queue_add(channels->lookups, standings);
}

/* So that no turn has to wait for what is known of people to be renewed. */
static double renew_standings(Channels *channels, const char *channel)
{
    g_autoptr(Membership) last = last_answer(channels, channel);
    return !last || people_prefetch_all(channels->people, last->members, PEOPLE_FRESH_S, NULL) ? WORK_DONE
                                                                                               : RENEW_AFTER_S * 10;
}

/* Turns are waiting, and should hear Slack's reason before their own time is up. */
static bool has_patience(const Channels *channels, unsigned failures)
{
    return failures < PATIENT_TRIES && retry_pause(channels->config, failures) <= LONGEST_PAUSE_S;
}

static double look_up(void *data, const WorkItem *item)
{
    Channels *channels = data;
    const char *key = item->key;
    if (g_str_equal(key, UPGRADE))
        return channel_upgrade_finish(channels->store, channels->api, channels->people) ? WORK_DONE : WORK_FAILED;
    if (g_str_has_prefix(key, STANDINGS_OF))
        return renew_standings(channels, key + strlen(STANDINGS_OF));
    g_autoptr(Membership) last = last_answer(channels, key);
    g_autoptr(Membership) answer =
        g_str_has_prefix(key, SLACK_PERSON)
            ? membership_of_person(channels->api, channels->people, key + strlen(SLACK_PERSON))
            : membership_of_channel(
                  &(MembershipQuery){channels->api, channels->people, key, members_matter(channels, key), last});
    /* The next session takes it up. */
    if (!wait_check(channels->api->wait, NULL))
        return WORK_DONE;
    if (answer->problem && slack_may_retry(answer->problem) && has_patience(channels, item->failures + 1))
        return WORK_FAILED;
    publish(channels, key, answer);
    return WORK_DONE;
}

bool channels_start(Channels *channels, SlackApi *api, People *people, GError **error)
{
    HOLD(&channels->lock);
    channels->api = api;
    channels->people = people;
    channels->lookups = slack_queue_new(channels->config, look_up, channels);
    GHashTableIter each;
    g_hash_table_iter_init(&each, channels->entries);
    for (void *key, *value; g_hash_table_iter_next(&each, &key, &value);) {
        Entry *entry = value;
        if (!entry->waiting_us)
            continue;
        entry->waiting_us = g_get_monotonic_time();
        work_queue_add(channels->lookups, key);
    }
    work_queue_add(channels->lookups, UPGRADE);
    return work_queue_start(channels->lookups, error);
}

static WorkQueue *take_queue(Channels *channels)
{
    HOLD(&channels->lock);
    return g_steal_pointer(&channels->lookups);
}

void channels_stop(Channels *channels)
{
    WorkQueue *lookups = take_queue(channels);
    if (lookups)
        work_queue_free(lookups);
}

void channels_prefetch(Channels *channels, const char *key)
{
    HOLD(&channels->lock);
    Entry *entry = entry_of(channels, key);
    entry->prefetched_us = g_get_monotonic_time();
    want(channels, key, entry, entry->prefetched_us);
}

void channels_outdate(Channels *channels, const char *key)
{
    HOLD(&channels->lock);
    Entry *entry = g_hash_table_lookup(channels->entries, key);
    if (entry)
        entry->changed_us = g_get_monotonic_time();
}

/* The time after which a look-up must have begun. */
static int64_t oldest_usable_us(const Entry *entry, double max_age_s, bool needs_members)
{
    int64_t now_us = g_get_monotonic_time();
    const Membership *known = entry->known;
    int64_t since_us =
        max_age_s < 0 ? now_us - SECONDS(USABLE_S) : MAX(now_us - SECONDS(max_age_s), entry->prefetched_us);
    if (known &&
        (known->problem ? now_us - entry->known_us > SECONDS(FAILURE_USABLE_S) : needs_members && !known->members))
        since_us = MAX(since_us, known->asked_us + 1);
    return MAX(since_us, entry->changed_us);
}

Membership *channels_get(Channels *channels, const char *key, double max_age_s, Wait wait)
{
    bool needs_members = members_matter(channels, key);
    HOLD(&channels->lock);
    Entry *entry = entry_of(channels, key);
    int64_t since_us = oldest_usable_us(entry, max_age_s, needs_members);
    while (!entry->known || entry->known->asked_us < since_us) {
        want(channels, key, entry, since_us);
        /* Counted from when Slack fell silent, so that a turn's calls do not each wait anew. */
        Wait within = {MIN(wait.deadline_us, entry->waiting_us + SECONDS(ANSWER_WAIT_S)), wait.cancel};
        if (wait_condition(&channels->answered, &channels->lock, within, NULL))
            continue;
        GError *problem = NULL;
        fail(&problem, ERROR_TIMED_OUT, "it has not answered in time" NEXT_STEP "Ask again in a minute.");
        return membership_failed(problem);
    }
    int64_t due_us = g_get_monotonic_time() - SECONDS(RENEW_AFTER_S);
    if (entry->known->asked_us < due_us)
        want(channels, key, entry, due_us);
    return membership_ref(entry->known);
}
