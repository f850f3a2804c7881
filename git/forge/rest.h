/* The REST API that GitHub has and Gitea copies. GitLab's driver uses only the few parts that fit any API. */
#pragma once
#include "git/forge/driver.h"

#define REST_NAME_PATTERN "[A-Za-z0-9._-]+/[A-Za-z0-9._-]+"

extern const ForgeLinkForm rest_links[];
extern const char *const rest_template_paths[];

/* A copy of a member, which is empty if the forge left it out. */
char *rest_text(const json_t *object, const char *key);

/* Members of ForgeDriver. */
char *rest_describe_failure(const json_t *json);
ForgePullRequest *rest_pull(ForgeItem item, Wait wait, GError **error);
ForgeRepository *rest_repository(Forge *forge, ForgeRepo repo, Wait wait, GError **error);
ForgeBranch *rest_branch(Forge *forge, ForgeRepo repo, const char *name, Wait wait, GError **error);
GPtrArray *rest_branches(Forge *forge, ForgeRepo repo, Wait wait, GError **error);
bool rest_set_pull_body(ForgeItem item, const char *body, Wait wait, GError **error);
bool rest_set_pull_title(ForgeItem item, const char *title, Wait wait, GError **error);
bool rest_request_review(ForgeItem item, const char *reviewer, Wait wait, GError **error);
GPtrArray *rest_pull_files(ForgeItem item, Wait wait, GError **error);
GPtrArray *rest_reviews(ForgeItem item, Wait wait, GError **error);
ForgeIssue *rest_issue(ForgeItem item, Wait wait, GError **error);
GPtrArray *rest_issues(Forge *forge, ForgeRepo repo, const char *state, size_t count, Wait wait, GError **error);
GPtrArray *rest_comments(ForgeItem item, bool is_pull, Wait wait, GError **error);
bool rest_add_comment(ForgeItem item, const char *body, Wait wait, GError **error);
GPtrArray *rest_run_checks(Forge *forge, ForgeRepo repo, int64_t run, Wait wait, GError **error);
char *rest_check_log(Forge *forge, ForgeRepo repo, const ForgeCheck *check, Wait wait, GError **error);
bool rest_set_status(Forge *forge, ForgeRepo repo, const ForgeStatus *status, Wait wait, GError **error);

/* The rest are parts from which each driver builds a member. */

json_t *rest_own_user(Forge *forge, Wait wait, GError **error);

/* forge_identity's result for a user. An empty name becomes the login, and an empty email the no-reply address. */
json_t *rest_identity(const Forge *forge, const json_t *user, const char *name, const char *email, bool *cacheable);

/* `filter` is an escaped query that narrows the list. */
bool rest_find_pull(Forge *forge, ForgeRepo repo, const char *branch, const char *filter, ForgeOpenedPull **found,
                    Wait wait, GError **error);

/* All the open pull requests, as ForgePullRequest, that such a filter leaves. */
GPtrArray *rest_open_pulls(Forge *forge, ForgeRepo repo, const char *filter, Wait wait, GError **error);

/* `comments` are the review's, in the forge's own form. */
bool rest_post_review(ForgeItem item, const ForgeNewReview *review, json_t *comments, Wait wait, GError **error);

/* The id of the review that Thimble's account has begun and not submitted, or 0. */
bool rest_pending_review(ForgeItem item, const char *login, int64_t *id, Wait wait, GError **error);

/* `draft_member` asks for a draft with "draft": true. The driver's draft_prefix goes before the title. */
ForgeOpenedPull *rest_create_pull(Forge *forge, ForgeRepo repo, const ForgePull *pull, bool draft_member, Wait wait,
                                  GError **error);

ForgeRequest rest_request(ForgeItem item, const ForgeCall *call);

/* Sends the request once, and returns the answer's body. */
json_t *rest_write(Forge *forge, ForgeRequest request, ForgeScope scope, Wait wait, GError **error);

