#include "bot/repos/push.h"

#include <fcntl.h>
#include <string.h>

#include "base/fd.h"
#include "base/log.h"
#include "bot/policy/authorize.h"
#include "bot/repos/access.h"
#include "bot/repos/approvals.h"
#include "bot/repos/branch_facts.h"
#include "bot/repos/gate.h"
#include "bot/repos/push_record.h"
#include "bot/store/checkouts.h"
#include "bot/store/forge_repos.h"
#include "bot/store/workflow_approvals.h"
#include "git/forge/rules.h"

/* git lists the remote just before it pushes, and the send is leased on that tip, so a recent refresh will do. */
enum { FACTS_MAX_AGE_S = 30, READ_TIP_S = 30, MIN_SECRET_VARIABLE = 12 };

/* One attempt to push. */
typedef struct {
    Source *source;
    const Thread *thread;
    const Push *push;
    Wait wait;
    PushState state;

    Branch *row;                /* NULL if no thread has the branch */
    char *remote_tip;           /* as the gate saw it */
    char *private_repo;         /* that the thread has read, if an admin has yet to let this push go to a public one */
    WorkflowApproval *approval; /* of exactly this commit, given in the running turn; else NULL */
    BranchFacts branch;         /* of someone else's, once its push has to wait */
    char *prefix;
    char *quarantine;
    json_t *inspected; /* what `found` borrows from */
    Inspection found;
    PendingPush pending; /* borrows its strings */
} Attempt;

static void attempt_clear(Attempt *attempt)
{
    if (attempt->quarantine)
        file_remove_tree(AT_FDCWD, attempt->quarantine, NULL);
    row_free(attempt->row);
    row_free(attempt->approval);
    g_free(attempt->remote_tip);
    g_free(attempt->private_repo);
    g_free(attempt->prefix);
    g_free(attempt->quarantine);
    inspection_clear(&attempt->found);
    json_decref(attempt->inspected);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Attempt, attempt_clear)

void push_result_clear(PushResult *result)
{
    g_free(result->said);
    g_strfreev(result->lfs_wanted);
}

static const char *branch_of(const Push *push)
{
    return g_str_has_prefix(push->ref, HEADS) ? push->ref + strlen(HEADS) : "";
}

static bool is_continued(const Attempt *attempt)
{
    return attempt->row && attempt->row->is_continued;
}

/* A grant with a URL may have become one on the forge since the checkout was made. A checkout's branch and
 * pull request are found by its mirror. */
static bool update_checkout_mirror(const Attempt *attempt, GError **error)
{
    const Source *source = attempt->source;
    g_autoptr(CheckoutRow) row = NULL;
    if (!checkout_row_find(source->repos->store, attempt->thread->workspace.id, source->grant->name, &row, error))
        return false;
    if (!row || g_str_equal(row->mirror, source->mirror))
        return true;
    CheckoutRow changed = *row;
    changed.mirror = source->mirror;
    changed.default_branch = source->default_branch;
    g_autoptr(CheckoutRow) stored = checkout_row_put(source->repos->store, &changed, error);
    return stored != NULL;
}

static bool store_pending(Attempt *attempt, GError **error)
{
    const Source *source = attempt->source;
    attempt->pending = (PendingPush){.thread = attempt->thread->id,
                                     .repo = source->grant->name,
                                     .mirror = source->mirror,
                                     .branch = (char *)branch_of(attempt->push),
                                     .commit_id = (char *)attempt->push->commit,
                                     .old_tip = attempt->remote_tip,
                                     .forced = !attempt->found.fast_forward,
                                     .untested = attempt->push->untested,
                                     .sent_ms = now_ms()};
    return update_checkout_mirror(attempt, error) &&
           pending_push_add(source->repos->store, &attempt->pending, attempt->found.commits, error);
}

static bool ask_approval(const Attempt *attempt, GError **error)
{
    const Inspection *found = &attempt->found;
    g_assert(found->findings[FINDING_WORKFLOW]);
    g_autofree char *patch = attempt->private_repo
                                 ? g_strdup_printf("Branch %s\n%s", branch_of(attempt->push), found->patch)
                                 : g_strdup(found->patch);
    CommitToApprove asked = {.push = attempt->push,
                             .branch = branch_of(attempt->push),
                             .patch = patch,
                             .replaces = found->fast_forward ? NULL : attempt->remote_tip,
                             .changes_ci = found->findings[FINDING_WORKFLOW]->len > 0,
                             .private_repo = attempt->private_repo,
                             .continued = is_continued(attempt) ? &attempt->branch : NULL};
    return approval_ask(attempt->source, attempt->thread, &asked, error);
}

