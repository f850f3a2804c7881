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
#include "bot/agent/state.h"
#include "bot/config/config.h"
#include "bot/conversation/posts.h"
#include "bot/policy/authorize.h"
#include "bot/repos/coding.h"
#include "bot/store/outage.h"
#include "bot/workspaces/workspaces.h"

enum { RETRY_S = 3 };

/* A thread that has work. Its task runs its turns in order, and ends when there is none left. */
typedef struct {
    Agent *agent;
    Thread *thread;
    Cancel *cancel; /* the running turn's, or NULL */
} Queue;

static void retire(Agent *agent, Queue *queue)
{
    g_hash_table_remove(agent->queues, &queue->thread->id);
    conversations_changed(queue->agent->conversations);
    row_free(queue->thread);
    g_free(queue);
    pthread_cond_broadcast(&agent->changed);
}

/* Under the lock, so that a message or a stop cannot slip between looking for work and acting on what was found.
 * JSON null means that the queue has been freed. */
static json_t *take_turn(Queue *queue, GError **error)
{
    Agent *agent = queue->agent;
    HOLD(&agent->lock);
    g_clear_pointer(&queue->cancel, cancel_unref);
    json_t *row = agent->draining ? json_null() : runner_next_turn(queue->agent, queue->thread->id, error);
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
        Cancel *closing = queue->agent->closing;
        if (row)
            runner_run(queue->agent, queue->thread, row, queue->cancel, &error);
        if (!error || cancel_is_triggered(closing))
            continue;
        log_error("thread %" PRId64 " will try again in %d s: %s", queue->thread->id, RETRY_S, error->message);
        if (wait_sleep(RETRY_S, wait_forever(closing), NULL))
            store_await_writable(queue->agent->store, wait_forever(closing));
    }
}

bool agent_wake(Agent *agent, int64_t thread_id, GError **error)
{
    HOLD(&agent->lock);
    if (agent->draining || g_hash_table_contains(agent->queues, &thread_id))
        return true;
    Thread *thread = thread_get(agent->store, thread_id, error);
    if (!thread)
        return false;
    Queue *queue = g_new(Queue, 1);
    *queue = (Queue){.agent = agent, .thread = thread};
    g_hash_table_insert(agent->queues, &thread->id, queue);
    if (task_detach(run_queue, queue, error))
        return true;
    retire(agent, queue);
    return false;
}

bool agent_is_busy(Agent *agent, int64_t thread)
{
    HOLD(&agent->lock);
    return g_hash_table_contains(agent->queues, &thread);
}

/* SQL for a row of `messages` that both arrived and was sent before the `stop` whose id is ?2. */
#define PRECEDES_STOP \
    "EXISTS (SELECT 1 FROM messages AS stop WHERE stop.id = ?2 AND messages.id < stop.id" \
    " AND NOT " KEY_IS_LATER("messages.key", "stop.key") ")"

