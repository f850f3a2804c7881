/* The slow work: fetching a repository, building its base as a thread's workspace would be set up, and copying that. */
#include "base/text.h"
#include "bot/policy/authorize.h"
#include "bot/repos/coding.h"
#include "bot/repos/source.h"
#include "bot/repos/spares/internal.h"
#include "bot/store/checkouts.h"
#include "bot/store/usage_shares.h"

enum { JOB_TIMEOUT_S = 2 * 3600, DELETE_TIMEOUT_S = 600, MAX_YIELD_S = 20, MAX_SHOWN_OUTPUT = 2000 };
enum { FETCH_STALL_S = 1, BUILD_STALL_S = 4, CLOCK_MARGIN_MS = 10 };
#define QUIET_S 0.5

typedef struct {
    Spares *spares;
    SpareJob *job;
    Wait wait;
} JobRun;

void job_free(SpareJob *job)
{
    char *texts[] = {job->id,         job->host, job->agent,  job->repo, job->key,
                     job->conditions, job->name, job->mirror, job->tip};
    for (size_t i = 0; i < G_N_ELEMENTS(texts); i++)
        g_free(texts[i]);
    json_decref(job->installation);
    json_decref(job->access);
    cancel_unref(job->cancel);
    g_clear_error(&job->problem);
    g_free(job);
}

void job_give_up(const SpareJob *job, const char *why)
{
    g_autoptr(GError) reason = NULL;
    fail(&reason, ERROR_STOPPED, "%s", why);
    cancel_trigger(job->cancel, reason);
}

static bool has_all_keys(const json_t *object, json_t *keys)
{
    for (void *member = json_object_iter(keys); member; member = json_object_iter_next(keys, member))
        if (!json_object_get(object, json_object_iter_key(member)))
            return false;
    return true;
}

/* It runs after every change, so a set-up that saw a host or a grant for only a moment is not kept either. */
void job_check(Spares *spares, SpareJob *job)
{
    g_autoptr(BaseRules) rules = base_rules_new(spares->config, spares->store, job->installation);
    g_autofree char *key = base_key(rules, job->agent, job->repo);
    json_t *access = job->action == SPARE_BUILD ? base_access(rules, job->agent) : NULL;
    if (spares->is_closing)
        job_give_up(job, "Thimble is shutting down");
    else if (g_strcmp0(key, job->key) != 0 || !has_all_keys(access, job->access) ||
             !setting_switch(spares->config, SETTING_spares) ||
             !authorize(spares->config, NULL, ACTION_WORK, .agent = job->agent))
        job_give_up(job, "the rules changed");
    json_decref(job->access);
    job->access = json_incref(access);
}

static void set_step(SpareJob *job, const char *step)
{
    g_strlcpy(job->step, step, sizeof job->step);
    job->step_began_us = g_get_monotonic_time();
}

/* A checkout waits for the remotes of submodules and LFS files. */
bool job_is_stalled(const SpareJob *job)
{
    int64_t waited_s = (g_get_monotonic_time() - job->step_began_us) / G_USEC_PER_SEC;
    if (job->action == SPARE_FETCH)
        return waited_s >= FETCH_STALL_S;
    return waited_s >= BUILD_STALL_S &&
           (g_str_equal(job->step, PROGRESS_FETCHING) || g_str_equal(job->step, PROGRESS_CHECKING_OUT));
}

void job_start(Spares *spares, const Inventory *inventory, KeptBase *base, SpareAction action)
{
    const BaseRow *row = base->row;
    SpareJob *job = g_new(SpareJob, 1);
    *job = (SpareJob){.action = action,
                      .host = g_strdup(row->host),
                      .agent = g_strdup(row->agent),
                      .repo = g_strdup(row->repo),
                      .key = g_strdup(base->key),
                      .conditions = base_conditions(spares, inventory, base),
                      .installation = json_incref(inventory->installation),
                      .surveys = inventory->surveys,
                      .cancel = cancel_new(),
                      .name = action == SPARE_BUILD ? text_random_hex(8)
                                                    : g_strdup(action == SPARE_COPY ? row->name : NULL),
                      .spares = base->spares + 1,
                      .fetched_ms = action == SPARE_BUILD ? base->fetched_ms : now_ms(),
                      .founded_ms = base->continues ? row->founded_ms : now_ms(),
                      .tip = action == SPARE_BUILD ? g_steal_pointer(&base->wanted_tip) : NULL};
    base->is_behind &= action != SPARE_FETCH;
    set_step(job, action == SPARE_FETCH ? PROGRESS_FETCHING : "Preparing");
    HOLD(&spares->lock);
    job->id = g_strdup_printf("%u", ++spares->jobs_started);
    g_ptr_array_add(spares->jobs, job);
    job_check(spares, job);
    work_queue_add(spares->workers, job->id);
}

static bool fetch(const JobRun *run, GError **error)
{
    SpareJob *job = run->job;
    g_autoptr(Source) source =
        source_open(run->spares->repos, (Grantee){.agent = job->agent}, job->repo, false, run->wait, error);
    if (!source || !source_refresh(source, 0, run->wait, error))
        return false;
    job->mirror = g_strdup(source->mirror);
    job->tip = g_strdup(source_tip(source, source->default_branch));
    return job->tip || fail(error, ERROR_NOT_FOUND, "the repository is empty" NEXT_STEP "Push a first commit.");
}

