/* Fitting a restored store to a world that has moved on since it was copied. */
#pragma once
#include "bot/store/store.h"

typedef struct {
    int64_t taken_ms;        /* when the backup was made */
    int64_t began_ms;        /* messages sent from then on are answered */
    const json_t *disks;     /* an array of the names of the disks on this machine */
    const json_t *forgotten; /* from slack_restore_read_replaced, or NULL */
} Settlement;

/* Returns {"stopped": how many threads had unfinished requests, "forgotten": how many have had since,
 * "kept": the names of the disks that stay in use}. */
json_t *settle_restored_store(Store *store, const Settlement *settlement, GError **error);