/* Takes a step of the state machine. If its effects cannot be stored, the state stays as it was. */
static bool advance(Attempt *attempt, PushEvent event, const GError *why, GError **error)
{
    const Source *source = attempt->source;
    const Push *push = attempt->push;
    PushStep step = push_step(attempt->state, event);
    g_assert(step.possible);
    if (step.effects & PUSH_ASK_APPROVAL && !ask_approval(attempt, error))
        return false;
    if (step.effects & PUSH_STORE && !store_pending(attempt, error))
        return false;
    if (step.effects & PUSH_START_CLOCK)
        attempt->pending.sent_ms = now_ms();
    if (attempt->state >= PUSH_SENDING) {
        bool announce = push->announce && step.next == PUSH_ARRIVED;
        if (!push_record_step(source, &attempt->pending, step, why, announce, error))
            return false;
    } else if (step.effects & PUSH_RECORD_FAILURE) {
        push_record_history(source->repos->store, attempt->thread->id, source->grant->name, push->ref, push->commit,
                            push->force, why);
    }
    attempt->state = step.next;
    return true;
}

static RefFacts ref_facts(const Attempt *attempt)
{
    const Branch *row = attempt->row;
    return (RefFacts){
        .ref = attempt->push->ref,
        .commit = attempt->push->commit,
        .force = attempt->push->force,
        .default_branch = attempt->source->default_branch,
        .remote_tip = attempt->remote_tip,
        .owner = gate_owner(row ? row->thread : 0, attempt->thread->id),
        .last_pushed = row ? row->pushed : NULL,
        .private_repo = attempt->private_repo,
        .prefix = attempt->prefix,
        .is_continued = is_continued(attempt),
        .is_approved = attempt->approval != NULL,
    };
}

static bool check_access(const Attempt *attempt, GError **error)
{
    Repos *repos = attempt->source->repos;
    return access_check(repos, attempt->thread, attempt->wait, error) &&
           access_check_push(repos, attempt->thread, error) &&
           access_check_same_repo(attempt->source, attempt->thread, attempt->wait, error);
}

/* Returns the branch's lock. */
static HeldKey *check_ref(Attempt *attempt, GError **error)
{
    Source *source = attempt->source;
    const char *branch = branch_of(attempt->push);
    if (attempt->push->commit && !repo_is_object_id(attempt->push->commit))
        return or_null(fail(error, ERROR_INVALID, "a push must name a whole commit id"));
    g_autoptr(HeldKey) alone = push_lock_branch(source, branch, attempt->wait, error);
    if (!alone || !source_refresh_again(source, FACTS_MAX_AGE_S, attempt->wait, error) ||
        !push_settle(source, branch, attempt->wait, error) ||
        !branch_get(source->repos->store, attempt->thread->id, source->mirror, branch, &attempt->row, error))
        return NULL;
    attempt->prefix = setting_text(source->repos->config, SETTING_branch_prefix);
    attempt->remote_tip = g_strdup(source_tip(source, branch));
    RefFacts facts = ref_facts(attempt);
    Repos *repos = source->repos;
    bool passed =
        check_access(attempt, error) && gate_check_ref(&facts, error) &&
        (facts.is_continued || repos->push_guard(repos->push_guard_data, source->mirror, branch, attempt->wait, error));
    return passed && advance(attempt, PUSH_REF_PASSED, NULL, error) ? g_steal_pointer(&alone) : NULL;
}

bool push_check_ref(Source *source, const Thread *thread, const Push *push, Wait wait, GError **error)
{
    g_auto(Attempt) attempt = {source, thread, push, .wait = wait};
    g_autoptr(HeldKey) alone = check_ref(&attempt, error);
    return alone != NULL;
}

/* Many variables are plain configuration, which a commit may well repeat. */
static json_t *secret_variables(const Grant *grant)
{
    json_t *values = json_array();
    const char *name = NULL;
    json_t *value = NULL;
    json_object_foreach (grant->variables, name, value)
        if (json_string_length(value) >= MIN_SECRET_VARIABLE &&
            g_regex_match_simple("KEY|TOKEN|SECRET|PASS", name, G_REGEX_CASELESS, 0))
            json_array_append(values, value);
    return values;
}

/* Each id once: thousands of tags often share a few. */
static json_t *known_tips(const Source *source)
{
    json_t *tips = json_array();
    json_auto_t *seen = json_object();
    const char *name = NULL;
    json_t *id = NULL;
    json_object_foreach (source->refs, name, id)
        if (!json_object_get(seen, json_string_value(id)) &&
            json_object_set_nocheck(seen, json_string_value(id), id) == 0)
            json_array_append(tips, id);
    return tips;
}

