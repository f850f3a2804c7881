#include "bot/config/cron.h"

#include <string.h>

#include "base/error.h"
#include "base/regex.h"

enum { MINUTE, HOUR, DATE, MONTH, WEEKDAY, FIELD_COUNT };
enum { NO_VALUE = 63, LEAP_YEAR = 2000, EVERY_WEEKDAY = 0xfe, EVERY_MONTH = 0x1ffe, LONGEST_INTERVAL_MIN = 8 * 60 };
#define EVERY_DATE 0xfffffffeU

typedef struct {
    const char *name;
    unsigned low, high;
    const char *const *words; /* for the values from 1 */
} Field;

static const Field fields[FIELD_COUNT] = {{"minute", 0, 59, NULL},
                                          {"hour", 0, 23, NULL},
                                          {"day of the month", 1, 31, NULL},
                                          {"month", 1, 12, timetable_month_names},
                                          {"day of the week", 0, 7, timetable_day_names}};

static const char *const shorthands[][2] = {
    {"@hourly", "0 * * * *"},  {"@daily", "0 0 * * *"},  {"@midnight", "0 0 * * *"}, {"@weekly", "0 0 * * 0"},
    {"@monthly", "0 0 1 * *"}, {"@yearly", "0 0 1 1 *"}, {"@annually", "0 0 1 1 *"}};

bool cron_is_meant(const char *line)
{
    return g_regex_match(REGEX("\\A(?:@|[\\d*][\\d*,/-]* +[\\d*][\\d*,/-]*(?: |\\z))", G_REGEX_RAW), line, 0, NULL);
}

/* Beyond the field's range if it is neither a number nor a name. */
static unsigned value_of(const Field *field, const char *word)
{
    if (g_ascii_isdigit(*word))
        return (unsigned)g_ascii_strtoull(word, NULL, 10);
    for (unsigned value = 1; field->words && value <= field->high; value++)
        if (g_ascii_strncasecmp(word, field->words[value], 3) == 0)
            return field == &fields[WEEKDAY] ? value % G_DATE_SUNDAY : value;
    return NO_VALUE;
}

/* One of *, 5, 1-5 and mon-fri, with or without a step. */
static bool read_range(const Field *field, const char *text, uint64_t *bits)
{
    g_autoptr(GMatchInfo) match = NULL;
    if (!g_regex_match(REGEX("\\A(?:[*?]|(\\d\\d?|[a-z]{3})(?:-(\\d\\d?|[a-z]{3}))?)(?:/(\\d\\d?))?\\z", G_REGEX_RAW),
                       text, 0, &match))
        return false;
    g_autofree char *from = g_match_info_fetch(match, 1) ?: g_strdup("");
    g_autofree char *to = g_match_info_fetch(match, 2) ?: g_strdup("");
    g_autofree char *by = g_match_info_fetch(match, 3) ?: g_strdup("");
    unsigned first = *from ? value_of(field, from) : field->low, step = *by ? value_of(field, by) : 1;
    unsigned last = *to ? value_of(field, to) : *from && !*by ? first : field->high;
    /* Sunday is both 0 and 7, so a range can end with it too. */
    if (field == &fields[WEEKDAY] && last == 0 && first > 0)
        last = G_DATE_SUNDAY;
    if (first < field->low || last < first || last > field->high || step < 1 || step > field->high - field->low + 1)
        return false;
    for (unsigned value = first; value <= last && value < NO_VALUE; value += step)
        *bits |= (uint64_t)1 << value;
    return true;
}

static bool read_field(const Field *field, const char *text, uint64_t *bits, GError **error)
{
    g_auto(GStrv) ranges = g_strsplit(text, ",", -1);
    for (char **range = ranges; *range; range++)
        if (field == &fields[DATE] && g_str_equal(*range, "l"))
            *bits |= 1U << TIMETABLE_LAST;
        else if (!read_range(field, *range, bits))
            return fail(error, ERROR_INVALID, "'%s' is not understood as cron's %s, which goes from %u to %u", *range,
                        field->name, field->low, field->high);
    return true;
}

/* 0 unless the times come evenly through the day, from midnight. */
static int find_interval(const bool *times)
{
    int interval = 1;
    while (interval < LONGEST_INTERVAL_MIN && !times[interval])
        interval++;
    for (int minute = 0; minute < TIMETABLE_MINUTES; minute++)
        if (times[minute] != (minute % interval == 0))
            return 0;
    return TIMETABLE_MINUTES % interval == 0 ? interval : 0;
}

/* As in cron, a day of the month and a day of the week are alternatives, unless one of them begins with a star. */
static void settle_days(Timetable *table, const uint64_t *bits, char **texts)
{
    unsigned weekdays = (unsigned)(bits[WEEKDAY] | bits[WEEKDAY] << G_DATE_SUNDAY) & EVERY_WEEKDAY;
    bool any_weekday = weekdays == EVERY_WEEKDAY, any_date = (bits[DATE] & EVERY_DATE) == EVERY_DATE;
    bool either = !strchr("*?", *texts[DATE]) && !strchr("*?", *texts[WEEKDAY]);
    table->months = bits[MONTH] == EVERY_MONTH ? 0 : (unsigned)bits[MONTH];
    if (either && (any_weekday || any_date))
        return;
    table->weekdays = any_weekday ? 0 : weekdays;
    table->ordinals = any_date ? 0 : (uint32_t)bits[DATE];
    table->either_day = either;
}

static bool ever_comes(const Timetable *table)
{
    for (GDateMonth month = G_DATE_JANUARY; month <= G_DATE_DECEMBER; month++)
        if ((!table->months || table->months & 1U << month) && table->ordinals
                                                                   << (31 - g_date_get_days_in_month(month, LEAP_YEAR)))
            return true;
    return !table->ordinals || table->either_day;
}

bool cron_parse(const char *line, Timetable *table, GError **error)
{
    for (size_t i = 0; i < G_N_ELEMENTS(shorthands); i++)
        line = g_str_equal(line, shorthands[i][0]) ? shorthands[i][1] : line;
    g_auto(GStrv) texts = g_regex_split(REGEX(" +", G_REGEX_RAW), line, 0);
    if (g_strv_length(texts) != FIELD_COUNT)
        return fail(error, ERROR_INVALID,
                    "a cron expression has five fields: minute, hour, day of the month, month and day of the week");
    uint64_t bits[FIELD_COUNT] = {0};
    for (int i = 0; i < FIELD_COUNT; i++)
        if (!read_field(&fields[i], texts[i], &bits[i], error))
            return false;
    for (int minute = 0; minute < TIMETABLE_MINUTES; minute++)
        table->times[minute] = bits[HOUR] >> minute / 60 & bits[MINUTE] >> minute % 60 & 1;
    table->is_cron = true;
    table->interval_min = find_interval(table->times);
    settle_days(table, bits, texts);
    return ever_comes(table) || fail(error, ERROR_INVALID, "none of its months has such a day, so it would never run");
}
