/* Which threads have a turn running, and starting and stopping those. */
#include "bot/agent/agent.h"

#include <inttypes.h>

#include "base/error.h"
#include "base/lock.h"
#include "base/log.h"
#include "bot/agent/instant.h"
#include "bot/agent/runner.h"
#include "bot/agent/state.h"
#include "bot/config/config.h"
#include "bot/conversation/posts.h"
#include "bot/repos/coding.h"
#include "bot/workspaces/workspaces.h"

enum { RETRY_S = 3 };

static void set_woken(Agent *agent, int64_t thread, bool woken)
{
    HOLD(&agent->lock);
    g_hash_table_insert(agent->busy, g_memdup2(&thread, sizeof thread), GINT_TO_POINTER(woken));
}

/* A thread that was woken after its look for work stays busy: the queue will run it once more. */
static void become_idle(Agent *agent, int64_t thread)
{
    HOLD(&agent->lock);
    if (!g_hash_table_lookup(agent->busy, &thread))
        g_hash_table_remove(agent->busy, &thread);
    conversations_changed(agent->conversations);
}

/* In a transaction, as agent_stop is. So a stop either is in the row that this reads, or cancels this run. */
static bool take_turn(Agent *agent, int64_t thread, TurnRow **row, TurnEvent *first, GError **error)
{
    DEFER_FLUSH();
    g_autoptr(Transaction) transaction = store_begin(agent->store, error);
    if (!transaction || agent->draining)
        return transaction != NULL;
    if (!turn_find_open(agent->store, thread, row, error))
        return false;
    *first = *row ? EVENT_RESUMED : EVENT_OPENED;
    return (*row || turn_open_next(agent->store, thread, row, error)) && store_commit(transaction, error);
}

static double run_next_turn(void *data, const WorkItem *item)
{
    Agent *agent = data;
    int64_t thread = g_ascii_strtoll(item->key, NULL, 10);
    set_woken(agent, thread, false);
    g_autoptr(GError) error = NULL;
    g_autoptr(TurnRow) row = NULL;
    TurnEvent first = EVENT_OPENED;
    if (!agent->draining && take_turn(agent, thread, &row, &first, &error) && row &&
        runner_run(agent, row, first, item->cancel, &error))
        return 0;
    if (!error) {
        become_idle(agent, thread);
        return WORK_DONE;
    }
    if (item->failures == 0)
        log_error("thread %" PRId64 " will try again every %d s: %s", thread, RETRY_S, error->message);
    return WORK_FAILED;
}

static double retry_pause(void *data G_GNUC_UNUSED, unsigned failures G_GNUC_UNUSED)
{
    return RETRY_S;
}

void agent_wake(Agent *agent, int64_t thread)
{
    if (agent->draining)
        return;
    set_woken(agent, thread, true);
    const char *key = WORK_KEY(thread);
    work_queue_add(agent->turns, key);
    /* A turn that only waits for its receipts ends when a message arrives. */
    conversations_changed(agent->conversations);
}

bool agent_is_busy(Agent *agent, int64_t thread)
{
    HOLD(&agent->lock);
    return g_hash_table_contains(agent->busy, &thread);
}

bool agent_stop(Agent *agent, int64_t thread, int64_t stop_message, const GError *reason, Stopped *stopped,
                GError **error)
{
    json_auto_t *why = error_to_json(reason);
    g_autoptr(Transaction) transaction = store_begin(agent->store, error);
    bool recorded = transaction && turn_request_stop(agent->store, thread, stop_message, why, &stopped->turn, error);
    /* Before the commit, so that the run is still that turn's. The work ends even if the store cannot record why. */
    const char *key = WORK_KEY(thread);
    if (!recorded || stopped->turn)
        work_queue_cancel(agent->turns, key, reason);
    return recorded &&
           (!stop_message || (messages_drop_before(agent->store, thread, stop_message, &stopped->messages, error) &&
                              receipts_stop_thread(agent->receipts, thread, &stopped->receipts, error))) &&
           store_commit(transaction, error);
}

static GArray *busy_threads(Agent *agent)
{
    GArray *ids = g_array_new(FALSE, FALSE, sizeof(int64_t));
    HOLD(&agent->lock);
    GHashTableIter busy;
    g_hash_table_iter_init(&busy, agent->busy);
    for (void *id; g_hash_table_iter_next(&busy, &id, NULL);)
        g_array_append_vals(ids, id, 1);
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
    g_autoptr(GArray) ids = busy_threads(agent);
    for (guint i = 0; i < ids->len; i++) {
        g_autoptr(Thread) thread = thread_get(agent->store, g_array_index(ids, int64_t, i), NULL);
        g_autoptr(GError) reason = NULL;
        if (!thread || may_go_on(agent, &thread->workspace, &reason))
            continue;
        g_autoptr(GError) error = NULL;
        if (!agent_stop(agent, thread->id, 0, reason, &(Stopped){0}, &error))
            log_error("stopping thread %" PRId64 ": %s", thread->id, error->message);
    }
    workspaces_visit_awake(agent->workspaces, sleep_if_forbidden, agent);
}

