#include "bot/chat/slack/outbox.h"

#include <inttypes.h>

#include "base/json.h"
#include "base/log.h"
#include "bot/chat/slack/delivery.h"
#include "bot/chat/slack/messages.h"
#include "bot/chat/slack/progress.h"
#include "bot/chat/slack/retry.h"
#include "bot/store/store.h"

enum { THREADS = 8 };

struct Outbox {
    Chat *chat;
    SlackApi *api;
    Surface surface;
    ProgressBoard *board;
    WorkQueue *queue; /* by thread id */
};

static double serve_thread(void *data, const WorkItem *item)
{
    Outbox *outbox = data;
    g_autoptr(GError) error = NULL;
    g_autoptr(Thread) thread = thread_get(outbox->chat->store, g_ascii_strtoll(item->key, NULL, 10), &error);
    json_auto_t *post =
        thread ? store_row(outbox->chat->store, &error,
                           "SELECT * FROM posts WHERE thread = ? AND delivered_ms IS NULL ORDER BY id LIMIT 1",
                           sql_int(thread->id))
               : NULL;
    if (json_is_null(post))
        return progress_show(outbox->board, outbox->api, thread);
    if (post && deliver_post(outbox->api, thread, post, item->failures, &error))
        return 0;
    if (wait_check(outbox->api->wait, NULL))
        log_warn("a post to Slack in thread %s has to wait: %s", item->key, error->message);
    return slack_may_retry(error) ? WORK_FAILED : WORK_DONE;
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

Outbox *outbox_new(Chat *chat)
{
    Outbox *outbox = g_new(Outbox, 1);
    *outbox = (Outbox){.chat = chat,
                       .surface = {.name = SLACK_SURFACE, .posted = on_posted, .progress = on_progress, .data = outbox},
                       .board = progress_board_new(),
                       .queue = slack_queue_new(chat->config, THREADS, serve_thread, outbox)};
    surface_attach(chat->conversations, &outbox->surface);
    return outbox;
}

void outbox_free(Outbox *outbox)
{
    surface_detach(outbox->chat->conversations, &outbox->surface);
    work_queue_free(outbox->queue);
    progress_board_free(outbox->board);
    g_free(outbox);
}

bool outbox_start(Outbox *outbox, SlackApi *api, GError **error)
{
    outbox->api = api;
    json_auto_t *rows = store_rows(outbox->chat->store, error,
                                   "SELECT thread FROM posts WHERE surface = 'slack' AND delivered_ms IS NULL"
                                   " UNION SELECT thread FROM slack_progress");
    for (size_t i = 0; i < json_array_size(rows); i++)
        on_posted(outbox, json_get_int(json_array_get(rows, i), "thread", 0));
    return rows && work_queue_start(outbox->queue, error);
}

void outbox_stop(Outbox *outbox)
{
    work_queue_stop(outbox->queue, NULL);
    outbox->api = NULL;
}
