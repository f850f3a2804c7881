/* Fitting a restored store to a world that has moved on since it was copied. */
#pragma once
#include "bot/store/store.h"

typedef struct {
    int64_t taken_ms;        /* when the backup was made */
    int64_t began_ms;        /* messages sent from then on are answered */
    GStrv disks;             /* the names of the disks on this machine */
    const json_t *forgotten; /* from slack_restore_read_replaced, or NULL */
} Settlement;

typedef struct {
    int stopped;   /* how many threads had unfinished requests */
    int forgotten; /* how many have had since */
    GStrv kept;    /* the names of the disks that stay in use; the caller frees it, even after a failure */
} Settled;

G_GNUC_WARN_UNUSED_RESULT
bool settle_restored_store(Store *store, const Settlement *settlement, Settled *settled, GError **error);
