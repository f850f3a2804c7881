/* The parts of the GitLab driver. Everyone else uses forge.h. */
#pragma once
#include "git/forge/pictures.h"
#include "git/forge/rest.h"

#define GITLAB_PROJECT "/projects/{project}"
#define GITLAB_MERGE_REQUEST GITLAB_PROJECT "/merge_requests/{number}"
#define GITLAB_ISSUE GITLAB_PROJECT "/issues/{number}"

/* The project as it was last read, which is now if it never was. */
json_t *gitlab_known_project(Forge *forge, ForgeRepo repo, Wait wait, GError **error);
bool gitlab_project_is(const json_t *project, const char *visibility);

/* The login of an object's author. */
const char *gitlab_author(const json_t *object);

/* Sets `*id` to 0 if no account has that login. */
bool gitlab_find_user(Forge *forge, const char *login, int64_t *id, Wait wait, GError **error);

/* An issue or a merge request as GitLab gives it. Fails with ERROR_NOT_FOUND for an issue that Thimble does not read.
 */
json_t *gitlab_read_item(ForgeItem item, bool is_pull, Wait wait, GError **error);

/* Sends `body`, which it takes, once. */
json_t *gitlab_write_take(ForgeItem item, const ForgeCall *call, json_t *body, Wait wait, GError **error);

/* Members of ForgeDriver. gitlab_access.c: */
bool gitlab_may_write(Forge *forge, ForgeRepo repo, const char *login, bool *may, Wait wait, GError **error);
bool gitlab_reviewer_may_write(ForgeItem item, const ForgeReview *review, bool *may, Wait wait, GError **error);
bool gitlab_token_expiry(Forge *forge, int64_t *expires_s, Wait wait, GError **error);
bool gitlab_check_scopes(Forge *forge, bool write, Wait wait, GError **error);
bool gitlab_check_rights(Forge *forge, ForgeRepo repo, bool write, GPtrArray *problems, Wait wait, GError **error);
GPtrArray *gitlab_branch_rules(Forge *forge, ForgeRepo repo, const char *branch, Wait wait, GError **error);
GStrv gitlab_signing_keys(Forge *forge, ForgeRepo repo, const char *login, Wait wait, GError **error);

/* gitlab_pulls.c: */
bool gitlab_find_pull(Forge *forge, ForgeRepo repo, const char *branch, ForgeOpenedPull **found, Wait wait,
                      GError **error);
ForgeOpenedPull *gitlab_create_pull(Forge *forge, ForgeRepo repo, const ForgePull *pull, Wait wait, GError **error);
ForgePullRequest *gitlab_pull(ForgeItem item, Wait wait, GError **error);
GPtrArray *gitlab_branch_pulls(Forge *forge, ForgeRepo repo, const char *branch, Wait wait, GError **error);
bool gitlab_set_pull_body(ForgeItem item, const char *body, Wait wait, GError **error);
bool gitlab_set_pull_title(ForgeItem item, const char *title, Wait wait, GError **error);
bool gitlab_request_review(ForgeItem item, const char *reviewer, Wait wait, GError **error);
bool gitlab_mark_ready(ForgeItem item, const ForgePullRequest *pull, Wait wait, GError **error);
GPtrArray *gitlab_pull_files(ForgeItem item, Wait wait, GError **error);
ForgeIssue *gitlab_issue(ForgeItem item, Wait wait, GError **error);
GPtrArray *gitlab_issues(Forge *forge, ForgeRepo repo, const char *state, size_t count, Wait wait, GError **error);
GPtrArray *gitlab_activity(Forge *forge, ForgeRepo repo, ForgeCursor *cursor, Wait wait, GError **error);

/* gitlab_notes.c: */
GPtrArray *gitlab_reviews(ForgeItem item, Wait wait, GError **error);
GPtrArray *gitlab_review_comments(ForgeItem item, const ForgeReview *review, Wait wait, GError **error);
GPtrArray *gitlab_comments(ForgeItem item, bool is_pull, Wait wait, GError **error);
GPtrArray *gitlab_remarks(ForgeItem item, bool is_pull, Wait wait, GError **error);
bool gitlab_add_comment(ForgeItem item, const char *body, Wait wait, GError **error);
bool gitlab_answer(ForgeItem item, bool is_pull, const char *discussion, const char *body, Wait wait, GError **error);
bool gitlab_post_review(ForgeItem item, const ForgePullRequest *pull, const ForgeNewReview *review, Wait wait,
                        GError **error);

/* gitlab_checks.c: */
GPtrArray *gitlab_checks(Forge *forge, ForgeRepo repo, const char *commit, GError **unreadable, Wait wait,
                         GError **error);
GPtrArray *gitlab_pull_checks(ForgeItem item, const char *commit, GError **unreadable, Wait wait, GError **error);
GPtrArray *gitlab_run_checks(Forge *forge, ForgeRepo repo, int64_t run, Wait wait, GError **error);
char *gitlab_check_log(Forge *forge, ForgeRepo repo, const ForgeCheck *check, Wait wait, GError **error);
bool gitlab_set_status(Forge *forge, ForgeRepo repo, const ForgeStatus *status, Wait wait, GError **error);