static void resume_thread(void *agent, int64_t thread)
{
    agent_wake(agent, thread);
}

Agent *agent_new(const AgentParts *parts)
{
    Tools *tools = parts->tools;
    Agent *agent = g_new(Agent, 1);
    *agent = (Agent){.store = tools->store,
                     .config = tools->config,
                     .conversations = tools->conversations,
                     .workspaces = tools->workspaces,
                     .repos = tools->repos,
                     .spares = parts->spares,
                     .receipts = parts->receipts,
                     .skills = tools->skills,
                     .pulls = tools->pulls,
                     .tools = tools,
                     .page_url = parts->page_url,
                     .loop = {.tools = tools,
                              .connections = parts->connections,
                              .receipts = parts->receipts,
                              .model_queue = model_queue_new(tools->config),
                              .facts = facts_new(tools->store, tools->config, tools->skills),
                              .draining = &agent->draining},
                     .last_starts = last_starts_new(tools->store),
                     .typed = typed_commands_new(),
                     .turns = work_queue_new(&(WorkQueueOptions){run_next_turn, agent, .retry_pause = retry_pause}),
                     .closing = cancel_new(),
                     .lock = PTHREAD_MUTEX_INITIALIZER,
                     .busy = g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, NULL)};
    rules_watch(agent->config, enforce_rules, agent);
    receipts_watch_resumes(agent->receipts, resume_thread, agent);
    return agent;
}

static bool answer_instants(Agent *agent, GError **error)
{
    g_autoptr(GPtrArray) messages = messages_unanswered_instants(agent->store, error);
    for (guint i = 0; messages && i < messages->len; i++) {
        const Message *message = messages->pdata[i];
        g_autoptr(Thread) thread = thread_get(agent->store, message->thread, error);
        if (!thread || !instant_handle(agent, thread, message, error))
            return false;
    }
    return messages != NULL;
}

bool agent_start(Agent *agent, GError **error)
{
    return work_queue_start(agent->turns, error);
}

bool agent_resume(Agent *agent, GError **error)
{
    /* Instant ones first: a stop that was acknowledged must reach its turn before that runs again. */
    if (!answer_instants(agent, error) || !last_starts_survey(agent->last_starts, error))
        return false;
    g_autoptr(GArray) threads = threads_with_work(agent->store, error);
    for (guint i = 0; threads && i < threads->len; i++)
        agent_wake(agent, g_array_index(threads, int64_t, i));
    return threads && agent_start(agent, error);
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
    return agent->draining;
}

unsigned agent_count_busy(Agent *agent)
{
    HOLD(&agent->lock);
    return g_hash_table_size(agent->busy);
}

void agent_suspend(Agent *agent)
{
    g_autoptr(GError) reason = NULL;
    fail(&reason, ERROR_INTERRUPTED, "Thimble is shutting down");
    agent->draining = true;
    cancel_trigger(agent->closing, reason);
    work_queue_stop(agent->turns, reason);
    HOLD(&agent->lock);
    g_hash_table_remove_all(agent->busy);
    conversations_changed(agent->conversations);
}

void agent_close(Agent *agent)
{
    agent_suspend(agent);
    work_queue_free(agent->turns);
    g_hash_table_unref(agent->busy);
    cancel_unref(agent->closing);
    last_starts_free(agent->last_starts);
    typed_commands_free(agent->typed);
    model_queue_free(agent->loop.model_queue);
    facts_free(agent->loop.facts);
    g_free(agent);
}

bool agent_withdraw(Agent *agent, int64_t thread, const char *key, const GError *reason, Withdrawn *withdrawn,
                    GError **error)
{
    g_autoptr(Message) message = NULL;
    g_autoptr(TurnRow) open = NULL;
    if (!message_find(agent->store, thread, key, &message, error) ||
        !turn_find_open(agent->store, thread, &open, error))
        return false;
    *withdrawn = message && open && open->message == message->id ? WITHDRAWN_TURN
                 : message && message->state == MESSAGE_WAITING  ? WITHDRAWN_MESSAGE
                                                                 : WITHDRAWN_NOTHING;
    if (*withdrawn == WITHDRAWN_TURN)
        return agent_stop(agent, thread, 0, reason, &(Stopped){0}, error);
    return *withdrawn == WITHDRAWN_NOTHING || message_mark_read(agent->store, message->id, 0, error);
}
