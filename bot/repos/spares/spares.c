/* The keeper's thread, and what others ask of it. */
#include "bot/config/access.h"
#include "bot/config/rules.h"
#include "bot/conversation/posts.h"
#include "bot/repos/coding.h"
#include "bot/repos/spares/state.h"
#include "bot/workspaces/hosts.h"

enum { STATUS_TIMEOUT_S = 30 };

void spares_nudge(Bot *bot)
{
    HOLD(&bot->spares->lock);
    bot->spares->nudged = true;
    pthread_cond_broadcast(&bot->spares->changed);
}

static void upset(Bot *bot)
{
    pthread_mutex_lock(&bot->spares->lock);
    bot->spares->upsets++;
    pthread_mutex_unlock(&bot->spares->lock);
    spares_nudge(bot);
}

static void give_up(const Job *job, const char *why)
{
    g_autoptr(GError) reason = NULL;
    fail(&reason, ERROR_STOPPED, "%s", why);
    cancel_trigger(job->cancel, reason);
}

/* It runs after every change, so a set-up that saw a host or a grant for only a moment is not kept either. */
static void check_job(Bot *bot)
{
    HOLD(&bot->spares->lock);
    const Job *job = bot->spares->job;
    if (!job)
        return;
    g_autofree char *key = base_key(bot, job->agent, job->repo, job->installation);
    if (cancel_is_triggered(bot->spares->closing))
        give_up(job, "Thimble is shutting down");
    else if (g_strcmp0(key, job->key) != 0 || !setting_switch(bot, SETTING_spares) ||
             !access_check_unpaused(bot, job->agent, NULL))
        give_up(job, "the rules changed");
}

static void check_sandbox(Bot *bot)
{
    if (coding_check_on(bot, wait_seconds(STATUS_TIMEOUT_S, bot->spares->closing), NULL))
        return;
    HOLD(&bot->spares->lock);
    if (bot->spares->job)
        give_up(bot->spares->job, "the coding sandbox is not on");
}

void spares_set_job(Bot *bot, const Job *job)
{
    pthread_mutex_lock(&bot->spares->lock);
    bot->spares->job = job;
    pthread_mutex_unlock(&bot->spares->lock);
    check_job(bot);
    if (job)
        check_sandbox(bot);
}

static void on_rules_changed(Bot *bot)
{
    if (!bot->spares)
        return;
    check_job(bot);
    upset(bot);
}

void spares_reconsider(Bot *bot)
{
    check_sandbox(bot);
    upset(bot);
}

static void await_nudge(Bot *bot)
{
    Spares *spares = bot->spares;
    int64_t refresh_s = setting_number(bot, SETTING_spare_refresh_s);
    Wait wait = wait_seconds((double)MIN(refresh_s, LOOK_EVERY_S), NULL);
    HOLD(&spares->lock);
    while (!spares->nudged && wait_condition(&spares->changed, &spares->lock, wait, NULL))
        continue;
    spares->nudged = false;
}

static void keep(void *data)
{
    Bot *bot = data;
    Wait wait = wait_forever(bot->spares->closing);
    while (wait_check(wait, NULL))
        if (!rounds_work(bot, wait))
            await_nudge(bot);
}

void spares_open(Bot *bot)
{
    bot->spares = g_new(Spares, 1);
    *bot->spares = (Spares){.closing = cancel_new(),
                            .settled = json_object(),
                            .lock = PTHREAD_MUTEX_INITIALIZER,
                            .changed = PTHREAD_COND_INITIALIZER};
    rules_watch(bot, on_rules_changed);
}

bool spares_start(Bot *bot, GError **error)
{
    return (bot->spares->task = task_start(keep, bot, error)) != NULL;
}

void spares_close(Bot *bot)
{
    if (!bot->spares)
        return;
    cancel_trigger(bot->spares->closing, NULL);
    on_rules_changed(bot);
    task_join(bot->spares->task);
    cancel_unref(bot->spares->closing);
    json_decref(bot->spares->settled);
    g_clear_pointer(&bot->spares, g_free);
}

