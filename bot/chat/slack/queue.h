/* Work named by keys, done by a few threads: never two at once on one key, and the longest due first. */
#pragma once
#include "bot/bot.h"

#include <glib.h>
#include <stdbool.h>

typedef struct WorkQueue WorkQueue;

/* Returns the seconds after which to run again, WORK_DONE, or WORK_FAILED to run again after a growing pause.
 * `failures` counts the runs in a row that failed. */
typedef double (*Work)(void *data, const char *key, unsigned failures);
#define WORK_DONE (-1.0)
#define WORK_FAILED (-2.0)

/* Failures after which work goes on without what it can do without: about two minutes of them, by default. */
enum { PATIENT_TRIES = 7 };

WorkQueue *work_queue_new(const Bot *bot, Work work, void *data);
void work_queue_free(WorkQueue *queue);

/* Keys may be added, and are kept, while the queue is stopped. Stopping waits for the work that is running. */
bool work_queue_start(WorkQueue *queue, unsigned threads, GError **error);
void work_queue_stop(WorkQueue *queue);

/* Makes the key due now, unless it is pausing after a failure. If it is running, it runs once more. */
void work_queue_add(WorkQueue *queue, const char *key);

/* Seconds to pause after that many failures in a row, with jitter. */
double retry_pause(const Bot *bot, unsigned failures);
