#include "bot/chat/slack/queue.h"

#include <string.h>

#include "base/lock.h"
#include "base/task.h"
#include "base/wait.h"
#include "bot/config/settings.h"

enum { MAX_DOUBLINGS = 6 };

typedef struct {
    char *key;
    int64_t due_us;
    unsigned failures;
    bool running, added_while_running;
} Entry;

struct WorkQueue {
    const Bot *bot;
    Work work;
    void *data;
    GPtrArray *tasks;

    pthread_mutex_t lock;
    pthread_cond_t changed;
    GPtrArray *entries;
    bool stopping;
};

double retry_pause(const Bot *bot, unsigned failures)
{
    unsigned doublings = MIN(failures > 0 ? failures - 1 : 0, MAX_DOUBLINGS);
    return (double)(setting_number(bot, SETTING_slack_retry_ms) << doublings) / 1000 * g_random_double_range(1, 1.25);
}

static void entry_free(void *data)
{
    Entry *entry = data;
    g_free(entry->key);
    g_free(entry);
}

WorkQueue *work_queue_new(const Bot *bot, Work work, void *data)
{
    WorkQueue *queue = g_new(WorkQueue, 1);
    *queue = (WorkQueue){.bot = bot,
                         .work = work,
                         .data = data,
                         .tasks = g_ptr_array_new(),
                         .lock = PTHREAD_MUTEX_INITIALIZER,
                         .changed = PTHREAD_COND_INITIALIZER,
                         .entries = g_ptr_array_new_with_free_func(entry_free)};
    return queue;
}

static gboolean has_key(const void *entry, const void *key)
{
    return strcmp(((const Entry *)entry)->key, key) == 0;
}

void work_queue_add(WorkQueue *queue, const char *key)
{
    HOLD(&queue->lock);
    unsigned index = queue->entries->len;
    if (!g_ptr_array_find_with_equal_func(queue->entries, key, has_key, &index))
        g_ptr_array_add(queue->entries, g_memdup2(&(Entry){.key = g_strdup(key), .due_us = INT64_MAX}, sizeof(Entry)));
    Entry *entry = queue->entries->pdata[index];
    entry->added_while_running = entry->running;
    if (entry->failures == 0)
        entry->due_us = MIN(entry->due_us, g_get_monotonic_time());
    pthread_cond_broadcast(&queue->changed);
}

static Entry *soonest_idle(const WorkQueue *queue)
{
    Entry *soonest = NULL;
    for (unsigned i = 0; i < queue->entries->len; i++) {
        Entry *entry = queue->entries->pdata[i];
        if (!entry->running && (!soonest || entry->due_us < soonest->due_us))
            soonest = entry;
    }
    return soonest;
}

static Entry *claim(WorkQueue *queue)
{
    HOLD(&queue->lock);
    while (!queue->stopping) {
        Entry *entry = soonest_idle(queue);
        if (entry && entry->due_us <= g_get_monotonic_time()) {
            entry->running = true;
            return entry;
        }
        wait_condition(&queue->changed, &queue->lock, entry ? (Wait){.deadline_us = entry->due_us} : wait_forever(NULL),
                       NULL);
    }
    return NULL;
}

static void release(WorkQueue *queue, Entry *entry, double result)
{
    bool failed = result <= WORK_FAILED;
    double pause = failed ? retry_pause(queue->bot, entry->failures + 1) : result;
    HOLD(&queue->lock);
    if (entry->added_while_running && !failed)
        pause = 0;
    entry->failures = failed ? entry->failures + 1 : 0;
    entry->running = entry->added_while_running = false;
    entry->due_us = wait_seconds(pause, NULL).deadline_us;
    if (pause < 0)
        g_ptr_array_remove(queue->entries, entry);
    else
        pthread_cond_broadcast(&queue->changed);
}

static void serve(void *data)
{
    WorkQueue *queue = data;
    for (Entry *entry = claim(queue); entry; entry = claim(queue))
        release(queue, entry, queue->work(queue->data, entry->key, entry->failures));
}

static void set_stopping(WorkQueue *queue, bool stopping)
{
    HOLD(&queue->lock);
    queue->stopping = stopping;
    pthread_cond_broadcast(&queue->changed);
}

bool work_queue_start(WorkQueue *queue, unsigned threads, GError **error)
{
    set_stopping(queue, false);
    while (queue->tasks->len < threads) {
        Task *task = task_start(serve, queue, error);
        if (!task)
            return false;
        g_ptr_array_add(queue->tasks, task);
    }
    return true;
}

void work_queue_stop(WorkQueue *queue)
{
    set_stopping(queue, true);
    while (queue->tasks->len > 0)
        task_join(g_ptr_array_steal_index_fast(queue->tasks, 0));
}

void work_queue_free(WorkQueue *queue)
{
    work_queue_stop(queue);
    g_ptr_array_unref(queue->tasks);
    g_ptr_array_unref(queue->entries);
    g_free(queue);
}
