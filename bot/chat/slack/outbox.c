#include "bot/chat/slack/outbox.h"

#include <inttypes.h>

#include "base/json.h"
#include "base/log.h"
#include "bot/chat/slack/delivery.h"
#include "bot/chat/slack/messages.h"
#include "bot/chat/slack/progress.h"
#include "bot/chat/slack/queue.h"
#include "bot/store/store.h"

enum { THREADS = 8 };

struct Outbox {
    const Bot *bot;
    SlackApi *api;
    Surface surface;
    ProgressBoard *board;
    WorkQueue *queue; /* by thread id */
};

static double serve_thread(void *data, const char *key, unsigned failures)
{
    Outbox *outbox = data;
    g_autoptr(GError) error = NULL;
    g_autoptr(Thread) thread = thread_get(outbox->bot, g_ascii_strtoll(key, NULL, 10), &error);
    json_auto_t *post =
        thread ? store_row(outbox->bot->store, &error,
                           "SELECT * FROM posts WHERE thread = ? AND delivered_ms IS NULL ORDER BY id LIMIT 1",
                           sql_int(thread->id))
               : NULL;
    if (json_is_null(post))
        return progress_show(outbox->board, outbox->api, thread);
    if (post && deliver_post(outbox->api, thread, post, failures, &error))
        return 0;
    if (wait_check(outbox->api->wait, NULL))
        log_warn("a post to Slack in thread %s has to wait: %s", key, error->message);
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

Outbox *outbox_new(const Bot *bot)
{
    Outbox *outbox = g_new(Outbox, 1);
    *outbox = (Outbox){.bot = bot,
                       .surface = {.name = SLACK_SURFACE, .posted = on_posted, .progress = on_progress, .data = outbox},
                       .board = progress_board_new(),
                       .queue = work_queue_new(bot, serve_thread, outbox)};
    surface_attach(bot, &outbox->surface);
    return outbox;
}

void outbox_free(Outbox *outbox)
{
    surface_detach(outbox->bot, &outbox->surface);
    work_queue_free(outbox->queue);
    progress_board_free(outbox->board);
    g_free(outbox);
}

bool outbox_start(Outbox *outbox, SlackApi *api, GError **error)
{
    outbox->api = api;
    json_auto_t *rows = store_rows(outbox->bot->store, error,
                                   "SELECT thread FROM posts WHERE surface = 'slack' AND delivered_ms IS NULL"
                                   " UNION SELECT thread FROM slack_progress");
    for (size_t i = 0; i < json_array_size(rows); i++)
        on_posted(outbox, json_get_int(json_array_get(rows, i), "thread", 0));
    return rows && work_queue_start(outbox->queue, THREADS, error);
}

void outbox_stop(Outbox *outbox)
{
    work_queue_stop(outbox->queue);
    outbox->api = NULL;
}
