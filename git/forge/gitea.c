/* Gitea, and Forgejo, which has the same API. */
#include <inttypes.h>
#include <string.h>

#include "base/error.h"
#include "base/json.h"
#include "git/forge/pictures.h"
#include "git/forge/read.h"
#include "git/forge/rest.h"

static const ForgeCall CALL_PULL_REF = {"GET", "/repos/{repo}/git/refs/pull/{number}/head",
                                        .doing = "reading what was merged"};

#define DRAFT_PREFIX "WIP: "

static json_t *identity(Forge *forge, bool *cacheable, Wait wait, GError **error)
{
    json_auto_t *user = rest_own_user(forge, wait, error);
    return user ? rest_identity(forge, user, json_get_text(user, "full_name", NULL), json_get_text(user, "email", NULL),
                                cacheable)
                : NULL;
}

/* Gitea cannot filter by head. */
static bool find_pull(Forge *forge, ForgeRepo repo, const char *branch, ForgeOpenedPull **found, Wait wait,
                      GError **error)
{
    return rest_find_pull(forge, repo, branch, "state=open", found, wait, error);
}

static GPtrArray *branch_pulls(Forge *forge, ForgeRepo repo, const char *branch G_GNUC_UNUSED, Wait wait,
                               GError **error)
{
    return rest_open_pulls(forge, repo, "state=open", wait, error);
}

static ForgeOpenedPull *create_pull(Forge *forge, ForgeRepo repo, const ForgePull *pull, Wait wait, GError **error)
{
    return rest_create_pull(forge, repo, pull, false, wait, error);
}

/* Gitea goes on reporting the branch's tip after a merge. Its own ref stays at the commit that was merged. */
static bool correct_merged_commit(ForgeItem item, ForgePullRequest *pull, Wait wait, GError **error)
{
    if (pull->issue->state != FORGE_MERGED)
        return true;
    g_autoptr(GError) cause = NULL;
    json_auto_t *refs = forge_read(item.forge, rest_request(item, &CALL_PULL_REF), SCOPE_READ_PULLS, wait, &cause);
    const json_t *ref = json_is_array(refs) ? json_array_get(refs, 0) : refs;
    const char *commit = json_get_text(json_object_get(ref, "object"), "sha", NULL);
    if (commit) {
        g_free(pull->commit);
        pull->commit = g_strdup(commit);
    }
    return refs || error_is(cause, ERROR_NOT_FOUND) || fail_take(error, &cause);
}

static ForgePullRequest *read_pull(ForgeItem item, Wait wait, GError **error)
{
    g_autoptr(ForgePullRequest) pull = rest_pull(item, wait, error);
    /* To Gitea no draft is mergeable, and nor is one that it has yet to look at. */
    if (pull && pull->merge == FORGE_MERGE_CONFLICTS)
        pull->merge = FORGE_MERGE_UNTOLD;
    return pull && correct_merged_commit(item, pull, wait, error) ? g_steal_pointer(&pull) : NULL;
}

static bool mark_ready(ForgeItem item, const ForgePullRequest *pull, Wait wait, GError **error)
{
    const char *title = pull->issue->title;
    if (g_str_has_prefix(title, DRAFT_PREFIX))
        return rest_set_pull_title(item, title + strlen(DRAFT_PREFIX), wait, error);
    return fail(error, ERROR_CONFLICT,
                "someone has given the title another draft mark" NEXT_STEP "Remove it from the title on Gitea.");
}

/* Gitea's "position" is a line number. */
static GPtrArray *review_comments(ForgeItem item, const ForgeReview *review, Wait wait, GError **error)
{
    g_autofree char *id = g_strdup_printf("%" PRId64, review->id);
    ForgeRequest request = rest_request(item, &GITEA_CALL_REVIEW_COMMENTS);
    request.item = id;
    return rest_review_comments(item.forge, request, review, (RestCommentForm){"position", "original_position", true},
                                wait, error);
}

/* Gitea adds a review's comments one by one to a pending review, where a request that was cut off leaves them. */
static GPtrArray *pending_comments(ForgeItem item, Wait wait, GError **error)
{
    json_auto_t *own = forge_identity(item.forge, wait, error);
    ForgeReview pending = {.author = (char *)json_get_text(own, "login", "")};
    if (!own || !rest_pending_review(item, pending.author, &pending.id, wait, error))
        return NULL;
    return pending.id ? review_comments(item, &pending, wait, error) : driver_new_comments();
}

static bool has_comment(const GPtrArray *comments, const ForgeLineComment *wanted, const char *text)
{
    for (guint i = 0; i < comments->len; i++) {
        const ForgeComment *comment = comments->pdata[i];
        if (comment->line == ABS(wanted->line) && g_str_equal(comment->path, wanted->path) &&
            g_str_equal(comment->body, text))
            return true;
    }
    return false;
}

/* A comment there has one line, so one about several says which. An answer on the old side has a negative
 * line. */
