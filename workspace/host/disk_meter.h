/* Polls one disk's size. Walking a disk is slow, but the file system's free space is instant and bounds how much the
 * disk can have grown, so a walk is urgent only when that bound passes the limit. */
#pragma once
#include "workspace/host/disk.h"

typedef struct DiskMeter DiskMeter;

DiskMeter *disk_meter_new(const char *disk, pid_t guest);

/* Remembers the size for the next start. Accepts NULL. */
void disk_meter_remember(DiskMeter *meter);
void disk_meter_free(DiskMeter *meter);

typedef enum {
    METER_IDLE,       /* no request is running */
    METER_BUSY,       /* one is */
    METER_CALL_ENDED, /* its reply waits for the answer: walk if it is urgent, however recent the last walk */
} MeterMoment;

/* Whether the disk is over the limit and has grown. One that is over it and shrinking, or still, is left alone. */
bool disk_meter_has_overrun(DiskMeter *meter, int64_t limit_bytes, MeterMoment moment);

/* Walks the disk now. */
DiskUsage disk_meter_measure(DiskMeter *meter);

DiskSpace disk_meter_space(const DiskMeter *meter);

/* Takes the present size as the one to compare with, once the writer has been ended. */
void disk_meter_accept(DiskMeter *meter);
