/* Posting a review. It is always a comment: nothing here can approve a pull request or request changes. */
#pragma once
#include "git/forge/pulls.h"

/* Its lines are those of the new file, and all lie in one hunk of the pull request's patch. */
typedef struct {
    char *path, *old_path;    /* they differ for a file that was renamed */
    int64_t first_line, line; /* the same for one line */
    int64_t old_line;         /* the number of `line` in the old file, or 0 if it was added */
    char *body;
    char *suggestion; /* what should replace the lines, or NULL */
} ForgeLineComment;

typedef struct {
    const char *commit; /* the head that was reviewed */
    const char *body;
    const ForgeLineComment *comments;
    size_t count;
} ForgeNewReview;

/* It is sent once: after a failure, look for its body in forge_reviews and forge_comments before sending it again. The
 * body becomes visible last, and what an interrupted call has left is not doubled. */
G_GNUC_WARN_UNUSED_RESULT
bool forge_post_review(ForgeItem item, const ForgePullRequest *pull, const ForgeNewReview *review, Wait wait,
                       GError **error);
