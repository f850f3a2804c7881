#include "bot/repos/gate.h"

#include <string.h>

#include "bot/repos/state.h"
#include "git/repo/repo.h"

#define REWRITE "(a later commit is not enough: use `git commit --amend`, or `git reset --soft` and commit again)"
#define USE_OWN_BRANCH NEXT_STEP "Push to this thread's own branch, or to a new one whose name begins with %s."
#define PULL_FIRST NEXT_STEP "Run `git pull` to merge the remote's commits, then push without force."

enum { MAX_LISTED = 5 };

/* The findings that no approval can let through. */
static const struct {
    FindingKind kind;
    ErrorCode code;
    const char *reason, *next_step;
} findings[] = {
    {FINDING_UNSAFE_PATH, ERROR_INVALID, "a commit has a path that is unsafe to check out",
     "Rewrite the commits without it " REWRITE ", then push again."},
    {FINDING_SECRET, ERROR_SECRET_IN_COMMIT, "a commit adds a secret",
     "Rewrite the commits without the secret " REWRITE ", then push again."},
    {FINDING_OVERSIZED, ERROR_FILE_TOO_LARGE, "a commit adds a file that is larger than max_file_mb",
     "Rewrite the commits without the file " REWRITE ", or track it with Git LFS, then push again."},
    {FINDING_RAW_LFS, ERROR_INVALID, "a commit holds the raw bytes of a file that .gitattributes puts in Git LFS",
     "With git-lfs installed, run `git add --renormalize PATH` and rewrite the commit " REWRITE "."},
    {FINDING_NESTED_REPO, ERROR_INVALID, "a commit holds a nested repository as a link that nobody could follow",
     "Run `git rm --cached FOLDER`, delete FOLDER/.git, add its files and rewrite the commit " REWRITE "."},
    {FINDING_CONFLICT_MARKER, ERROR_CONFLICT, "a file holds conflict markers",
     "Resolve the conflict and remove the markers, then push again. For a file that must show such lines, set "
     "`conflict-marker-size=32` in .gitattributes."},
};

bool gate_check_not_deleted(const char *branch, const char *tip, GError **error)
{
    return tip ||
           fail(error, ERROR_NOT_FOUND,
                "%s has been deleted on the remote, and Thimble does not bring back someone else's branch" NEXT_STEP
                "The work is kept. To push it to a branch of this thread's own, open the repository with a new "
                "`branch`, or run `git switch -c` with a name under the prefix.",
                branch);
}

bool gate_check_ref(const RefFacts *facts, GError **error)
{
    if (!repo_is_ref_name(facts->ref))
        return fail(error, ERROR_BRANCH_NOT_ALLOWED, "that is not a name that git accepts for a branch");
    if (!g_str_has_prefix(facts->ref, HEADS))
        return fail(error, ERROR_BRANCH_NOT_ALLOWED, "%s is not a branch, and Thimble pushes only branches",
                    facts->ref);
    const char *branch = facts->ref + strlen(HEADS);
    if (!facts->commit)
        return fail(error, ERROR_BRANCH_NOT_ALLOWED,
                    "Thimble does not delete branches" NEXT_STEP "A person can delete %s on the forge.", branch);
    if (g_ascii_strcasecmp(branch, facts->default_branch) == 0)
        return fail(error, ERROR_BRANCH_NOT_ALLOWED, "%s is the default branch, which Thimble never pushes to", branch);
    if (facts->is_continued)
        return gate_check_not_deleted(branch, facts->remote_tip, error);
    /* A branch that the thread has pushed stays its own when an admin changes the prefix. */
    bool has_pushed = facts->owner == BRANCH_OF_THIS_THREAD && facts->last_pushed;
    if (!has_pushed && !g_str_has_prefix(branch, facts->prefix))
        return fail(error, ERROR_BRANCH_NOT_ALLOWED, "%s is not under %s" USE_OWN_BRANCH, branch, facts->prefix,
                    facts->prefix);
    if (facts->owner == BRANCH_OF_OTHER_THREAD)
        return fail(error, ERROR_BRANCH_NOT_ALLOWED, "%s belongs to another thread" USE_OWN_BRANCH, branch,
                    facts->prefix);
    if (facts->remote_tip && !has_pushed)
        return fail(error, ERROR_BRANCH_NOT_ALLOWED,
                    "%s is already on the remote, and this thread did not make it" USE_OWN_BRANCH, branch,
                    facts->prefix);
    return true;
}

