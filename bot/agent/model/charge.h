/* What one try of a request cost. */
#pragma once
#include "bot/agent/model/partial_reply.h"

/* Records the usage of each model that worked on it, at that model's price. `reply` is NULL if the try failed, and
 * otherwise gets the cost. */
bool charge_attempt(const Model *model, const ModelRequest *request, size_t request_bytes, const PartialReply *partial,
                    ModelReply *reply, GError **error);
