#include "bot/repos/existing.h"

#include <inttypes.h>
#include <string.h>

#include "base/dialect.h"
#include "base/regex.h"
#include "bot/repos/access.h"
#include "bot/repos/checkout_steps.h"
#include "bot/repos/strangers.h"
#include "bot/store/branches.h"
#include "bot/store/history.h"
#include "bot/store/reviews.h"
#include "git/forge/branches.h"
#include "git/forge/remarks.h"
#include "git/repo/members.h"

bool existing_is_link(const char *ref)
{
    return ref && g_regex_match(REGEX("\\A\\s*<?https?://|[#!]\\d+\\s*\\z", G_REGEX_RAW), ref, 0, NULL);
}

void existing_free(Existing *existing)
{
    if (!existing)
        return;
    source_free(existing->source);
    forge_pull_request_free(existing->pull);
    g_free(existing->commit);
    g_free(existing->branch);
    g_free(existing->start);
    g_free(existing->own_branch);
    g_free(existing);
}

ForgeItem existing_item(const Existing *existing)
{
    return (ForgeItem){existing->source->forge, source_present_name(existing->source), existing->pull->issue->number};
}

bool existing_check_open(const ForgePullRequest *pull, GError **error)
{
    return pull->issue->state == FORGE_OPEN ||
           fail(error, ERROR_CONFLICT,
                "%s has been %s" NEXT_STEP "Work on a branch of this thread's own: open the repository with a new "
                "`branch`. Nothing in the checkout is lost.",
                pull->issue->url, forge_state_name(pull->issue->state));
}

static Existing *open_repository(Repos *repos, const Context *context, const char *repo, GError **error)
{
    g_autofree char *name = checkout_choose_repo(repos, context, repo, error);
    g_autoptr(Existing) existing = g_new0(Existing, 1);
    Source *source = existing->source =
        name ? source_open(repos, context_grantee(context), name, false, context->wait, error) : NULL;
    return source && source_refresh(source, 0, context->wait, error) && source_verify(source, context->wait, error) &&
                   access_note_read(source, context->thread->id, error)
               ? g_steal_pointer(&existing)
               : NULL;
}

/* No ref of the mirror holds it, so no workspace takes it for something that the repository has accepted. */
static char *fetch_head(Source *source, const ForgePullRequest *pull, Wait wait, GError **error)
{
    g_autoptr(HeldKey) alone = keyed_lock_acquire(source->repos->locks, source->mirror, wait, error);
    json_auto_t *args = json_pack("{s:s, s:I}", "ref", pull->ref, "max_bytes",
                                  (json_int_t)setting_number(source->repos->config, SETTING_max_fetch_mb) << 20);
    json_auto_t *result =
        alone ? source_run_remote(source, (RepoJob){.op = "fetch_ref", .args = args}, FORGE_READ, wait, error) : NULL;
    const char *commit = NULL;
    if (!result || !members_parse(result, MEMBERS({"commit", .id = &commit}), error))
        return or_null(fail_prefix(error, "fetching %s", pull->issue->url));
    return g_strdup(commit);
}

static const char *base_of(const Source *source, const ForgePullRequest *pull)
{
    return pull && source_tip(source, pull->base) ? pull->base : source->default_branch;
}

static bool read_pull(Existing *existing, int64_t number, Wait wait, GError **error)
{
    Source *source = existing->source;
    if (!source->forge)
        return fail(error, ERROR_NOT_CONFIGURED,
                    "%s is granted by its URL, so it has no pull requests" NEXT_STEP "Give the name of the branch.",
                    source->grant->name);
    g_autoptr(GError) cause = NULL;
    ForgePullRequest *pull = existing->pull =
        forge_pull((ForgeItem){source->forge, source_present_name(source), number}, wait, &cause);
    if (error_is(cause, ERROR_NOT_FOUND))
        return fail(error, ERROR_NOT_FOUND,
                    "%s has no pull request with the number %" PRId64 NEXT_STEP
                    "Check the number. To work on an issue, open the repository without it.",
                    source->grant->name, number);
    if (!pull)
        return fail_take(error, &cause);
    const char *tip = pull->from_fork || pull->issue->state != FORGE_OPEN ? NULL : source_tip(source, pull->head);
    existing->branch = tip ? g_strdup(pull->head) : NULL;
    existing->commit = tip ? g_strdup(tip) : fetch_head(source, pull, wait, error);
    existing->base = base_of(source, pull);
    return existing->commit != NULL;
}

