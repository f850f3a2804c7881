/* Looking after one host's bases: recording the jobs that have ended, and starting those that are due. */
#include "base/log.h"
#include "base/secret.h"
#include "base/text.h"
#include "bot/repos/spares/internal.h"
#include "bot/store/history.h"

enum { RETRY_S = 3600, WATCH_JOBS_S = 1 };

typedef struct {
    Spares *spares;
    Inventory *inventory;
    Wait wait;
} Scheduler;

static bool is_older(int64_t time_ms, int64_t seconds)
{
    return time_ms <= now_ms() - seconds * 1000;
}

static bool fail_too_large(int64_t size_mb, GError **error)
{
    g_autofree char *size = text_size((uint64_t)size_mb << 20);
    return fail(error, ERROR_DISK_FULL,
                "there is no room for a base of %s, within spare_disk_mb and twice min_free_disk_mb" NEXT_STEP
                "Free disk space, or raise the budget with `thimble config set spare_disk_mb N`.",
                size);
}

/* `problem` may be NULL. `tip` is the commit that it is a problem of, if it is not worth trying that one again soon. */
static bool record_outcome(Store *store, BaseId id, const char *conditions, const GError *problem, const char *tip,
                           GError **error)
{
    json_auto_t *described = problem ? error_to_json(problem) : NULL;
    json_auto_t *masked = secret_mask_json(described);
    return base_row_set_problem(store, id, masked, problem ? tip : NULL, error) &&
           base_row_set_checked(store, id, conditions, error);
}

static bool reload(Store *store, KeptBase *base, GError **error)
{
    BaseRow *row = NULL;
    if (!base_row_find(store, BASE_ID(base->row), &row, error))
        return false;
    if (!row)
        return fail(error, ERROR_NOT_FOUND, "the base of %s was deleted meanwhile", base->row->repo);
    row_free(base->row);
    base->row = row;
    return true;
}

static bool record_fetch(const Scheduler *scheduler, KeptBase *base, const SpareJob *job, GError **error)
{
    Spares *spares = scheduler->spares;
    const BaseRow *row = base->row;
    base->copy_failed = false;
    base->continues = row->name && g_strcmp0(row->mirror, job->mirror) == 0 &&
                      !is_older(row->founded_ms, setting_number(spares->config, SETTING_spare_max_age_s));
    if (job->problem || (base->continues && g_strcmp0(job->tip, row->tip) == 0))
        return record_outcome(spares->store, BASE_ID(row), job->conditions, job->problem, NULL, error);
    if (g_strcmp0(job->tip, row->problem_tip) == 0 && !base_conditions_changed(spares, scheduler->inventory, base) &&
        !is_older(row->updated_ms, RETRY_S))
        return base_row_set_checked(spares->store, BASE_ID(row), job->conditions, error);
    base->wanted_tip = g_strdup(job->tip);
    base->fetched_ms = job->fetched_ms;
    return true;
}

static bool fits_budget(const Scheduler *scheduler, const KeptBase *base, int64_t size_mb)
{
    for (guint i = 0; i < scheduler->inventory->bases->len; i++) {
        const KeptBase *other = scheduler->inventory->bases->pdata[i];
        size_mb += other != base && other->row->name ? other->row->size_mb : 0;
    }
    return size_mb <= setting_number(scheduler->spares->config, SETTING_spare_disk_mb);
}

static bool record_build(const Scheduler *scheduler, KeptBase *base, SpareJob *job, GError **error)
{
    Store *store = scheduler->spares->store;
    if (!job->problem && !fits_budget(scheduler, base, job->size_mb))
        fail_too_large(job->size_mb, &job->problem);
    bool may_pass = error_is(job->problem, ERROR_WORKSPACE_LOST) || error_is(job->problem, ERROR_UNAVAILABLE);
    if (job->problem)
        return record_outcome(store, BASE_ID(job), job->conditions, job->problem, may_pass ? NULL : job->tip, error);
    BaseRow built = {job->host,
                     job->agent,
                     job->repo,
                     job->name,
                     job->key,
                     job->mirror,
                     job->tip,
                     .size_mb = job->size_mb,
                     .founded_ms = job->founded_ms};
    base->spares = 0;
    scheduler->inventory->free_disk_mb -= job->size_mb;
    return base_access_record(store, job->host, job->agent, job->access, &built.access, error) &&
           base_row_set_built(store, &built, error) &&
           record_outcome(store, BASE_ID(job), job->conditions, NULL, NULL, error);
}

