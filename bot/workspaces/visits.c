/* Doing something to every running sandbox, so that a host which has fallen silent holds up no other. */
#include "base/lock.h"
#include "bot/workspaces/internal.h"

/* Then the caller goes on, and a slow host's share is finished without it. */
enum { REMOTE_WAIT_S = 5 };

struct Visits {
    WorkQueue *queue;
    pthread_mutex_t lock;
    pthread_cond_t finished;
    GHashTable *unfinished; /* of HostVisit, by its key on the queue */
    unsigned serial;
};

/* One host's share of a visit. */
typedef struct {
    WorkspaceVisit visit;
    void *data;
    GArray *workspaces; /* of WorkspaceRef */
} HostVisit;

static void host_visit_free(void *data)
{
    HostVisit *share = data;
    g_array_unref(share->workspaces);
    g_free(share);
}

static void visit_each(const HostVisit *share)
{
    for (guint i = 0; share && i < share->workspaces->len; i++)
        share->visit(share->data, &g_array_index(share->workspaces, WorkspaceRef, i));
}

static const HostVisit *find(Visits *visits, const char *key)
{
    HOLD(&visits->lock);
    return g_hash_table_lookup(visits->unfinished, key);
}

static double run(void *data, const WorkItem *item)
{
    Visits *visits = data;
    visit_each(find(visits, item->key));
    HOLD(&visits->lock);
    g_hash_table_remove(visits->unfinished, item->key);
    pthread_cond_broadcast(&visits->finished);
    return WORK_DONE;
}

Visits *visits_new(void)
{
    Visits *visits = g_new(Visits, 1);
    *visits = (Visits){.queue = work_queue_new(&(WorkQueueOptions){.work = run, .data = visits}),
                       .lock = PTHREAD_MUTEX_INITIALIZER,
                       .finished = PTHREAD_COND_INITIALIZER,
                       .unfinished = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, host_visit_free)};
    return visits;
}

bool visits_start(Visits *visits, GError **error)
{
    return work_queue_start(visits->queue, error);
}

void visits_free(Visits *visits)
{
    work_queue_free(visits->queue);
    g_hash_table_unref(visits->unfinished);
    g_free(visits);
}

/* The shares by Host. NULL stands for this machine, and for workspaces that have no host yet. */
static GHashTable *group_by_host(Slots *slots, WorkspaceVisit visit, void *data)
{
    g_autoptr(GArray) placed = slots_list_placed(slots);
    GHashTable *shares = g_hash_table_new_full(NULL, NULL, NULL, host_visit_free);
    for (guint i = 0; i < placed->len; i++) {
        const SlotState *state = &g_array_index(placed, SlotState, i);
        Host *host = state->location.host && !host_is_local(state->location.host) ? state->location.host : NULL;
        HostVisit *share = g_hash_table_lookup(shares, host);
        if (!share) {
            share =
                g_memdup2(&(HostVisit){visit, data, g_array_new(FALSE, FALSE, sizeof(WorkspaceRef))}, sizeof *share);
            g_hash_table_insert(shares, host, share);
        }
        g_array_append_val(share->workspaces, state->workspace);
    }
    return shares;
}

/* Takes the other machines' shares, and returns their keys. */
static GPtrArray *queue_remote(Visits *visits, GHashTable *shares)
{
    GPtrArray *keys = g_ptr_array_new_with_free_func(g_free);
    HOLD(&visits->lock);
    GHashTableIter iterator;
    g_hash_table_iter_init(&iterator, shares);
    for (void *host, *share; g_hash_table_iter_next(&iterator, &host, &share);) {
        if (!host)
            continue;
        char *key = g_strdup_printf("%s %u", host_name(host), visits->serial++);
        g_hash_table_iter_steal(&iterator);
        g_hash_table_insert(visits->unfinished, key, share);
        g_ptr_array_add(keys, g_strdup(key));
        work_queue_add(visits->queue, key);
    }
    return keys;
}

void visits_run(Visits *visits, Slots *slots, WorkspaceVisit visit, void *visit_data)
{
    g_autoptr(GHashTable) shares = group_by_host(slots, visit, visit_data);
    g_autoptr(GPtrArray) keys = queue_remote(visits, shares);
    Wait wait = wait_seconds(REMOTE_WAIT_S, NULL);
    visit_each(g_hash_table_lookup(shares, NULL));

    HOLD(&visits->lock);
    for (guint i = 0; i < keys->len; i++)
        while (g_hash_table_contains(visits->unfinished, keys->pdata[i]) &&
               wait_condition(&visits->finished, &visits->lock, wait, NULL))
            continue;
}

void workspaces_visit_awake(Workspaces *workspaces, WorkspaceVisit visit, void *visit_data)
{
    visits_run(workspaces->visits, workspaces->slots, visit, visit_data);
}
