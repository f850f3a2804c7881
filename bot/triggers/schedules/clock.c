#include "bot/triggers/schedules/clock.h"

enum { MAX_SET_BACK_MS = 24 * 3600 * 1000 };

static bool was_wrong(ScheduleClock clock, int64_t now_ms)
{
    return now_ms < clock.planned_ms - MAX_SET_BACK_MS;
}

bool schedule_clock_is_behind(ScheduleClock clock, int64_t now_ms, bool held)
{
    return clock.due_ms == 0 || was_wrong(clock, now_ms) || (clock.due_ms <= now_ms && !held);
}

int64_t schedule_clock_advance(ScheduleClock *clock, const Timetable *table, GTimeZone *zone, int64_t now_ms, bool held)
{
    if (was_wrong(*clock, now_ms))
        *clock = (ScheduleClock){.planned_ms = now_ms};
    if (clock->due_ms == 0)
        clock->due_ms = timetable_next(table, zone, clock->planned_ms);
    int64_t due_ms = clock->due_ms;
    if (due_ms > now_ms || held)
        return 0;
    *clock = (ScheduleClock){now_ms, timetable_next(table, zone, now_ms)};
    return due_ms;
}
