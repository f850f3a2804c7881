#include <string.h>

#include "base/error.h"
#include "bot/config/timetable.h"

#define HOUR_MS ((int64_t)3600 * 1000)

/* What was typed, and what it means; NULL if it is refused. */
static const char *const readings[][2] = {
    {"Every Monday", "every Monday at 09:00"},
    {"  mondays\tat 9am.\r\n", "every Monday at 09:00"},
    {"weekdays at 8:30 and 17:00", "every weekday at 08:30 and 17:00"},
    {"mon-fri at 12 am", "every weekday at 00:00"},
    {"Fri to Mon at noon", "every Monday, Friday, Saturday and Sunday at 12:00"},
    {"tues, thurs at 12:05pm", "every Tuesday and Thursday at 12:05"},
    {"weekends at midnight", "every Saturday and Sunday at 00:00"},
    {"every day 9:15", "every day at 09:15"},
    {"every day 9 pm", "every day at 21:00"},
    {"daily at 7", "every day at 07:00"},
    {"weekly", "every Monday at 09:00"},
    {"every week on Wednesday at 23.59", "every Wednesday at 23:59"},
    {"monthly", "on the 1st day of every month at 09:00"},
    {"every month on day 31", "on the 31st day of every month at 09:00"},
    {"the 2nd, 11th, 23rd and last day of the month", "on the 2nd, 11th, 23rd and last day of every month at 09:00"},
    {"first and third Monday of each month 4pm", "on the 1st and 3rd Monday of every month at 16:00"},
    {"the last Friday of every month at 4pm", "on the last Friday of every month at 16:00"},
    {"every minute", "every minute"},
    {"hourly", "every hour"},
    {"every 60 min", "every hour"},
    {"every 24 hours", "every 24 hours"},
    {"every 15 minutes on weekdays", "every 15 minutes, every weekday"},
    {"every other week", "every 2 weeks on Monday at 09:00"},
    {"every other Friday at 4pm", "every 2 weeks on Friday at 16:00"},
    {"fortnightly on Tue and Thu starting 2027-01-05",
     "every 2 weeks on Tuesday and Thursday at 09:00, from 2027-01-05"},
    {"every three days", "every 3 days at 09:00"},
    {"every 2h", "every 2 hours"},
    {"at 9 a.m. and 5p.m. daily", "every day at 09:00 and 17:00"},
    {"every other hour", "every 2 hours"},
    {"quarterly", "on the 1st day of January, April, July and October at 09:00"},
    {"every year on the last Friday of June", "on the last Friday of June at 09:00"},
    {"weekdays in December", "every weekday in December at 09:00"},
    {"every Monday morning", "every Monday at 09:00"},
    {"nightly at 2", "every day at 02:00"},
    {"once a week in the evening", "every Monday at 18:00"},
    {"business days at 8", "every weekday at 08:00"},
    {" 0  9\t* * 1\r\n", "every Monday at 09:00"},
    {"30 8,17 ? * MON-FRI", "every weekday at 08:30 and 17:30"},
    {"0 0 * * 0", "every Sunday at 00:00"},
    {"0 0 * * sat-sun", "every Saturday and Sunday at 00:00"},
    {"0 0 * * sun-tue", "every Monday, Tuesday and Sunday at 00:00"},
    {"0 0 * * sun-7", "every day at 00:00"},
    {"* * * * *", "every minute"},
    {"*/15 * * * *", "every 15 minutes"},
    {"0 */6 * * 1-5", "every 6 hours, every weekday"},
    {"0 */5 * * *", "every day at 00:00, 05:00, 10:00, 15:00 and 20:00"},
    {"30 * * * *", "every day at minute 30 of every hour"},
    {"*/30 9-17,20 * * *", "every day at minutes 0 and 30 of hours 9 to 17 and 20"},
    {"0 9 1,L */6 *", "on the 1st and last day of January and July at 09:00"},
    {"0 9 31 * *", "on the 31st day of every month (if it has that day) at 09:00"},
    {"0 9 1 * 5", "on the 1st day of every month, and also every Friday at 09:00"},
    {"0 9 1-31 * 5", "every day at 09:00"},
    {"0 9 */20 * 1,2", "on the 1st and 21st day of every month, if that is a Monday or Tuesday at 09:00"},
    {"@weekly", "every Sunday at 00:00"},
    {"", NULL},
    {"at 9", NULL},
    {"tomorrow at 9", NULL},
    {"every 0 days", NULL},
    {"every 5 months", NULL},
    {"every 2 days on Monday", NULL},
    {"every other week in June", NULL},
    {"every other weekday", NULL},
    {"every 2 weeks from 2027-02-30", NULL},
    {"every evening at 7", NULL},
    {"0 9 * *", NULL},
    {"0 0 9 * * 1", NULL},
    {"60 9 * * *", NULL},
    {"0 9 0 * *", NULL},
    {"0 9 * * 8", NULL},
    {"0 17-9 * * *", NULL},
    {"*/0 * * * *", NULL},
    {"*/90 * * * *", NULL},
    {"0 9, * * *", NULL},
    {"0 9 * * 1#2", NULL},
    {"0 9 30 2 *", NULL},
    {"0 9 31 apr,jun *", NULL},
    {"@reboot", NULL},
    {"every second Monday", NULL},
    {"every second", NULL},
    {"every 7 minutes", NULL},
    {"every 0 hours", NULL},
    {"every 5 hours", NULL},
    {"every hour at 9:30", NULL},
    {"daily at 24:00", NULL},
    {"daily at 13pm", NULL},
    {"daily at 9:60", NULL},
    {"daily at 9 UTC", NULL},
    {"the 32nd of the month", NULL},
    {"the 5th Monday of the month", NULL},
    {"the first weekday of the month", NULL},
    {"monthly on Monday", NULL},
    {"weekly and monthly", NULL},
    {"jeden Montag \xff", NULL},
};