static bool record_copy(const Scheduler *scheduler, KeptBase *base, const SpareJob *job, GError **error)
{
    if (g_strcmp0(job->name, base->row->name) != 0)
        return true;
    base->copy_failed = job->problem != NULL;
    if (job->problem)
        return record_outcome(scheduler->spares->store, BASE_ID(job), job->conditions, job->problem, NULL, error);
    base->spares = job->spares;
    scheduler->inventory->free_disk_mb -= base->row->size_mb;
    return true;
}

/* Whether the host may now differ from the inventory, such as by a base that no row names. */
static bool calls_for_survey(const Inventory *inventory, const KeptBase *base, const SpareJob *job)
{
    if (job->action == SPARE_BUILD)
        return job->problem || base->row->name;
    return job->action == SPARE_COPY &&
           (job->surveys != inventory->surveys || g_strcmp0(job->name, base->row->name) != 0);
}

/* Needs the lock, so that a job which has been given up is never recorded. That says nothing about the repository. */
static bool record_job(const Scheduler *scheduler, SpareJob *job, GError **error)
{
    Store *store = scheduler->spares->store;
    Inventory *inventory = scheduler->inventory;
    KeptBase *base = inventory_find(inventory, job->agent, job->repo);
    if (job->action == SPARE_BUILD)
        job_check(scheduler->spares, job);
    if (!base || !base->key || cancel_is_triggered(job->cancel)) {
        inventory->is_stale = true;
        return true;
    }
    g_autoptr(Transaction) transaction = store_begin(store, error);
    if (!transaction || !reload(store, base, error))
        return false;
    bool recorded = job->action == SPARE_FETCH   ? record_fetch(scheduler, base, job, error)
                    : job->action == SPARE_BUILD ? record_build(scheduler, base, job, error)
                                                 : record_copy(scheduler, base, job, error);
    inventory->is_stale |= calls_for_survey(inventory, base, job);
    if (!recorded || !reload(store, base, error))
        return false;
    base->is_due = base_conditions_changed(scheduler->spares, inventory, base);
    base->is_announced = false;
    return store_commit(transaction, error);
}

static void record_history(Spares *spares, const SpareJob *job)
{
    g_autoptr(GError) given_up = NULL;
    wait_check(wait_forever(job->cancel), &given_up);
    json_auto_t *detail = json_pack("{s:s, s:s, s:s}", "agent", job->agent, "commit", job->tip, "host", job->host);
    history_record(spares->store,
                   &(HistoryEntry){0, THIMBLE, "base.build", job->repo, detail, job->problem ?: given_up});
}

/* Records the jobs that have ended, and sets `*is_stale` if a survey is due. */
static bool take_results(const Scheduler *scheduler, bool *is_stale, GError **error)
{
    Spares *spares = scheduler->spares;
    Inventory *inventory = scheduler->inventory;
    bool recorded = true;
    HOLD(&spares->lock);
    for (guint i = spares->jobs->len; i-- > 0;) {
        SpareJob *job = spares->jobs->pdata[i];
        if (!job->has_ended || !g_str_equal(job->host, inventory->host))
            continue;
        recorded &= record_job(scheduler, job, recorded ? error : NULL);
        if (job->action == SPARE_BUILD)
            record_history(spares, job);
        g_ptr_array_remove_index(spares->jobs, i);
    }
    inventory_mark_behind(inventory);
    *is_stale = inventory->is_stale;
    inventory->is_stale = false;
    return recorded;
}

/* Also tells each base which jobs it has. */
static SpareLoad count_jobs(const Scheduler *scheduler)
{
    const Inventory *inventory = scheduler->inventory;
    for (guint i = 0; i < inventory->bases->len; i++) {
        KeptBase *base = inventory->bases->pdata[i];
        base->is_updating = base->is_copying = false;
    }
    SpareLoad load = {0};
    HOLD(&scheduler->spares->lock);
    for (guint i = 0; i < scheduler->spares->jobs->len; i++) {
        const SpareJob *job = scheduler->spares->jobs->pdata[i];
        if (!g_str_equal(job->host, inventory->host))
            continue;
        KeptBase *base = inventory_find(inventory, job->agent, job->repo);
        if (base)
            *(job->action == SPARE_COPY ? &base->is_copying : &base->is_updating) = true;
        load.copies += job->action == SPARE_COPY;
        load.fetches += job->action == SPARE_FETCH;
        load.builds += job->action == SPARE_BUILD;
        load.stalled_fetches += job->action == SPARE_FETCH && job_is_stalled(job);
        load.stalled_builds += job->action == SPARE_BUILD && job_is_stalled(job);
    }
    return load;
}

