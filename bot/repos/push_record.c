#include "bot/repos/push_record.h"

#include <inttypes.h>
#include <string.h>

#include "base/log.h"
#include "bot/conversation/posts.h"
#include "bot/repos/screenshots/deleting.h"
#include "bot/store/history.h"
#include "bot/store/overlays.h"

/* Any refresh since the send will do, and a send outdates those before it. */
enum { TIP_MAX_AGE_S = 30 };

HeldKey *push_lock_branch(const Source *source, const char *branch, Wait wait, GError **error)
{
    g_autofree char *key = g_strconcat(source->mirror, ":", branch, NULL);
    return keyed_lock_acquire(source->repos->locks, key, wait, error);
}

void push_record_history(Store *store, int64_t thread, const char *repo, const char *ref, const char *commit,
                         bool force, const GError *refusal)
{
    g_autofree char *shown_repo = text_one_line(repo, 200);
    g_autofree char *shown_ref = text_one_line(ref, 300);
    g_autofree char *shown_commit = text_one_line(commit ?: "", 64);
    g_autofree char *subject = g_strchomp(g_strjoin(" ", shown_repo, shown_ref, NULL));
    json_auto_t *detail =
        json_pack("{s:s, s:s, s:s, s:b}", "repo", shown_repo, "ref", shown_ref, "commit", shown_commit, "force", force);
    history_record(store, &(HistoryEntry){thread, THIMBLE, "git.push", subject, detail, refusal});
}

static PushState state_of(const PendingPush *push)
{
    return push->failed ? PUSH_MISSING : PUSH_UNKNOWN;
}

static int64_t age_of(const PendingPush *push)
{
    return (now_ms() - push->sent_ms) / 1000;
}

static bool tell_thread(Repos *repos, const PendingPush *push, bool arrived, GError **error)
{
    g_autoptr(Thread) thread = thread_get(repos->store, push->thread, error);
    g_autofree char *key = g_strdup_printf("push-%" PRId64 "-%s", push->id, arrived ? "arrived" : "missing");
    g_autofree char *text =
        arrived ? g_strdup_printf("Pushed `%.12s` to `%s` of %s.%s", push->commit_id, push->branch, push->repo,
                                  push->untested ? " " PUSH_UNTESTED : "")
                : g_strdup_printf("The push of `%.12s` to `%s` of %s was cut off and did not arrive. Nothing is lost: "
                                  "push again.",
                                  push->commit_id, push->branch, push->repo);
    return thread && post_add(repos->conversations, thread, &(Post){.key = key, .text = text}, error);
}

static bool store_step(Store *store, const PendingPush *push, PushStep step, const GError *why, GError **error)
{
    bool arrived = step.effects & PUSH_RECORD_ARRIVAL;
    if (step.effects & PUSH_START_CLOCK)
        return pending_push_set_time(store, push->id, push->sent_ms, error);
    g_autofree char *ref = g_strconcat(HEADS, push->branch, NULL);
    if (arrived || step.effects & PUSH_RECORD_FAILURE)
        push_record_history(store, push->thread, push->repo, ref, push->commit_id, push->forced, arrived ? NULL : why);
    if (arrived)
        return pending_push_arrive(store, push, error) &&
               overlay_row_delete_pushed(store, push->thread, push->commit_id, error);
    return step.effects & PUSH_FORGET ? pending_push_delete(store, push->id, error)
                                      : pending_push_mark_failed(store, push->id, error);
}

/* Each was sent on condition that the branch had its old tip, so none can arrive any more. */
static bool supersede_earlier(Store *store, const PendingPush *arrived, GError **error)
{
    g_autoptr(GPtrArray) pending = pending_pushes_of_branch(store, arrived->mirror, arrived->branch, error);
    g_autoptr(GError) why = NULL;
    fail(&why, ERROR_INTERRUPTED, "the push got no answer, and a later one has replaced it" NEXT_STEP "Nothing.");
    for (unsigned i = 0; pending && i < pending->len; i++) {
        const PendingPush *push = pending->pdata[i];
        if (push->id < arrived->id && !store_step(store, push, push_step(state_of(push), PUSH_SUPERSEDED), why, error))
            return false;
    }
    return pending != NULL;
}

bool push_record_step(const Source *source, const PendingPush *push, PushStep step, const GError *why, bool announce,
                      GError **error)
{
    Repos *repos = source->repos;
    bool arrived = step.effects & PUSH_RECORD_ARRIVAL;
    if (!step.effects)
        return true;
    if (arrived &&
        !repos->watcher->pushed(repos->watcher_data, source, push->thread, push->branch, push->commit_id, error))
        return false;
    g_autoptr(Transaction) transaction = store_begin(repos->store, error);
    return transaction && store_step(repos->store, push, step, why, error) &&
           (!arrived || supersede_earlier(repos->store, push, error)) &&
           (!announce || tell_thread(repos, push, arrived, error)) && store_commit(transaction, error);
}

