#include "base/work_queue.h"

#include <string.h>

#include "base/lock.h"
#include "base/task.h"

enum { MAX_DOUBLINGS = 6, THREAD_RETRY_US = 100000 };

typedef struct {
    char *key;
    int64_t due_us; /* while it runs: when it was asked for again, or INT64_MAX */
    uint64_t order; /* among those due at the same time */
    unsigned failures;
    Cancel *running; /* or NULL */
} Entry;

struct WorkQueue {
    WorkQueueOptions options;
    GTree *entries; /* by key */
    GTree *waiting; /* those that are not running, soonest first */
    unsigned threads;
    bool started;
};

/* One timer serves every queue, and runs while any is started. One lock guards them all: nothing slow is done under it.
 */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t schedule_changed = PTHREAD_COND_INITIALIZER, thread_ended = PTHREAD_COND_INITIALIZER;
static GSList *started_queues;
static bool timer_is_running;
static uint64_t next_order;

const char *work_key_format(char key[static WORK_KEY_SIZE], int64_t id)
{
    g_snprintf(key, WORK_KEY_SIZE, "%" G_GINT64_FORMAT, id);
    return key;
}

int64_t work_item_id(const WorkItem *item)
{
    return g_ascii_strtoll(item->key, NULL, 10);
}

double work_backoff(double first_s, unsigned failures)
{
    unsigned doublings = MIN(failures > 0 ? failures - 1 : 0, MAX_DOUBLINGS);
    return first_s * (1 << doublings) * g_random_double_range(1, 1.25);
}

static int compare_due(const void *a, const void *b)
{
    const Entry *left = a, *right = b;
    if (left->due_us != right->due_us)
        return left->due_us < right->due_us ? -1 : 1;
    return (left->order > right->order) - (left->order < right->order);
}

static int compare_keys(const void *a, const void *b, void *unused G_GNUC_UNUSED)
{
    return strcmp(a, b);
}

WorkQueue *work_queue_new(const WorkQueueOptions *options)
{
    WorkQueue *queue = g_new(WorkQueue, 1);
    *queue = (WorkQueue){.options = *options,
                         .entries = g_tree_new_full(compare_keys, NULL, g_free, g_free),
                         .waiting = g_tree_new(compare_due)};
    return queue;
}

static void schedule(WorkQueue *queue, Entry *entry, int64_t due_us)
{
    g_tree_remove(queue->waiting, entry);
    entry->due_us = due_us;
    entry->order = next_order++;
    g_tree_insert(queue->waiting, entry, entry);
}

static Entry *soonest(const WorkQueue *queue)
{
    GTreeNode *first = queue->started ? g_tree_node_first(queue->waiting) : NULL;
    return first ? g_tree_node_key(first) : NULL;
}

static Entry *claim_due(WorkQueue *queue)
{
    Entry *entry = soonest(queue);
    if (!entry || entry->due_us > g_get_monotonic_time())
        return NULL;
    g_tree_remove(queue->waiting, entry);
    entry->running = cancel_new();
    entry->due_us = INT64_MAX;
    return entry;
}

/* `pause_s` is negative if the work asked for no further run. */
static void release(WorkQueue *queue, Entry *entry, bool failed, double pause_s)
{
    g_clear_pointer(&entry->running, cancel_unref);
    entry->failures = failed ? entry->failures + 1 : 0;
    int64_t due_us = pause_s < 0 ? INT64_MAX : wait_seconds(pause_s, NULL).deadline_us;
    if (!failed)
        due_us = MIN(due_us, entry->due_us);
    if (due_us == INT64_MAX)
        g_tree_remove(queue->entries, entry->key);
    else
        schedule(queue, entry, due_us);
}

static double pause_after(const WorkQueueOptions *options, unsigned failures)
{
    return options->retry_pause ? options->retry_pause(options->retry_data, failures) : work_backoff(1, failures);
}

typedef struct {
    WorkQueue *queue;
    Entry *first;
} Assignment;

static void dispatch(WorkQueue *queue);

