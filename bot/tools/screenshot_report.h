/* What comes back from thimble-browser, as posts and as words. All of it is untrusted. */
#pragma once
#include "bot/conversation/turn.h"
#include "bot/tools/tool.h"

typedef struct {
    const char *name;      /* the picture's, in the workspace */
    const char *file_stem; /* what people see, before ".png" */
    bool post;
} Delivery;

/* Fetches the reply's tiles, shows the model the first few and posts them all. */
bool shot_deliver(ToolCall *call, const json_t *reply, const Delivery *delivery, GError **error);

/* Adds redirects, warnings, console errors and failed requests to the output, under `heading`, if there are any. */
void shot_report_findings(ToolCall *call, const json_t *reply, const char *heading);
