/* What people write on issues and pull requests, and answering it in place. Every text in a result is untrusted.
 * Times are seconds on the forge's clock. */
#pragma once
#include "git/forge/pulls.h"

enum { FORGE_MAX_FEEDS = 3 };

typedef struct {
    int64_t since_s;
    char *tag; /* of the last answer: its ETag, or else a digest */
} ForgeFeedState;

/* How far a repository has been read. It begins with only `seen_s` set, and the driver keeps the rest. */
typedef struct {
    int64_t seen_s; /* when it was last read */
    ForgeFeedState feeds[FORGE_MAX_FEEDS];
} ForgeCursor;
void forge_cursor_clear(ForgeCursor *cursor);

/* An issue or a pull request in which something has changed. */
typedef struct {
    int64_t number;
    bool is_pull;
    bool may_mention; /* false only if the driver saw the changed text, and it has no @ */
} ForgeActivity;

/* An array of ForgeActivity, and moves the cursor on. Something may be reported twice, but is never left out. While
 * nothing changes, it keeps no answer and makes only requests that a rate limit does not count. After a failure, here
 * or in acting on the result, begin again with a new cursor that has the earlier `seen_s`. */
GPtrArray *forge_activity(Forge *forge, ForgeRepo repo, ForgeCursor *cursor, Wait wait, GError **error);

typedef enum { FORGE_DESCRIPTION, FORGE_COMMENT, FORGE_REVIEW_SUMMARY, FORGE_LINE_COMMENT } ForgeRemarkKind;

/* No text in it is NULL. */
typedef struct {
    ForgeRemarkKind kind;
    int64_t id;          /* with the kind, unique in the issue or pull request; 0 for the description */
    int64_t review;      /* the id of the ForgeReview that it is part of, or 0 */
    bool is_review_part; /* its id is among that review's `parts` */
    char *author, *url;
    char *body; /* a description's begins with the title, and an empty line */
    bool from_bot;
    bool describes_pull; /* set where issues and pull requests share their numbers, and `is_pull` was only a guess */
    int64_t created_s;
    bool edited;       /* false for a description, and wherever the forge does not say */
    char *path, *hunk; /* empty unless it is on the code */
    int64_t line;      /* or 0 */
    char *discussion;  /* only for the driver: where an answer goes. Empty for the main conversation. */
} ForgeRemark;

/* An array of ForgeRemark: all that stands there now, the description first. It leaves out drafts, and what the forge
 * itself notes. Fails with ERROR_NOT_FOUND if the issue is gone, or has moved to another repository. */
GPtrArray *forge_remarks(ForgeItem item, bool is_pull, Wait wait, GError **error);

/* Adds a comment to a remark's `discussion`. It is sent once: after a failure, look for it in forge_remarks before
 * sending it again. */
G_GNUC_WARN_UNUSED_RESULT
bool forge_answer(ForgeItem item, bool is_pull, const char *discussion, const char *body, Wait wait, GError **error);

/* Whether the account may push to the repository now. An account that does not exist may not. Fails, and never
 * guesses, if the forge will not say. */
G_GNUC_WARN_UNUSED_RESULT
bool forge_may_write(Forge *forge, ForgeRepo repo, const char *login, bool *may, Wait wait, GError **error);