static void serve(void *data)
{
    g_autofree Assignment *assignment = data;
    WorkQueue *queue = assignment->queue;
    for (Entry *entry = assignment->first; entry;) {
        double result =
            queue->options.work(queue->options.data, &(WorkItem){entry->key, entry->failures, entry->running});
        bool failed = result <= WORK_FAILED;
        double pause_s = failed ? pause_after(&queue->options, entry->failures + 1) : result;
        HOLD(&lock);
        release(queue, entry, failed, pause_s);
        entry = claim_due(queue);
        queue->threads -= !entry;
        dispatch(queue);
        pthread_cond_broadcast(&thread_ended);
    }
}

static bool has_room(const WorkQueue *queue)
{
    return queue->options.max_threads == 0 || queue->threads < queue->options.max_threads;
}

static void start_due(WorkQueue *queue)
{
    for (Entry *entry; has_room(queue) && (entry = claim_due(queue)); queue->threads++) {
        Assignment *assignment = g_memdup2(&(Assignment){queue, entry}, sizeof *assignment);
        if (task_detach(serve, assignment, NULL))
            continue;
        g_free(assignment);
        g_clear_pointer(&entry->running, cancel_unref);
        schedule(queue, entry, g_get_monotonic_time() + THREAD_RETRY_US);
        return;
    }
}

static void dispatch(WorkQueue *queue)
{
    start_due(queue);
    if (soonest(queue) && has_room(queue))
        pthread_cond_signal(&schedule_changed);
}

static void run_timer(void *unused G_GNUC_UNUSED)
{
    HOLD(&lock);
    while (started_queues) {
        Wait next = wait_forever(NULL);
        for (GSList *link = started_queues; link; link = link->next) {
            start_due(link->data);
            const Entry *entry = has_room(link->data) ? soonest(link->data) : NULL;
            next.deadline_us = MIN(next.deadline_us, entry ? entry->due_us : INT64_MAX);
        }
        wait_condition(&schedule_changed, &lock, next, NULL);
    }
    timer_is_running = false;
}

bool work_queue_start(WorkQueue *queue, GError **error)
{
    HOLD(&lock);
    if (!timer_is_running && !task_detach(run_timer, NULL, error))
        return false;
    timer_is_running = true;
    if (!queue->started)
        started_queues = g_slist_prepend(started_queues, queue);
    queue->started = true;
    dispatch(queue);
    return true;
}

static gboolean cancel_entry(void *key G_GNUC_UNUSED, void *value, void *reason)
{
    const Entry *entry = value;
    if (entry && entry->running)
        cancel_trigger(entry->running, reason);
    return FALSE;
}

void work_queue_stop(WorkQueue *queue, const GError *reason)
{
    HOLD(&lock);
    queue->started = false;
    started_queues = g_slist_remove(started_queues, queue);
    pthread_cond_signal(&schedule_changed);
    g_tree_foreach(queue->entries, cancel_entry, (void *)reason);
    while (queue->threads > 0)
        pthread_cond_wait(&thread_ended, &lock);
}

void work_queue_free(WorkQueue *queue)
{
    if (!queue)
        return;
    work_queue_stop(queue, NULL);
    g_tree_unref(queue->waiting);
    g_tree_unref(queue->entries);
    g_free(queue);
}

void work_queue_add_after(WorkQueue *queue, const char *key, double seconds)
{
    int64_t due_us = wait_seconds(seconds, NULL).deadline_us;
    HOLD(&lock);
    Entry *entry = g_tree_lookup(queue->entries, key);
    if (!entry) {
        entry = g_memdup2(&(Entry){.key = g_strdup(key), .due_us = INT64_MAX}, sizeof *entry);
        g_tree_insert(queue->entries, entry->key, entry);
    }
    if (entry->running)
        entry->due_us = MIN(entry->due_us, due_us);
    else if (entry->failures == 0 && due_us < entry->due_us)
        schedule(queue, entry, due_us);
    dispatch(queue);
}

void work_queue_add(WorkQueue *queue, const char *key)
{
    work_queue_add_after(queue, key, 0);
}

void work_queue_cancel(WorkQueue *queue, const char *key, const GError *reason)
{
    HOLD(&lock);
    cancel_entry(NULL, g_tree_lookup(queue->entries, key), (void *)reason);
}

bool work_queue_has(WorkQueue *queue, const char *key)
{
    HOLD(&lock);
    return g_tree_lookup(queue->entries, key) != NULL;
}

unsigned work_queue_size(WorkQueue *queue)
{
    HOLD(&lock);
    return (unsigned)g_tree_nnodes(queue->entries);
}
