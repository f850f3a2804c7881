#include "workspace/host/free_space.h"

#include "base/wait.h"

/* The disks are measured each time that this share of what is left has gone. */
enum { STEP_DIVISOR = 32 };
#define MIN_STEP_BYTES (MIB / 4)
#define FASTEST_WRITER_BYTES_PER_S 4e9
#define MIN_PAUSE_S 0.002
#define MAX_PAUSE_S 0.25
/* A process that waits for a stopped child of vfork never stops itself. */
#define STOP_TIMEOUT_S 0.25

static int64_t step_bytes(int64_t free_bytes)
{
    return MAX(free_bytes / STEP_DIVISOR, MIN_STEP_BYTES);
}

/* Returns once every command has stopped, or no space has gone for a while. */
static void stop_commands(const FreeSpace *space, const GPtrArray *limiters, int64_t free_bytes)
{
    Wait wait = wait_seconds(STOP_TIMEOUT_S, NULL);
    bool shrinking = false;
    for (bool running = true; running && wait_check(wait, NULL);) {
        g_autoptr(ProcTable) table = proc_table_read();
        running = false;
        for (guint i = 0; i < limiters->len; i++)
            running |= limiter_pause(limiters->pdata[i], table, shrinking);
        wait_sleep(MIN_PAUSE_S / 2, wait, NULL);
        int64_t now = disk_space(space->folder).usable_bytes;
        if (free_bytes - now < step_bytes(now))
            continue;
        free_bytes = now;
        shrinking = true;
        wait = wait_seconds(STOP_TIMEOUT_S, NULL);
    }
}

static void end_writers(FreeSpace *space, const GPtrArray *limiters, DiskSpace now)
{
    /* If workspaces took half of what has gone, at least one of them grew by this much. */
    int64_t share = space->is_low ? (space->most_free - now.usable_bytes) / (2 * (int64_t)MAX(limiters->len, 1)) : 0;
    stop_commands(space, limiters, now.usable_bytes);
    g_autoptr(ProcTable) table = proc_table_read();
    for (guint i = 0; i < limiters->len; i++)
        limiter_end_writers(limiters->pdata[i], table, now, MAX(share, DISK_SLACK_BYTES));
    space->most_free = disk_space(space->folder).usable_bytes;
    space->is_low = true;
    for (guint i = 0; i < limiters->len; i++)
        limiter_resume(limiters->pdata[i]);
}

double free_space_check(FreeSpace *space, const GPtrArray *limiters)
{
    int64_t minimum = 0;
    for (guint i = 0; i < limiters->len; i++)
        minimum = MAX(minimum, limiter_min_free_bytes(limiters->pdata[i]));
    DiskSpace now = disk_space(space->folder);
    int64_t free_bytes = now.usable_bytes;
    space->most_free = MAX(space->most_free, free_bytes);
    if (free_bytes < minimum && (!space->is_low || space->most_free - free_bytes >= step_bytes(free_bytes))) {
        end_writers(space, limiters, now);
    } else if (space->is_low && free_bytes >= minimum + step_bytes(minimum)) {
        space->is_low = false;
        for (guint i = 0; i < limiters->len; i++)
            limiter_forget_baseline(limiters->pdata[i]);
    }
    /* Never more than a quarter, since a workspace with a higher minimum may start meanwhile. */
    int64_t may_go = MAX(MIN(free_bytes - minimum, free_bytes / 4), step_bytes(free_bytes));
    return CLAMP((double)may_go / FASTEST_WRITER_BYTES_PER_S, MIN_PAUSE_S, MAX_PAUSE_S);
}
