#include "bot/review/receipts/base_runs.h"

#include "base/lock.h"

/* A result ages even so: dependencies that are not locked move on, and so does the machine. */
enum { MAX_AGE_MS = 6 * 3600 * 1000, MAX_RUNS = 32, MAX_TESTS = 2 * REPORT_MAX_TESTS };

struct BaseRuns {
    pthread_mutex_t lock;
    GQueue kept; /* of Kept, the newest first */
};

typedef struct {
    char *key;
    CheckRun *run;
    int64_t made_ms;
} Kept;

static void kept_free(void *data)
{
    Kept *kept = data;
    g_free(kept->key);
    check_run_unref(kept->run);
    g_free(kept);
}

BaseRuns *base_runs_new(void)
{
    return g_memdup2(&(BaseRuns){PTHREAD_MUTEX_INITIALIZER, G_QUEUE_INIT}, sizeof(BaseRuns));
}

void base_runs_free(BaseRuns *runs)
{
    g_queue_clear_full(&runs->kept, kept_free);
    g_free(runs);
}

CheckRun *base_runs_find(BaseRuns *runs, const char *key, int64_t now_ms)
{
    HOLD(&runs->lock);
    for (const GList *link = runs->kept.head; link; link = link->next) {
        const Kept *kept = link->data;
        if (g_str_equal(kept->key, key) && now_ms - kept->made_ms < MAX_AGE_MS)
            return check_run_ref(kept->run);
    }
    return NULL;
}

void base_runs_keep(BaseRuns *runs, const char *key, CheckRun *run, int64_t now_ms)
{
    HOLD(&runs->lock);
    guint count = 0, tests = run->tests->tests->len;
    for (GList *link = runs->kept.head, *next; link; link = next) {
        next = link->next;
        Kept *kept = link->data;
        tests += kept->run->tests->tests->len;
        if (g_str_equal(kept->key, key) || ++count >= MAX_RUNS || tests > MAX_TESTS) {
            kept_free(kept);
            g_queue_delete_link(&runs->kept, link);
        }
    }
    bool was_hindered =
        (run->lack && part_results_failed(run->results)) || json_array_size(run->unprepared) > 0 || run->unsupplied;
    if (run->end == RUN_NO_CHECK || (run->end == RUN_CHECKED && !was_hindered))
        g_queue_push_head(&runs->kept, g_memdup2(&(Kept){g_strdup(key), check_run_ref(run), now_ms}, sizeof(Kept)));
}
