#include "bot/app/retention.h"

#include <inttypes.h>

#include "base/error.h"
#include "base/json.h"
#include "base/log.h"
#include "bot/app/housekeeping.h"
#include "bot/config/settings.h"
#include "bot/repos/saved_work.h"
#include "bot/store/disks.h"
#include "bot/store/facts.h"
#include "bot/store/history.h"
#include "bot/store/purge.h"

enum { NEW_INSTALLATION_DAYS = 365, NOTICE_DAYS = 7, REMOVE_DISK_TIMEOUT_S = 1800 };

bool retention_set_default(Store *store, GError **error)
{
    bool is_on = false;
    bool read = fact_get_switch(store, "threads_expire_by_default", &is_on, error);
    setting_set_default(SETTING_thread_keep_days, is_on ? NEW_INSTALLATION_DAYS : 0);
    return read;
}

static bool is_busy(void *agent, const WorkspaceRef *workspace)
{
    return agent_is_busy(agent, workspace->thread);
}

/* Unpushed work on it becomes saved work. */
static bool remove_disk(Bot *bot, const Thread *thread, Wait wait, GError **error)
{
    g_autoptr(Disk) disk = NULL;
    if (!disk_get(bot->store, thread->workspace.id, &disk, error))
        return false;
    return !disk_exists(disk) || workspace_remove_unused(bot->workspaces, &thread->workspace, is_busy, bot->agent,
                                                         wait_within(wait, REMOVE_DISK_TIMEOUT_S), error);
}

/* Tells the thread once after each last message. Sets `over` if it was told long enough ago. */
static bool give_notice(Bot *bot, const Thread *thread, int64_t updated_ms, bool *over, GError **error)
{
    g_autofree char *key = g_strdup_printf("deletion-%" PRId64, updated_ms);
    g_autofree char *text = g_strdup_printf(
        "This thread has work that was never pushed. The thread is older than `thread_keep_days` allows, so in %d days "
        "it will be deleted, and the work with it. To keep both, send any message here.",
        NOTICE_DAYS);
    int64_t told_ms = 0;
    if (!purge_told_ms(bot->store, thread->id, key, &told_ms, error))
        return false;
    *over = told_ms != 0 && told_ms <= now_ms() - (int64_t)NOTICE_DAYS * DAY_MS;
    return told_ms != 0 || post_add(bot->conversations, thread, &(Post){.key = key, .text = text}, error);
}

/* The archives go first, since only the rows name them. */
static bool delete_detached(Bot *bot, int64_t id, Wait wait, GError **error)
{
    g_autoptr(Thread) thread = thread_get(bot->store, id, error);
    return thread && saved_delete_all(bot->repos, &thread->workspace, error) &&
           purge_delete_rows(bot->store, id, wait, error);
}

static bool delete_thread(Bot *bot, IdleThread idle, Wait wait, GError **error)
{
    g_autoptr(Thread) thread = thread_get(bot->store, idle.id, error);
    bool has_work = false, may_go = true, detached = false;
    if (!thread || !remove_disk(bot, thread, wait, error) || !purge_find_work(bot->store, idle.id, &has_work, error))
        return false;
    has_work |= saved_exists(bot->repos, &thread->workspace);
    if (has_work && !give_notice(bot, thread, idle.updated_ms, &may_go, error))
        return false;
    if (may_go && !purge_detach(bot->store, idle, &detached, error))
        return false;
    if (!detached)
        return true;
    history_record(bot->store, &(HistoryEntry){.thread = idle.id,
                                               .action = "thread.delete",
                                               .subject = has_work ? "with its unpushed work" : NULL});
    return delete_detached(bot, idle.id, wait, error);
}

/* The setting is read for each thread, so that switching it off takes effect at once. */
static int64_t cutoff_ms(Bot *bot)
{
    int64_t days = setting_number(bot->config, SETTING_thread_keep_days);
    return days > 0 ? now_ms() - days * DAY_MS : INT64_MIN;
}