static void test_readings(void)
{
    for (size_t i = 0; i < G_N_ELEMENTS(readings); i++) {
        Timetable table, again;
        g_autoptr(GError) error = NULL;
        g_test_message("%zu", i);
        g_autofree char *meaning = timetable_parse(readings[i][0], &table, &error) ? timetable_describe(&table) : NULL;
        g_assert_cmpstr(meaning, ==, readings[i][1]);
        if (!meaning)
            g_assert_error(error, THIMBLE_ERROR, ERROR_INVALID);
        else if (!table.is_cron)
            g_assert_true(
                timetable_parse(meaning, &again, NULL) && memcmp(table.times, again.times, sizeof table.times) == 0 &&
                table.weekdays == again.weekdays && table.ordinals == again.ordinals && table.months == again.months &&
                table.period == again.period && table.first_day == again.first_day);
    }
}

static void test_zones(void)
{
    static const char *const refused[] = {"",       "UTC+2",        "+02:00",   "/etc/localtime", "Europe/../UTC",
                                          "Europe", "Mars/Olympus", "right/UTC"};
    for (size_t i = 0; i < G_N_ELEMENTS(refused); i++) {
        g_autoptr(GError) error = NULL;
        g_assert_null(timetable_zone(refused[i], &error));
        g_assert_error(error, THIMBLE_ERROR, ERROR_INVALID);
    }
}

typedef struct {
    const char *name, *when, *zone, *after, *runs;
} Case;

