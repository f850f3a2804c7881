#include "bot/chat/slack/retry.h"

#include "bot/config/settings.h"

double retry_pause(Config *config, unsigned failures)
{
    return work_backoff((double)setting_number(config, SETTING_slack_retry_ms) / 1000, failures);
}

static double pause_for_queue(void *config, unsigned failures)
{
    return retry_pause(config, failures);
}

WorkQueue *slack_queue_new(Config *config, unsigned max_threads, Work work, void *data)
{
    return work_queue_new(&(WorkQueueOptions){work, data, max_threads, pause_for_queue, config});
}
