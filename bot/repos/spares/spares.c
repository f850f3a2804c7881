/* Starting and stopping the background work, and what others ask of it. */
#include "base/log.h"
#include "bot/repos/coding.h"
#include "bot/repos/spares/internal.h"
#include "bot/workspaces/hosts.h"

#define ROUND "round"
enum { ROUND_EVERY_S = 15, STATUS_TIMEOUT_S = 30, DELETE_TIMEOUT_S = 600 };
/* A survey's cost follows the number of grants, so with many, changes of the rules that come close together share one.
 */
#define ROUND_DELAY_S_PER_GRANT 0.005

static void survey_hosts(Spares *spares, bool only_changed)
{
    g_autoptr(GArray) hosts = bases_hosts(spares->workspaces);
    HOLD(&spares->lock);
    for (guint i = 0; i < hosts->len; i++) {
        const BaseHost *host = &g_array_index(hosts, BaseHost, i);
        Inventory *inventory = g_hash_table_lookup(spares->inventories, host->name);
        if (only_changed && inventory && inventory->seen_changes == host->changes &&
            inventory->is_open == host->is_open)
            continue;
        if (!inventory) {
            inventory = inventory_new(host->name);
            g_hash_table_insert(spares->inventories, inventory->host, inventory);
        }
        /* A round may come between a host's change and the taking of the spare, so only a nudge ticks it off. */
        if (only_changed)
            inventory->seen_changes = host->changes;
        inventory->is_open = host->is_open;
        inventory->is_stale = true;
        work_queue_add(spares->schedulers, host->name);
    }
}

void spares_nudge(Spares *spares)
{
    survey_hosts(spares, true);
}

static bool is_building_in(Spares *spares, int64_t workspace)
{
    HOLD(&spares->lock);
    for (guint i = 0; i < spares->jobs->len; i++)
        if (((const SpareJob *)spares->jobs->pdata[i])->workspace == workspace)
            return true;
    return false;
}

/* Those of builds that a crash or a lost host ended. */
static bool delete_leftover_workspaces(Spares *spares, Wait wait, GError **error)
{
    g_autoptr(GArray) ids = workspace_refs_owned_by(spares->store, OWNER_BASE, error);
    for (guint i = 0; ids && i < ids->len; i++) {
        int64_t id = g_array_index(ids, int64_t, i);
        g_autoptr(GError) cause = NULL;
        g_autoptr(WorkspaceRef) workspace =
            is_building_in(spares, id) ? NULL : workspace_ref_get(spares->store, id, &cause);
        if (cause && !error_is(cause, ERROR_NOT_FOUND))
            return fail_take(error, &cause);
        if (workspace && !workspace_delete(spares->workspaces, workspace, wait, error))
            return false;
    }
    return ids != NULL;
}

/* Free space and due fetches announce themselves in no other way. */
static double run_round(void *data, const WorkItem *item)
{
    Spares *spares = data;
    g_autoptr(GError) error = NULL;
    survey_hosts(spares, false);
    if (!delete_leftover_workspaces(spares, wait_seconds(DELETE_TIMEOUT_S, item->cancel), &error) &&
        !cancel_is_triggered(item->cancel))
        log_warn("deleting what a build left: %s", error->message);
    return (double)MIN(setting_number(spares->config, SETTING_spare_refresh_s), ROUND_EVERY_S);
}

static void on_rules_changed(void *data)
{
    Spares *spares = data;
    g_autoptr(Rules) rules = rules_get(spares->config);
    HOLD(&spares->lock);
    for (guint i = 0; i < spares->jobs->len; i++)
        job_check(spares, spares->jobs->pdata[i]);
    work_queue_add_after(spares->rounds, ROUND, ROUND_DELAY_S_PER_GRANT * rules->grants->len);
}

/* The next thread would have to do the same, so the base is compared with its remote now. */
static void on_setup(void *data, const char *agent, const char *repo)
{
    Spares *spares = data;
    HOLD(&spares->lock);
    GHashTableIter hosts;
    g_hash_table_iter_init(&hosts, spares->inventories);
    for (void *host, *inventory; !spares->is_closing && g_hash_table_iter_next(&hosts, &host, &inventory);) {
        inventory_note_behind(inventory, agent, repo);
        work_queue_add(spares->schedulers, host);
    }
}

/* Needs the lock. A NULL `repo` means all. */
static void give_up_jobs(Spares *spares, const char *repo, const char *why)
{
    for (guint i = 0; i < spares->jobs->len; i++) {
        const SpareJob *job = spares->jobs->pdata[i];
        if (!repo || g_ascii_strcasecmp(job->repo, repo) == 0)
            job_give_up(job, why);
    }
}

void spares_reconsider(Spares *spares)
{
    if (!coding_check_on(spares->repos, wait_seconds(STATUS_TIMEOUT_S, NULL), NULL)) {
        HOLD(&spares->lock);
        give_up_jobs(spares, NULL, "the coding sandbox is not on");
    }
    survey_hosts(spares, false);
}

