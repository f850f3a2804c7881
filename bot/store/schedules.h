/* The table `schedule_states`, and the runs of schedules and alerts. */
#pragma once
#include "bot/store/store.h"

typedef struct {
    char *name;
    char *timing;       /* what in the rules the next two were worked out from */
    int64_t planned_ms; /* the next run is the first after this moment */
    int64_t due_ms;     /* that run's time, or 0 until it is worked out */
    char *pending;      /* the key of a run that was due and has not begun, or NULL */
    int64_t skipped;    /* how many runs in a row found the one before still going */
    json_t *problem;    /* why the last run did not begin, as error_to_json; or NULL */
} ScheduleState;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ScheduleState, row_free)

GPtrArray *schedule_states_list(Store *store, GError **error);
/* Sets `*state`, to NULL if there is none. */
G_GNUC_WARN_UNUSED_RESULT bool schedule_state_find(Store *store, const char *name, ScheduleState **state,
                                                   GError **error);
G_GNUC_WARN_UNUSED_RESULT bool schedule_state_save(Store *store, const ScheduleState *state, GError **error);
G_GNUC_WARN_UNUSED_RESULT bool schedule_state_delete(Store *store, const char *name, GError **error);

/* For a restored store: what was due up to that moment may have run since the backup, so it is passed over. */
G_GNUC_WARN_UNUSED_RESULT bool schedule_states_skip_to(Store *store, int64_t at_ms, GError **error);

/* In these, `principal` is the id of a schedule or an alert. */

/* Whether a turn, a message or a receipt of its own is unfinished. */
G_GNUC_WARN_UNUSED_RESULT bool runs_find_going(Store *store, const char *principal, bool *going, GError **error);

/* The addresses of a few of its pull requests that are still open, the latest first. */
GStrv runs_open_pulls(Store *store, const char *principal, GError **error);

typedef struct {
    int64_t thread, started_ms, cost_micros;
    char *outcome; /* of its own last turn: "done", "failed" or "stopped"; or else "running" or "not started" */
    char *link;    /* may be NULL */
} RunRow;

/* Of RunRow, the latest first. */
GPtrArray *runs_list(Store *store, const char *principal, int64_t limit, GError **error);