/* Commits of these branches are not lost when a rebase takes them out of the thread's own. */
static json_t *base_tips(const Attempt *attempt, GError **error)
{
    const Source *source = attempt->source;
    g_autoptr(CheckoutRow) row = NULL;
    if (!checkout_row_of_mirror(source->repos->store, attempt->thread->workspace.id, source->mirror, &row, error))
        return NULL;
    const char *base = row ? row->base : source->default_branch;
    return json_pack("[s*, s*]", source_tip(source, source->default_branch),
                     g_str_equal(base, branch_of(attempt->push)) ? NULL : source_tip(source, base));
}

static json_t *former_tips(const Branch *row)
{
    json_t *tips = json_array();
    g_autofree char *text = g_strchomp(g_strconcat(row->seen_tips, row->pushed, NULL));
    g_auto(GStrv) ids = g_strsplit(text, " ", -1);
    for (char **id = ids; *id; id++)
        json_array_append_new(tips, json_string(*id));
    return tips;
}

/* A project can name another CI file at any time, so GitLab is asked first. */
static bool find_ci_path(const Attempt *attempt, char **path, GError **error)
{
    Source *source = attempt->source;
    g_autofree char *known = NULL;
    return ci_path_get(source->repos->store, source->mirror, &known, error) &&
           (!known || (source_verify(source, attempt->wait, error) &&
                       ci_path_get(source->repos->store, source->mirror, path, error)));
}

static bool inspect(Attempt *attempt, GError **error)
{
    const Source *source = attempt->source;
    json_auto_t *bases = base_tips(attempt, error);
    g_autofree char *ci_path = NULL;
    if (!bases || !find_ci_path(attempt, &ci_path, error))
        return false;
    /* Whoever approves must see all that the branch gains, even commits that another branch has already. */
    json_t *known = is_continued(attempt) ? json_copy(bases) : known_tips(source);
    if (is_continued(attempt))
        json_array_append_new(known, json_string(attempt->remote_tip));
    const WorkflowApproval *approval = attempt->approval;
    json_auto_t *args =
        json_pack("{s:s, s:I, s:s*, s:o, s:O, s:b, s:I, s:o}", "commit", attempt->push->commit, "pack_size",
                  (json_int_t)attempt->push->pack_size, "old", attempt->remote_tip, "known", known, "bases", bases,
                  "approved", approval && approval->changes_ci, "max_file_bytes",
                  (json_int_t)setting_number(source->repos->config, SETTING_max_file_mb) << 20, "literals",
                  secret_variables(source->grant));
    json_object_set_new(args, "whole_patch",
                        json_boolean(attempt->private_repo || (is_continued(attempt) && !approval)));
    json_object_set_new(args, "ci_path", json_string(ci_path));
    if (attempt->row && (attempt->row->pushed || is_continued(attempt)))
        json_object_set_new(args, "former", former_tips(attempt->row));
    g_autofree char *name = text_random_hex(12);
    attempt->quarantine = g_build_filename(source->repos->quarantine_folder, name, NULL);
    RepoJob job = {.op = "inspect", .args = args, .quarantine = attempt->quarantine, .file = &attempt->push->file};
    attempt->inspected = source_run(source, job, attempt->wait, error);
    return attempt->inspected && inspection_parse(attempt->inspected, &attempt->found, error);
}

static bool find_approval(Attempt *attempt, GError **error)
{
    const Source *source = attempt->source;
    g_autoptr(WorkflowApproval) given = NULL;
    if (!workflow_approval_in_force(source->repos->store, attempt->thread->id, &given, error))
        return false;
    if (given && g_str_equal(given->id, attempt->push->commit) && g_str_equal(given->mirror, source->mirror) &&
        (!is_continued(attempt) || (given->is_continued && g_str_equal(given->branch, branch_of(attempt->push)))))
        attempt->approval = g_steal_pointer(&given);
    return true;
}

static bool find_disclosure(Attempt *attempt, GError **error)
{
    return (attempt->approval && attempt->approval->is_public) ||
           access_find_disclosure(attempt->source, attempt->thread, &attempt->private_repo, attempt->wait, error);
}