/* Priorities do little for a disk that people's commands are waiting on, so a copy also waits, within reason. */
static bool copy(const JobRun *run, GError **error)
{
    const SpareJob *job = run->job;
    Wait patience = wait_within(run->wait, MAX_YIELD_S);
    while (workspaces_are_busy(run->spares->workspaces, job->host) && wait_sleep(QUIET_S, patience, NULL))
        continue;
    return base_stock(run->spares->workspaces, job->host, job->name, job->spares, run->wait, error);
}

static void show_step(void *data, const char *step, const char *detail G_GNUC_UNUSED)
{
    const JobRun *run = data;
    HOLD(&run->spares->lock);
    set_step(run->job, step);
}

static bool check_set_up(Spares *spares, const Context *context, const Checkout *checkout, GError **error)
{
    if (!recipe_check_supplied(checkout, error))
        return false;
    if (!checkout->setup.failed)
        return true;
    g_autofree char *output = text_head_tail(checkout->setup.output, MAX_SHOWN_OUTPUT);
    g_autoptr(GPtrArray) blocked = workspace_take_blocked(spares->workspaces, context->workspace);
    const BlockedHost *first = blocked->len ? blocked->pdata[0] : NULL;
    return fail(error, ERROR_FAILED, "set-up failed%s%s:\n%s" NEXT_STEP "%s", first ? ", and could not reach " : "",
                first ? first->host : "", output,
                first ? error_next_step(first->refusal)
                      : "Mend the set-up, trying it with `!setup` in a thread. `thimble spares "
                        "rebuild` then tries again at once.");
}

/* It starts from the repository's present base, if base_find offers that. */
static bool set_up_and_seal(const JobRun *run, Context *context, GError **error)
{
    Spares *spares = run->spares;
    SpareJob *job = run->job;
    g_autoptr(CheckoutRow) row = NULL;
    g_autoptr(Checkout) checkout = checkout_enter(spares->repos, context, job->repo, error);
    if (checkout && (checkout->setup.failed || !recipe_check_supplied(checkout, NULL)))
        spares->watcher.failed(spares->watcher.data, context, checkout);
    if (!checkout || !check_set_up(spares, context, checkout, error) ||
        !checkout_row_find(spares->store, context->workspace->id, NULL, &row, error))
        return false;
    char *commit = checkout_unbind(spares->repos, context, checkout, error);
    if (!commit)
        return false;
    g_free(job->tip);
    job->tip = commit;
    job->mirror = g_strdup(row->mirror);
    context_progress(context, "Saving", NULL);
    return base_seal(spares->workspaces, context->workspace, job->name, &job->size_mb, context->wait, error);
}

/* Under the lock, so that the workspace is never taken for one that a crash left. */
static WorkspaceRef *add_workspace(Spares *spares, SpareJob *job, GError **error)
{
    HOLD(&spares->lock);
    WorkspaceRef *workspace = workspace_ref_add(spares->store, OWNER_BASE, job->agent, 0, error);
    job->workspace = workspace ? workspace->id : 0;
    if (workspace)
        g_strlcpy(workspace->host, job->host, sizeof workspace->host);
    return workspace;
}

static bool build(JobRun *run, GError **error)
{
    Spares *spares = run->spares;
    g_autoptr(GError) off = NULL;
    if (!coding_check_on(spares->repos, run->wait, &off)) {
        cancel_trigger(run->job->cancel, off);
        return fail_take(error, &off);
    }
    g_autoptr(WorkspaceRef) workspace = add_workspace(spares, run->job, error);
    if (!workspace)
        return false;
    Context context = context_for_workspace(workspace, run->wait);
    /* From before that fetch, so that the checkout makes no other. */
    context.began_ms = run->job->fetched_ms - CLOCK_MARGIN_MS;
    context.step = "Preparing";
    context.direct = true;
    context.show_progress = show_step;
    context.progress_data = run;
    int64_t started_us = g_get_monotonic_time();
    bool built = set_up_and_seal(run, &context, error);
    usage_add_spare_time(spares->store, run->job->agent, run->job->repo, (g_get_monotonic_time() - started_us) / 1000);
    return workspace_delete(spares->workspaces, workspace, wait_seconds(DELETE_TIMEOUT_S, NULL),
                            built ? error : NULL) &&
           built;
}

static SpareJob *find_job(Spares *spares, const char *id)
{
    HOLD(&spares->lock);
    for (guint i = 0; i < spares->jobs->len; i++) {
        SpareJob *job = spares->jobs->pdata[i];
        if (g_str_equal(job->id, id))
            return job;
    }
    g_assert_not_reached();
}

double job_run(void *data, const WorkItem *item)
{
    Spares *spares = data;
    SpareJob *job = find_job(spares, item->key);
    JobRun run = {spares, job, wait_seconds(JOB_TIMEOUT_S, job->cancel)};
    if (wait_check(run.wait, &job->problem)) {
        if (job->action == SPARE_FETCH)
            fetch(&run, &job->problem);
        else if (job->action == SPARE_BUILD)
            build(&run, &job->problem);
        else
            copy(&run, &job->problem);
    }
    HOLD(&spares->lock);
    job->has_ended = true;
    work_queue_add(spares->schedulers, job->host);
    return WORK_DONE;
}
