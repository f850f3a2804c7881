/* Pull requests, as turns meet them. watch/ follows them between turns. */
#pragma once
#include "bot/repos/repos.h"

/* Opens a draft for the pushed branch, or brings the open one's description up to date, and says which in the call's
 * output. `footnote` is Thimble's own remark, or NULL. */
bool pulls_open(ToolCall *call, const char *repo, const ForgePull *pull, const char *footnote, GError **error);

/* `name` is OWNER/NAME#NUMBER, or empty if the thread has one open pull request. */
bool pulls_mark_ready(ToolCall *call, const char *name, GError **error);

/* Asks whether the thread's pull requests are still open, so that a request which comes right after a merge does not
 * go to the merged branch. A forge that does not answer is left to the next poll. */
void pulls_look_before_turn(Turn *turn);
