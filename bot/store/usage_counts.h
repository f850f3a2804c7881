/* The table `usage_counts`: how often something that has no price was done in each UTC month. */
#pragma once
#include "bot/store/store.h"

typedef struct {
    int64_t pages_read, notes_saved;
} UsageCounts;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(UsageCounts, row_free)

/* To this month's. */
G_GNUC_WARN_UNUSED_RESULT bool usage_counts_add(Store *store, UsageCounts more, GError **error);

/* `month` is written 2026-01. */
UsageCounts *usage_counts_of_month(Store *store, const char *month, GError **error);
