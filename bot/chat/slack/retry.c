#include "bot/chat/slack/retry.h"

#include "bot/config/settings.h"

/* Only against a flood: no team has this many threads waiting for Slack at once. */
enum { MAX_THREADS = 128 };

double retry_pause(Config *config, unsigned failures)
{
    return work_backoff((double)setting_number(config, SETTING_slack_retry_ms) / 1000, failures);
}

double retry_pause_for_queue(void *config, unsigned failures)
{
    return retry_pause(config, failures);
}

WorkQueue *slack_queue_new(Config *config, Work work, void *data)
{
    return work_queue_new(&(WorkQueueOptions){work, data, MAX_THREADS, retry_pause_for_queue, config});
}
