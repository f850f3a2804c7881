/* The structs that every driver returns. */
#include "git/forge/driver.h"

const char *forge_state_name(ForgeState state)
{
    static const char *const names[] = {[FORGE_OPEN] = "open", [FORGE_MERGED] = "merged", [FORGE_CLOSED] = "closed"};
    return names[state];
}

const char *forge_verdict_name(ForgeVerdict verdict)
{
    static const char *const names[] = {[FORGE_APPROVED] = "approved",
                                        [FORGE_REQUESTED_CHANGES] = "requested changes",
                                        [FORGE_COMMENTED] = "commented"};
    return names[verdict];
}

const char *forge_check_state_name(ForgeCheckState state)
{
    static const char *const names[] = {[FORGE_CHECK_PENDING] = "pending",
                                        [FORGE_CHECK_PASSED] = "passed",
                                        [FORGE_CHECK_FAILED] = "failed",
                                        [FORGE_CHECK_INCONCLUSIVE] = "inconclusive"};
    return names[state];
}

void forge_repository_free(ForgeRepository *repository)
{
    if (!repository)
        return;
    g_free(repository->full_name);
    g_free(repository->default_branch);
    g_free(repository->clone_url);
    g_free(repository->ci_config_path);
    g_free(repository);
}

void forge_opened_pull_free(ForgeOpenedPull *opened)
{
    if (opened)
        g_free(opened->url);
    g_free(opened);
}

void forge_issue_free(ForgeIssue *issue)
{
    if (!issue)
        return;
    g_strfreev(issue->labels);
    g_free(issue->url);
    g_free(issue->title);
    g_free(issue->body);
    g_free(issue->author);
    g_free(issue);
}

void forge_pull_request_free(ForgePullRequest *pull)
{
    if (!pull)
        return;
    forge_issue_free(pull->issue);
    g_free(pull->head);
    g_free(pull->commit);
    g_free(pull->base);
    g_free(pull->base_commit);
    g_free(pull->ref);
    g_free(pull->repo);
    g_free(pull->global_id);
    g_free(pull->digest);
    g_free(pull);
}

void forge_branch_free(ForgeBranch *branch)
{
    if (!branch)
        return;
    g_free(branch->name);
    g_free(branch->commit);
    g_free(branch);
}

static void review_free(void *data)
{
    ForgeReview *review = data;
    g_free(review->author);
    g_free(review->body);
    g_clear_pointer(&review->parts, g_array_unref);
    g_free(review);
}

static void comment_free(void *data)
{
    ForgeComment *comment = data;
    g_free(comment->author);
    g_free(comment->body);
    g_free(comment->path);
    g_free(comment->hunk);
    g_free(comment);
}

static void remark_free(void *data)
{
    ForgeRemark *remark = data;
    char *texts[] = {remark->author, remark->url, remark->body, remark->path, remark->hunk, remark->discussion};
    for (size_t i = 0; i < G_N_ELEMENTS(texts); i++)
        g_free(texts[i]);
    g_free(remark);
}

static void file_free(void *data)
{
    ForgeFile *file = data;
    g_free(file->path);
    g_free(file->patch);
    g_free(file);
}

static void check_free(void *data)
{
    ForgeCheck *check = data;
    g_free(check->key);
    g_free(check->name);
    g_free(check->url);
    g_free(check->summary);
    g_free(check->no_log);
    g_free(check);
}

static void rule_free(void *data)
{
    ForgeRule *rule = data;
    g_free(rule->comparison);
    g_free(rule->pattern);
    g_free(rule);
}

GPtrArray *driver_new_rules(void)
{
    return g_ptr_array_new_with_free_func(rule_free);
}

GPtrArray *driver_new_issues(void)
{
    return g_ptr_array_new_with_free_func((GDestroyNotify)forge_issue_free);
}

GPtrArray *driver_new_pulls(void)
{
    return g_ptr_array_new_with_free_func((GDestroyNotify)forge_pull_request_free);
}

GPtrArray *driver_new_branches(void)
{
    return g_ptr_array_new_with_free_func((GDestroyNotify)forge_branch_free);
}

GPtrArray *driver_new_reviews(void)
{
    return g_ptr_array_new_with_free_func(review_free);
}

GPtrArray *driver_new_comments(void)
{
    return g_ptr_array_new_with_free_func(comment_free);
}

GPtrArray *driver_new_remarks(void)
{
    return g_ptr_array_new_with_free_func(remark_free);
}

GPtrArray *driver_new_files(void)
{
    return g_ptr_array_new_with_free_func(file_free);
}

GPtrArray *driver_new_checks(void)
{
    return g_ptr_array_new_with_free_func(check_free);
}
