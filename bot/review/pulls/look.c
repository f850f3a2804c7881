/* Finding out, without holding up a turn, whether its pull requests have been merged. Only a push needs the answer. */
#include <inttypes.h>

#include "base/lock.h"
#include "base/log.h"
#include "bot/repos/checkout_steps.h"
#include "bot/review/pulls/locked_pull.h"

/* A forge that is well answers within this, and the turn then begins on the right branch. */
#define TURN_WAIT_S 0.5

/* Any further pull requests of the thread are looked at when they are pushed to. */
enum { MAX_LOOKS_BEFORE_TURN = 2, LOOK_TIMEOUT_S = 10, PUSH_WAIT_S = 60 };

typedef struct {
    int64_t pull;
    int64_t asked_us; /* only a call that began after this answers it */
    bool awaited;     /* the turn waits for it */
} Look;

static bool is_unanswered(Pulls *pulls, int64_t id)
{
    HOLD(&pulls->lock);
    return g_hash_table_contains(pulls->looks, &id);
}

static void end_look(Pulls *pulls, int64_t id, int64_t began_us, bool answered)
{
    HOLD(&pulls->lock);
    Look *look = g_hash_table_lookup(pulls->looks, &id);
    if (!look || look->asked_us > began_us)
        return;
    look->awaited = false;
    if (answered)
        g_hash_table_remove(pulls->looks, &id);
    pthread_cond_broadcast(&pulls->looked);
}

/* Fails only for a fault that may pass. After any other, the pull request is taken to be open. */
static bool look_now(Pulls *pulls, int64_t id, Wait wait, GError **error)
{
    if (!is_unanswered(pulls, id))
        return true;
    int64_t began_us = g_get_monotonic_time();
    g_autoptr(GError) problem = NULL;
    g_autoptr(LockedPull) pull = locked_pull_open(pulls, id, wait, &problem);
    if (pull && !is_unanswered(pulls, id))
        return true;
    bool answered = pull && locked_pull_fetch(pull, &problem);
    end_look(pulls, id, began_us, answered);
    if (answered)
        return true;
    log_info("looking at pull request %" PRId64 ": %s", id, problem->message);
    if (!error_may_pass(problem))
        return true;
    fail_take(error, &problem);
    return fail_prefix(error, "asking whether the branch's pull request is still open");
}

static double look_in_background(void *pulls, const WorkItem *item)
{
    look_now(pulls, work_item_id(item), wait_seconds(LOOK_TIMEOUT_S, item->cancel), NULL);
    return WORK_DONE;
}

static void begin_look(Pulls *pulls, const Pull *pull, bool now)
{
    HOLD(&pulls->lock);
    bool forge_is_failing = pull->failures > 0 || g_hash_table_contains(pulls->looks, &pull->id);
    Look *look = g_new(Look, 1);
    *look = (Look){pull->id, g_get_monotonic_time(), now && !forge_is_failing};
    g_hash_table_replace(pulls->looks, &look->pull, look);
    if (now)
        work_queue_add(pulls->looking, WORK_KEY(pull->id));
}

static void await_look(Pulls *pulls, int64_t id, Wait wait)
{
    HOLD(&pulls->lock);
    for (const Look *look; (look = g_hash_table_lookup(pulls->looks, &id)) && look->awaited;)
        if (!wait_condition(&pulls->looked, &pulls->lock, wait, NULL))
            return;
}

void pulls_look_before_turn(Pulls *pulls, Turn *turn)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(GPtrArray) rows = pull_list_for_thread(pulls->store, turn->thread->id, &error);
    if (!rows) {
        log_warn("reading the pull requests of thread %" PRId64 ": %s", turn->thread->id, error->message);
        return;
    }
    for (guint i = 0, open = 0; i < rows->len; i++)
        if (((const Pull *)rows->pdata[i])->state == PULL_OPEN)
            begin_look(pulls, rows->pdata[i], ++open <= MAX_LOOKS_BEFORE_TURN);
    Wait wait = wait_within(turn->wait, TURN_WAIT_S);
    for (guint i = 0; i < rows->len; i++)
        await_look(pulls, ((const Pull *)rows->pdata[i])->id, wait);
}

bool pulls_look_before_push(Pulls *pulls, const Context *context, const char *repo, GError **error)
{
    g_autoptr(GPtrArray) rows = pull_list_for_thread(pulls->store, context->thread->id, error);
    if (!rows || rows->len == 0)
        return rows != NULL;
    /* If no repository can be chosen, the push itself says why. */
    g_autofree char *name = checkout_choose_repo(pulls->repos, context, repo, NULL);
    for (guint i = 0; name && i < rows->len; i++) {
        const Pull *pull = rows->pdata[i];
        if (pull->state == PULL_OPEN && g_ascii_strcasecmp(pull->repo, name) == 0 &&
            !look_now(pulls, pull->id, wait_within(context->wait, PUSH_WAIT_S), error))
            return false;
    }
    return true;
}

/* For plain `git push`, from a command that began before the forge had answered. */
static bool check_push(void *data, const char *mirror, const char *branch, Wait wait, GError **error)
{
    Pulls *pulls = data;
    g_autoptr(Pull) before = NULL;
    if (!pull_last_for_branch(pulls->store, mirror, branch, &before, error))
        return false;
    if (!before)
        return true;
    if (before->state == PULL_OPEN && !look_now(pulls, before->id, wait_within(wait, PUSH_WAIT_S), error))
        return false;
    g_autoptr(Pull) pull = pull_get(pulls->store, before->id, error);
    return pull && (pull->state != PULL_MERGED ||
                    fail(error, ERROR_CONFLICT,
                         "the pull request of %s has been merged" NEXT_STEP
                         "Push again in a new command, which carries the work over to a new branch.",
                         branch));
}

Pulls *pulls_new(Store *store, Config *config, Conversations *conversations, Repos *repos, Receipts *receipts)
{
    Pulls *pulls = g_new(Pulls, 1);
    *pulls = (Pulls){store,
                     config,
                     conversations,
                     repos,
                     receipts,
                     .locks = keyed_lock_new(),
                     .looking = work_queue_new(&(WorkQueueOptions){.work = look_in_background, .data = pulls}),
                     .lock = PTHREAD_MUTEX_INITIALIZER,
                     .looked = PTHREAD_COND_INITIALIZER,
                     .looks = g_hash_table_new_full(g_int64_hash, g_int64_equal, NULL, g_free)};
    repos_guard_pushes(repos, check_push, pulls);
    return pulls;
}

bool pulls_start(Pulls *pulls, GError **error)
{
    return work_queue_start(pulls->looking, error);
}

void pulls_stop(Pulls *pulls)
{
    work_queue_stop(pulls->looking, NULL);
}

void pulls_free(Pulls *pulls)
{
    work_queue_free(pulls->looking);
    keyed_lock_free(pulls->locks);
    g_hash_table_unref(pulls->looks);
    g_free(pulls);
}
