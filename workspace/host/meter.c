#include "workspace/host/meter.h"

#include "base/lock.h"
#include "workspace/host/disk.h"
#include "workspace/host/quota.h"

/* Deleting files takes a little room too: a log, git's index. */
#define SLACK_BYTES (2 * MIB)

/* A pause between walks is so many times the last walk's length, and at least so many seconds. */
enum { URGENT_REST = 3, BUSY_REST = 50, BUSY_REST_S = 1, IDLE_REST = 1000, IDLE_REST_S = 60 };

struct Meter {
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

Meter *meter_new(const char *disk, pid_t guest)
{
    Meter *meter = g_new0(Meter, 1);
    meter->disk = g_strdup(disk);
    meter->guest = guest;
    pthread_mutex_init(&meter->walk_lock, NULL);
    pthread_mutex_init(&meter->lock, NULL);
    meter->used = meter->accepted = disk_recall_size(disk);
    /* With a size to go by, the first walk need not compete with the first command. */
    meter->walked_us = meter->used > 0 ? g_get_monotonic_time() : 0;
    meter->most_free = disk_free_bytes(disk);
    return meter;
}

void meter_remember(Meter *meter)
{
    if (!meter)
        return;
    HOLD(&meter->lock);
    disk_remember_size(meter->disk, meter->used);
}

void meter_free(Meter *meter)
{
    if (!meter)
        return;
    pthread_mutex_destroy(&meter->walk_lock);
    pthread_mutex_destroy(&meter->lock);
    g_free(meter->disk);
    g_free(meter);
}

static int64_t ceiling(const Meter *meter, int64_t limit_bytes)
{
    return meter->accepted > limit_bytes ? meter->accepted + SLACK_BYTES : limit_bytes;
}

static bool has_rested(const Meter *meter, int64_t times, int64_t least_s)
{
    return g_get_monotonic_time() - meter->walked_us >= MAX(meter->walk_length_us * times, least_s * G_USEC_PER_SEC);
}

static bool is_due(Meter *meter, int64_t limit_bytes, MeterMoment moment)
{
    int64_t free_bytes = disk_free_bytes(meter->disk);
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

static int64_t walk(Meter *meter)
{
    int64_t began_us = g_get_monotonic_time();
    int64_t free_bytes = disk_free_bytes(meter->disk);
    int64_t used = disk_measure(meter->disk) + disk_measure_unlinked(meter->disk, meter->guest);
    HOLD(&meter->lock);
    meter->most_free = free_bytes;
    meter->walked_us = g_get_monotonic_time();
    meter->walk_length_us = meter->walked_us - began_us;
    meter->was_busy = false;
    return meter->used = used;
}

bool meter_has_overrun(Meter *meter, int64_t limit_bytes, MeterMoment moment)
{
    if (limit_bytes <= 0 || !is_due(meter, limit_bytes, moment))
        return false;
    HOLD(&meter->walk_lock);
    int64_t used = walk(meter);
    HOLD(&meter->lock);
    if (used > ceiling(meter, limit_bytes))
        return true;
    meter->accepted = used <= limit_bytes ? used : MIN(meter->accepted, used);
    return false;
}

void meter_accept(Meter *meter)
{
    HOLD(&meter->walk_lock);
    int64_t used = walk(meter);
    HOLD(&meter->lock);
    meter->accepted = used;
}