static bool check_commits(Attempt *attempt, GError **error)
{
    const Source *source = attempt->source;
    g_auto(GStrv) own_commits = pushed_commits_list(source->repos->store, attempt->thread->id, source->mirror, error);
    if (!own_commits || !find_approval(attempt, error) || !find_disclosure(attempt, error) ||
        !inspect(attempt, error) ||
        (attempt->found.adds_root && !access_check_new_history(source, attempt->thread, error)))
        return false;
    RefFacts facts = ref_facts(attempt);
    g_autoptr(GError) refusal = NULL;
    if (gate_check_commits(&facts, &attempt->found, (const char *const *)own_commits, &refusal))
        return advance(attempt, PUSH_COMMITS_PASSED, NULL, error);
    if (!error_is(refusal, ERROR_APPROVAL_REQUIRED))
        return fail_take(error, &refusal);
    return (!is_continued(attempt) ||
            branch_facts_gather(attempt->source, attempt->row, &attempt->branch, attempt->wait, error)) &&
           advance(attempt, PUSH_NEEDS_APPROVAL, refusal, error) && fail_take(error, &refusal);
}

static GStrv lfs_ids(const GArray *objects)
{
    GStrv ids = g_new0(char *, objects->len + 1);
    for (unsigned i = 0; i < objects->len; i++)
        ids[i] = g_strdup(g_array_index(objects, NewLfsObject, i).oid);
    return ids;
}

/* One job for each object: libcurl reports nothing while it uploads, and a job may stall only so long. */
static bool upload_lfs(const Attempt *attempt, GError **error)
{
    for (unsigned i = 0; i < attempt->found.lfs->len; i++) {
        const NewLfsObject *object = &g_array_index(attempt->found.lfs, NewLfsObject, i);
        const json_t *offset = json_object_get(attempt->push->lfs, object->oid);
        json_auto_t *args = json_pack("{s:s, s:I, s:I}", "oid", object->oid, "size", (json_int_t)object->size, "offset",
                                      offset ? json_integer_value(offset) : -1);
        RepoJob job = {.op = "lfs_put", .args = args, .file = &attempt->push->file, .slack_s = object->size >> 16};
        json_auto_t *done = source_run_remote(attempt->source, job, FORGE_WRITE, attempt->wait, error);
        if (!done)
            return fail_prefix(error, "uploading %.300s", object->path);
    }
    return true;
}

/* The rules, and the forge's default branch, may have changed while the pack was inspected. */
static bool still_allowed(const Attempt *attempt, GError **error)
{
    Source *source = attempt->source;
    if (!source_verify(source, attempt->wait, error))
        return false;
    g_autoptr(Grant) grant =
        authorize_repo(source->repos->config, thread_grantee(attempt->thread), source->grant->name, true, error);
    RefFacts facts = ref_facts(attempt);
    return grant && check_access(attempt, error) && gate_check_ref(&facts, error);
}

static char *run_send_job(const Attempt *attempt, ForgeAccess access, GError **error)
{
    const PendingPush *pending = &attempt->pending;
    json_auto_t *args = json_pack("{s:s, s:s, s:s*, s:b}", "commit", pending->commit_id, "ref", attempt->push->ref,
                                  "old", pending->old_tip, "force", pending->forced);
    RepoJob job = {.op = "send", .args = args, .quarantine = attempt->quarantine};
    json_auto_t *result = source_run_remote(attempt->source, job, access, attempt->wait, error);
    source_note_send(attempt->source, pending->branch, pending->commit_id);
    const char *said = NULL;
    return result && result_parse_send(result, &said, error) ? g_strdup(said) : NULL;
}

static bool wants_workflows_token(const GError *refusal)
{
    return error_is(refusal, ERROR_PUSH_REJECTED) &&
           g_regex_match_simple("refusing to allow .* to create or update workflow|Unable to determine if workflow",
                                refusal->message, 0, 0);
}

static bool has_default_workflows(const Attempt *attempt)
{
    const Source *source = attempt->source;
    json_auto_t *args =
        json_pack("{s:s, s:s*}", "commit", attempt->push->commit, "tip", source_tip(source, source->default_branch));
    RepoJob job = {.op = "workflows", .args = args, .quarantine = attempt->quarantine};
    json_auto_t *result = source_run(source, job, attempt->wait, NULL);
    bool contains = false;
    return result && result_parse_contains(result, &contains, NULL) && contains;
}

/* The base may be a release's branch, into whose pull request the default branch must not be merged. */
static bool advise_merging(const Attempt *attempt, GError **refusal, GError **error)
{
    const Source *source = attempt->source;
    g_autoptr(CheckoutRow) row = NULL;
    if (!checkout_row_of_mirror(source->repos->store, attempt->thread->workspace.id, source->mirror, &row, error))
        return false;
    const char *base = row ? row->base : source->default_branch;
    fail_next_step(refusal,
                   "Merge the base, so that the branch has its workflow files: run `git pull origin %s`, then push "
                   "again. Without a workspace, open the repository with `discard` and a new `branch`, and "
                   "make the changes again.",
                   base);
    return fail_take(error, refusal);
}