static bool delete_idle_threads(Bot *bot, Wait wait, GError **error)
{
    for (IdleThread last = {.updated_ms = INT64_MIN};;) {
        g_autoptr(GPtrArray) page = purge_list_idle(bot->store, cutoff_ms(bot), last, error);
        if (!page || page->len == 0)
            return page != NULL;
        for (guint i = 0; i < page->len; i++) {
            last = *(const IdleThread *)page->pdata[i];
            g_autoptr(GError) problem = NULL;
            if (last.updated_ms < cutoff_ms(bot) && !delete_thread(bot, last, wait, &problem) && wait_check(wait, NULL))
                log_warn("thread %" PRId64 " is due to be deleted, and is kept for now: %s", last.id, problem->message);
            if (!wait_check(wait, error))
                return false;
        }
    }
}

bool retention_delete_old_threads(Bot *bot, Wait wait, GError **error)
{
    g_autoptr(GArray) unfinished = purge_list_detached(bot->store, error);
    for (guint i = 0; unfinished && i < unfinished->len; i++) {
        int64_t id = g_array_index(unfinished, int64_t, i);
        g_autoptr(GError) problem = NULL;
        if (!delete_detached(bot, id, wait, &problem) && wait_check(wait, NULL))
            log_warn("what is left of thread %" PRId64 " is kept for now: %s", id, problem->message);
        if (!wait_check(wait, error))
            return false;
    }
    /* An event that catching up can still find must stay, or it would be taken for new. */
    int64_t catch_up_ms = now_ms() - setting_number(bot->config, SETTING_slack_catch_up_h) * (DAY_MS / 24);
    return unfinished && delete_idle_threads(bot, wait, error) &&
           purge_stray_events(bot->store, MIN(cutoff_ms(bot), catch_up_ms), wait, error) &&
           purge_unreferenced(bot->store, wait, error) && purge_erase(bot->store, wait, error);
}

json_t *retention_describe_thread(Bot *bot, const Thread *thread, GError **error)
{
    g_autoptr(ThreadHoldings) holdings = purge_count_holdings(bot->store, thread->id, error);
    bool has_work = false;
    if (!holdings || !purge_find_work(bot->store, thread->id, &has_work, error))
        return NULL;
    has_work |= holdings->disk ? saved_disk_is_dirty(bot->repos, &thread->workspace)
                               : saved_exists(bot->repos, &thread->workspace);
    json_t *described = row_to_json(holdings);
    json_object_update_new(described,
                           json_pack("{s:I, s:b}", "thread", (json_int_t)thread->id, "unpushed_work", has_work));
    return described;
}

static bool fail_busy(const Thread *thread, GError **error)
{
    return fail(error, ERROR_CONFLICT,
                "thread %" PRId64 " has a turn or a receipt under way" NEXT_STEP
                "Stop it or let it end, then try again.",
                thread->id);
}

static bool check_may_delete(const Thread *thread, const json_t *holdings, bool discard_work, GError **error)
{
    if (json_get_bool(holdings, "busy", true))
        return fail_busy(thread, error);
    return discard_work || !json_get_bool(holdings, "unpushed_work", true) ||
           fail(error, ERROR_CONFLICT,
                "thread %" PRId64 " has work that was never pushed, which would go with it" NEXT_STEP
                "Push the work first, or add --discard-work.",
                thread->id);
}

/* Only a sleeping disk has been searched for unpushed work. */
json_t *retention_delete_thread(Bot *bot, const Thread *thread, bool discard_work, Wait wait, GError **error)
{
    if (!workspace_sleep_unused(bot->workspaces, &thread->workspace, is_busy, bot->agent))
        return or_null(fail_busy(thread, error));
    json_auto_t *holdings = retention_describe_thread(bot, thread, error);
    bool detached = false;
    if (!holdings || !check_may_delete(thread, holdings, discard_work, error) ||
        !workspace_discard_disk(bot->workspaces, &thread->workspace, is_busy, bot->agent, wait, error) ||
        !purge_detach_now(bot->store, thread->id, &detached, error))
        return NULL;
    if (!detached)
        return or_null(fail_busy(thread, error));
    if (!delete_detached(bot, thread->id, wait, error))
        return NULL;
    conversations_changed(bot->conversations);
    if (!purge_erase(bot->store, wait, NULL))
        housekeeping_run_soon(bot->housekeeping);
    return json_steal(&holdings);
}
