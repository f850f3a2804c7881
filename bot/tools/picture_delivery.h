/* Keeping, showing and posting what the workspace's browser has made. */
#pragma once
#include "bot/tools/tool.h"

typedef struct {
    const char *name;      /* the picture's, in the workspace */
    const char *file_stem; /* what people see, before ".png" */
} Delivery;

/* Fetches the reply's tiles and shows the model the first few. Posts them all under the call's `caption`, unless its
 * `post` is false or a step failed. */
bool picture_deliver(ToolCall *call, const json_t *reply, const Delivery *delivery, GError **error);
