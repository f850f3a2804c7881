/* The keeper's thread, and what others ask of it. */
#include "bot/config/config.h"
#include "bot/conversation/posts.h"
#include "bot/policy/authorize.h"
#include "bot/repos/coding.h"
#include "bot/repos/spares/state.h"
#include "bot/workspaces/hosts.h"

enum { STATUS_TIMEOUT_S = 30 };

void spares_nudge(Spares *spares)
{
    HOLD(&spares->lock);
    spares->nudged = true;
    pthread_cond_broadcast(&spares->changed);
}

static void upset(Spares *spares)
{
    pthread_mutex_lock(&spares->lock);
    spares->upsets++;
    pthread_mutex_unlock(&spares->lock);
    spares_nudge(spares);
}

static void give_up(const Job *job, const char *why)
{
    g_autoptr(GError) reason = NULL;
    fail(&reason, ERROR_STOPPED, "%s", why);
    cancel_trigger(job->cancel, reason);
}

/* It runs after every change, so a set-up that saw a host or a grant for only a moment is not kept either. */
static void check_job(Spares *spares)
{
    HOLD(&spares->lock);
    const Job *job = spares->job;
    if (!job)
        return;
    g_autofree char *key = base_key(spares->workspaces, job->agent, job->repo, job->installation);
    if (cancel_is_triggered(spares->closing))
        give_up(job, "Thimble is shutting down");
    else if (g_strcmp0(key, job->key) != 0 || !setting_switch(spares->config, SETTING_spares) ||
             !authorize(spares->config, NULL, ACTION_WORK, .agent = job->agent))
        give_up(job, "the rules changed");
}

static void check_sandbox(Spares *spares)
{
    if (coding_check_on(spares->repos, wait_seconds(STATUS_TIMEOUT_S, spares->closing), NULL))
        return;
    HOLD(&spares->lock);
    if (spares->job)
        give_up(spares->job, "the coding sandbox is not on");
}

void spares_set_job(Spares *spares, const Job *job)
{
    pthread_mutex_lock(&spares->lock);
    spares->job = job;
    g_strlcpy(spares->step, "Fetching", sizeof spares->step);
    pthread_mutex_unlock(&spares->lock);
    check_job(spares);
    if (job)
        check_sandbox(spares);
}

static void on_rules_changed(void *spares)
{
    check_job(spares);
    upset(spares);
}

void spares_reconsider(Spares *spares)
{
    check_sandbox(spares);
    upset(spares);
}

static void await_nudge(Spares *spares)
{
    int64_t refresh_s = setting_number(spares->config, SETTING_spare_refresh_s);
    Wait wait = wait_seconds((double)MIN(refresh_s, LOOK_EVERY_S), NULL);
    HOLD(&spares->lock);
    while (!spares->nudged && wait_condition(&spares->changed, &spares->lock, wait, NULL))
        continue;
    spares->nudged = false;
}

static void keep(void *data)
{
    Spares *spares = data;
    Wait wait = wait_forever(spares->closing);
    while (wait_check(wait, NULL))
        if (!rounds_work(spares, wait))
            await_nudge(spares);
}

Spares *spares_new(Store *store, Config *config, Workspaces *workspaces, Repos *repos)
{
    Spares *spares = g_new(Spares, 1);
    *spares = (Spares){store,
                       config,
                       workspaces,
                       repos,
                       .closing = cancel_new(),
                       .settled = json_object(),
                       .lock = PTHREAD_MUTEX_INITIALIZER,
                       .changed = PTHREAD_COND_INITIALIZER};
    rules_watch(spares->config, on_rules_changed, spares);
    return spares;
}

bool spares_start(Spares *spares, GError **error)
{
    return (spares->task = task_start(keep, spares, error)) != NULL;
}

void spares_close(Spares *spares)
{

    cancel_trigger(spares->closing, NULL);
    on_rules_changed(spares);
    task_join(spares->task);
    cancel_unref(spares->closing);
    json_decref(spares->settled);
    g_free(spares);
}

