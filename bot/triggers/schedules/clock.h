/* What the time of day means for one schedule. Pure. */
#pragma once
#include "bot/config/timetable.h"

typedef struct {
    int64_t planned_ms; /* the next run is the first after this moment */
    int64_t due_ms;     /* that run's time, or 0 until it is worked out */
} ScheduleClock;

/* Whether schedule_clock_advance would change anything. It needs no timetable, so a look at a quiet schedule is cheap.
 * While it is `held`, a run that is due waits. */
bool schedule_clock_is_behind(ScheduleClock clock, int64_t now_ms, bool held);

/* Returns the time of the run to start now, or 0. However many were missed, there is one. A clock that is set back
 * repeats none, unless it goes back by more than a day, which shows that it was wrong before. */
int64_t schedule_clock_advance(ScheduleClock *clock, const Timetable *table, GTimeZone *zone, int64_t now_ms,
                               bool held);
