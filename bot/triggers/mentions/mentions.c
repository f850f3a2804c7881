#include "bot/triggers/mentions/mentions.h"

#include "base/lock.h"
#include "base/log.h"
#include "base/work_queue.h"
#include "bot/store/forge_repos.h"
#include "bot/store/history.h"
#include "bot/triggers/mentions/poll.h"
#include "bot/triggers/mentions/text.h"
#include "bot/triggers/mentions/visit.h"

enum {
    VISIT_TIMEOUT_S = 120,
    MAX_THREADS = 16, /* so many repositories can hang before another's poll has to wait */
    LIVELY_MS = 15 * 60 * 1000,
    MAX_DOUBLINGS = 10,
    FAILURES_WORTH_TELLING = 3,
    ANSWER_RETRY_S = 3,
};

/* A round of polls takes at least this long for each quiet repository, which bounds what they cost together. */
#define SECONDS_FOR_EACH 0.3

#define OWED "owed"
#define PLAN "plan"

typedef struct {
    ForgeCursor cursor; /* only its poll touches this */
    int64_t polled_ms, lively_ms;
    unsigned failures;
    GError *problem;
} Watch;

struct Mentions {
    Triggers *triggers;
    WorkQueue *polling;   /* by repository */
    WorkQueue *answering; /* by mention */
    WorkQueue *chores;    /* OWED and PLAN */
    atomic_bool has_whole_owner;
    atomic_uint count; /* of `wanted` */

    pthread_mutex_t lock; /* for the rest; taken before the store's */
    json_t *wanted;       /* the agent for each repository, by its name in lower case */
    GHashTable *watches;  /* by the same name. Only a repository's own poll removes its Watch. */
};

static void watch_free(void *data)
{
    Watch *watch = data;
    forge_cursor_clear(&watch->cursor);
    g_clear_error(&watch->problem);
    g_free(watch);
}

static double least_interval_s(const Mentions *mentions)
{
    return (double)setting_number(mentions->triggers->config, SETTING_pull_poll_s);
}

static double within_intervals(const Mentions *mentions, double seconds)
{
    double most_s = (double)setting_number(mentions->triggers->config, SETTING_pull_poll_max_s);
    return MAX(MIN(seconds, most_s), least_interval_s(mentions));
}

static double quiet_interval_s(const Mentions *mentions)
{
    return within_intervals(mentions, mentions->count * SECONDS_FOR_EACH);
}

/* Of several agents that may write there, the default one answers, or else the first. */
static void want(json_t *wanted, const GrantRule *grant, const char *repo)
{
    g_autofree char *name = g_ascii_strdown(repo, -1);
    if (!json_object_get(wanted, name) || g_str_equal(grant->agent, DEFAULT_AGENT))
        json_object_set_new(wanted, name, json_text(grant->agent));
}

/* An owner may have thousands of repositories, so of those only the ones that Thimble has worked in are polled. */
static json_t *list_wanted(Mentions *mentions, GError **error)
{
    g_autoptr(Rules) rules = rules_get(mentions->triggers->config);
    json_auto_t *wanted = json_object();
    g_auto(GStrv) known = NULL;
    for (guint i = 0; i < rules->grants->len && setting_switch(mentions->triggers->config, SETTING_forge_mentions);
         i++) {
        const GrantRule *grant = grant_at(rules->grants, i);
        if (!grant->write || grant->url)
            continue;
        if (!grant_is_whole_owner(grant->repo)) {
            want(wanted, grant, grant->repo);
            continue;
        }
        if (!known && !(known = known_repo_names(mentions->triggers->store, error)))
            return NULL;
        for (char **repo = known; *repo; repo++)
            if (grant_rule(rules, grant->agent, *repo) == grant)
                want(wanted, grant, *repo);
    }
    mentions->has_whole_owner = known != NULL;
    return json_steal(&wanted);
}

/* The polls are spread over the interval. */
static bool plan(Mentions *mentions, GError **error)
{
    HOLD(&mentions->lock);
    json_auto_t *wanted = list_wanted(mentions, error);
    if (!wanted || !mention_watches_set(mentions->triggers->store, wanted, now_ms() / 1000, error))
        return false;
    json_decref(mentions->wanted);
    mentions->wanted = json_incref(wanted);
    mentions->count = (unsigned)json_object_size(wanted);
    double interval_s = quiet_interval_s(mentions), place = 0;
    for (void *each = json_object_iter(wanted); each; each = json_object_iter_next(wanted, each)) {
        const char *repo = json_object_iter_key(each);
        bool is_new = !g_hash_table_contains(mentions->watches, repo);
        if (is_new)
            g_hash_table_insert(mentions->watches, g_strdup(repo), g_new0(Watch, 1));
        work_queue_add_after(mentions->polling, repo, interval_s * (is_new ? ++place / mentions->count : 1));
    }
    return true;
}

