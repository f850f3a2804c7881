/* Whether a pushed commit's GitHub workflows are ones that a branch has had. */
#include "git/repo/job/job.h"

enum { MAX_COMMITS = 100000 };

/* The folder's id, which covers all of its files; zero if there is no such folder. */
static bool find_workflows(const git_commit *commit, git_oid *id, GError **error)
{
    g_autoptr(git_tree) tree = NULL;
    g_autoptr(git_tree_entry) entry = NULL;
    if (!job_check(git_commit_tree(&tree, commit), "reading a tree", error))
        return false;
    int result = git_tree_entry_bypath(&entry, tree, ".github/workflows");
    *id = entry ? *git_tree_entry_id(entry) : (git_oid){0};
    return result == GIT_ENOTFOUND || job_check(result, "reading a tree", error);
}

static bool read_commit(git_repository *repository, const git_oid *id, git_oid *workflows, git_oid *parent,
                        GError **error)
{
    g_autoptr(git_commit) commit = NULL;
    if (!job_check(git_commit_lookup(&commit, repository, id), "reading a commit", error))
        return false;
    *parent = git_commit_parentcount(commit) > 0 ? *git_commit_parent_id(commit, 0) : (git_oid){0};
    return find_workflows(commit, workflows, error);
}

/* It follows first parents only: what a merged branch held along the way was never the default branch's. */
json_t *job_workflows(const Job *job, GError **error)
{
    const char *commit_text = NULL, *tip_text = NULL;
    git_oid pushed, next, wanted, unused;
    if (!members_parse(job->args, MEMBERS({"commit", .id = &commit_text}, {"tip", .id = &tip_text}), error) ||
        !job_parse_id(&pushed, commit_text, error) || !job_parse_id(&next, tip_text, error))
        return NULL;
    g_autoptr(git_repository) repository = job_open(job->quarantine, error);
    if (!repository || !read_commit(repository, &pushed, &wanted, &unused, error))
        return NULL;
    bool found = false;
    for (int count = 0; !found && count < MAX_COMMITS && !git_oid_is_zero(&next); count++, job_heartbeat()) {
        git_oid id = next, workflows;
        if (!read_commit(repository, &id, &workflows, &next, error))
            return NULL;
        found = git_oid_equal(&workflows, &wanted);
    }
    return json_pack("{s:b}", "contains", found);
}
