/* Limits how many turns ask the model at once. The others wait in the order that they came. */
#pragma once
#include "bot/config/config.h"
#include "bot/conversation/turn.h"

typedef struct ModelQueue ModelQueue;

ModelQueue *model_queue_new(Config *config);
void model_queue_free(ModelQueue *queue);

/* Waits for one of max_model_requests places, showing the turn's position. After a success, call model_queue_leave. */
G_GNUC_WARN_UNUSED_RESULT
bool model_queue_enter(ModelQueue *queue, Turn *turn, GError **error);
void model_queue_leave(ModelQueue *queue, Turn *turn);
