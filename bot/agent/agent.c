/* Which threads have a turn running, and starting and stopping those. */
#include "bot/agent/agent.h"

#include <inttypes.h>

#include "base/error.h"
#include "base/json.h"
#include "base/lock.h"
#include "base/log.h"
#include "base/task.h"
#include "bot/agent/instant.h"
#include "bot/agent/line.h"
#include "bot/agent/runner.h"
#include "bot/config/access.h"
#include "bot/config/rules.h"
#include "bot/conversation/posts.h"
#include "bot/store/outage.h"
#include "bot/tools/coding.h"
#include "bot/workspaces/workspaces.h"

enum { RETRY_S = 3 };

struct Agent {
    pthread_mutex_t lock; /* taken before the store's */
    pthread_cond_t changed;
    GHashTable *queues; /* thread id to Queue */
    bool draining;
    int64_t drain_began_ms;
    Cancel *closing;
};

/* A thread that has work. Its task runs its turns in order, and ends when there is none left. */
typedef struct {
    Bot *bot;
    Thread *thread;
    Cancel *cancel; /* the running turn's, or NULL */
} Queue;

static void retire(Agent *agent, Queue *queue)
{
    g_hash_table_remove(agent->queues, &queue->thread->id);
    conversations_changed(queue->bot);
    thread_free(queue->thread);
    g_free(queue);
    pthread_cond_broadcast(&agent->changed);
}

/* Under the lock, so that a message or a stop cannot slip between looking for work and acting on what was found.
 * JSON null means that the queue has been freed. */
static json_t *take_turn(Queue *queue, GError **error)
{
    Agent *agent = queue->bot->agent;
    HOLD(&agent->lock);
    g_clear_pointer(&queue->cancel, cancel_unref);
    json_t *row = agent->draining ? json_null() : runner_next_turn(queue->bot, queue->thread->id, error);
    if (json_is_null(row))
        retire(agent, queue);
    else if (row)
        queue->cancel = cancel_new();
    return row;
}

static void run_queue(void *data)
{
    Queue *queue = data;
    for (;;) {
        g_autoptr(GError) error = NULL;
        json_auto_t *row = take_turn(queue, &error);
        if (json_is_null(row))
            return;
        Cancel *closing = queue->bot->agent->closing;
        if (row)
            runner_run(queue->bot, queue->thread, row, queue->cancel, &error);
        if (!error || cancel_is_triggered(closing))
            continue;
        log_error("thread %" PRId64 " will try again in %d s: %s", queue->thread->id, RETRY_S, error->message);
        if (wait_sleep(RETRY_S, wait_forever(closing), NULL))
            store_await_writable(queue->bot->store, wait_forever(closing));
    }
}

bool agent_wake(Bot *bot, int64_t thread_id, GError **error)
{
    Agent *agent = bot->agent;
    HOLD(&agent->lock);
    if (agent->draining || g_hash_table_contains(agent->queues, &thread_id))
        return true;
    Thread *thread = thread_get(bot, thread_id, error);
    if (!thread)
        return false;
    Queue *queue = g_new(Queue, 1);
    *queue = (Queue){.bot = bot, .thread = thread};
    g_hash_table_insert(agent->queues, &thread->id, queue);
    if (task_detach(run_queue, queue, error))
        return true;
    retire(agent, queue);
    return false;
}

bool agent_is_busy(Bot *bot, int64_t thread)
{
    HOLD(&bot->agent->lock);
    return g_hash_table_contains(bot->agent->queues, &thread);
}

/* SQL for a row of `messages` that both arrived and was sent before the `stop` whose id is ?2. */
#define PRECEDES_STOP \
    "EXISTS (SELECT 1 FROM messages AS stop WHERE stop.id = ?2 AND messages.id < stop.id" \
    " AND NOT " KEY_IS_LATER("messages.key", "stop.key") ")"

bool agent_stop(Bot *bot, const Thread *thread, int64_t stop_message, const GError *reason, Stopped *stopped,
                GError **error)
{
    json_auto_t *why = error_to_json(reason);
    HOLD(&bot->agent->lock);
    const Queue *queue = g_hash_table_lookup(bot->agent->queues, &thread->id);
    g_autoptr(Transaction) transaction = store_begin(bot->store, error);
    json_auto_t *turns =
        transaction
            ? store_rows(
                  bot->store, error,
                  "UPDATE turns SET stop = coalesce(stop, ?3) WHERE thread = ?1 AND outcome IS NULL AND (?2 = 0 OR"
                  " EXISTS (SELECT 1 FROM messages WHERE id = turns.message AND " PRECEDES_STOP ")) RETURNING id",
                  sql_int(thread->id), sql_int(stop_message), sql_json(why))
            : NULL;
    json_auto_t *dropped =
        turns ? store_rows(bot->store, error,
                           "UPDATE messages SET state = iif(kind = 'words', 'assigned', 'read')"
                           " WHERE thread = ?1 AND " MESSAGE_AWAITS_TURN " AND " PRECEDES_STOP " RETURNING id",
                           sql_int(thread->id), sql_int(stop_message))
              : NULL;
    /* The work ends even if the store cannot record that it was asked to. */
    if (queue && queue->cancel && (!turns || json_array_size(turns) > 0))
        cancel_trigger(queue->cancel, reason);
    if (stopped)
        *stopped = (Stopped){.turn = json_array_size(turns) > 0, .messages = json_array_size(dropped)};
    return dropped && store_commit(transaction, error);
}