Spares *spares_new(Store *store, Config *config, Workspaces *workspaces, Repos *repos)
{
    Spares *spares = g_new(Spares, 1);
    *spares =
        (Spares){store,
                 config,
                 workspaces,
                 repos,
                 .rounds = work_queue_new(&(WorkQueueOptions){.work = run_round, .data = spares}),
                 .schedulers = work_queue_new(&(WorkQueueOptions){.work = scheduler_run, .data = spares}),
                 .workers = work_queue_new(&(WorkQueueOptions){.work = job_run, .data = spares}),
                 .lock = PTHREAD_MUTEX_INITIALIZER,
                 .inventories = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, (GDestroyNotify)inventory_free),
                 .jobs = g_ptr_array_new_with_free_func((GDestroyNotify)job_free)};
    rules_watch(spares->config, on_rules_changed, spares);
    repos_watch_setups(repos, on_setup, spares);
    return spares;
}

void spares_watch(Spares *spares, BaseWatcher watcher)
{
    spares->watcher = watcher;
}

bool spares_start(Spares *spares, GError **error)
{
    work_queue_add(spares->rounds, ROUND);
    return work_queue_start(spares->workers, error) && work_queue_start(spares->schedulers, error) &&
           work_queue_start(spares->rounds, error);
}

void spares_close(Spares *spares)
{
    pthread_mutex_lock(&spares->lock);
    spares->is_closing = true;
    give_up_jobs(spares, NULL, "Thimble is shutting down");
    pthread_mutex_unlock(&spares->lock);
    /* Each queue's work adds to the others, so all stop before any goes. */
    WorkQueue *queues[] = {spares->rounds, spares->schedulers, spares->workers};
    for (size_t i = 0; i < G_N_ELEMENTS(queues); i++)
        work_queue_stop(queues[i], NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(queues); i++)
        work_queue_free(queues[i]);
    g_ptr_array_unref(spares->jobs);
    g_hash_table_unref(spares->inventories);
    g_free(spares);
}

/* A fetch or a build shows before a copy. */
static void describe_jobs(Spares *spares, const BaseRow *row, json_t *described)
{
    HOLD(&spares->lock);
    for (guint i = 0; i < spares->jobs->len; i++) {
        const SpareJob *job = spares->jobs->pdata[i];
        if (!g_str_equal(job->host, row->host) || !g_str_equal(job->agent, row->agent) ||
            g_ascii_strcasecmp(job->repo, row->repo) != 0)
            continue;
        bool copies = job->action == SPARE_COPY;
        json_object_update_new(described, json_pack("{s:s, s:s?}", "state", copies ? "copying" : "building", "step",
                                                    copies ? NULL : job->step));
        if (!copies)
            return;
    }
}

/* `copies` is negative if there is no valid base. */
static json_t *describe_row(Spares *spares, const BaseRow *row, int64_t copies)
{
    bool exists = copies >= 0;
    json_t *described = json_pack("{s:s, s:s, s:s, s:s?, s:I, s:O?, s:I, s:s, s:n, s:I}", "host", row->host, "agent",
                                  row->agent, "repo", row->repo, "commit", exists ? row->tip : NULL, "size_mb",
                                  (json_int_t)(exists ? row->size_mb : 0), "problem", row->problem, "updated_ms",
                                  (json_int_t)row->updated_ms, "state",
                                  exists         ? "ready"
                                  : row->problem ? "failed"
                                                 : "waiting",
                                  "step", "spares", (json_int_t)MAX(copies, 0));
    describe_jobs(spares, row, described);
    return described;
}

static bool describe_host(Spares *spares, const char *host, json_t *described, Wait wait, GError **error)
{
    g_autoptr(GPtrArray) rows = base_rows(spares->store, host, error);
    if (!rows || rows->len == 0)
        return rows != NULL;
    g_autoptr(GError) cause = NULL;
    g_autoptr(BaseSurvey) survey = bases_survey(spares->workspaces, host, wait, &cause);
    if (!survey)
        return error_is(cause, ERROR_WORKSPACE_LOST) || fail_take(error, &cause);
    g_autoptr(BaseRules) rules = base_rules_new(spares->config, spares->store, survey->installation);
    for (guint i = 0; i < rows->len; i++) {
        const BaseRow *row = rows->pdata[i];
        bool is_valid = false;
        if (!base_check(rules, spares->store, row, &is_valid, error))
            return false;
        json_array_append_new(described,
                              describe_row(spares, row, is_valid ? base_survey_spares(survey, row->name) : -1));
    }
    return true;
}

json_t *spares_describe(Spares *spares, Wait wait, GError **error)
{
    g_autoptr(GArray) hosts = bases_hosts(spares->workspaces);
    json_auto_t *described = json_array();
    for (guint i = 0; i < hosts->len; i++)
        if (!describe_host(spares, g_array_index(hosts, BaseHost, i).name, described, wait, error))
            return NULL;
    return json_steal(&described);
}

static bool reset_rows(Spares *spares, const char *repo, int64_t *count, GError **error)
{
    HOLD(&spares->lock);
    give_up_jobs(spares, repo, "its base was discarded");
    return base_rows_reset(spares->store, (BaseId){.repo = repo}, count, error);
}

bool spares_discard(Spares *spares, const char *repo, Wait wait, GError **error)
{
    int64_t count = 0;
    if (!reset_rows(spares, repo, &count, error))
        return false;
    if (repo && count == 0)
        return fail(error, ERROR_NOT_FOUND,
                    "no base is kept for %.200s" NEXT_STEP "`thimble spares list` shows those that are.", repo);
    /* The schedulers clear the other hosts. */
    bool done = repo || bases_delete_all(spares, LOCAL_HOST, wait, error);
    survey_hosts(spares, false);
    return done;
}
