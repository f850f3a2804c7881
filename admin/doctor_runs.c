#include "admin/doctor_runs.h"

#include "base/error.h"
#include "base/lock.h"
#include "base/work_queue.h"

typedef struct {
    GHashTable *waiting; /* of tickets */
    bool silent;
    int64_t newest, answered; /* tickets: the result serves every one up to `answered` */
    json_t *result;
} Run;

struct DoctorRuns {
    DoctorCheck check;
    void *data;
    WorkQueue *queue;
    pthread_mutex_t lock;
    pthread_cond_t ended;
    bool started;
    GHashTable *by_name;
    int64_t last_ticket; /* begins at the time, so that none is given again after a restart */
};

static void run_free(void *data)
{
    Run *run = data;
    g_hash_table_unref(run->waiting);
    json_decref(run->result);
    g_free(run);
}

/* The newest ticket, or 0 if nobody waits. */
static int64_t read_request(DoctorRuns *runs, const char *name, bool *silent)
{
    HOLD(&runs->lock);
    const Run *run = g_hash_table_lookup(runs->by_name, name);
    *silent = run->silent;
    return g_hash_table_size(run->waiting) > 0 ? run->newest : 0;
}

static double work(void *data, const WorkItem *item)
{
    DoctorRuns *runs = data;
    bool silent = false;
    int64_t ticket = read_request(runs, item->key, &silent);
    json_t *result = ticket ? runs->check(runs->data, item->key, silent, item->cancel) : NULL;
    HOLD(&runs->lock);
    Run *run = g_hash_table_lookup(runs->by_name, item->key);
    if (ticket != run->newest || cancel_is_triggered(item->cancel)) {
        json_decref(result);
        return WORK_DONE;
    }
    json_decref(run->result);
    run->result = result;
    run->answered = ticket;
    g_hash_table_remove_all(run->waiting);
    pthread_cond_broadcast(&runs->ended);
    return WORK_DONE;
}

DoctorRuns *doctor_runs_new(DoctorCheck check, void *data)
{
    DoctorRuns *runs = g_new(DoctorRuns, 1);
    *runs = (DoctorRuns){.check = check,
                         .data = data,
                         .queue = work_queue_new(&(WorkQueueOptions){.work = work, .data = runs}),
                         .lock = PTHREAD_MUTEX_INITIALIZER,
                         .ended = PTHREAD_COND_INITIALIZER,
                         .by_name = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, run_free),
                         .last_ticket = now_ms()};
    return runs;
}

void doctor_runs_free(DoctorRuns *runs)
{
    if (!runs)
        return;
    work_queue_free(runs->queue);
    g_hash_table_unref(runs->by_name);
    g_free(runs);
}

int64_t doctor_runs_begin(DoctorRuns *runs, const char *name, bool silent, GError **error)
{
    HOLD(&runs->lock);
    /* Not sooner, since most commands of the command line need no thread. */
    runs->started = runs->started || work_queue_start(runs->queue, error);
    if (!runs->started)
        return 0;
    Run *run = g_hash_table_lookup(runs->by_name, name);
    if (!run) {
        run = g_new0(Run, 1);
        run->waiting = g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, NULL);
        g_hash_table_insert(runs->by_name, g_strdup(name), run);
    }
    run->silent = silent && (run->silent || g_hash_table_size(run->waiting) == 0);
    run->newest = ++runs->last_ticket;
    g_hash_table_add(run->waiting, g_memdup2(&run->newest, sizeof run->newest));
    work_queue_cancel(runs->queue, name, NULL);
    work_queue_add(runs->queue, name);
    return run->newest;
}

json_t *doctor_runs_await(DoctorRuns *runs, const char *name, int64_t ticket, Wait wait, GError **error)
{
    HOLD(&runs->lock);
    const Run *run = g_hash_table_lookup(runs->by_name, name);
    while (run && g_hash_table_contains(run->waiting, &ticket))
        if (!wait_condition(&runs->ended, &runs->lock, wait, NULL))
            return json_null();
    if (run && run->result && run->answered >= ticket)
        return json_deep_copy(run->result);
    return or_null(fail(error, ERROR_NOT_FOUND,
                        "this test was ended, or the service has restarted since it began" NEXT_STEP "Test again."));
}

void doctor_runs_leave(DoctorRuns *runs, const char *name, int64_t ticket)
{
    HOLD(&runs->lock);
    Run *run = g_hash_table_lookup(runs->by_name, name);
    if (run && g_hash_table_remove(run->waiting, &ticket) && g_hash_table_size(run->waiting) == 0)
        work_queue_cancel(runs->queue, name, NULL);
}
