/* Telling the model, the thread and the history what a workspace was refused. */
#pragma once
#include "bot/tools/tool.h"

/* At the end of a call. The hosts that an admin could allow come as one question, unless each has been asked about. */
void blocked_report(ToolCall *call);

/* Notes on which ports a page asked for hosts, which a refused look-up does not show. `reply` is the browser's, or
 * NULL. */
void blocked_note_page(ToolCall *call, const json_t *reply);