/* Returns NULL, and forgets the watch, if it is no longer wanted. */
static Watch *find_watch(Mentions *mentions, const char *repo, char **agent)
{
    HOLD(&mentions->lock);
    if (!(*agent = g_strdup(json_get_text(mentions->wanted, repo, NULL))))
        g_hash_table_remove(mentions->watches, repo);
    return g_hash_table_lookup(mentions->watches, repo);
}

/* Returns the seconds until the next poll. */
static double note_poll(Mentions *mentions, Watch *watch, bool had_news, const GError *problem)
{
    HOLD(&mentions->lock);
    g_clear_error(&watch->problem);
    watch->problem = problem ? g_error_copy(problem) : NULL;
    watch->failures = problem && !error_is(problem, ERROR_PAUSED) ? watch->failures + 1 : 0;
    watch->polled_ms = problem ? watch->polled_ms : now_ms();
    watch->lively_ms = had_news ? now_ms() : watch->lively_ms;
    double usual_s = now_ms() - watch->lively_ms < LIVELY_MS ? least_interval_s(mentions) : quiet_interval_s(mentions);
    return within_intervals(mentions, usual_s * (1 << MIN(watch->failures, MAX_DOUBLINGS)));
}

static double poll_repository(void *data, const WorkItem *item)
{
    Mentions *mentions = data;
    g_autofree char *agent = NULL;
    Watch *watch = find_watch(mentions, item->key, &agent);
    if (!watch)
        return WORK_DONE;
    bool had_news = false;
    g_autoptr(GError) problem = NULL;
    Wait wait = wait_seconds(VISIT_TIMEOUT_S, item->cancel);
    bool polled = mentions_poll(mentions->triggers, agent, item->key, &watch->cursor, &had_news, wait, &problem);
    if (had_news)
        work_queue_add(mentions->chores, OWED);
    double next_s = note_poll(mentions, watch, had_news, problem);
    if (!polled && watch->failures == FAILURES_WORTH_TELLING && !cancel_is_triggered(item->cancel)) {
        log_warn("looking for mentions in %s: %s", item->key, problem->message);
        history_record(mentions->triggers->store,
                       &(HistoryEntry){0, THIMBLE, "mention.poll", item->key, .refusal = problem});
    }
    return next_s;
}

static double answer(void *data, const WorkItem *item)
{
    Mentions *mentions = data;
    bool found = false;
    g_autoptr(GError) error = NULL;
    if (mention_answer(mentions->triggers, work_item_id(item), &found, wait_seconds(VISIT_TIMEOUT_S, item->cancel),
                       &error))
        return found ? 0 : WORK_DONE;
    if (error_is(error, ERROR_PAUSED) || cancel_is_triggered(item->cancel))
        return WORK_DONE;
    log_warn("answering a mention will be tried again: %s", error->message);
    return WORK_FAILED;
}

/* A comment whose request timed out needs time to show, or it would be written again. */
static double pause_before_retry(void *unused G_GNUC_UNUSED, unsigned failures)
{
    return work_backoff(ANSWER_RETRY_S, failures);
}

static double do_chore(void *data, const WorkItem *item)
{
    Mentions *mentions = data;
    g_autoptr(GError) error = NULL;
    bool plans = g_str_equal(item->key, PLAN);
    g_autoptr(GArray) owed = plans ? NULL : mentions_owed(mentions->triggers->store, &error);
    for (guint i = 0; owed && i < owed->len; i++)
        work_queue_add(mentions->answering, WORK_KEY(g_array_index(owed, int64_t, i)));
    if (plans ? plan(mentions, &error) : owed != NULL)
        return WORK_DONE;
    log_warn("following mentions will be tried again: %s", error->message);
    return WORK_FAILED;
}

/* A thread may have opened a repository that a grant of a whole owner covers. */
static void on_news(void *data, int64_t thread)
{
    Mentions *mentions = data;
    if (thread && mentions->count > 0)
        work_queue_add(mentions->chores, OWED);
    if (thread && mentions->has_whole_owner)
        work_queue_add(mentions->chores, PLAN);
}

/* At once, so that a watch begins with its grant, even if the service is not running. */
static void on_rules(void *data)
{
    Mentions *mentions = data;
    if (!plan(mentions, NULL))
        work_queue_add(mentions->chores, PLAN);
    work_queue_add(mentions->chores, OWED);
}

