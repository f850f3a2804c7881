/* Someone else's pull request: following it, checking it, and posting a review of it. */
#pragma once
#include "bot/repos/existing.h"
#include "bot/review/pulls/pulls.h"

/* For one whose branch the thread now continues. From its first push on, the thread hears of CI and new reviews. */
G_GNUC_WARN_UNUSED_RESULT
bool review_follow(Pulls *pulls, const Context *context, const Existing *existing, GError **error);

/* Waits for the receipt of that commit against the pull request's base, and gives it as Markdown. */
char *review_check(Pulls *pulls, Context *context, const Existing *existing, const char *commit, GError **error);

typedef struct {
    int64_t turn;
    const char *attempt; /* as in PullProposal */
    const char *commit;  /* the head that the thread has looked at */
    const char *body;
    const json_t *comments; /* [{path, line, start_line?, body, suggestion?}]; may be NULL */
} ReviewRequest;

/* The direct command with which an admin lets a review go to a public repository. */
#define REVIEW_PROPOSAL "post"

/* Posts it with the receipt and the thread's pictures of that commit, once for each turn and commit, and says so in
 * `out`. */
G_GNUC_WARN_UNUSED_RESULT
bool review_post(Pulls *pulls, Context *context, const Existing *existing, const ReviewRequest *request, GString *out,
                 GError **error);
