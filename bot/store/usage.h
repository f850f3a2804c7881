/* What the work cost: the table `usage`, its running totals, and `sessions`. Days and months are UTC's; a month is
 * written 2026-01. */
#pragma once
#include "bot/store/store.h"

typedef struct {
    const char *model; /* NULL for code run time */
    int64_t input_tokens, cache_read_tokens, cache_write_tokens, output_tokens;
    int64_t cost_micros; /* millionths of a US dollar */
    int64_t code_ms;
    const char *repo; /* NULL for the thread's current one */
} Usage;

bool usage_record(Store *store, int64_t thread, int64_t turn, const Usage *usage, GError **error);

/* Sums over one turn, or over the whole thread if `turn` is 0. */
bool usage_total(Store *store, int64_t thread, int64_t turn, Usage *total, GError **error);

/* These two give only the cost and the code run time. */
G_GNUC_WARN_UNUSED_RESULT bool usage_of_month(Store *store, const char *month, Usage *total, GError **error);
G_GNUC_WARN_UNUSED_RESULT bool usage_of_all_time(Store *store, Usage *total, GError **error);

typedef struct {
    char *day;
    int64_t cost_micros, code_ms;
} DayUsage;
GPtrArray *usage_by_day(Store *store, int64_t since_ms, GError **error);

typedef struct {
    char *model;
    int64_t requests, input_tokens, cache_read_tokens, cache_write_tokens, output_tokens, cost_micros;
} ModelUsage;
GPtrArray *usage_by_model(Store *store, int64_t since_ms, GError **error);

/* The costliest first. */
typedef struct {
    int64_t id;
    char *title;
    int64_t cost_micros, code_ms;
} ThreadUsage;
GPtrArray *usage_by_thread(Store *store, const char *month, int64_t limit, GError **error);

/* Gives the thread one of the month's coding sessions, unless it has one. */
G_GNUC_WARN_UNUSED_RESULT bool sessions_add(Store *store, const char *month, int64_t thread, GError **error);
G_GNUC_WARN_UNUSED_RESULT bool sessions_held_in(Store *store, const char *month, int64_t thread, bool *held,
                                                GError **error);
G_GNUC_WARN_UNUSED_RESULT bool sessions_count(Store *store, const char *month, int64_t *count, GError **error);
/* In any month. */
G_GNUC_WARN_UNUSED_RESULT bool sessions_held_by(Store *store, int64_t thread, bool *held, GError **error);