static bool is_job_of(const Job *job, const char *agent, const char *repo)
{
    return job && (!agent || g_str_equal(job->agent, agent)) && (!repo || g_ascii_strcasecmp(job->repo, repo) == 0);
}

static void describe_state(Spares *spares, json_t *row, bool exists)
{

    const char *state = exists ? "ready" : json_is_object(json_object_get(row, "problem")) ? "failed" : "waiting";
    const char *step = NULL;
    HOLD(&spares->lock);
    const Job *job = spares->job;
    if (is_job_of(job, json_get_text(row, "agent", ""), json_get_text(row, "repo", "")) &&
        g_str_equal(job->host, json_get_text(row, "host", ""))) {
        state = job->state;
        step = g_str_equal(state, "building") ? spares->step : NULL;
    }
    json_object_set_new(row, "state", json_string(state));
    json_object_set_new(row, "step", json_text(step));
}

static void describe_row(Spares *spares, json_t *row, const json_t *survey)
{
    g_autofree char *key = base_key(spares->workspaces, json_get_text(row, "agent", ""), json_get_text(row, "repo", ""),
                                    json_object_get(survey, "installation"));
    int64_t copies = json_get_int(json_object_get(survey, "bases"), json_get_text(row, "name", ""), -1);
    bool exists = copies >= 0 && g_strcmp0(key, json_get_text(row, "key", "")) == 0;
    describe_state(spares, row, exists);
    json_object_set_new(row, "spares", json_integer(exists ? copies : 0));
    if (!exists)
        json_object_update_new(row, json_pack("{s:n, s:i}", "commit", "size_mb", 0));
    json_object_del(json_object_get(row, "problem"), "copying");
    json_object_del(row, "name");
    json_object_del(row, "key");
}

static bool describe_host(Spares *spares, const char *host, json_t *described, Wait wait, GError **error)
{
    json_auto_t *rows =
        store_rows(spares->store, error,
                   "SELECT host, agent, repo, name, key, tip AS \"commit\", size_mb, problem, updated_ms"
                   " FROM bases WHERE host = ? ORDER BY repo, agent",
                   sql_text(host));
    if (json_array_size(rows) == 0)
        return rows != NULL;
    g_autoptr(GError) cause = NULL;
    json_auto_t *survey = bases_survey(spares->workspaces, host, wait, &cause);
    if (!survey)
        return error_is(cause, ERROR_WORKSPACE_LOST) || fail_take(error, &cause);
    for (size_t i = 0; i < json_array_size(rows); i++)
        describe_row(spares, json_array_get(rows, i), survey);
    json_array_extend(described, rows);
    return true;
}

json_t *spares_describe(Spares *spares, Wait wait, GError **error)
{
    json_auto_t *hosts = bases_hosts(spares->workspaces);
    json_auto_t *described = json_array();
    for (size_t i = 0; i < json_array_size(hosts); i++)
        if (!describe_host(spares, json_get_text(json_array_get(hosts, i), "name", ""), described, wait, error))
            return NULL;
    return json_steal(&described);
}

static json_t *disown(Spares *spares, const char *repo, GError **error)
{
    HOLD(&spares->lock);
    if (is_job_of(spares->job, NULL, repo))
        give_up(spares->job, "its base was discarded");
    return store_rows(spares->store, error,
                      "UPDATE bases SET name = NULL, tried = NULL, problem = NULL WHERE ?1 IS NULL OR repo = ?1"
                      " RETURNING repo",
                      sql_text(repo));
}

bool spares_discard(Spares *spares, const char *repo, Wait wait, GError **error)
{
    json_auto_t *disowned = disown(spares, repo, error);
    if (!disowned)
        return false;
    if (repo && json_array_size(disowned) == 0)
        return fail(error, ERROR_NOT_FOUND,
                    "no base is kept for %.200s" NEXT_STEP "`thimble spares list` shows those that are.", repo);
    /* The keeper sweeps the other hosts. */
    bool done = repo || ledger_clear(spares, LOCAL_HOST, wait, error);
    upset(spares);
    return done;
}
