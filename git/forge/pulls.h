/* Issues, and pull requests once they are open, in one form for every forge. Every text in a result is untrusted. */
#pragma once
#include "git/forge/forge.h"

/* Whether the rate limit is so nearly used up that polling should leave the rest to what people ask for. */
bool forge_is_short_of_requests(Forge *forge, ForgeRepo repo);

/* An issue or a pull request. */
typedef struct {
    Forge *forge;
    ForgeRepo repo;
    int64_t number;
} ForgeItem;

typedef enum { FORGE_OPEN, FORGE_MERGED, FORGE_CLOSED } ForgeState;

/* "open", "merged" or "closed" */
const char *forge_state_name(ForgeState state);

/* No text in these structs is NULL. An array frees its entries. */
typedef struct {
    int64_t number;
    char *url, *title, *body, *author;
    ForgeState state;
    GStrv labels;
    bool is_pull;
} ForgeIssue;
void forge_issue_free(ForgeIssue *issue);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ForgeIssue, forge_issue_free)

typedef enum {
    FORGE_MERGE_PENDING, /* the forge is still working it out */
    FORGE_MERGE_CLEAN,
    FORGE_MERGE_CONFLICTS,
    FORGE_MERGE_UNTOLD, /* the forge does not say: only a trial merge of `base_commit` can */
} ForgeMerge;

typedef struct {
    ForgeIssue *issue;
    bool draft;
    ForgeMerge merge;
    char *head, *commit, *base, *base_commit;
    bool from_fork;  /* `head` is a branch of another repository, which may have been deleted */
    char *ref;       /* the ref of this repository that holds `commit`, for a fork's pull request too */
    char *repo;      /* the repository's present name, which is the one to use in further calls */
    char *global_id; /* only for the driver */
    char *digest;    /* only for forge_plan_poll; may be NULL */
} ForgePullRequest;
void forge_pull_request_free(ForgePullRequest *pull);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ForgePullRequest, forge_pull_request_free)

typedef enum { FORGE_APPROVED, FORGE_REQUESTED_CHANGES, FORGE_COMMENTED } ForgeVerdict;

/* "approved", "requested changes" or "commented" */
const char *forge_verdict_name(ForgeVerdict verdict);

typedef struct {
    int64_t id;
    char *author, *body;
    ForgeVerdict verdict;
    bool official; /* only for the driver */
    /* NULL, unless the forge keeps only the pieces of a review, which come and go one by one: then their ids, as
     * int64_t. Its `id` is that of the last, and forge_review_comments leaves out any that the caller has removed. */
    GArray *parts;
} ForgeReview;

typedef struct {
    char *author, *body;
    char *path, *hunk; /* empty unless it is on the code */
    int64_t line;      /* or 0 */
} ForgeComment;

typedef struct {
    char *path, *patch; /* the patch may be empty */
    int64_t added, removed;
} ForgeFile;

/* Where a repository may keep its pull request template, the first choice first. Ends with NULL. */
const char *const *forge_template_paths(const Forge *forge);

/* The template in the repository's settings, which outranks those. Empty if there is none. */
char *forge_pull_template(Forge *forge, ForgeRepo repo, Wait wait, GError **error);

/* What the forge will hold once `text` has been sent to it. Sending that instead comes to the same. */
char *forge_stored_text(const Forge *forge, const char *text);

ForgePullRequest *forge_pull(ForgeItem item, Wait wait, GError **error);

/* What a poll reads besides the pull request, which it has just read. That is both, unless the forge counts every
 * request and describes the pull request as it did at the last call: then the two take turns. */
typedef struct {
    bool reviews, checks;
} ForgePollPlan;
ForgePollPlan forge_plan_poll(ForgeItem item, const ForgePullRequest *pull);

bool forge_set_pull_body(ForgeItem item, const char *body, Wait wait, GError **error);

/* The title without a draft mark, which setting it keeps. */
const char *forge_pull_title(const Forge *forge, const ForgePullRequest *pull);
bool forge_set_pull_title(ForgeItem item, const ForgePullRequest *pull, const char *title, Wait wait, GError **error);

/* `reviewer` is a login, or ORGANISATION/TEAM. */
bool forge_request_review(ForgeItem item, const char *reviewer, Wait wait, GError **error);

bool forge_mark_ready(ForgeItem item, const ForgePullRequest *pull, Wait wait, GError **error);

/* An array of ForgeFile. */
GPtrArray *forge_pull_files(ForgeItem item, Wait wait, GError **error);

/* An array of ForgeReview: those that were submitted and still stand. */
GPtrArray *forge_reviews(ForgeItem item, Wait wait, GError **error);

/* An array of ForgeComment. */
GPtrArray *forge_review_comments(ForgeItem item, const ForgeReview *review, Wait wait, GError **error);

bool forge_reviewer_may_write(ForgeItem item, const ForgeReview *review, bool *may, Wait wait, GError **error);

ForgeIssue *forge_issue(ForgeItem item, Wait wait, GError **error);

/* An array of ForgeIssue: the newest `count` issues and pull requests in a state ("open", "closed" or "all"). */
GPtrArray *forge_issues(Forge *forge, ForgeRepo repo, const char *state, size_t count, Wait wait, GError **error);

/* An array of ForgeComment: the conversation, oldest first. */
GPtrArray *forge_comments(ForgeItem item, bool is_pull, Wait wait, GError **error);

/* On a pull request. It is sent once: after a failure, look for it before sending it again. */
bool forge_add_comment(ForgeItem item, const char *body, Wait wait, GError **error);
