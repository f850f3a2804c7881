/* Looking after one host's bases: what is due, and doing it. */
#include <inttypes.h>

#include "base/secret.h"
#include "base/text.h"
#include "bot/policy/authorize.h"
#include "bot/repos/source.h"
#include "bot/repos/spares/builder.h"
#include "bot/repos/spares/plan.h"
#include "bot/repos/spares/state.h"
#include "bot/store/history.h"

enum { BUILD_TIMEOUT_S = 2 * 3600, RETRY_S = 3600, MAX_YIELD_S = 20 };
#define QUIET_S 0.5

typedef struct {
    Spares *spares;
    Job job;
    const json_t *row;
    int64_t fits_mb; /* the largest that this repository's base may be */
    Wait wait;
} Work;

/* A change in any of this is reason to try again at once. */
static char *conditions_of(Spares *spares, const json_t *row)
{
    return g_strdup_printf("%s %" PRId64, json_get_text(row, "wanted_key", ""),
                           setting_number(spares->config, SETTING_spare_disk_mb));
}

static bool is_older(const json_t *row, const char *column, int64_t seconds)
{
    return json_get_int(row, column, 0) <= now_ms() - seconds * 1000;
}

static bool conditions_changed(Spares *spares, const json_t *row)
{
    g_autofree char *conditions = conditions_of(spares, row);
    return !g_str_equal(conditions, json_get_text(row, "tried", ""));
}

static Stock stock_of(Spares *spares, const json_t *row)
{
    bool may_work = json_get_text(row, "wanted_key", NULL) &&
                    authorize(spares->config, NULL, ACTION_WORK, .agent = json_get_text(row, "agent", ""));
    bool is_due = conditions_changed(spares, row) ||
                  is_older(row, "checked_ms", setting_number(spares->config, SETTING_spare_refresh_s));
    return (Stock){.exists = json_get_text(row, "name", NULL) != NULL,
                   .is_due = may_work && is_due,
                   .is_stuck = !may_work || json_get_bool(json_object_get(row, "problem"), "copying", false),
                   .size_mb = json_get_int(row, "size_mb", 0),
                   .spares = json_get_int(row, "spares", 0)};
}

static bool record_check(const Work *work, GError **error)
{
    g_autofree char *conditions = conditions_of(work->spares, work->row);
    return store_exec(work->spares->store, error,
                      "UPDATE bases SET checked_ms = ?, tried = ? WHERE host = ? AND agent = ? AND repo = ?",
                      sql_int(now_ms()), sql_text(conditions), sql_text(work->job.host), sql_text(work->job.agent),
                      sql_text(work->job.repo));
}

/* `problem` may be NULL. `tip` is the commit that it is a problem of, if it is not worth trying that one again soon. */
static bool record_problem(const Work *work, const GError *problem, const char *tip, GError **error)
{
    json_auto_t *described = problem ? error_to_json(problem) : NULL;
    if (g_str_equal(work->job.state, "copying"))
        json_object_set_new(described, "copying", json_true());
    json_auto_t *masked = secret_mask_json(described);
    return store_exec(work->spares->store, error,
                      "UPDATE bases SET problem = ?, problem_tip = ?, updated_ms = ?"
                      " WHERE host = ? AND agent = ? AND repo = ?",
                      sql_json(masked), sql_text(tip), sql_int(now_ms()), sql_text(work->job.host),
                      sql_text(work->job.agent), sql_text(work->job.repo)) &&
           record_check(work, error);
}

static bool fail_too_large(int64_t size_mb, GError **error)
{
    g_autofree char *size = text_size((uint64_t)size_mb << 20);
    return fail(error, ERROR_DISK_FULL,
                "there is no room for a base of %s, within spare_disk_mb and twice min_free_disk_mb" NEXT_STEP
                "Free disk space, or raise the budget with `thimble config set spare_disk_mb N`.",
                size);
}

static bool is_too_old(const Work *work)
{
    return is_older(work->row, "founded_ms", setting_number(work->spares->config, SETTING_spare_max_age_s));
}

static bool continues_base(const Work *work, const Source *source)
{
    return json_get_text(work->row, "name", NULL) && !is_too_old(work) &&
           g_str_equal(json_get_text(work->row, "mirror", ""), source->mirror);
}

/* A base that no row comes to name is swept away in the next round. */
static bool build(const Work *work, const Source *source, GError **error)
{
    Spares *spares = work->spares;
    int64_t founded_ms = continues_base(work, source) ? json_get_int(work->row, "founded_ms", 0) : now_ms();
    g_auto(Built) built = {0};
    if (!builder_run(spares, work->job.host, work->job.agent, work->job.repo, &built, work->wait, error))
        return false;
    if (built.size_mb > work->fits_mb)
        return fail_too_large(built.size_mb, error);
    /* Under the lock, so that a build which has been given up is never recorded. */
    HOLD(&spares->lock);
    return wait_check(work->wait, error) &&
           store_exec(spares->store, error,
                      "UPDATE bases SET name = ?, key = ?, mirror = ?, tip = ?, size_mb = ?, founded_ms = ?"
                      " WHERE host = ? AND agent = ? AND repo = ?",
                      sql_text(built.name), sql_text(work->job.key), sql_text(source->mirror), sql_text(built.commit),
                      sql_int(built.size_mb), sql_int(founded_ms), sql_text(work->job.host), sql_text(work->job.agent),
                      sql_text(work->job.repo));
}

/* Being cut short says nothing about the repository. */
static bool conclude(const Work *work, GError **problem, const char *tip, GError **error)
{
    if (cancel_is_triggered(work->job.cancel))
        return true;
    return record_problem(work, *problem, error_is(*problem, ERROR_WORKSPACE_LOST) ? NULL : tip, error);
}

