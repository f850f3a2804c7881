#include "workspace/host/disk_meter.h"

#include "base/lock.h"

/* A pause between walks is so many times the last walk's length, and at least so many seconds. */
enum { URGENT_REST = 3, BUSY_REST = 50, BUSY_REST_S = 1, IDLE_REST = 1000, IDLE_REST_S = 60 };

struct DiskMeter {
    char *disk;
    pid_t guest;
    pthread_mutex_t walk_lock; /* taken first */
    pthread_mutex_t lock;
    int64_t used;
    int64_t accepted;  /* the lowest size since the disk went over the limit */
    int64_t most_free; /* on the file system, since the last walk began */
    int64_t walked_us, walk_length_us;
    bool was_busy;
};

DiskMeter *disk_meter_new(const char *disk, pid_t guest)
{
    DiskMeter *meter = g_new0(DiskMeter, 1);
    meter->disk = g_strdup(disk);
    meter->guest = guest;
    pthread_mutex_init(&meter->walk_lock, NULL);
    pthread_mutex_init(&meter->lock, NULL);
    meter->used = meter->accepted = disk_recall_size(disk);
    /* With a size to go by, the first walk need not compete with the first command. */
    meter->walked_us = meter->used > 0 ? g_get_monotonic_time() : 0;
    meter->most_free = disk_space(disk).free_bytes;
    return meter;
}

void disk_meter_remember(DiskMeter *meter)
{
    if (!meter)
        return;
    HOLD(&meter->lock);
    disk_remember_size(meter->disk, meter->used);
}

void disk_meter_free(DiskMeter *meter)
{
    if (!meter)
        return;
    pthread_mutex_destroy(&meter->walk_lock);
    pthread_mutex_destroy(&meter->lock);
    g_free(meter->disk);
    g_free(meter);
}

static int64_t ceiling(const DiskMeter *meter, int64_t limit_bytes)
{
    return meter->accepted > limit_bytes ? meter->accepted + DISK_SLACK_BYTES : limit_bytes;
}

static bool has_rested(const DiskMeter *meter, int64_t times, int64_t least_s)
{
    return g_get_monotonic_time() - meter->walked_us >= MAX(meter->walk_length_us * times, least_s * G_USEC_PER_SEC);
}

static bool is_due(DiskMeter *meter, int64_t limit_bytes, MeterMoment moment)
{
    int64_t free_bytes = disk_space(meter->disk).free_bytes;
    HOLD(&meter->lock);
    meter->most_free = MAX(meter->most_free, free_bytes);
    meter->was_busy |= moment != METER_IDLE;
    bool urgent = meter->used + meter->most_free - free_bytes > ceiling(meter, limit_bytes);
    if (moment == METER_CALL_ENDED)
        return urgent;
    if (urgent)
        return has_rested(meter, URGENT_REST, 0);
    /* Another program that deletes files can hide this disk's growth from the bound. */
    return meter->was_busy ? has_rested(meter, BUSY_REST, BUSY_REST_S) : has_rested(meter, IDLE_REST, IDLE_REST_S);
}

static DiskUsage walk(DiskMeter *meter)
{
    int64_t began_us = g_get_monotonic_time();
    int64_t free_bytes = disk_space(meter->disk).free_bytes;
    DiskUsage usage = disk_measure(meter->disk);
    usage.bytes += disk_measure_unlinked(meter->disk, meter->guest);
    HOLD(&meter->lock);
    meter->most_free = free_bytes;
    meter->walked_us = g_get_monotonic_time();
    meter->walk_length_us = meter->walked_us - began_us;
    meter->was_busy = false;
    meter->used = usage.bytes;
    return usage;
}

bool disk_meter_has_overrun(DiskMeter *meter, int64_t limit_bytes, MeterMoment moment)
{
    if (limit_bytes <= 0 || !is_due(meter, limit_bytes, moment))
        return false;
    HOLD(&meter->walk_lock);
    int64_t used = walk(meter).bytes;
    HOLD(&meter->lock);
    if (used > ceiling(meter, limit_bytes))
        return true;
    meter->accepted = used <= limit_bytes ? used : MIN(meter->accepted, used);
    return false;
}

void disk_meter_accept(DiskMeter *meter)
{
    HOLD(&meter->walk_lock);
    int64_t used = walk(meter).bytes;
    HOLD(&meter->lock);
    meter->accepted = used;
}

DiskUsage disk_meter_measure(DiskMeter *meter)
{
    HOLD(&meter->walk_lock);
    return walk(meter);
}

DiskSpace disk_meter_space(const DiskMeter *meter)
{
    return disk_space(meter->disk);
}