static json_t *active_threads(Bot *bot)
{
    json_t *ids = workspaces_awake(bot);
    HOLD(&bot->agent->lock);
    GHashTableIter queues;
    g_hash_table_iter_init(&queues, bot->agent->queues);
    for (void *id; g_hash_table_iter_next(&queues, &id, NULL);)
        json_array_append_new(ids, json_integer(*(int64_t *)id));
    return ids;
}

static bool may_go_on(Bot *bot, const Thread *thread, GError **reason)
{
    return access_check_unpaused(bot, thread->agent, reason) && coding_check_grants(bot, thread, reason);
}

static void sleep_if_forbidden(Bot *bot, const Thread *thread)
{
    if (!may_go_on(bot, thread, NULL))
        workspace_sleep(bot, thread);
}

static void enforce_rules(Bot *bot)
{
    conversations_changed(bot);
    json_auto_t *ids = active_threads(bot);
    for (size_t i = 0; i < json_array_size(ids); i++) {
        g_autoptr(Thread) thread = thread_get(bot, json_integer_value(json_array_get(ids, i)), NULL);
        g_autoptr(GError) reason = NULL;
        if (!thread || may_go_on(bot, thread, &reason))
            continue;
        g_autoptr(GError) error = NULL;
        if (!agent_stop(bot, thread, 0, reason, NULL, &error))
            log_error("stopping thread %" PRId64 ": %s", thread->id, error->message);
    }
    workspaces_visit_awake(bot, sleep_if_forbidden);
}

void agent_open(Bot *bot)
{
    bot->agent = g_new(Agent, 1);
    *bot->agent = (Agent){.lock = PTHREAD_MUTEX_INITIALIZER,
                          .changed = PTHREAD_COND_INITIALIZER,
                          .queues = g_hash_table_new(g_int64_hash, g_int64_equal),
                          .closing = cancel_new()};
    bot->model_line = line_new();
    rules_watch(bot, enforce_rules);
}

bool agent_resume(Bot *bot, GError **error)
{
    /* Instant ones first: a stop that was acknowledged must reach its turn before that runs again. */
    json_auto_t *instants = store_rows(bot->store, error,
                                       "SELECT * FROM messages WHERE state != 'read' AND kind = 'instant'"
                                       " ORDER BY thread, id");
    for (size_t i = 0; i < json_array_size(instants); i++) {
        const json_t *message = json_array_get(instants, i);
        g_autoptr(Thread) thread = thread_get(bot, json_get_int(message, "thread", 0), error);
        if (!thread || !instant_handle(bot, thread, message, error))
            return false;
    }
    json_auto_t *threads = instants ? store_rows(bot->store, error,
                                                 "SELECT thread FROM turns WHERE outcome IS NULL UNION SELECT thread"
                                                 " FROM messages WHERE state != 'read' AND state = 'waiting'")
                                    : NULL;
    for (size_t i = 0; i < json_array_size(threads); i++)
        if (!agent_wake(bot, json_get_int(json_array_get(threads, i), "thread", 0), error))
            return false;
    return threads != NULL;
}

int64_t agent_drain(Bot *bot)
{
    Agent *agent = bot->agent;
    HOLD(&agent->lock);
    if (!agent->drain_began_ms)
        agent->drain_began_ms = now_ms();
    agent->draining = true;
    conversations_changed(bot);
    return agent->drain_began_ms;
}

bool agent_is_draining(Bot *bot)
{
    HOLD(&bot->agent->lock);
    return bot->agent->draining;
}

unsigned agent_count_busy(Bot *bot)
{
    HOLD(&bot->agent->lock);
    return g_hash_table_size(bot->agent->queues);
}

void agent_suspend(Bot *bot)
{
    Agent *agent = bot->agent;
    g_autoptr(GError) reason = NULL;
    fail(&reason, ERROR_INTERRUPTED, "Thimble is shutting down");
    HOLD(&agent->lock);
    agent->draining = true;
    cancel_trigger(agent->closing, reason);
    GHashTableIter queues;
    g_hash_table_iter_init(&queues, agent->queues);
    for (void *queue; g_hash_table_iter_next(&queues, NULL, &queue);)
        if (((Queue *)queue)->cancel)
            cancel_trigger(((Queue *)queue)->cancel, reason);
    while (g_hash_table_size(agent->queues) > 0)
        pthread_cond_wait(&agent->changed, &agent->lock);
}

void agent_close(Bot *bot)
{
    agent_suspend(bot);
    g_hash_table_unref(bot->agent->queues);
    cancel_unref(bot->agent->closing);
    g_clear_pointer(&bot->agent, g_free);
    g_clear_pointer(&bot->model_line, line_free);
}