bool push_find_on_remote(const Source *source, const PendingPush *push, bool remote_hung_up, PushEvent *event,
                         Wait wait, GError **error)
{
    const char *tip = source_tip(source, push->branch);
    if (!g_str_equal(source->mirror, push->mirror))
        return fail(error, ERROR_CONFLICT, "%s is no longer the repository that was pushed to", push->repo);
    TipFacts facts = {.tip_is_commit = g_strcmp0(tip, push->commit_id) == 0,
                      .forced = push->forced,
                      .remote_hung_up = remote_hung_up,
                      .age_s = age_of(push)};
    bool moved_elsewhere = tip && !facts.tip_is_commit && g_strcmp0(tip, push->old_tip) != 0;
    if (moved_elsewhere && !source_contains(source, tip, push->commit_id, &facts.tip_has_commit, wait, error))
        return false;
    if (facts.tip_has_commit && push->old_tip &&
        !source_contains(source, tip, push->old_tip, &facts.tip_has_old_tip, wait, error))
        return false;
    *event = push_event_of_tip(&facts);
    return true;
}

bool push_settle(Source *source, const char *branch, Wait wait, GError **error)
{
    g_autoptr(GPtrArray) pending = pending_pushes_of_branch(source->repos->store, source->mirror, branch, error);
    if (!pending || (pending->len > 0 && !source_refresh_again(source, TIP_MAX_AGE_S, wait, error)))
        return false;
    g_autoptr(GError) why = NULL;
    fail(&why, ERROR_INTERRUPTED, "the push was cut off, and did not arrive" NEXT_STEP "Push again.");
    /* Newest first: an earlier commit is often in a later one's history, without a push of its own having arrived. */
    PushEvent event = PUSH_NOT_FOUND;
    for (unsigned i = pending->len; i-- > 0 && event != PUSH_FOUND;) {
        const PendingPush *push = pending->pdata[i];
        if (!push_find_on_remote(source, push, false, &event, wait, error) ||
            !push_record_step(source, push, push_step(state_of(push), event), why, true, error))
            return false;
    }
    return true;
}

bool push_settled_branch(Source *source, int64_t thread, const char *branch, Branch **row, Wait wait, GError **error)
{
    g_autoptr(HeldKey) alone = push_lock_branch(source, branch, wait, error);
    return alone && push_settle(source, branch, wait, error) &&
           branch_get(source->repos->store, thread, source->mirror, branch, row, error);
}

static bool ask_remote(Repos *repos, const PendingPush *push, Wait wait, GError **error)
{
    g_autoptr(Thread) thread = thread_get(repos->store, push->thread, error);
    g_autoptr(Source) source =
        thread ? source_open(repos, thread_grantee(thread), push->repo, false, wait, error) : NULL;
    g_autoptr(Branch) settled = NULL;
    return source && source_refresh_again(source, 0, wait, error) &&
           push_settled_branch(source, push->thread, push->branch, &settled, wait, error);
}

static double soonest_look_s(const GPtrArray *pending)
{
    double soonest_s = WORK_DONE;
    for (unsigned i = 0; i < pending->len; i++) {
        double pause_s = push_next_look_s(state_of(pending->pdata[i]), age_of(pending->pdata[i]));
        if (pause_s >= 0 && (soonest_s < 0 || pause_s < soonest_s))
            soonest_s = pause_s;
    }
    return soonest_s;
}

/* The key is "MIRROR BRANCH". There is no deadline here, since each request and each job has one. */
static double settle_in_background(void *data, const WorkItem *item)
{
    Repos *repos = data;
    g_auto(GStrv) place = g_strsplit(item->key, " ", 2);
    g_autoptr(GError) error = NULL;
    g_autoptr(GPtrArray) before = pending_pushes_of_branch(repos->store, place[0], place[1], NULL);
    if (before && soonest_look_s(before) >= 0 &&
        !ask_remote(repos, before->pdata[before->len - 1], wait_forever(item->cancel), &error))
        log_info("a push to %s cannot be settled yet: %s", place[1], error->message);
    g_autoptr(GPtrArray) after = pending_pushes_of_branch(repos->store, place[0], place[1], NULL);
    return after ? soonest_look_s(after) : WORK_FAILED;
}

void push_watch(Repos *repos, const PendingPush *push)
{
    g_autofree char *key = g_strconcat(push->mirror, " ", push->branch, NULL);
    work_queue_add(repos->settling, key);
}

WorkQueue *push_new_settling_queue(Repos *repos)
{
    return work_queue_new(&(WorkQueueOptions){.work = settle_in_background, .data = repos});
}

bool repos_start(Repos *repos, GError **error)
{
    g_autoptr(GPtrArray) pending = pending_pushes_all(repos->store, error);
    for (unsigned i = 0; pending && i < pending->len; i++)
        if (push_next_look_s(state_of(pending->pdata[i]), age_of(pending->pdata[i])) >= 0)
            push_watch(repos, pending->pdata[i]);
    return pending && work_queue_start(repos->settling, error) && deleting_start(repos, error);
}

void repos_stop(Repos *repos)
{
    work_queue_stop(repos->settling, NULL);
    work_queue_stop(repos->deleting, NULL);
}
