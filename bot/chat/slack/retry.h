/* How Slack's work is tried again: after pauses that begin at slack_retry_ms. */
#pragma once
#include "base/work_queue.h"
#include "bot/config/config.h"

/* Failures after which work goes on without what it can do without: about two minutes of them, by default. */
enum { PATIENT_TRIES = 7 };

/* Seconds to pause after that many failures in a row. */
double retry_pause(Config *config, unsigned failures);
/* The same, as a WorkQueue's `retry_pause`. */
double retry_pause_for_queue(void *config, unsigned failures);

/* A key that is due gets a thread of its own, so that one whose call hangs holds up no other. */
WorkQueue *slack_queue_new(Config *config, Work work, void *data);
