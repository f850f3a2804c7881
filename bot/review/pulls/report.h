/* Reviews and checks as plain text, for the model and the thread. All of it is other people's words. */
#pragma once
#include "git/forge/checks.h"
#include "git/forge/pulls.h"

/* Only the last leaves a very long text uncut. */
typedef enum { REVIEW_BRIEF, REVIEW_WITH_CODE, REVIEW_WHOLE } ReviewDetail;

/* Its text, then each comment with its place. `comments` is from forge_review_comments. */
char *report_review(const ForgeReview *review, const GPtrArray *comments, ReviewDetail detail);

/* The whole log, or a line on why there is none. Fails only for a fault that may pass. */
char *report_fetch_log(ForgeItem item, const ForgeCheck *check, Wait wait, GError **error);

/* The check's name, link and summary, then `excerpt`. */
char *report_check(const ForgeCheck *check, const char *excerpt);
