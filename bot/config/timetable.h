/* When a schedule runs: "every Monday at 09:00" or "0 9 * * 1", parsed, and its next time in a zone. Pure. */
#pragma once
#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

enum { TIMETABLE_MINUTES = 24 * 60, TIMETABLE_DAY_S = 86400, TIMETABLE_LAST = 0, TIMETABLE_WORKDAYS = 0x3e };

/* By GDateWeekday and GDateMonth, with a NULL before and after. */
extern const char *const timetable_day_names[], *const timetable_month_names[];

typedef struct {
    unsigned weekdays; /* a bit for each GDateWeekday; none is any day */
    /* A bit for each day of the month or, with weekdays, for each of their turns in it. Bit TIMETABLE_LAST is the last.
     * None is any. A day that a month lacks is its last day. */
    uint32_t ordinals;
    unsigned months;   /* a bit for each GDateMonth; none is any */
    int period;        /* above 1, it runs only every so many days or, with weekdays, weeks */
    int64_t first_day; /* since the Unix epoch: no run comes before it, and the period is counted from it */
    bool is_cron;      /* the ordinals are then always days of the month, and one that a month lacks does not come */
    bool either_day;   /* for cron: a day needs to be among the weekdays or the ordinals, and not both */
    int interval_min;  /* 0 if the times were named one by one */
    bool times[TIMETABLE_MINUTES]; /* by the minute of the day */
} Timetable;

G_GNUC_WARN_UNUSED_RESULT
bool timetable_parse(const char *text, Timetable *table, GError **error);

/* The text as it is to be kept. "Every other week" does not say which weeks, so it gains the date of its next run. */
char *timetable_anchor(const char *text, GTimeZone *zone, int64_t now_ms);

/* In full words. Unless it came from cron, they parse to the same timetable. */
char *timetable_describe(const Timetable *table);

/* By its name in the time zone database, such as Europe/Berlin. */
GTimeZone *timetable_zone(const char *name, GError **error);

/* The first run after that moment. A time that the clocks skip comes as much later as they moved, and one that they
 * repeat comes the first time. What runs in every hour just follows the clock, so it keeps its pace. */
int64_t timetable_next(const Timetable *table, GTimeZone *zone, int64_t after_ms);

/* "Mon 2027-01-04 09:00 CET" */
char *timetable_format(GTimeZone *zone, int64_t at_ms);
