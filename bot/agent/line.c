#include "bot/agent/line.h"

#include <inttypes.h>

#include "base/lock.h"
#include "bot/agent/state.h"
#include "bot/config/settings.h"

typedef struct Line {
    pthread_mutex_t lock;
    pthread_cond_t moved;
    GQueue turns; /* those that have a place come first */
} Line;

Line *line_new(void)
{
    return g_memdup2(&(Line){PTHREAD_MUTEX_INITIALIZER, PTHREAD_COND_INITIALIZER, G_QUEUE_INIT}, sizeof(Line));
}

void line_free(Line *line)
{
    g_free(line);
}

static void join(Agent *agent, Turn *turn)
{
    HOLD(&agent->model_line->lock);
    g_queue_push_tail(&agent->model_line->turns, turn);
}

/* Waits until the turn's number in line is no longer `*number`. 0 means that it has a place. */
static bool await_move(Agent *agent, Turn *turn, int64_t *number, GError **error)
{
    Line *line = agent->model_line;
    HOLD(&line->lock);
    /* A wait on a condition returns several times a second, so a new setting is noticed too. */
    do {
        int64_t ahead = g_queue_index(&line->turns, turn);
        int64_t now = MAX(0, ahead + 1 - setting_number(agent->config, SETTING_max_model_requests));
        if (now == 0 || now != *number) {
            *number = now;
            return true;
        }
    } while (wait_condition(&line->moved, &line->lock, turn->wait, error));
    return false;
}

bool line_enter(Agent *agent, Turn *turn, GError **error)
{
    join(agent, turn);
    for (int64_t number = 0, shown = 0; await_move(agent, turn, &number, error); shown = number) {
        if (number == 0 && shown > 0)
            turn_progress(turn, "Thinking", NULL);
        if (number == 0)
            return true;
        g_autofree char *step = g_strdup_printf("Waiting for the model: number %" PRId64 " in line", number);
        turn_progress(turn, step, NULL);
    }
    line_leave(agent, turn);
    return false;
}

void line_leave(Agent *agent, Turn *turn)
{
    Line *line = agent->model_line;
    HOLD(&line->lock);
    g_queue_remove(&line->turns, turn);
    pthread_cond_broadcast(&line->moved);
}