static BaseState state_of(const KeptBase *base, int64_t checked_before_ms)
{
    const BaseRow *row = base->row;
    bool is_idle = base->may_work && !base->is_updating;
    return (BaseState){.exists = row->name != NULL,
                       .needs_fetch = is_idle && !base->wanted_tip &&
                                      (base->is_due || base->is_behind || row->checked_ms <= checked_before_ms),
                       .needs_build = is_idle && base->wanted_tip,
                       .cannot_copy = !base->may_work || base->copy_failed || base->is_copying,
                       .size_mb = row->size_mb,
                       .spares = base->spares,
                       .checked_ms = row->checked_ms};
}

static SpareAction choose_action(const Scheduler *scheduler, SpareLoad load, KeptBase **chosen)
{
    Config *config = scheduler->spares->config;
    const GPtrArray *bases = scheduler->inventory->bases;
    int64_t checked_before_ms = now_ms() - setting_number(config, SETTING_spare_refresh_s) * 1000;
    g_autofree BaseState *states = g_new(BaseState, bases->len + 1);
    for (guint i = 0; i < bases->len; i++)
        states[i] = state_of(bases->pdata[i], checked_before_ms);
    /* Twice the floor, so that spares give way before anybody's sleeping workspace has to. */
    SpareLimits limits = {.spares = setting_number(config, SETTING_spare_count),
                          .budget_mb = setting_number(config, SETTING_spare_disk_mb),
                          .room_mb = scheduler->inventory->free_disk_mb -
                                     2 * setting_number(config, SETTING_min_free_disk_mb)};
    size_t which = 0;
    SpareAction action = plan_next(states, bases->len, limits, load, &which);
    *chosen = action == SPARE_REST ? NULL : bases->pdata[which];
    return action;
}

/* The survey that follows deletes a base that no row names, and finds how much room there then is. */
static bool free_space(const Scheduler *scheduler, const KeptBase *base, SpareAction action, GError **error)
{
    Spares *spares = scheduler->spares;
    const BaseRow *row = base->row;
    if (action == SPARE_DROP_SPARE)
        return base_stock(spares->workspaces, row->host, row->name, base->spares - 1, scheduler->wait, error);
    g_autoptr(GError) problem = NULL;
    g_autofree char *conditions = base_conditions(spares, scheduler->inventory, base);
    fail_too_large(row->size_mb, &problem);
    g_autoptr(Transaction) transaction = store_begin(spares->store, error);
    return transaction && base_rows_reset(spares->store, BASE_ID(row), NULL, error) &&
           record_outcome(spares->store, BASE_ID(row), conditions, problem, row->tip, error) &&
           store_commit(transaction, error);
}

/* Sets `*load` to the jobs that are then running. */
static bool start_jobs(const Scheduler *scheduler, SpareLoad *load, GError **error)
{
    while (wait_check(scheduler->wait, error)) {
        KeptBase *base = NULL;
        SpareAction action = choose_action(scheduler, *load = count_jobs(scheduler), &base);
        if (action == SPARE_REST)
            return true;
        if (action != SPARE_DROP_SPARE && action != SPARE_DROP_BASE)
            job_start(scheduler->spares, scheduler->inventory, base, action);
        else if (!free_space(scheduler, base, action, error) ||
                 !inventory_survey(scheduler->spares, scheduler->inventory, scheduler->wait, error))
            return false;
    }
    return false;
}

/* One that is about to be replaced waits, so that whoever copies it need not set it up again. */
static void announce_bases(const Scheduler *scheduler)
{
    const BaseWatcher *watcher = &scheduler->spares->watcher;
    for (guint i = 0; i < scheduler->inventory->bases->len; i++) {
        KeptBase *base = scheduler->inventory->bases->pdata[i];
        if (base->is_announced || !base->row->name || !base->may_work || base->is_updating || base->wanted_tip)
            continue;
        watcher->is_ready(watcher->data, base->row);
        base->is_announced = true;
    }
}

double scheduler_run(void *data, const WorkItem *item)
{
    Spares *spares = data;
    pthread_mutex_lock(&spares->lock);
    Scheduler scheduler = {spares, g_hash_table_lookup(spares->inventories, item->key), wait_forever(item->cancel)};
    pthread_mutex_unlock(&spares->lock);
    g_autoptr(GError) error = NULL;
    SpareLoad load = {0};
    bool is_stale = false;
    if (take_results(&scheduler, &is_stale, &error) &&
        (!is_stale || inventory_survey(spares, scheduler.inventory, scheduler.wait, &error)) &&
        start_jobs(&scheduler, &load, &error)) {
        announce_bases(&scheduler);
        return load.fetches > load.stalled_fetches || load.builds > load.stalled_builds ? WATCH_JOBS_S : WORK_DONE;
    }
    if (wait_check(scheduler.wait, NULL))
        log_warn("keeping spares on %s: %s", item->key, error->message);
    /* The next round tries again. */
    HOLD(&spares->lock);
    scheduler.inventory->is_stale = true;
    return WORK_DONE;
}
