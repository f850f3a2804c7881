/* The table `time_zones`. A zone is only a courtesy, so a failure of the store counts as not knowing it. */
#pragma once
#include "bot/store/store.h"

typedef struct {
    char *name;       /* "Asia/Kolkata" */
    int64_t offset_s; /* from UTC, when it was last set */
} PersonZone;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(PersonZone, row_free)

/* A name or an offset that no zone could have is passed over. */
void time_zone_set(Store *store, const char *person, const char *name, int64_t offset_s);

/* NULL if it is not known. */
PersonZone *time_zone_find(Store *store, const char *person);
