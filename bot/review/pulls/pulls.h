/* Pull requests, as turns meet them. watch/ follows them between turns. */
#pragma once
#include "bot/review/receipts/receipts.h"

typedef struct {
    Store *store;
    Config *config;
    Conversations *conversations;
    Repos *repos;
    Receipts *receipts;
} Pulls;

/* Opens a draft for the pushed branch, or brings the open one's description up to date, and says which in the call's
 * output. `footnote` is Thimble's own remark, or NULL. */
bool pulls_open(Pulls *pulls, Context *context, const char *repo, const ForgePull *pull, const char *footnote,
                const char *call, GString *out, GError **error);

/* `name` is OWNER/NAME#NUMBER, or empty if the thread has one open pull request. */
bool pulls_mark_ready(Pulls *pulls, Context *context, const char *name, GString *out, GError **error);

/* Asks whether the thread's pull requests are still open, so that a request which comes right after a merge does not
 * go to the merged branch. A forge that does not answer is left to the next poll. */
void pulls_look_before_turn(Pulls *pulls, Turn *turn);