static const Case cases[] = {
    {"strictly-after", "daily", "utc", "2027-01-04T09:00:00Z", "Tue 2027-01-05 09:00 UTC"},
    {"the-zone-s-own-day", "Monday at 0:30", "Asia/Kolkata", "2027-01-03T18:00:00Z", "Mon 2027-01-04 00:30 IST"},
    {"keeps-the-hour", "Monday", "Europe/Berlin", "2027-03-20T00:00:00Z",
     "Mon 2027-03-22 09:00 CET|Mon 2027-03-29 09:00 CEST"},
    {"skipped", "daily at 2:30", "Europe/Berlin", "2027-03-27T12:00:00Z",
     "Sun 2027-03-28 03:30 CEST|Mon 2027-03-29 02:30 CEST"},
    {"skipped-onto-another", "daily at 2:30 and 3:30", "Europe/Berlin", "2027-03-27T12:00:00Z",
     "Sun 2027-03-28 03:30 CEST|Mon 2027-03-29 02:30 CEST"},
    {"repeated", "daily at 1:30", "America/New_York", "2027-11-06T12:00:00Z",
     "Sun 2027-11-07 01:30 EDT|Mon 2027-11-08 01:30 EST"},
    {"within-the-repeat", "daily at 1:30", "America/New_York", "2027-11-07T06:10:00Z", "Mon 2027-11-08 01:30 EST"},
    {"hourly-repeated", "hourly", "America/New_York", "2027-11-07T04:30:00Z",
     "Sun 2027-11-07 01:00 EDT|Sun 2027-11-07 01:00 EST|Sun 2027-11-07 02:00 EST"},
    {"hourly-skipped", "hourly", "America/New_York", "2027-03-14T05:30:00Z",
     "Sun 2027-03-14 01:00 EST|Sun 2027-03-14 03:00 EDT|Sun 2027-03-14 04:00 EDT"},
    {"two-hourly-repeated", "every 2 hours", "Europe/Berlin", "2027-10-30T23:00:00Z",
     "Sun 2027-10-31 02:00 CEST|Sun 2027-10-31 04:00 CET"},
    {"skipped-midnight", "Sunday at midnight", "America/Santiago", "2024-09-05T00:00:00Z", "Sun 2024-09-08 01:00 -03"},
    {"half-an-hour", "daily at 2:15", "Australia/Lord_Howe", "2024-10-05T00:00:00Z", "Sun 2024-10-06 02:45 +11"},
    {"skipped-day", "Friday", "Pacific/Apia", "2011-12-28T00:00:00Z",
     "Sat 2011-12-31 09:00 +14|Fri 2012-01-06 09:00 +14"},
    {"short-months", "the 31st of the month", "UTC", "2027-01-31T10:00:00Z",
     "Sun 2027-02-28 09:00 UTC|Wed 2027-03-31 09:00 UTC|Fri 2027-04-30 09:00 UTC"},
    {"once-in-a-short-month", "29th and 30th of the month", "UTC", "2027-02-01T00:00:00Z",
     "Sun 2027-02-28 09:00 UTC|Mon 2027-03-29 09:00 UTC"},
    {"leap-year", "last day of the month", "UTC", "2028-02-01T00:00:00Z", "Tue 2028-02-29 09:00 UTC"},
    {"last-friday", "last Friday of the month", "UTC", "2027-12-01T00:00:00Z",
     "Fri 2027-12-31 09:00 UTC|Fri 2028-01-28 09:00 UTC"},
    {"other-week-over-a-53rd", "every other Monday from 2026-12-19", "UTC", "2026-12-01T00:00:00Z",
     "Mon 2026-12-21 09:00 UTC|Mon 2027-01-04 09:00 UTC|Mon 2027-01-18 09:00 UTC"},
    {"whole-weeks", "every 2 weeks on Mon and Thu from 2027-01-07", "UTC", "2027-01-01T00:00:00Z",
     "Thu 2027-01-07 09:00 UTC|Mon 2027-01-18 09:00 UTC|Thu 2027-01-21 09:00 UTC"},
    {"third-day", "every 3 days from 2027-01-01", "UTC", "2027-01-30T00:00:00Z",
     "Sun 2027-01-31 09:00 UTC|Wed 2027-02-03 09:00 UTC"},
    {"cron-skips-short-months", "0 9 31 * *", "UTC", "2027-01-31T10:00:00Z", "Wed 2027-03-31 09:00 UTC"},
    {"cron-leap-day", "0 0 29 2 *", "UTC", "2028-03-01T00:00:00Z", "Sun 2032-02-29 00:00 UTC"},
    {"cron-either-day", "0 9 13 * fri", "UTC", "2027-01-09T00:00:00Z",
     "Wed 2027-01-13 09:00 UTC|Fri 2027-01-15 09:00 UTC"},
    {"cron-keeps-its-pace", "30 * * * *", "America/New_York", "2027-11-07T05:00:00Z",
     "Sun 2027-11-07 01:30 EDT|Sun 2027-11-07 01:30 EST"},
    {"beyond-the-database", "daily at 2:30", "Europe/Berlin", "2050-03-26T12:00:00Z", "Sun 2050-03-27 03:30 CEST"},
};