/* Takes the list, and the array to fill. `parse` returns NULL for an entry to leave out. */
GPtrArray *rest_parse_each(json_t *list, GPtrArray *parsed, void *(*parse)(const json_t *entry));

/* The end of a job's log, also if the answer points to another server for it. */
char *rest_download_log(Forge *forge, ForgeRequest request, Wait wait, GError **error);

typedef struct {
    const char *line, *original_line; /* the members that give a comment's line now, and as written */
    bool has_replies;                 /* anyone's reply joins the review that it answers, and must be left out */
} RestCommentForm;

/* The review's own comments in the list that `request` reads. */
GPtrArray *rest_review_comments(Forge *forge, ForgeRequest request, const ForgeReview *review, RestCommentForm form,
                                Wait wait, GError **error);

bool rest_reviewer_may_write(ForgeItem item, const ForgeReview *review, bool *may, Wait wait, GError **error);

/* A commit's statuses, check runs, and jobs of Actions, each as checks. */
GPtrArray *rest_statuses(Forge *forge, ForgeRepo repo, const char *commit, Wait wait, GError **error);
GPtrArray *rest_check_runs(Forge *forge, ForgeRepo repo, const char *commit, Wait wait, GError **error);
GPtrArray *rest_jobs(Forge *forge, ForgeRepo repo, const char *commit, Wait wait, GError **error);

/* Moves a missing permission from `*cause` to `*unreadable`, and fails with any other cause. */
bool rest_tolerate_refusal(GError **cause, GError **unreadable, GError **error);

/* Remarks. */
extern const ForgeCall REST_CALL_REVIEWS, REST_CALL_COMMENTS, REST_CALL_ADD_COMMENT, REST_CALL_ALL_COMMENTS,
    REST_CALL_ALL_ISSUES, GITHUB_CALL_LINE_COMMENTS, GITEA_CALL_REVIEW_COMMENTS;

void rest_parse_comment_activity(const json_t *entry, ForgeActivity *activity);
void rest_parse_issue_activity(const json_t *entry, ForgeActivity *activity);

/* `once` is a ForgeRequest's `read_once`. */
json_t *rest_read_issue(ForgeItem item, bool once, Wait wait, GError **error);
/* A long list that is not kept. */
json_t *rest_read_all(ForgeRequest request, Forge *forge, ForgeScope scope, Wait wait, GError **error);

/* The result is borrowed from the array. */
ForgeRemark *rest_add_remark(GPtrArray *remarks, ForgeRemarkKind kind, const json_t *json);
/* Adds the line comments of a pull request, which has those submitted reviews. */
typedef bool (*RestLineReader)(ForgeItem item, const json_t *reviews, GPtrArray *remarks, Wait wait, GError **error);
GPtrArray *rest_remarks(ForgeItem item, RestLineReader add_lines, Wait wait, GError **error);

bool rest_level_may_write(const char *level);
bool rest_may_write(Forge *forge, ForgeRepo repo, const char *login, bool *may, Wait wait, GError **error);

GPtrArray *github_activity(Forge *forge, ForgeRepo repo, ForgeCursor *cursor, Wait wait, GError **error);
GPtrArray *github_remarks(ForgeItem item, bool is_pull, Wait wait, GError **error);
bool github_answer(ForgeItem item, bool is_pull, const char *discussion, const char *body, Wait wait, GError **error);
GPtrArray *gitea_activity(Forge *forge, ForgeRepo repo, ForgeCursor *cursor, Wait wait, GError **error);
GPtrArray *gitea_remarks(ForgeItem item, bool is_pull, Wait wait, GError **error);
bool gitea_answer(ForgeItem item, bool is_pull, const char *discussion, const char *body, Wait wait, GError **error);
bool gitea_may_write(Forge *forge, ForgeRepo repo, const char *login, bool *may, Wait wait, GError **error);
