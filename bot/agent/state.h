/* What the files of this folder share. */
#pragma once
#include <pthread.h>
#include <stdatomic.h>

#include "base/work_queue.h"
#include "bot/agent/agent.h"
#include "bot/agent/last_start.h"
#include "bot/agent/loop.h"
#include "bot/agent/typed.h"
#include "bot/store/messages.h"

struct Agent {
    Store *store;
    Config *config;
    Conversations *conversations;
    Workspaces *workspaces;
    Repos *repos;
    Spares *spares;
    Receipts *receipts;
    Skills *skills;
    Pulls *pulls;
    Tools *tools;
    const char *page_url;
    LoopParts loop;
    LastStarts *last_starts;
    TypedCommands *typed;

    WorkQueue *turns; /* keyed by thread; each run is one turn */
    Cancel *closing;
    atomic_bool draining;

    pthread_mutex_t lock; /* never held while the store is used */
    GHashTable *busy;     /* thread id to whether it was woken since its last look for work */
    int64_t drain_began_ms;
};

enum { THREAD_MAX_TITLE = 120 };

MessageKind agent_kind_of(const char *text);

/* Makes sure that the thread's open turn and waiting messages get run. */
void agent_wake(Agent *agent, int64_t thread);

typedef struct {
    bool turn;
    int64_t messages, receipts;
} Stopped;

/* Ends, for good, the thread's turn, which itself then posts the reason. `stop_message` is 0, or the id of a `stop`:
 * then only a turn that was asked for before that ends, and the messages that wait from before it are dropped, as are
 * the thread's unfinished receipts. */
G_GNUC_WARN_UNUSED_RESULT
bool agent_stop(Agent *agent, int64_t thread, int64_t stop_message, const GError *reason, Stopped *stopped,
                GError **error);
