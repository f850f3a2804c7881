/* A timetable in full words. */
#include "bot/config/timetable.h"

enum { HOUR_MIN = 60, MAX_TIMES_LISTED = 8, MIN_RANGE = 3, SHORTEST_MONTH = 28 };

/* "a, b and c". It frees the items. */
static void append_list(GString *text, GPtrArray *items, const char *last_joint)
{
    for (guint i = 0; i < items->len; i++)
        g_string_append_printf(text, "%s%s",
                               i == 0               ? ""
                               : i + 1 < items->len ? ", "
                                                    : last_joint,
                               (char *)items->pdata[i]);
    g_ptr_array_unref(items);
}

static void append_names(GString *text, unsigned bits, const char *const *names, const char *last_joint)
{
    GPtrArray *items = g_ptr_array_new();
    for (int i = 1; bits >> i; i++)
        if (bits & 1U << i)
            g_ptr_array_add(items, (char *)names[i]);
    append_list(text, items, last_joint);
}

static void append_weekdays(GString *text, unsigned weekdays, const char *last_joint)
{
    if (weekdays && weekdays != TIMETABLE_WORKDAYS)
        append_names(text, weekdays, timetable_day_names, last_joint);
    else
        g_string_append(text, weekdays ? "weekday" : "day");
}

static void append_ordinals(GString *text, uint32_t ordinals)
{
    GPtrArray *items = g_ptr_array_new_with_free_func(g_free);
    for (int day = 1; day <= 31; day++)
        if (ordinals & 1U << day)
            g_ptr_array_add(items, g_strdup_printf("%d%s", day,
                                                   day / 10 == 1 || day % 10 > 3
                                                       ? "th"
                                                       : (const char *[]){"th", "st", "nd", "rd"}[day % 10]));
    if (ordinals & 1U << TIMETABLE_LAST)
        g_ptr_array_add(items, g_strdup("last"));
    append_list(text, items, " and ");
}

static void append_repeating_days(GString *text, const Timetable *table)
{
    g_string_append(text, "every ");
    if (table->period > 1)
        g_string_append_printf(text, table->weekdays ? "%d weeks on " : "%d days", table->period);
    if (table->period <= 1 || table->weekdays)
        append_weekdays(text, table->weekdays, " and ");
    g_string_append(text, table->months ? " in " : "");
    append_names(text, table->months, timetable_month_names, " and ");
}

static void append_days_of_month(GString *text, const Timetable *table)
{
    g_string_append(text, "on the ");
    append_ordinals(text, table->ordinals);
    g_string_append_c(text, ' ');
    append_weekdays(text, table->is_cron ? 0 : table->weekdays, " and ");
    g_string_append(text, table->months ? " of " : " of every month");
    append_names(text, table->months, timetable_month_names, " and ");
    if (!table->is_cron)
        return;
    g_string_append(text, table->ordinals >> (SHORTEST_MONTH + 1) ? " (if it has that day)" : "");
    if (table->either_day) {
        g_string_append(text, ", and also ");
        append_repeating_days(text, table);
    } else if (table->weekdays) {
        g_string_append(text, ", if that is a ");
        append_weekdays(text, table->weekdays, " or ");
    }
}

/* "minutes 0 and 30", "hours 9 to 17", "every hour" */
static void append_numbers(GString *text, const char *unit, uint64_t bits, int count)
{
    if (bits == ((uint64_t)1 << count) - 1) {
        g_string_append_printf(text, "every %s", unit);
        return;
    }
    GPtrArray *items = g_ptr_array_new_with_free_func(g_free);
    for (int first = 0, last = 0; first < count; first = ++last) {
        int length = __builtin_ctzll(~(bits >> first));
        last = first + (length >= MIN_RANGE ? length - 1 : 0);
        if (length > 0)
            g_ptr_array_add(items, g_strdup_printf(last > first ? "%d to %d" : "%d", first, last));
    }
    g_string_append_printf(text, "%s%s ", unit, bits & (bits - 1) ? "s" : "");
    append_list(text, items, " and ");
}

static void append_times(GString *text, const Timetable *table)
{
    g_autoptr(GPtrArray) items = g_ptr_array_new_with_free_func(g_free);
    uint64_t minutes = 0, hours = 0;
    for (int minute = 0; minute < TIMETABLE_MINUTES; minute++)
        if (table->times[minute]) {
            g_ptr_array_add(items, g_strdup_printf("%02d:%02d", minute / HOUR_MIN, minute % HOUR_MIN));
            minutes |= (uint64_t)1 << minute % HOUR_MIN;
            hours |= (uint64_t)1 << minute / HOUR_MIN;
        }
    g_string_append(text, " at ");
    if (!table->is_cron || items->len <= MAX_TIMES_LISTED) {
        append_list(text, g_steal_pointer(&items), " and ");
        return;
    }
    append_numbers(text, "minute", minutes, HOUR_MIN);
    g_string_append(text, " of ");
    append_numbers(text, "hour", hours, TIMETABLE_MINUTES / HOUR_MIN);
}

static void append_interval(GString *text, int interval_min)
{
    bool in_hours = interval_min >= HOUR_MIN;
    int count = interval_min / (in_hours ? HOUR_MIN : 1);
    g_string_append_printf(text, "every %.0d%s%s%s", count > 1 ? count : 0, count > 1 ? " " : "",
                           in_hours ? "hour" : "minute", count > 1 ? "s" : "");
}

char *timetable_describe(const Timetable *table)
{
    GString *text = g_string_new(NULL);
    bool names_days = !table->interval_min || table->weekdays || table->ordinals || table->months || table->period > 1;
    if (table->interval_min)
        append_interval(text, table->interval_min);
    g_string_append(text, table->interval_min && names_days ? ", " : "");
    if (names_days)
        (table->ordinals ? append_days_of_month : append_repeating_days)(text, table);
    if (!table->interval_min)
        append_times(text, table);
    if (table->first_day) {
        g_autoptr(GDateTime) first = g_date_time_new_from_unix_utc(table->first_day * TIMETABLE_DAY_S);
        g_autofree char *date = g_date_time_format(first, "%F");
        g_string_append_printf(text, ", from %s", date);
    }
    return g_string_free(text, FALSE);
}