Mentions *mentions_new(Triggers *triggers)
{
    Mentions *mentions = g_new(Mentions, 1);
    *mentions = (Mentions){
        .triggers = triggers,
        .polling = work_queue_new(&(WorkQueueOptions){poll_repository, mentions, .max_threads = MAX_THREADS}),
        .answering =
            work_queue_new(&(WorkQueueOptions){answer, mentions, MAX_THREADS, .retry_pause = pause_before_retry}),
        .chores = work_queue_new(&(WorkQueueOptions){do_chore, mentions, .max_threads = 1}),
        .lock = PTHREAD_MUTEX_INITIALIZER,
        .watches = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, watch_free)};
    conversations_watch(triggers->conversations, on_news, mentions);
    rules_watch(triggers->config, on_rules, mentions);
    return mentions;
}

bool mentions_start(Mentions *mentions, GError **error)
{
    on_rules(mentions);
    return work_queue_start(mentions->answering, error) && work_queue_start(mentions->polling, error) &&
           work_queue_start(mentions->chores, error);
}

void mentions_stop(Mentions *mentions)
{
    work_queue_stop(mentions->chores, NULL);
    work_queue_stop(mentions->polling, NULL);
    work_queue_stop(mentions->answering, NULL);
}

void mentions_free(Mentions *mentions)
{
    mentions_stop(mentions);
    work_queue_free(mentions->chores);
    work_queue_free(mentions->polling);
    work_queue_free(mentions->answering);
    g_hash_table_unref(mentions->watches);
    json_decref(mentions->wanted);
    g_free(mentions);
}

static json_t *describe_row(const Rules *rules, const char *repo, const char *agent, const char *state,
                            const Watch *watch)
{
    return json_pack("{s:s, s:s, s:s?, s:s, s:o?, s:o?}", "repo", repo, "agent", agent, "channel",
                     mention_channel(rules_agent(rules, agent)), "state", state, "polled_ms",
                     watch && watch->polled_ms ? json_integer(watch->polled_ms) : NULL, "problem",
                     watch && watch->problem ? error_to_json(watch->problem) : NULL);
}

static const char *why_unwatched(Config *config, const GrantRule *grant)
{
    if (!setting_switch(config, SETTING_forge_mentions))
        return "off";
    return grant->url ? "no forge" : !grant->write ? "read only" : "once opened";
}

static json_t *describe_repositories(Mentions *mentions)
{
    g_autoptr(Rules) rules = rules_get(mentions->triggers->config);
    json_t *rows = json_array(), *agent = NULL;
    const char *repo = NULL;
    HOLD(&mentions->lock);
    json_object_foreach (mentions->wanted, repo, agent)
        json_array_append_new(rows, describe_row(rules, repo, json_string_value(agent), "watched",
                                                 g_hash_table_lookup(mentions->watches, repo)));
    for (guint i = 0; i < rules->grants->len; i++) {
        const GrantRule *grant = grant_at(rules->grants, i);
        g_autofree char *name = g_ascii_strdown(grant->repo, -1);
        if (!json_object_get(mentions->wanted, name))
            json_array_append_new(rows, describe_row(rules, grant->repo, grant->agent,
                                                     why_unwatched(mentions->triggers->config, grant), NULL));
    }
    return rows;
}

json_t *mentions_describe(Mentions *mentions, int64_t limit, GError **error)
{
    g_autoptr(GPtrArray) latest =
        plan(mentions, error) ? mentions_latest(mentions->triggers->store, limit, error) : NULL;
    return latest ? json_pack("{s:o, s:o}", "repositories", describe_repositories(mentions), "mentions",
                              rows_to_json(latest))
                  : NULL;
}

bool mentions_claim_review(Config *config, Forge *forge, const ForgeReview *review, const GPtrArray *comments,
                           bool *claimed, Wait wait, GError **error)
{
    json_auto_t *own = forge_identity(forge, wait, error);
    const char *login = json_get_text(own, "login", "");
    bool is_own = g_ascii_strcasecmp(review->author, login) == 0;
    bool may_mention =
        !is_own && !g_str_has_suffix(review->author, "[bot]") && setting_switch(config, SETTING_forge_mentions);
    *claimed = false;
    for (guint i = 0; own && i <= comments->len; i++) {
        const char *body = i < comments->len ? ((const ForgeComment *)comments->pdata[i])->body : review->body;
        g_autofree char *request = may_mention ? mention_request(body, login) : NULL;
        *claimed |= request || (is_own && g_str_has_prefix(body, ANSWER_MARK));
    }
    return own != NULL;
}