static bool is_job_of(const Job *job, const char *agent, const char *repo)
{
    return job && (!agent || g_str_equal(job->agent, agent)) && (!repo || g_ascii_strcasecmp(job->repo, repo) == 0);
}

static void describe_state(Bot *bot, json_t *row, bool exists)
{
    json_auto_t *progress = conversation_progress(bot, BUILDER_THREAD);
    const char *state = exists ? "ready" : json_is_object(json_object_get(row, "problem")) ? "failed" : "waiting";
    const char *step = NULL;
    HOLD(&bot->spares->lock);
    const Job *job = bot->spares->job;
    if (is_job_of(job, json_get_text(row, "agent", ""), json_get_text(row, "repo", "")) &&
        g_str_equal(job->host, json_get_text(row, "host", ""))) {
        state = job->state;
        step = g_str_equal(state, "building") ? json_get_text(progress, "step", "Fetching") : NULL;
    }
    json_object_set_new(row, "state", json_string(state));
    json_object_set_new(row, "step", json_text(step));
}

static void describe_row(Bot *bot, json_t *row, const json_t *survey)
{
    g_autofree char *key = base_key(bot, json_get_text(row, "agent", ""), json_get_text(row, "repo", ""),
                                    json_object_get(survey, "installation"));
    int64_t spares = json_get_int(json_object_get(survey, "bases"), json_get_text(row, "name", ""), -1);
    bool exists = spares >= 0 && g_strcmp0(key, json_get_text(row, "key", "")) == 0;
    describe_state(bot, row, exists);
    json_object_set_new(row, "spares", json_integer(exists ? spares : 0));
    if (!exists)
        json_object_update_new(row, json_pack("{s:n, s:i}", "commit", "size_mb", 0));
    json_object_del(json_object_get(row, "problem"), "copying");
    json_object_del(row, "name");
    json_object_del(row, "key");
}

static bool describe_host(Bot *bot, const char *host, json_t *described, Wait wait, GError **error)
{
    json_auto_t *rows =
        store_rows(bot->store, error,
                   "SELECT host, agent, repo, name, key, tip AS \"commit\", size_mb, problem, updated_ms"
                   " FROM bases WHERE host = ? ORDER BY repo, agent",
                   sql_text(host));
    if (json_array_size(rows) == 0)
        return rows != NULL;
    g_autoptr(GError) cause = NULL;
    json_auto_t *survey = bases_survey(bot, host, wait, &cause);
    if (!survey)
        return error_is(cause, ERROR_WORKSPACE_LOST) || fail_take(error, &cause);
    for (size_t i = 0; i < json_array_size(rows); i++)
        describe_row(bot, json_array_get(rows, i), survey);
    json_array_extend(described, rows);
    return true;
}

json_t *spares_describe(Bot *bot, Wait wait, GError **error)
{
    json_auto_t *hosts = bases_hosts(bot);
    json_auto_t *described = json_array();
    for (size_t i = 0; i < json_array_size(hosts); i++)
        if (!describe_host(bot, json_get_text(json_array_get(hosts, i), "name", ""), described, wait, error))
            return NULL;
    return json_steal(&described);
}

static json_t *disown(Bot *bot, const char *repo, GError **error)
{
    HOLD(&bot->spares->lock);
    if (is_job_of(bot->spares->job, NULL, repo))
        give_up(bot->spares->job, "its base was discarded");
    return store_rows(bot->store, error,
                      "UPDATE bases SET name = NULL, tried = NULL, problem = NULL WHERE ?1 IS NULL OR repo = ?1"
                      " RETURNING repo",
                      sql_text(repo));
}

bool spares_discard(Bot *bot, const char *repo, Wait wait, GError **error)
{
    json_auto_t *disowned = disown(bot, repo, error);
    if (!disowned)
        return false;
    if (repo && json_array_size(disowned) == 0)
        return fail(error, ERROR_NOT_FOUND,
                    "no base is kept for %.200s" NEXT_STEP "`thimble spares list` shows those that are.", repo);
    /* The keeper sweeps the other hosts. */
    bool done = repo || ledger_clear(bot, LOCAL_HOST, wait, error);
    upset(bot);
    return done;
}