/* GitHub takes a branch whose workflows are older than the default branch's for one that changes them. Files that the
 * default branch itself has had need nobody's approval, so they may have the wider token. */
static char *send_with_least_access(const Attempt *attempt, GError **error)
{
    const Source *source = attempt->source;
    bool is_approved = attempt->found.has_approved_workflows;
    g_autoptr(GError) refusal = NULL;
    char *said = run_send_job(attempt, is_approved ? FORGE_WRITE_WORKFLOWS : FORGE_WRITE, &refusal);
    if (said || is_approved || !wants_workflows_token(refusal))
        return said ?: or_null(fail_take(error, &refusal));
    if (source->forge && has_default_workflows(attempt) &&
        forge_has_workflows_token(source->forge, source->forge_repo, attempt->wait))
        return still_allowed(attempt, error) ? run_send_job(attempt, FORGE_WRITE_WORKFLOWS, error) : NULL;
    return or_null(advise_merging(attempt, &refusal, error));
}

/* What the remote did stands even if the store cannot take it now: the pending row is settled later. */
static void advance_after_send(Attempt *attempt, PushEvent event, const GError *why)
{
    g_autoptr(GError) error = NULL;
    if (!advance(attempt, event, why, &error))
        log_error("recording a push to %s: %s", attempt->pending.branch, error->message);
}

/* Succeeds if the commit is on the remote after all. `silence` is how the send ended. */
static bool read_tip(Attempt *attempt, const GError *silence, GError **error)
{
    g_assert(silence);
    Wait wait = wait_within(attempt->wait, READ_TIP_S);
    bool hung_up = !error_is(silence, ERROR_TIMED_OUT);
    PushEvent event = PUSH_NOT_FOUND_YET;
    bool asked = wait_check(wait, NULL) && source_refresh_again(attempt->source, 0, wait, NULL) &&
                 push_find_on_remote(attempt->source, &attempt->pending, hung_up, &event, wait, NULL);
    g_autoptr(GError) why = NULL;
    if (event == PUSH_NOT_FOUND)
        fail(&why, ERROR_UNAVAILABLE, "%s; the commit has not arrived" NEXT_STEP "Push again.", silence->message);
    else if (wait_check(attempt->wait, &why))
        fail(&why, asked ? ERROR_TIMED_OUT : ERROR_PUSH_UNKNOWN,
             "it is not known yet whether `%.12s` has arrived on `%s`: %s" NEXT_STEP
             "Thimble keeps asking the remote, and will post the outcome in this thread. Pushing again does no harm.",
             attempt->pending.commit_id, attempt->pending.branch, silence->message);
    advance_after_send(attempt, event, why);
    return event == PUSH_FOUND || fail_take(error, &why);
}

static bool send_commit(Attempt *attempt, PushResult *result, GError **error)
{
    if (!still_allowed(attempt, error) || !upload_lfs(attempt, error) || !still_allowed(attempt, error) ||
        !advance(attempt, PUSH_BEGIN_SEND, NULL, error))
        return false;
    g_autoptr(GError) failure = NULL;
    result->said = send_with_least_access(attempt, &failure);
    PushEvent event = push_event_of_send(failure, cancel_is_triggered(attempt->wait.cancel));
    advance_after_send(attempt, event, failure);
    if (event == PUSH_NO_ANSWER && read_tip(attempt, failure, error))
        result->said = g_strdup("");
    if (attempt->state != PUSH_ARRIVED && attempt->state != PUSH_REFUSED)
        push_watch(attempt->source->repos, &attempt->pending);
    return event == PUSH_FAILED ? fail_take(error, &failure) : result->said != NULL;
}

static bool run_attempt(Attempt *attempt, PushResult *result, GError **error)
{
    g_autoptr(HeldKey) alone = check_ref(attempt, error);
    if (!alone || !check_commits(attempt, error))
        return false;
    if (attempt->found.lfs->len == 0 || attempt->push->lfs)
        return send_commit(attempt, result, error);
    result->lfs_wanted = lfs_ids(attempt->found.lfs);
    return true;
}

bool push_send(Source *source, const Thread *thread, const Push *push, PushResult *result, Wait wait, GError **error)
{
    g_auto(Attempt) attempt = {source, thread, push, .wait = wait};
    g_autoptr(GError) failure = NULL;
    *result = (PushResult){0};
    if (run_attempt(&attempt, result, &failure))
        return true;
    if (attempt.state <= PUSH_INSPECTED)
        advance(&attempt, PUSH_FAILED, failure, NULL);
    return fail_take(error, &failure);
}