static bool check_history(const RefFacts *facts, const Inspection *found, const char *const *own_commits,
                          GError **error)
{
    const char *branch = facts->ref + strlen(HEADS);
    if (found->restores_removed)
        return fail(
            error, ERROR_CONFLICT,
            "someone has removed commits from %s with a forced push, and this push would bring them back" NEXT_STEP
            "Use the `push` tool, which puts only the new commits on top of theirs.",
            branch);
    if (!facts->remote_tip || found->fast_forward)
        return true;
    if (!facts->force)
        return fail(error, ERROR_CONFLICT, "the remote's %s has commits that this push lacks" PULL_FIRST, branch);
    if (facts->is_continued)
        return fail(error, ERROR_BRANCH_NOT_ALLOWED,
                    "%s is someone else's branch, where a push may only add commits" NEXT_STEP
                    "Run `git reset --soft origin/%s`, and push the change as a new commit.",
                    branch, branch);
    if (g_strcmp0(facts->remote_tip, facts->last_pushed) != 0)
        return fail(error, ERROR_BRANCH_NOT_ALLOWED, "someone else has pushed to %s, so it cannot be forced" PULL_FIRST,
                    branch);
    for (char **commit = found->dropped; *commit; commit++)
        if (!g_strv_contains(own_commits, *commit))
            return fail(error, ERROR_BRANCH_NOT_ALLOWED,
                        "the forced push would drop %.12s, which is not this thread's" PULL_FIRST, *commit);
    return true;
}

static char *describe_findings(const GArray *list)
{
    GString *text = g_string_new(NULL);
    for (unsigned i = 0; i < MIN(list->len, MAX_LISTED); i++) {
        const Finding *finding = &g_array_index(list, Finding, i);
        g_string_append_printf(text, "%s%s in %.12s", i ? "; " : "", finding->path, finding->commit);
        if (*finding->what)
            g_string_append_printf(text, " (%s)", finding->what);
    }
    if (list->len > MAX_LISTED)
        g_string_append(text, "; and more");
    return g_string_free(text, FALSE);
}

bool gate_check_commits(const RefFacts *facts, const Inspection *found, const char *const *own_commits, GError **error)
{
    if (!check_history(facts, found, own_commits, error))
        return false;
    for (size_t i = 0; i < G_N_ELEMENTS(findings); i++) {
        g_autofree char *places = describe_findings(found->findings[findings[i].kind]);
        if (*places)
            return fail(error, findings[i].code, "%s: %s" NEXT_STEP "%s", findings[i].reason, places,
                        findings[i].next_step);
    }
    if (facts->private_repo)
        return fail(error, ERROR_APPROVAL_REQUIRED,
                    "the repository is public, and this thread has read %s, which is not" NEXT_STEP
                    "An admin must approve the push in the thread, with the button or `!approve %.12s`.",
                    facts->private_repo, facts->commit);
    g_autofree char *workflows = describe_findings(found->findings[FINDING_WORKFLOW]);
    if (!*workflows)
        return !facts->is_continued || facts->is_approved ||
               fail(error, ERROR_APPROVAL_REQUIRED,
                    "%s is someone else's branch, so each commit waits for a person" NEXT_STEP
                    "The thread says who can approve it, with the button or `!approve %.12s`.",
                    facts->ref + strlen(HEADS), facts->commit);
    return fail(error, ERROR_APPROVAL_REQUIRED,
                "the push changes workflow files: %s" NEXT_STEP
                "An admin, or someone other than the requester, must approve it in the thread, with the button or "
                "`!approve %.12s`.",
                workflows, facts->commit);
}