static bool check_same_repo(const Source *source, const Context *context, const char *repo, GError **error)
{
    g_autoptr(Grant) named = source_find_grant(source->repos, context_grantee(context), repo, false, error);
    return named && (g_ascii_strcasecmp(named->name, source->grant->name) == 0 ||
                     fail(error, ERROR_INVALID, "that pull request is in %s, not in %s" NEXT_STEP "Give %s as `repo`.",
                          source->grant->name, named->name, source->grant->name));
}

Existing *existing_find_pull(Repos *repos, const Context *context, const char *repo, const char *link, GError **error)
{
    g_auto(ForgeLink) parsed = {0};
    g_autoptr(Forge) forge = repos_forge(repos, error);
    if (!forge || !forge_parse_link(forge, link, &parsed, error))
        return NULL;
    if (parsed.kind != FORGE_LINK_NUMBER)
        return or_null(fail(error, ERROR_INVALID,
                            "that link is not to a pull request" NEXT_STEP "Give the link to the pull request."));
    g_autoptr(Existing) existing = open_repository(repos, context, parsed.repo ?: repo, error);
    if (!existing || (parsed.repo && !text_is_empty(repo) && !check_same_repo(existing->source, context, repo, error)))
        return NULL;
    return read_pull(existing, parsed.number, context->wait, error) ? g_steal_pointer(&existing) : NULL;
}

/* Takes the open pull request that comes from the branch, if there is one. */
static bool find_branch_pull(Existing *existing, Wait wait, GError **error)
{
    const Source *source = existing->source;
    g_autoptr(GPtrArray) pulls =
        forge_branch_pulls(source->forge, source_present_name(source), existing->branch, wait, error);
    for (guint i = 0; pulls && !existing->pull && i < pulls->len; i++)
        if (!g_str_equal(((const ForgePullRequest *)pulls->pdata[i])->base, existing->branch))
            existing->pull = g_ptr_array_steal_index(pulls, i);
    return pulls != NULL;
}

static bool take_branch(Existing *existing, const char *ref, Wait wait, GError **error)
{
    const Source *source = existing->source;
    Start start;
    if (!source_find_start(source, ref, &start, error))
        return fail_next_step(error, "Give a branch's name, or a pull request's link.");
    if (!g_str_has_suffix(ref, start.base) && !g_str_equal(ref, "HEAD"))
        return fail(error, ERROR_INVALID,
                    "'%.200s' is a tag or a commit, and only a branch can be continued" NEXT_STEP
                    "Give a branch or a pull request, or leave out `continue`.",
                    ref);
    existing->branch = g_strdup(start.base);
    existing->commit = g_strdup(start.commit);
    if (source->forge && !g_str_equal(start.base, source->default_branch) && !find_branch_pull(existing, wait, error))
        return false;
    existing->base = base_of(source, existing->pull);
    return true;
}

/* An author about whom the forge will not say is a stranger. */
static bool is_by_stranger(const Existing *existing, bool *is_stranger, Wait wait, GError **error)
{
    const Source *source = existing->source;
    const ForgePullRequest *pull = existing->pull;
    *is_stranger = pull && pull->from_fork;
    if (!pull || pull->from_fork)
        return true;
    json_auto_t *own = forge_identity(source->forge, wait, NULL);
    bool may_write = own && g_ascii_strcasecmp(json_get_text(own, "login", ""), pull->issue->author) == 0;
    g_autoptr(GError) cause = NULL;
    if (!may_write &&
        !forge_may_write(source->forge, source_present_name(source), pull->issue->author, &may_write, wait, &cause) &&
        (error_may_pass(cause) || !wait_check(wait, NULL)))
        return fail_take(error, &cause);
    *is_stranger = !may_write || cause;
    return true;
}

