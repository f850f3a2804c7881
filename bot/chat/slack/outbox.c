#include "bot/chat/slack/outbox.h"

#include <inttypes.h>

#include "base/log.h"
#include "bot/chat/slack/delivery.h"
#include "bot/chat/slack/messages.h"
#include "bot/chat/slack/progress.h"
#include "bot/chat/slack/retry.h"

struct Outbox {
    Store *store;
    Conversations *conversations;
    SlackApi *api;
    Surface surface;
    ProgressBoard *board;
    WorkQueue *queue; /* by thread id */
};

static double serve_thread(void *data, const WorkItem *item)
{
    Outbox *outbox = data;
    g_autoptr(GError) error = NULL;
    g_autoptr(Thread) thread = thread_get(outbox->store, g_ascii_strtoll(item->key, NULL, 10), &error);
    g_autoptr(OutgoingPost) post = NULL;
    if (thread && slack_outbox_next(outbox->store, thread->id, &post, &error) && !post)
        return thread_is_placed(thread) ? progress_show(outbox->board, outbox->api, thread) : WORK_DONE;
    DeliveryRequest request = {outbox->store, outbox->conversations,          outbox->api, thread,
                               post,          item->failures >= PATIENT_TRIES};
    if (post && deliver_post(&request, &error))
        return 0;
    if (wait_check(outbox->api->wait, NULL))
        log_warn("a post to Slack in thread %s has to wait: %s", item->key, error->message);
    return post || slack_may_retry(error) ? WORK_FAILED : WORK_DONE;
}

static void on_posted(void *data, int64_t thread)
{
    Outbox *outbox = data;
    g_autofree char *key = g_strdup_printf("%" PRId64, thread);
    work_queue_add(outbox->queue, key);
}

static void on_progress(void *data, const Thread *thread, const Progress *progress)
{
    Outbox *outbox = data;
    progress_note(outbox->board, progress);
    on_posted(outbox, thread->id);
}

Outbox *outbox_new(Store *store, Config *config, Conversations *conversations)
{
    Outbox *outbox = g_new(Outbox, 1);
    *outbox = (Outbox){.store = store,
                       .conversations = conversations,
                       .surface = {.name = SLACK_SURFACE, .posted = on_posted, .progress = on_progress, .data = outbox},
                       .board = progress_board_new(store),
                       .queue = slack_queue_new(config, serve_thread, outbox)};
    surface_attach(conversations, &outbox->surface);
    return outbox;
}

void outbox_free(Outbox *outbox)
{
    surface_detach(outbox->conversations, &outbox->surface);
    work_queue_free(outbox->queue);
    progress_board_free(outbox->board);
    g_free(outbox);
}

bool outbox_start(Outbox *outbox, SlackApi *api, GError **error)
{
    outbox->api = api;
    g_autoptr(GArray) threads = slack_outbox_threads(outbox->store, error);
    for (guint i = 0; threads && i < threads->len; i++)
        on_posted(outbox, g_array_index(threads, int64_t, i));
    return threads && work_queue_start(outbox->queue, error);
}

void outbox_stop(Outbox *outbox)
{
    work_queue_stop(outbox->queue, NULL);
    outbox->api = NULL;
}
