/* Telling a thread, once for each sleep, what its disk will take with it. */
#include <inttypes.h>

#include "base/text.h"
#include "bot/config/settings.h"
#include "bot/store/threads.h"
#include "bot/workspaces/internal.h"

static int64_t keep_ms(Workspaces *workspaces)
{
    return setting_number(workspaces->config, SETTING_disk_keep_s) * 1000;
}

static int64_t lead_ms(Workspaces *workspaces)
{
    return MIN(keep_ms(workspaces) / 2, DAY_MS);
}

int64_t disk_notice_age_ms(Workspaces *workspaces)
{
    return keep_ms(workspaces) - lead_ms(workspaces);
}

bool disk_was_told(const Disk *disk)
{
    return disk->told_ms >= disk->used_ms;
}

/* A notice that came late, after an outage or a change of the setting, still leaves people some time. */
static int64_t expires_ms(Workspaces *workspaces, const Disk *disk, int64_t told_ms)
{
    return MAX(disk->used_ms + keep_ms(workspaces), told_ms + lead_ms(workspaces) / 2);
}

int64_t disk_expires_ms(Workspaces *workspaces, const Disk *disk)
{
    return disk_was_told(disk) ? expires_ms(workspaces, disk, disk->told_ms) : INT64_MAX;
}

static char *word_notice(Workspaces *workspaces, const Disk *disk, bool is_short_of_room)
{
    g_autofree char *left = text_duration((expires_ms(workspaces, disk, now_ms()) - now_ms() + 999) / 1000);
    g_autofree char *when =
        is_short_of_room
            ? g_strdup("The machine is short of space, so this thread's workspace disk may be deleted at any time.")
            : g_strdup_printf("This thread's workspace is unused, so its disk will be deleted in %s.", left);
    return g_strconcat(when,
                       "\n- Saved, and put back when the thread goes on: unpushed commits, changes and new files in "
                       "`/workspace`."
                       "\n- Not saved: files that git ignores (such as `.env` and build output), `node_modules`, "
                       "`.venv`, the home folder and `/tmp`."
                       "\n\nTo keep the disk for longer, run any command here, such as `!run true`.",
                       NULL);
}

static bool post_notice(Workspaces *workspaces, const Disk *disk, bool is_short_of_room, GError **error)
{
    g_autoptr(WorkspaceRef) workspace = workspace_ref_get(workspaces->store, disk->workspace, error);
    if (!workspace || workspace->owner != OWNER_THREAD || disk->is_guess)
        return workspace != NULL;
    g_autoptr(Thread) thread = thread_get(workspaces->store, workspace->thread, error);
    g_autofree char *key = g_strdup_printf("disk-%" PRId64, disk->used_ms);
    g_autofree char *text = word_notice(workspaces, disk, is_short_of_room);
    return thread && post_add(workspaces->conversations, thread, &(Post){.key = key, .text = text}, error);
}

bool disk_tell(Workspaces *workspaces, Disk *disk, bool is_short_of_room, GError **error)
{
    if (disk_was_told(disk) || disk->state != DISK_ASLEEP)
        return true;
    g_autoptr(Transaction) transaction = store_begin(workspaces->store, error);
    bool is_current = false;
    if (!transaction || !disk_set_told(workspaces->store, disk, &is_current, error))
        return false;
    return !is_current || (post_notice(workspaces, disk, is_short_of_room, error) && store_commit(transaction, error));
}