static bool admit(const Existing *existing, Context *context, GError **error)
{
    const Source *source = existing->source;
    bool is_stranger = false;
    if (!is_by_stranger(existing, &is_stranger, context->wait, error) ||
        (is_stranger && !strangers_admit(source->repos, context, error)))
        return false;
    return !existing->pull ||
           opened_pull_put(source->repos->store,
                           &(OpenedPull){context->thread->id, source->mirror, existing->pull->issue->number,
                                         .commit_id = existing->commit},
                           error);
}

static bool check_continuable(const Existing *existing, GError **error)
{
    const Source *source = existing->source;
    const ForgePullRequest *pull = existing->pull;
    if (pull && !existing_check_open(pull, error))
        return false;
    if (pull && !pull->from_fork && !existing->branch)
        return fail(error, ERROR_NOT_FOUND,
                    "%s has no branch in %s any more" NEXT_STEP "Leave out `continue`, to start from its last commit.",
                    pull->issue->url, source->grant->name);
    return !existing->branch || g_ascii_strcasecmp(existing->branch, source->default_branch) != 0 ||
           fail(error, ERROR_BRANCH_NOT_ALLOWED,
                "%s is the default branch, which Thimble never pushes to" NEXT_STEP
                "Leave out `continue`, to work on a branch of this thread's own.",
                existing->branch);
}

/* A branch that is the thread's own stays so, and needs no approvals. */
static bool note_continued(const Existing *existing, const Context *context, GError **error)
{
    const Source *source = existing->source;
    Store *store = source->repos->store;
    g_autoptr(Branch) known = NULL;
    if (!branch_get(store, context->thread->id, source->mirror, existing->branch, &known, error))
        return false;
    bool is_known = known && known->thread == context->thread->id;
    if (is_known && !known->is_continued)
        return true;
    const ForgeIssue *issue = existing->pull ? existing->pull->issue : NULL;
    Branch row = {source->mirror, existing->branch, context->thread->id, .pull_number = issue ? issue->number : 0,
                  .pull_url = issue ? issue->url : NULL};
    g_autofree char *subject = g_strconcat(source->grant->name, " ", existing->branch, NULL);
    if (!is_known)
        history_record(store, &(HistoryEntry){row.thread, context->principal.id, "git.continue", .subject = subject});
    return branch_continue(store, &row, existing->commit, error);
}

/* The name stays the same until the pull request has a new head, so that opening it again keeps the work on it. */
static void plan_opening(Existing *existing, const Context *context, Opening asked)
{
    bool in_place = asked.in_place && existing->branch;
    if (!in_place && !asked.branch && existing->pull)
        existing->own_branch = g_strdup_printf("pull-%" PRId64 "-%.7s-%.6s", existing->pull->issue->number,
                                               existing->commit, context->workspace->name);
    existing->start = g_strconcat(existing->base, START_SEPARATOR, existing->commit, NULL);
    existing->opening =
        (Opening){existing->start, in_place ? existing->branch : asked.branch ?: existing->own_branch, in_place};
}

bool existing_take(Existing *existing, Context *context, Opening asked, GError **error)
{
    if ((asked.in_place && !check_continuable(existing, error)) || !admit(existing, context, error))
        return false;
    plan_opening(existing, context, asked);
    return !existing->opening.in_place || note_continued(existing, context, error);
}

/* The head of a fork's pull request stays in the mirror, where it could be opened by its id. */
static bool admit_commit(Repos *repos, Context *context, const char *repo, const char *ref, GError **error)
{
    if (!ref || !g_regex_match(REGEX("(\\A|\\.|/)[0-9a-f]{7,40}\\z", G_REGEX_RAW), ref, 0, NULL))
        return true;
    g_autoptr(Existing) existing = open_repository(repos, context, repo, error);
    Start start;
    if (!existing || !source_find_start(existing->source, ref, &start, error))
        return false;
    json_auto_t *args = json_pack("{s:s}", "commit", start.commit);
    json_auto_t *result = source_run(existing->source, (RepoJob){.op = "loose", .args = args}, context->wait, error);
    bool is_loose = false;
    return result && members_parse(result, MEMBERS({"loose", .flag = &is_loose}), error) &&
           (!is_loose || strangers_admit(repos, context, error));
}