static void test_case(const void *data)
{
    const Case *row = data;
    Timetable table;
    g_assert_true(timetable_parse(row->when, &table, NULL));
    g_autoptr(GTimeZone) zone = timetable_zone(row->zone, NULL);
    g_autoptr(GDateTime) after = g_date_time_new_from_iso8601(row->after, NULL);
    int64_t at_ms = g_date_time_to_unix(after) * 1000;
    g_auto(GStrv) runs = g_strsplit(row->runs, "|", -1);
    for (char **run = runs; *run; run++) {
        at_ms = timetable_next(&table, zone, at_ms);
        g_autofree char *shown = timetable_format(zone, at_ms);
        g_assert_cmpstr(shown, ==, *run);
    }
}

/* It is Monday 2027-01-04 in Auckland, at 09:30. */
static void test_anchors(void)
{
    static const char *const rows[][2] = {
        {"every other Monday", "every 2 weeks on Monday at 09:00, from 2027-01-11"},
        {"every other Monday at 10", "every 2 weeks on Monday at 10:00, from 2027-01-04"},
        {"every other day from 2027-03-01", "every other day from 2027-03-01"},
        {"mondays", "mondays"}};
    g_autoptr(GTimeZone) zone = timetable_zone("Pacific/Auckland", NULL);
    g_autoptr(GDateTime) now = g_date_time_new(zone, 2027, 1, 4, 9, 30, 0);
    for (size_t i = 0; i < G_N_ELEMENTS(rows); i++) {
        g_autofree char *kept = timetable_anchor(rows[i][0], zone, g_date_time_to_unix(now) * 1000);
        g_assert_cmpstr(kept, ==, rows[i][1]);
    }
}

static GDateTime *local_at(GTimeZone *zone, int64_t at_ms)
{
    g_autoptr(GDateTime) utc = g_date_time_new_from_unix_utc(at_ms / 1000);
    return g_date_time_to_timezone(utc, zone);
}

/* Through a year: a daily time comes once on every date, at its minute unless the clocks skip that, and the next run is
 * the same from wherever in between it is asked for. The small hours are tried most, since the clocks change then. */
static void test_once_a_day(void)
{
    static const char *const zones[] = {"Europe/Berlin",    "America/New_York",  "Australia/Lord_Howe",
                                        "America/Santiago", "Africa/Casablanca", "Pacific/Chatham",
                                        "Europe/Dublin",    "Asia/Kathmandu"};
    g_autoptr(GRand) random = g_rand_new_with_seed(23);
    for (size_t round = 0; round < 3 * G_N_ELEMENTS(zones); round++) {
        g_autoptr(GTimeZone) zone = timetable_zone(zones[round % G_N_ELEMENTS(zones)], NULL);
        int minute = g_rand_int_range(random, 0, round < G_N_ELEMENTS(zones) ? 23 * 60 : 4 * 60), shifted = 0;
        Timetable table = {0};
        table.times[minute] = true;
        int64_t at_ms = timetable_next(&table, zone, (int64_t)g_rand_int_range(random, 1700000000, 1900000000) * 1000);
        for (int day = 0; day < 360; day++) {
            int64_t next_ms = timetable_next(&table, zone, at_ms);
            g_assert_cmpint(timetable_next(&table, zone, at_ms + g_rand_int_range(random, 0, (int)(next_ms - at_ms))),
                            ==, next_ms);
            g_autoptr(GDateTime) before = local_at(zone, at_ms), next = local_at(zone, next_ms);
            g_assert_cmpint(g_date_time_get_day_of_week(next), ==, g_date_time_get_day_of_week(before) % 7 + 1);
            g_assert_cmpint(ABS(next_ms - at_ms - 24 * HOUR_MS), <=, HOUR_MS);
            shifted += g_date_time_get_hour(next) * 60 + g_date_time_get_minute(next) != minute;
            at_ms = next_ms;
        }
        g_assert_cmpint(shifted, <=, 2);
    }
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/timetable/readings", test_readings);
    g_test_add_func("/timetable/anchors", test_anchors);
    g_test_add_func("/timetable/zones", test_zones);
    g_test_add_func("/timetable/once-a-day", test_once_a_day);
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autofree char *path = g_strconcat("/timetable/next/", cases[i].name, NULL);
        g_test_add_data_func(path, &cases[i], test_case);
    }
    return g_test_run();
}
