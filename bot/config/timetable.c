#include "bot/config/timetable.h"

#include <string.h>

#include "base/error.h"
#include "base/regex.h"

enum { HOUR_MIN = 60, DAY_S = TIMETABLE_DAY_S, UNIX_EPOCH_JULIAN = 719163 };

const char *const timetable_day_names[] = {NULL,     "Monday",   "Tuesday", "Wednesday", "Thursday",
                                           "Friday", "Saturday", "Sunday",  NULL};
const char *const timetable_month_names[] = {NULL,   "January", "February",  "March",   "April",    "May",      "June",
                                             "July", "August",  "September", "October", "November", "December", NULL};

/* GLib would also take a path, or a POSIX rule such as UTC+2, which is two hours behind UTC. */
GTimeZone *timetable_zone(const char *name, GError **error)
{
    if (g_ascii_strcasecmp(name, "UTC") == 0 || g_ascii_strcasecmp(name, "GMT") == 0)
        return g_time_zone_new_utc();
    bool is_name =
        g_regex_match(REGEX("\\A[A-Z][A-Za-z]+(?:/[A-Z][A-Za-z0-9_+-]*){1,2}\\z", G_REGEX_RAW), name, 0, NULL);
    GTimeZone *zone = is_name ? g_time_zone_new_identifier(name) : NULL;
    return zone
               ?: or_null(
                      fail(error, ERROR_INVALID,
                           "'%.64s' is not the full name of a time zone that this machine knows" NEXT_STEP
                           "Give UTC, or a name from the package tzdata, such as Europe/Berlin or America/New_York.",
                           name));
}

/* Days count from the Unix epoch, which was a Thursday. This counts them from the Monday before it. */
static int64_t since_monday(int64_t day)
{
    return day + G_DATE_THURSDAY - G_DATE_MONDAY;
}

static bool is_its_weekday(const Timetable *table, int64_t day)
{
    return !table->weekdays || table->weekdays & 1U << (G_DATE_MONDAY + since_monday(day) % 7);
}

static bool is_its_turn(const Timetable *table, int64_t day)
{
    int64_t first = table->first_day;
    while (!is_its_weekday(table, first))
        first++;
    int64_t passed = table->weekdays ? since_monday(day) / 7 - since_monday(first) / 7 : day - first;
    return table->period <= 1 || passed % table->period == 0;
}

static bool is_its_ordinal(const Timetable *table, const GDate *date)
{
    int number = g_date_get_day(date);
    int left = g_date_get_days_in_month(g_date_get_month(date), g_date_get_year(date)) - number;
    uint32_t ordinals = table->is_cron    ? 1U << number | (left == 0) << TIMETABLE_LAST
                        : table->weekdays ? 1U << (number + 6) / 7 | (left < 7) << TIMETABLE_LAST
                        : left == 0       ? UINT32_MAX << number | 1U << TIMETABLE_LAST
                                          : 1U << number;
    return !table->ordinals || (table->ordinals & ordinals);
}

static bool runs_on(const Timetable *table, int64_t day)
{
    GDate date;
    g_date_clear(&date, 1);
    g_date_set_julian(&date, (guint32)(day + UNIX_EPOCH_JULIAN));
    if ((table->months && !(table->months & 1U << g_date_get_month(&date))) || !is_its_turn(table, day))
        return false;
    return table->either_day ? is_its_weekday(table, day) || is_its_ordinal(table, &date)
                             : is_its_weekday(table, day) && is_its_ordinal(table, &date);
}

static int offset_at(GTimeZone *zone, int64_t at_s)
{
    return g_time_zone_get_offset(zone, g_time_zone_find_interval(zone, G_TIME_TYPE_UNIVERSAL, at_s));
}

/* In seconds; INT64_MAX if the day has none after that moment. No zone changes its offset twice within three days. */
static int64_t next_on(const Timetable *table, GTimeZone *zone, int64_t day, int64_t after_s)
{
    int before = offset_at(zone, (day - 1) * DAY_S), after = offset_at(zone, (day + 2) * DAY_S);
    bool follows_clock = memcmp(table->times, table->times + HOUR_MIN, TIMETABLE_MINUTES - HOUR_MIN) == 0;
    int64_t next = INT64_MAX;
    for (int64_t minute = 0; minute < TIMETABLE_MINUTES; minute++) {
        if (!table->times[minute])
            continue;
        int64_t by_old = day * DAY_S + minute * 60 - before, by_new = by_old + before - after;
        bool old_holds = before == after || offset_at(zone, by_old) == before;
        bool new_holds = before != after && offset_at(zone, by_new) == after;
        if (by_old > after_s && (old_holds || (!new_holds && !follows_clock)))
            next = MIN(next, by_old);
        if (by_new > after_s && new_holds && (!old_holds || follows_clock))
            next = MIN(next, by_new);
    }
    return next;
}

int64_t timetable_next(const Timetable *table, GTimeZone *zone, int64_t after_ms)
{
    int64_t after_s = after_ms / 1000, next = INT64_MAX;
    /* A change of the clocks can move a run past those of a neighbouring day. */
    for (int64_t day = MAX(after_s / DAY_S - 2, table->first_day); (day - 1) * DAY_S < next; day++)
        if (runs_on(table, day)) {
            int64_t found = next_on(table, zone, day, after_s);
            next = MIN(next, found);
        }
    return next * 1000;
}

char *timetable_format(GTimeZone *zone, int64_t at_ms)
{
    g_autoptr(GDateTime) utc = g_date_time_new_from_unix_utc(at_ms / 1000);
    g_autoptr(GDateTime) local = g_date_time_to_timezone(utc, zone);
    return g_date_time_format(local, "%a %F %H:%M %Z");
}

char *timetable_anchor(const char *text, GTimeZone *zone, int64_t now_ms)
{
    Timetable table;
    if (!timetable_parse(text, &table, NULL) || table.period <= 1 || table.first_day)
        return g_strdup(text);
    int period = table.period;
    table.period = 0;
    int64_t first_s = timetable_next(&table, zone, now_ms) / 1000;
    table.period = period;
    table.first_day = (first_s + offset_at(zone, first_s)) / DAY_S;
    return timetable_describe(&table);
}