/* A branch may be named like a link, as "fix#12" is. Sets `*found` to NULL for anything that is opened as usual. */
static bool find(Repos *repos, const Context *context, const char *repo, Opening asked, Existing **found,
                 GError **error)
{
    bool is_link = existing_is_link(asked.ref);
    if (is_link ? !strstr(asked.ref, "://") && !text_is_empty(repo) : asked.in_place) {
        g_autoptr(Existing) existing = open_repository(repos, context, repo, error);
        if (!existing)
            return false;
        if (!is_link || source_tip(existing->source, asked.ref))
            return !asked.in_place ||
                   (take_branch(existing, asked.ref, context->wait, error) && (*found = g_steal_pointer(&existing)));
    }
    return !is_link || (*found = existing_find_pull(repos, context, repo, asked.ref, error));
}

static bool names_pull(Repos *repos, const char *repo)
{
    g_auto(ForgeLink) link = {0};
    g_autoptr(Forge) forge = existing_is_link(repo) ? repos_forge(repos, NULL) : NULL;
    return forge && forge_parse_link(forge, repo, &link, NULL) && link.kind == FORGE_LINK_NUMBER;
}

/* It may be a link to an issue, which only names the repository, and leaves `*found` NULL. */
static bool find_linked(Repos *repos, const Context *context, const char *link, Existing **found, GError **error)
{
    bool is_issue = strstr(link, "/issues/") || (!strstr(link, "://") && !strchr(link, dialect_pull_sign()));
    g_autoptr(GError) cause = NULL;
    return is_issue || (*found = existing_find_pull(repos, context, NULL, link, &cause)) ||
           error_is(cause, ERROR_NOT_FOUND) || error_is(cause, ERROR_NOT_CONFIGURED) || fail_take(error, &cause);
}

bool existing_prepare(Repos *repos, Context *context, const char *repo, Opening asked, Existing **found, GError **error)
{
    bool is_linked = !asked.ref && names_pull(repos, repo);
    if (asked.in_place && is_linked)
        asked.ref = g_steal_pointer(&repo);
    if (asked.in_place && (!asked.ref || asked.branch))
        return fail(error, ERROR_INVALID,
                    "`continue` needs a `ref`, and takes no `branch`" NEXT_STEP
                    "Give the pull request's link, or the branch's name, as `ref`.");
    g_autoptr(Existing) existing = NULL;
    if (is_linked && !asked.in_place ? !find_linked(repos, context, repo, &existing, error)
                                     : !find(repos, context, repo, asked, &existing, error))
        return false;
    if (!existing)
        return admit_commit(repos, context, repo, asked.ref, error);
    if (!existing_take(existing, context, asked, error))
        return false;
    *found = g_steal_pointer(&existing);
    return true;
}

void existing_describe(const Existing *existing, GString *out)
{
    const ForgePullRequest *pull = existing->pull;
    if (pull)
        g_string_append_printf(out, "%s is at `%.12s`, and aims at `%s`. ", pull->issue->url, existing->commit,
                               existing->base);
    if (existing->opening.in_place)
        g_string_append_printf(
            out,
            "The work goes on in place, on `%s`. Unless that is this thread's own branch, a push only "
            "adds commits, and waits for a person's approval.\n",
            existing->branch);
    else if (pull && pull->from_fork)
        g_string_append(
            out,
            dialect_text("It comes from a fork, which Thimble cannot push to. It can be read and tested here. If "
                         "changes are wanted, Thimble can push them with the fork's commits to a branch of its own "
                         "and open a pull request; the repository's CI then runs that code as its own.\n"));
    else
        g_string_append(out, "Its commits are on a branch of this thread's own, so a push does not change it.\n");
}
