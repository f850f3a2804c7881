/* The model's tool loop. */
#pragma once
#include <stdatomic.h>

#include "bot/agent/loop_facts.h"
#include "bot/agent/model_queue.h"
#include "bot/config/connections.h"
#include "bot/review/receipts/receipts.h"
#include "bot/tools/tool.h"

/* What the loop may use, beside what its tools may. All are borrowed. */
typedef struct {
    Tools *tools;
    Connections *connections;
    Receipts *receipts;
    ModelQueue *model_queue;
    Facts *facts;
    const atomic_bool *draining;
} LoopParts;

/* Runs the turn, or goes on with it after a restart, and returns the answer as Markdown. The caller posts it, or the
 * error, and ends the turn; if the service dies before that, the next call returns the same answer. A turn that
 * has pushed posts its answers itself, before it waits for their receipts, and returns an empty one. */
char *loop_run(const LoopParts *parts, Turn *turn, GError **error);

/* What to tell the model of a turn that failed, so that it does not take the request up again unasked. It leaves out
 * the reason, which may be a provider's words. */
char *loop_describe_failure(const GError *fault);
