/* The table `hosts`: every machine that has taken workspaces or offered to. */
#pragma once
#include "bot/store/store.h"

/* The service's own machine. */
#define LOCAL_HOST "local"

typedef struct {
    char *name;
    bool draining;
    json_t *report; /* {"status", "probe"}: its last answers, or NULL */
    int64_t seen_ms;
    int64_t disks, stranded; /* how many of each it has */
} HostRow;

GPtrArray *host_rows_list(Store *store, GError **error);

/* Adds the host if it is new, and counts it as seen now. */
bool host_row_put(Store *store, const char *name, const json_t *report, GError **error);
bool host_row_set_draining(Store *store, const char *name, bool draining, GError **error);
bool host_row_delete(Store *store, const char *name, GError **error);