bool agent_stop(Agent *agent, const Thread *thread, int64_t stop_message, const GError *reason, Stopped *stopped,
                GError **error)
{
    json_auto_t *why = error_to_json(reason);
    HOLD(&agent->lock);
    const Queue *queue = g_hash_table_lookup(agent->queues, &thread->id);
    g_autoptr(Transaction) transaction = store_begin(agent->store, error);
    json_auto_t *turns =
        transaction
            ? store_rows(
                  agent->store, error,
                  "UPDATE turns SET stop = coalesce(stop, ?3) WHERE thread = ?1 AND outcome IS NULL AND (?2 = 0 OR"
                  " EXISTS (SELECT 1 FROM messages WHERE id = turns.message AND " PRECEDES_STOP ")) RETURNING id",
                  sql_int(thread->id), sql_int(stop_message), sql_json(why))
            : NULL;
    json_auto_t *dropped =
        turns ? store_rows(agent->store, error,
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

static json_t *active_threads(Agent *agent)
{
    json_t *ids = json_array();
    HOLD(&agent->lock);
    GHashTableIter queues;
    g_hash_table_iter_init(&queues, agent->queues);
    for (void *id; g_hash_table_iter_next(&queues, &id, NULL);)
        json_array_append_new(ids, json_integer(*(int64_t *)id));
    return ids;
}

static bool may_go_on(Agent *agent, const WorkspaceRef *workspace, GError **reason)
{
    return coding_may_keep(agent->repos, workspace, reason);
}

static void sleep_if_forbidden(void *data, const WorkspaceRef *workspace)
{
    Agent *agent = data;
    if (!may_go_on(agent, workspace, NULL))
        workspace_sleep(agent->workspaces, workspace);
}

static void enforce_rules(void *data)
{
    Agent *agent = data;
    conversations_changed(agent->conversations);
    json_auto_t *ids = active_threads(agent);
    for (size_t i = 0; i < json_array_size(ids); i++) {
        g_autoptr(Thread) thread = thread_get(agent->store, json_integer_value(json_array_get(ids, i)), NULL);
        g_autoptr(GError) reason = NULL;
        if (!thread || may_go_on(agent, &thread->workspace, &reason))
            continue;
        g_autoptr(GError) error = NULL;
        if (!agent_stop(agent, thread, 0, reason, NULL, &error))
            log_error("stopping thread %" PRId64 ": %s", thread->id, error->message);
    }
    workspaces_visit_awake(agent->workspaces, sleep_if_forbidden, agent);
}

Agent *agent_new(const AgentParts *parts)
{
    Tools *tools = parts->tools;
    Agent *agent = g_new(Agent, 1);
    *agent = (Agent){.store = tools->store,
                     .config = tools->config,
                     .connections = parts->connections,
                     .conversations = tools->conversations,
                     .workspaces = tools->workspaces,
                     .repos = tools->repos,
                     .spares = parts->spares,
                     .receipts = parts->receipts,
                     .skills = tools->skills,
                     .pulls = tools->pulls,
                     .tools = tools,
                     .page_url = parts->page_url,
                     .model_line = line_new(),
                     .lock = PTHREAD_MUTEX_INITIALIZER,
                     .changed = PTHREAD_COND_INITIALIZER,
                     .queues = g_hash_table_new(g_int64_hash, g_int64_equal),
                     .closing = cancel_new()};
    rules_watch(agent->config, enforce_rules, agent);
    return agent;
}

bool agent_resume(Agent *agent, GError **error)
{
    /* Instant ones first: a stop that was acknowledged must reach its turn before that runs again. */
    json_auto_t *instants = store_rows(agent->store, error,
                                       "SELECT * FROM messages WHERE state != 'read' AND kind = 'instant'"
                                       " ORDER BY thread, id");
    for (size_t i = 0; i < json_array_size(instants); i++) {
        const json_t *message = json_array_get(instants, i);
        g_autoptr(Thread) thread = thread_get(agent->store, json_get_int(message, "thread", 0), error);
        if (!thread || !instant_handle(agent, thread, message, error))
            return false;
    }
    json_auto_t *threads = instants ? store_rows(agent->store, error,
                                                 "SELECT thread FROM turns WHERE outcome IS NULL UNION SELECT thread"
                                                 " FROM messages WHERE state != 'read' AND state = 'waiting'")
                                    : NULL;
    for (size_t i = 0; i < json_array_size(threads); i++)
        if (!agent_wake(agent, json_get_int(json_array_get(threads, i), "thread", 0), error))
            return false;
    return threads != NULL;
}

int64_t agent_drain(Agent *agent)
{
    HOLD(&agent->lock);
    if (!agent->drain_began_ms)
        agent->drain_began_ms = now_ms();
    agent->draining = true;
    conversations_changed(agent->conversations);
    return agent->drain_began_ms;
}

bool agent_is_draining(Agent *agent)
{
    HOLD(&agent->lock);
    return agent->draining;
}

unsigned agent_count_busy(Agent *agent)
{
    HOLD(&agent->lock);
    return g_hash_table_size(agent->queues);
}

void agent_suspend(Agent *agent)
{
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

void agent_close(Agent *agent)
{
    agent_suspend(agent);
    g_hash_table_unref(agent->queues);
    cancel_unref(agent->closing);
    line_free(agent->model_line);
    g_free(agent);
}
