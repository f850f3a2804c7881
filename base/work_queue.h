/* Background work named by keys: never two runs at once for one key, and the longest due first. Threads start when
 * work is due and end when none is, so an idle queue has none. Every function is safe to call from any thread, with
 * any lock held, and from the work itself; but stopping and freeing wait for the work. */
#pragma once
#include "base/wait.h"

typedef struct {
    const char *key;
    unsigned failures; /* how many runs in a row have failed */
    Cancel *cancel;    /* triggered by work_queue_cancel and work_queue_stop */
} WorkItem;

/* A row's id as a key, which lasts to the end of the block, and the id that a run is for. */
#define WORK_KEY(id) work_key_format((char[WORK_KEY_SIZE]){0}, id)
enum { WORK_KEY_SIZE = 24 };
const char *work_key_format(char key[static WORK_KEY_SIZE], int64_t id);
int64_t work_item_id(const WorkItem *item);

/* Returns the seconds after which to run again, WORK_DONE, or WORK_FAILED to run again after a growing pause. */
typedef double (*Work)(void *data, const WorkItem *item);
#define WORK_DONE (-1.0)
#define WORK_FAILED (-2.0)

typedef struct {
    Work work;
    void *data;
    unsigned max_threads; /* 0 is one for every key that is due */
    /* Optional: the seconds to pause after that many failures in a row. Otherwise it is work_backoff(1, failures). */
    double (*retry_pause)(void *retry_data, unsigned failures);
    void *retry_data;
} WorkQueueOptions;

/* A new queue is stopped. Keys may be added, and are kept, while it is. */
typedef struct WorkQueue WorkQueue;
WorkQueue *work_queue_new(const WorkQueueOptions *options);
/* Stops it first. Accepts NULL. */
void work_queue_free(WorkQueue *queue);

G_GNUC_WARN_UNUSED_RESULT
bool work_queue_start(WorkQueue *queue, GError **error);
/* Cancels the running work with `reason`, which may be NULL, and waits for it. */
void work_queue_stop(WorkQueue *queue, const GError *reason);

/* Makes the key due now, unless it is pausing after a failure. If it is running, it runs once more. */
void work_queue_add(WorkQueue *queue, const char *key);
/* The same, after so many seconds or sooner. */
void work_queue_add_after(WorkQueue *queue, const char *key, double seconds);

/* Cancels the key's present run, if there is one. */
void work_queue_cancel(WorkQueue *queue, const char *key, const GError *reason);

/* Keys that are running, due or waiting for their time. */
bool work_queue_has(WorkQueue *queue, const char *key);
unsigned work_queue_size(WorkQueue *queue);

/* `first_s`, doubled for each further failure up to 64 times as long, with jitter. */
double work_backoff(double first_s, unsigned failures);
