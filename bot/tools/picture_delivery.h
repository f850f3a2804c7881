/* Keeping, showing and posting what the workspace's browser has made. */
#pragma once
#include "bot/store/pictures.h"
#include "bot/tools/tool.h"

typedef struct {
    const char *name;      /* the picture's, in the workspace */
    const char *file_stem; /* what people see, before ".png" */
    const char *remark;    /* optional: Markdown that no caption may leave out */
    const char *fault;     /* optional: why it may not be posted, where the reply does not say so */
    bool hold_back;        /* it is not what the call was to post */
} Delivery;

/* Keeps the reply's tiles, or its clip, under an id, and shows the model the first few tiles. Posts it under the call's
 * `caption` and a line about its stubs, unless `post` is false, the page is broken or a step failed. */
bool picture_deliver(ToolCall *call, const json_t *reply, const Delivery *delivery, GError **error);

/* Posts it under the call's `caption`, or fails if it may not be posted. */
bool picture_post(ToolCall *call, const PictureRow *picture, GError **error);
