/* When a schedule runs, as it was typed; and the same text as an app's alert. */
#include "bot/config/timetable.h"
#include "bot/triggers/alerts/fingerprint.h"
#include "tests/fuzz/fuzz.h"

enum { LONGEST_GAP_DAYS = 36, CENTURY_DAYS = 36525 };

static void assert_runs(const Timetable *table, int64_t after_ms)
{
    g_autoptr(GTimeZone) zone = g_time_zone_new_utc();
    int64_t next_ms = timetable_next(table, zone, after_ms);
    bool is_rare = table->is_cron || table->months || table->period || table->first_day;
    int64_t gap_days = is_rare ? CENTURY_DAYS : LONGEST_GAP_DAYS;
    g_assert_true(next_ms > after_ms && next_ms - after_ms < gap_days * 86400 * 1000);

    /* Its description means the same, unless it is cron's or too long to be typed. */
    g_autofree char *described = timetable_describe(table);
    Timetable again;
    g_assert_true(table->is_cron || strlen(described) > 200 ||
                  (timetable_parse(described, &again, NULL) && timetable_next(&again, zone, after_ms) == next_ms));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    g_autofree char *text = text_from_bytes(data, size);
    Timetable table;
    g_autoptr(GError) error = NULL;
    bool parsed = timetable_parse(text, &table, &error);
    assert_explained(parsed, error);
    if (parsed)
        assert_runs(&table, (int64_t)fuzz_choose(data, size, 1700000000, 1900000000) * 1000);

    g_autofree char *numbered = g_strconcat("17 ", text, NULL);
    g_autofree char *plain = alert_fingerprint(text), *other = alert_fingerprint(numbered);
    g_assert_cmpstr(plain, ==, other);
    alert_is_recovery(text);
    return 0;
}
