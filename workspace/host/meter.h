/* Polls one disk's size. Walking a disk is slow, but the file system's free space is instant and bounds how much the
 * disk can have grown, so a walk is urgent only when that bound passes the limit. */
#pragma once
#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

typedef struct Meter Meter;

Meter *meter_new(const char *disk, pid_t guest);

/* Remembers the size for the next start. Accepts NULL. */
void meter_remember(Meter *meter);
void meter_free(Meter *meter);

typedef enum {
    METER_IDLE,       /* no request is running */
    METER_BUSY,       /* one is */
    METER_CALL_ENDED, /* its reply waits for the answer: walk if it is urgent, however recent the last walk */
} MeterMoment;

/* Whether the disk is over the limit and has grown. One that is over it and shrinking, or still, is left alone. */
bool meter_has_overrun(Meter *meter, int64_t limit_bytes, MeterMoment moment);

/* Takes the present size as the one to compare with, once the writer has been ended. */
void meter_accept(Meter *meter);
