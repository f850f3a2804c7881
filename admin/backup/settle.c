#include "admin/backup/settle.h"

#include "base/error.h"
#include "base/json.h"
#include "base/text.h"
#include "base/wait.h"
#include "bot/chat/slack/catchup.h"
#include "bot/policy/authorize.h"
#include "bot/store/disks.h"
#include "bot/store/history.h"
#include "bot/store/saved_work.h"
#include "bot/store/schedules.h"
#include "bot/store/slack_restore.h"
#include "bot/store/turns.h"

#define NO_DISK_NEWS "Thimble was restored from a backup, so the workspace starts afresh."

/* What was unfinished then has probably been done since. Each such thread gets a turn that only says so. */
static GArray *stop_requests(Store *store, const char *taken, GError **error)
{
    g_autoptr(GError) reason = NULL;
    fail(&reason, ERROR_CONFLICT,
         "Thimble was restored from a backup of %s UTC. What this thread was waiting for then may have been done "
         "since, so it has not been run again" NEXT_STEP "If it is still needed, ask again.",
         taken);
    json_auto_t *why = error_to_json(reason);
    return turns_stop_all(store, why, error);
}

/* A disk that is still there may hold newer work than the store knows of, so none counts as clean. */
static GStrv settle_disks(Store *store, GStrv present, GError **error)
{
    g_auto(GStrv) kept = disks_reset_after_restore(store, (const char *const *)present, NO_DISK_NEWS, error);
    return kept && dirty_disks_add_all(store, error) ? g_steal_pointer(&kept) : NULL;
}

bool settle_restored_store(Store *store, const Settlement *settlement, Settled *settled, GError **error)
{
    g_autofree char *taken = text_time(settlement->taken_ms);
    g_autoptr(Transaction) transaction = store_begin(store, error);
    /* Buttons name turns and posts by number, and one posted after the backup must not come to mean something else. */
    if (!transaction || !catch_up_begin_at(store, settlement->began_ms, error) ||
        !slack_restore_skip_ids(store, now_ms(), error) || !schedule_states_skip_to(store, now_ms(), error))
        return false;
    g_autoptr(GArray) stopped = stop_requests(store, taken, error);
    if (!stopped ||
        !slack_restore_settle(store, settlement->began_ms, settlement->forgotten, &settled->forgotten, error) ||
        !(settled->kept = settle_disks(store, settlement->disks, error)))
        return false;
    settled->stopped = (int)stopped->len;
    history_record(store, &(HistoryEntry){.actor = OPERATOR, .action = "backup.restore", .subject = taken});
    return store_commit(transaction, error);
}
