/* When a schedule runs: "every Monday at 09:00", parsed, and its next time in a zone. Pure. */
#pragma once
#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

enum { TIMETABLE_MINUTES = 24 * 60, TIMETABLE_LAST = 0 };

typedef struct {
    unsigned weekdays; /* a bit for each GDateWeekday; none is any day */
    /* A bit for each day of the month or, with weekdays, for each of their turns in it. Bit TIMETABLE_LAST is the last.
     * None is any. A day that a month lacks is its last day. */
    uint32_t ordinals;
    int interval_min;              /* 0 if the times were named one by one */
    bool times[TIMETABLE_MINUTES]; /* by the minute of the day */
} Timetable;

G_GNUC_WARN_UNUSED_RESULT
bool timetable_parse(const char *text, Timetable *table, GError **error);

/* In full words, which parse to the same timetable. */
char *timetable_describe(const Timetable *table);

/* By its name in the time zone database, such as Europe/Berlin. */
GTimeZone *timetable_zone(const char *name, GError **error);

/* The first run after that moment. A time that the clocks skip comes as much later as they moved, and one that they
 * repeat comes the first time. Intervals of up to an hour just follow the clock, so they keep their pace. */
int64_t timetable_next(const Timetable *table, GTimeZone *zone, int64_t after_ms);

/* "Mon 2027-01-04 09:00 CET" */
char *timetable_format(GTimeZone *zone, int64_t at_ms);