static bool post_review(ForgeItem item, const ForgePullRequest *pull G_GNUC_UNUSED, const ForgeNewReview *review,
                        Wait wait, GError **error)
{
    g_autoptr(GPtrArray) pending = pending_comments(item, wait, error);
    json_auto_t *comments = json_array();
    for (size_t i = 0; pending && i < review->count; i++) {
        const ForgeLineComment *comment = &review->comments[i];
        /* Gitea shows a suggestion as any other block of code, so it needs a label. */
        const char *label = *(comment->suggestion ?: "") ? "Suggested instead:" : "Suggested: remove this.";
        g_autofree char *body = g_strconcat(comment->body, comment->suggestion ? "\n\n" : NULL, label, NULL);
        g_autofree char *words =
            driver_comment_text(&(ForgeLineComment){.body = body, .suggestion = comment->suggestion}, "suggestion");
        g_autofree char *text = comment->first_line == comment->line
                                    ? g_strdup(words)
                                    : g_strdup_printf("On lines %" PRId64 " to %" PRId64 ":\n\n%s", comment->first_line,
                                                      comment->line, words);
        if (!has_comment(pending, comment, text))
            json_array_append_new(comments, json_pack("{s:o, s:I, s:o}", "path", json_text(comment->path),
                                                      comment->line < 0 ? "old_position" : "new_position",
                                                      (json_int_t)ABS(comment->line), "body", json_text(text)));
    }
    return pending && rest_post_review(item, review, comments, wait, error);
}

/* Gitea tells only a repository's admins, but marks the verdicts of those whom it trusts as official. */
static bool reviewer_may_write(ForgeItem item, const ForgeReview *review, bool *may, Wait wait, GError **error)
{
    g_autoptr(GError) cause = NULL;
    if (rest_reviewer_may_write(item, review, may, wait, &cause))
        return true;
    if (!error_is(cause, ERROR_PERMISSION_DENIED))
        return fail_take(error, &cause);
    *may = review->official;
    return true;
}

/* Actions report as statuses named "WORKFLOW / JOB (EVENT)". */
static int64_t job_of(const ForgeCheck *check, const GPtrArray *jobs)
{
    int64_t found = 0;
    for (guint i = 0; jobs && i < jobs->len; i++) {
        const ForgeCheck *job = jobs->pdata[i];
        g_autofree char *part = g_strconcat(" / ", job->name, " (", NULL);
        /* Two workflows may each have a job of this name, and then only the link tells them apart. */
        if (job->state == FORGE_CHECK_FAILED && strstr(check->name, part) &&
            (!found || g_str_has_suffix(job->url, check->url)))
            found = job->job;
    }
    return found;
}

static const char *explain_missing_job(const GError *cause)
{
    if (!cause)
        return "the forge lists no failed job of that name";
    return error_is(cause, ERROR_NOT_FOUND) || error_is(cause, ERROR_FAILED)
               ? "the forge has no call that lists a run's jobs; Gitea has one from 1.25, and Forgejo from 16"
               : cause->message;
}

static void find_jobs(Forge *forge, ForgeRepo repo, const char *commit, GPtrArray *checks, Wait wait)
{
    g_autoptr(GPtrArray) jobs = NULL;
    g_autoptr(GError) cause = NULL;
    for (guint i = 0; i < checks->len; i++) {
        ForgeCheck *check = checks->pdata[i];
        if (check->state != FORGE_CHECK_FAILED || !strstr(check->url, "/actions/runs/"))
            continue;
        if (!jobs && !cause)
            jobs = rest_jobs(forge, repo, commit, wait, &cause);
        check->job = job_of(check, jobs);
        check->no_log = check->job ? NULL : g_strdup(explain_missing_job(cause));
    }
}

static GPtrArray *read_checks(Forge *forge, ForgeRepo repo, const char *commit, GError **unreadable, Wait wait,
                              GError **error)
{
    g_autoptr(GError) cause = NULL;
    g_autoptr(GPtrArray) checks = rest_statuses(forge, repo, commit, wait, &cause) ?: driver_new_checks();
    find_jobs(forge, repo, commit, checks, wait);
    return rest_tolerate_refusal(&cause, unreadable, error) ? g_steal_pointer(&checks) : NULL;
}

const ForgeDriver gitea_driver = {
    .name = "gitea",
    .title = "Gitea",
    .api_path = "/api/v1",
    .token_page = "/user/settings/applications",
    .draft_prefix = DRAFT_PREFIX,
    .name_pattern = REST_NAME_PATTERN,
    .links = rest_links,
    .template_paths = rest_template_paths,
    .limit_header = "x-ratelimit-limit",
    .remaining_header = "x-ratelimit-remaining",
    .reset_header = "x-ratelimit-reset",
    .authorization = "Authorization: token ",
    .accept = "Accept: application/json",
    .page_size_parameter = "limit",
    .page_size = 50,
    .omits_next_link = true,
    .describe_failure = rest_describe_failure,
    .default_api_url = driver_default_api_url,
    .set_credential = driver_set_token,
    .send = driver_send_with_token,
    .fail_credential = driver_fail_token,
    .git_token = driver_git_token,
    .identity = identity,
    .repository = rest_repository,
    .branch = rest_branch,
    .branches = rest_branches,
    .branch_pulls = branch_pulls,
    .find_pull = find_pull,
    .create_pull = create_pull,
    .pull = read_pull,
    .set_pictures = gitea_set_pictures,
    .set_pull_body = rest_set_pull_body,
    .set_pull_title = rest_set_pull_title,
    .request_review = rest_request_review,
    .mark_ready = mark_ready,
    .pull_files = rest_pull_files,
    .reviews = rest_reviews,
    .review_comments = review_comments,
    .post_review = post_review,
    .reviewer_may_write = reviewer_may_write,
    .issue = rest_issue,
    .issues = rest_issues,
    .comments = rest_comments,
    .add_comment = rest_add_comment,
    .activity = gitea_activity,
    .remarks = gitea_remarks,
    .answer = gitea_answer,
    .may_write = gitea_may_write,
    .checks = read_checks,
    .run_checks = rest_run_checks,
    .check_log = rest_check_log,
    .set_status = rest_set_status,
};
