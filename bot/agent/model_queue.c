#include "bot/agent/model_queue.h"

#include <inttypes.h>

#include "base/lock.h"
#include "bot/config/settings.h"

struct ModelQueue {
    Config *config;
    pthread_mutex_t lock;
    pthread_cond_t moved;
    GQueue turns; /* those that have a place come first */
};

ModelQueue *model_queue_new(Config *config)
{
    ModelQueue *queue = g_new(ModelQueue, 1);
    *queue = (ModelQueue){config, PTHREAD_MUTEX_INITIALIZER, PTHREAD_COND_INITIALIZER, G_QUEUE_INIT};
    return queue;
}

void model_queue_free(ModelQueue *queue)
{
    g_free(queue);
}

static void join(ModelQueue *queue, Turn *turn)
{
    HOLD(&queue->lock);
    g_queue_push_tail(&queue->turns, turn);
}

/* Waits until the turn's position is no longer `*number`. 0 means that it has a place. */
static bool await_move(ModelQueue *queue, Turn *turn, int64_t *number, GError **error)
{
    HOLD(&queue->lock);
    /* A wait on a condition returns several times a second, so a new setting is noticed too. */
    do {
        int64_t ahead = g_queue_index(&queue->turns, turn);
        int64_t now = MAX(0, ahead + 1 - setting_number(queue->config, SETTING_max_model_requests));
        if (now == 0 || now != *number) {
            *number = now;
            return true;
        }
    } while (wait_condition(&queue->moved, &queue->lock, turn->wait, error));
    return false;
}

bool model_queue_enter(ModelQueue *queue, Turn *turn, GError **error)
{
    join(queue, turn);
    for (int64_t number = 0, shown = 0; await_move(queue, turn, &number, error); shown = number) {
        if (number == 0 && shown > 0)
            turn_progress(turn, "Thinking", NULL);
        if (number == 0)
            return true;
        g_autofree char *step = g_strdup_printf("Waiting for the model: number %" PRId64 " in line", number);
        turn_progress(turn, step, NULL);
    }
    model_queue_leave(queue, turn);
    return false;
}

void model_queue_leave(ModelQueue *queue, Turn *turn)
{
    HOLD(&queue->lock);
    g_queue_remove(&queue->turns, turn);
    pthread_cond_broadcast(&queue->moved);
}
