/* Once a branch's pull request has been merged or closed, the thread's work goes on in a new branch. */
#pragma once
#include "bot/repos/source.h"

/* `row` is the thread's row of `checkouts`, and is brought up to date. With `on_disk`, its working copy moves too, and
 * takes along what was not in the pull request. Does nothing if the branch's pull request has not ended. */
bool move_on_if_ended(Context *context, Source *source, json_t *row, bool on_disk, GError **error);