static bool bring_up_to_date(const Work *work, GError **error)
{
    Spares *spares = work->spares;
    g_autoptr(GError) problem = NULL;

    g_autoptr(Source) source = source_open(spares->repos, work->job.agent, work->job.repo, false, work->wait, &problem);
    if (!source || !source_refresh(source, 0, work->wait, &problem))
        return conclude(work, &problem, NULL, error);
    const char *tip = source_tip(source, source->default_branch);
    if (!tip) {
        fail(&problem, ERROR_NOT_FOUND, "the repository is empty" NEXT_STEP "Push a first commit.");
    }
    if (!tip || (continues_base(work, source) && g_str_equal(tip, json_get_text(work->row, "tip", ""))))
        return conclude(work, &problem, NULL, error);
    if (g_str_equal(tip, json_get_text(work->row, "problem_tip", "")) && !conditions_changed(spares, work->row) &&
        !is_older(work->row, "updated_ms", RETRY_S))
        return record_check(work, error);

    build(work, source, &problem);
    json_auto_t *detail = json_pack("{s:s, s:s, s:s}", "agent", work->job.agent, "commit", tip, "host", work->job.host);
    history_record(spares->store, &(HistoryEntry){0, "thimble", "base.build", work->job.repo, detail, problem});
    return conclude(work, &problem, tip, error);
}

/* Priorities do little for a disk that people's commands are waiting on, so a copy also waits, within reason. */
static void await_quiet(Spares *spares, const char *host, Wait wait)
{
    Wait patience = wait_within(wait, MAX_YIELD_S);
    while (workspaces_are_busy(spares->workspaces, host) && wait_sleep(QUIET_S, patience, NULL))
        continue;
}

static bool do_chore(const Work *work, Chore chore, GError **error)
{
    Spares *spares = work->spares;
    const char *name = json_get_text(work->row, "name", NULL);
    int64_t copies = json_get_int(work->row, "spares", 0);
    g_autoptr(GError) problem = NULL;
    switch (chore) {
    case CHORE_SHED_SPARE:
        return base_stock(spares->workspaces, work->job.host, name, copies - 1, work->wait, error);
    case CHORE_SHED_BASE:
        fail_too_large(json_get_int(work->row, "size_mb", 0), &problem);
        return store_exec(spares->store, error, "UPDATE bases SET name = NULL WHERE name = ?", sql_text(name)) &&
               record_problem(work, problem, json_get_text(work->row, "tip", NULL), error);
    case CHORE_COPY:
        await_quiet(spares, work->job.host, work->wait);
        return base_stock(spares->workspaces, work->job.host, name, copies + 1, work->wait, &problem) ||
               conclude(work, &problem, NULL, error);
    default:
        return bring_up_to_date(work, error);
    }
}

/* Twice the floor, so that spares give way before anybody's sleeping workspace has to. */
static Allowance allowance_of(Spares *spares, const json_t *survey)
{
    return (Allowance){.spares = setting_number(spares->config, SETTING_spare_count),
                       .budget_mb = setting_number(spares->config, SETTING_spare_disk_mb),
                       .room_mb = json_get_int(survey, "free_disk_mb", 0) -
                                  2 * setting_number(spares->config, SETTING_min_free_disk_mb)};
}

static bool do_next(Spares *spares, const json_t *survey, const json_t *rows, Wait wait, GError **error)
{
    size_t count = json_array_size(rows), which = 0;
    g_autofree Stock *stocks = g_new(Stock, count + 1);
    for (size_t i = 0; i < count; i++)
        stocks[i] = stock_of(spares, json_array_get(rows, i));
    Allowance allowance = allowance_of(spares, survey);
    Chore chore = plan_next(stocks, count, allowance, &which);
    if (chore == CHORE_NONE)
        return false;

    g_autoptr(Cancel) cancel = cancel_new();
    const json_t *row = json_array_get(rows, which);
    Work work = {.spares = spares,
                 .job = {.host = json_get_text(row, "host", ""),
                         .agent = json_get_text(row, "agent", ""),
                         .repo = json_get_text(row, "repo", ""),
                         .key = json_get_text(row, "wanted_key", ""),
                         .state = chore == CHORE_BUILD  ? "building"
                                  : chore == CHORE_COPY ? "copying"
                                                        : "ready",
                         .installation = json_object_get(survey, "installation"),
                         .cancel = cancel},
                 .row = row,
                 .fits_mb = allowance.budget_mb,
                 .wait = wait_seconds(BUILD_TIMEOUT_S, cancel)};
    for (size_t i = 0; i < count; i++)
        work.fits_mb -= i != which && stocks[i].exists ? stocks[i].size_mb : 0;
    if (!wait_check(wait, error))
        return false;
    /* Freeing space is always allowed. */
    if (chore == CHORE_SHED_SPARE || chore == CHORE_SHED_BASE) {
        work.wait = wait;
        return do_chore(&work, chore, error);
    }
    spares_set_job(spares, &work.job);
    bool done = do_chore(&work, chore, error);
    spares_set_job(spares, NULL);
    return done;
}

bool keeper_tend(Spares *spares, const char *host, Wait wait, GError **error)
{
    json_auto_t *survey = bases_survey(spares->workspaces, host, wait, error);
    if (survey && !json_is_object(json_object_get(survey, "installation"))) {
        ledger_clear(spares, host, wait, error);
        return false;
    }
    json_auto_t *rows = survey ? ledger_settle(spares, survey, wait, error) : NULL;
    return rows && do_next(spares, survey, rows, wait, error);
}
