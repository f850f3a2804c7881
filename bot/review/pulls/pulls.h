/* Pull requests, as people and the model meet them. bot/triggers/pulls/ follows them between turns. */
#pragma once
#include "bot/review/receipts/receipts.h"

typedef struct Pulls Pulls;

Pulls *pulls_new(Store *store, Config *config, Conversations *conversations, Repos *repos, Receipts *receipts);
G_GNUC_WARN_UNUSED_RESULT
bool pulls_start(Pulls *pulls, GError **error);
/* Ends its background work. The other functions still work until pulls_free. */
void pulls_stop(Pulls *pulls);
void pulls_free(Pulls *pulls);

typedef struct {
    const char *repo;
    ForgePull pull;
    const char *footnote;    /* Thimble's own remark, or NULL */
    const char *attempt;     /* an id that stays the same when a restart repeats this request, and only then */
    const json_t *reviewers; /* an array of logins to ask for a review; may be NULL */
    bool keeps_title;        /* of a pull request that is already open */
} PullProposal;

/* Opens a draft for the pushed branch, or brings the open one's title and description up to date, and says which in
 * `out`. */
G_GNUC_WARN_UNUSED_RESULT
bool pulls_open(Pulls *pulls, Context *context, const PullProposal *proposal, GString *out, GError **error);

/* `name` is OWNER/NAME#NUMBER, or empty if the thread has one open pull request. */
G_GNUC_WARN_UNUSED_RESULT
bool pulls_mark_ready(Pulls *pulls, Context *context, const char *name, GString *out, GError **error);

/* A request that comes right after a merge must not go to the merged branch, and no poll may have seen the merge yet.
 * So this starts to ask the forge about the thread's open pull requests. It waits only a moment for the answer. */
void pulls_look_before_turn(Pulls *pulls, Turn *turn);

/* Waits for that answer, or asks again, for the repository that is about to be pushed; NULL is the current one. Call it
 * before entering the checkout, which then leaves a merged branch. Fails if the forge is down. */
G_GNUC_WARN_UNUSED_RESULT
bool pulls_look_before_push(Pulls *pulls, const Context *context, const char *repo, GError **error);
