#include "bot/config/timetable.h"

#include <string.h>

#include "base/error.h"
#include "base/regex.h"
#include "base/text.h"

#define EXAMPLES \
    "Write it like `every Monday at 09:00`, `weekdays at 8:30 and 17:00`, `every 6 hours`, `the 15th of every month` " \
    "or `the last Friday of every month at 4pm`."
#define DAY_NAME "(?:mon|tue|wed|thu|fri|sat|sun)(?:s|rs?|(?:|s|nes|rs|ur)days?)?\\b"

enum { MAX_TEXT = 200, MAX_SHOWN = 40, DEFAULT_MINUTE = 9 * 60, HOUR_MIN = 60, DAY_S = 86400 };
enum { WORKDAYS = 0x3e, WEEKEND = 0xc0, LAST_TURN = 4, UNIX_EPOCH_JULIAN = 719163 };

static const char *const day_names[] = {NULL,       "Monday", "Tuesday",  "Wednesday",
                                        "Thursday", "Friday", "Saturday", "Sunday"};

typedef struct {
    Timetable *table;
    bool daily, weekly, monthly, timed;
    char **parts; /* of the phrase in hand: all of it, then its pattern's groups; each may be empty */
} Parser;

static int number_in(const char *digits)
{
    return (int)g_ascii_strtoll(digits, NULL, 10);
}

static int weekday_of(const char *word)
{
    int day = G_DATE_MONDAY;
    while (day < G_DATE_SUNDAY && g_ascii_strncasecmp(word, day_names[day], 3) != 0)
        day++;
    return day;
}

static bool read_interval(Parser *parser, GError **error)
{
    int count = *parser->parts[1] ? number_in(parser->parts[1]) : 1;
    bool in_hours = *parser->parts[2] == 'h';
    if (parser->table->interval_min || count == 0 || (in_hours ? 24 : HOUR_MIN) % count != 0)
        return fail(error, ERROR_INVALID,
                    "it takes one interval, of minutes that divide an hour or hours that divide a day");
    parser->table->interval_min = count * (in_hours ? HOUR_MIN : 1);
    return true;
}

static bool read_ordinal(Parser *parser, GError **error)
{
    static const char *const words[] = {[TIMETABLE_LAST] = "last", "first", "second", "third", "fourth"};
    const char *digits = strpbrk(parser->parts[1], G_CSET_DIGITS);
    int ordinal = digits ? number_in(digits) : 0;
    if (digits && (ordinal < 1 || ordinal > 31))
        return fail(error, ERROR_INVALID, "no month has a day %d", ordinal);
    while (!digits && !g_str_equal(words[ordinal], parser->parts[1]))
        ordinal++;
    parser->table->ordinals |= 1U << ordinal;
    return true;
}

static bool read_weekdays(Parser *parser, GError **error G_GNUC_UNUSED)
{
    int day = weekday_of(parser->parts[1]), last = *parser->parts[2] ? weekday_of(parser->parts[2]) : day;
    for (; day != last; day = day % G_DATE_SUNDAY + 1)
        parser->table->weekdays |= 1U << day;
    parser->table->weekdays |= 1U << last;
    return true;
}

static bool read_period(Parser *parser, GError **error G_GNUC_UNUSED)
{
    const char *word = parser->parts[0];
    if (g_str_has_prefix(word, "weekend"))
        parser->table->weekdays |= WEEKEND;
    else if (g_str_has_prefix(word, "weekday"))
        parser->table->weekdays |= WORKDAYS;
    else
        *(*word == 'd' ? &parser->daily : *word == 'w' ? &parser->weekly : &parser->monthly) = true;
    return true;
}

static bool read_time(Parser *parser, GError **error)
{
    const char *half = parser->parts[3];
    int hour = number_in(parser->parts[1]), minute = number_in(parser->parts[2]);
    if (minute >= HOUR_MIN || (*half ? hour < 1 || hour > 12 : hour > 23))
        return fail(error, ERROR_INVALID, "'%s' is no time of day", g_strchomp(parser->parts[0]));
    if (*half)
        hour = hour % 12 + (*half == 'p' ? 12 : 0);
    parser->timed = parser->table->times[hour * HOUR_MIN + minute] = true;
    return true;
}

static bool read_named_time(Parser *parser, GError **error G_GNUC_UNUSED)
{
    parser->timed = parser->table->times[*parser->parts[0] == 'n' ? 12 * HOUR_MIN : 0] = true;
    return true;
}

/* The first that matches is taken. A bare number is a time only after "at", or it could be the 2 of "every 2 weeks". */
static const struct {
    const char *pattern;
    bool (*read)(Parser *parser, GError **error);
} phrases[] = {
    {"(?:(\\d{1,4}) ?)?(min(?:ute)?s?|hour(?:s|ly)?)\\b", read_interval},
    {"(day \\d{1,4}|\\d{1,4}(?:st|nd|rd|th)|first|second|third|fourth|last)\\b(?: day\\b)?(?![:.]\\d| ?[ap]m\\b)",
     read_ordinal},
    {"(" DAY_NAME ")(?: ?(?:-|to|through) ?(" DAY_NAME "))?", read_weekdays},
    {"(?:weekdays?|weekends?|day|daily|week|weekly|month|monthly)\\b", read_period},
    {"(?:at |(?=\\d\\d?(?:[:.]\\d\\d| ?[ap]m)))(\\d\\d?)(?:[:.](\\d\\d))?(?: ?([ap]m))?\\b", read_time},
    {"(?:noon|midnight)\\b", read_named_time},
    {"[ ,]+|\\.$|(?:every|each|on|the|of|and|at)\\b", NULL},
};

/* Moves past one phrase. */
static bool read_phrase(Parser *parser, const char **rest, GError **error)
{
    static GRegex *compiled[G_N_ELEMENTS(phrases)];
    for (size_t i = 0; i < G_N_ELEMENTS(phrases); i++) {
        if (g_once_init_enter(&compiled[i]))
            g_once_init_leave(&compiled[i], g_regex_new(phrases[i].pattern, G_REGEX_ANCHORED | G_REGEX_RAW, 0, NULL));
        g_autoptr(GMatchInfo) match = NULL;
        if (!g_regex_match(compiled[i], *rest, 0, &match))
            continue;
        g_auto(GStrv) parts = parser->parts = g_new0(char *, 5);
        for (int group = 0; group < 4; group++)
            parts[group] = g_match_info_fetch(match, group) ?: g_strdup("");
        *rest += strlen(parts[0]);
        return !phrases[i].read || phrases[i].read(parser, error);
    }
    g_autofree char *shown = text_clip(*rest, MAX_SHOWN);
    return fail(error, ERROR_INVALID, "'%s' is not understood", shown);
}

static bool settle_days(const Parser *parser, GError **error)
{
    Timetable *table = parser->table;
    if (table->ordinals && !parser->monthly)
        return fail(error, ERROR_INVALID,
                    "days can be counted only within a month, as in `the first Monday of every month`");
    if (parser->daily + parser->weekly + parser->monthly > 1)
        return fail(error, ERROR_INVALID, "it can be daily, weekly or monthly, but only one of them");
    bool is_one_day = (table->weekdays & (table->weekdays - 1)) == 0;
    if (parser->monthly && table->weekdays && (!is_one_day || !table->ordinals || table->ordinals >> (LAST_TURN + 1)))
        return fail(error, ERROR_INVALID,
                    "within a month it takes one day's name, after first, second, third, fourth or last");
    if (!parser->daily && !parser->weekly && !parser->monthly && !table->weekdays && !table->interval_min)
        return fail(error, ERROR_INVALID, "it does not say on which days");
    if (parser->monthly && !table->ordinals)
        table->ordinals = 1U << 1;
    if (parser->weekly && !table->weekdays)
        table->weekdays = 1U << G_DATE_MONDAY;
    return true;
}

static bool settle_times(const Parser *parser, GError **error)
{
    Timetable *table = parser->table;
    if (table->interval_min && parser->timed)
        return fail(error, ERROR_INVALID, "it can have an interval or times of day, but not both");
    for (int minute = 0; table->interval_min && minute < TIMETABLE_MINUTES; minute += table->interval_min)
        table->times[minute] = true;
    table->times[DEFAULT_MINUTE] |= !table->interval_min && !parser->timed;
    return true;
}

static bool read_all(Parser *parser, const char *text, GError **error)
{
    if (strlen(text) > MAX_TEXT)
        return fail(error, ERROR_INVALID, "it is longer than %d bytes", MAX_TEXT);
    g_autofree char *line = text_one_line(text, MAX_TEXT), *lower = g_ascii_strdown(line, -1);
    for (const char *rest = lower; *rest;)
        if (!read_phrase(parser, &rest, error))
            return false;
    return settle_days(parser, error) && settle_times(parser, error);
}

bool timetable_parse(const char *text, Timetable *table, GError **error)
{
    *table = (Timetable){0};
    return read_all(&(Parser){.table = table}, text, error) || fail_prefix(error, "when to run") ||
           fail_next_step(error, EXAMPLES);
}

/* "a, b and c". It empties the array. */
static void append_list(GString *text, GPtrArray *items)
{
    for (guint i = 0; i < items->len; i++)
        g_string_append_printf(text, "%s%s",
                               i == 0               ? ""
                               : i + 1 < items->len ? ", "
                                                    : " and ",
                               (char *)items->pdata[i]);
    g_ptr_array_set_size(items, 0);
}

static void append_days(GString *text, const Timetable *table, GPtrArray *items)
{
    for (int day = 1; day <= 31; day++)
        if (table->ordinals & 1U << day)
            g_ptr_array_add(items, g_strdup_printf("%d%s", day,
                                                   day / 10 == 1 || day % 10 > 3
                                                       ? "th"
                                                       : (const char *[]){"th", "st", "nd", "rd"}[day % 10]));
    if (table->ordinals & 1U << TIMETABLE_LAST)
        g_ptr_array_add(items, g_strdup("last"));
    g_string_append(text, table->ordinals ? "on the " : "every");
    append_list(text, items);
    for (int day = G_DATE_MONDAY; table->weekdays != WORKDAYS && day <= G_DATE_SUNDAY; day++)
        if (table->weekdays & 1U << day)
            g_ptr_array_add(items, g_strdup(day_names[day]));
    g_string_append(text, items->len ? " " : table->weekdays ? " weekday" : " day");
    append_list(text, items);
    g_string_append(text, table->ordinals ? " of every month" : "");
}

char *timetable_describe(const Timetable *table)
{
    GString *text = g_string_new(NULL);
    g_autoptr(GPtrArray) items = g_ptr_array_new_with_free_func(g_free);
    bool in_hours = table->interval_min >= HOUR_MIN;
    int count = table->interval_min / (in_hours ? HOUR_MIN : 1);
    if (count > 0)
        g_string_printf(text, "every %.0d%s%s%s", count > 1 ? count : 0, count > 1 ? " " : "",
                        in_hours ? "hour" : "minute", count > 1 ? "s" : "");
    if (count > 0 && !table->weekdays && !table->ordinals)
        return g_string_free(text, FALSE);
    g_string_append(text, count > 0 ? ", " : "");
    append_days(text, table, items);
    for (int minute = 0; count == 0 && minute < TIMETABLE_MINUTES; minute++)
        if (table->times[minute])
            g_ptr_array_add(items, g_strdup_printf("%02d:%02d", minute / HOUR_MIN, minute % HOUR_MIN));
    g_string_append(text, count == 0 ? " at " : "");
    append_list(text, items);
    return g_string_free(text, FALSE);
}

/* GLib would also take a path, or a POSIX rule such as UTC+2, which is two hours behind UTC. */
GTimeZone *timetable_zone(const char *name, GError **error)
{
    bool is_name =
        g_regex_match(REGEX("\\A(?:UTC|[A-Z][A-Za-z]+(?:/[A-Z][A-Za-z0-9_+-]*){1,2})\\z", G_REGEX_RAW), name, 0, NULL);
    GTimeZone *zone = is_name ? g_time_zone_new_identifier(name) : NULL;
    return zone
               ?: or_null(
                      fail(error, ERROR_INVALID,
                           "this machine knows no time zone named '%.64s'" NEXT_STEP
                           "Give UTC, or a name from the package tzdata, such as Europe/Berlin or America/New_York.",
                           name));
}

/* `day` counts from the Unix epoch. */
static bool runs_on(const Timetable *table, int64_t day)
{
    GDate date;
    g_date_clear(&date, 1);
    g_date_set_julian(&date, (guint32)(day + UNIX_EPOCH_JULIAN));
    int number = g_date_get_day(&date);
    int left = g_date_get_days_in_month(g_date_get_month(&date), g_date_get_year(&date)) - number;
    if (table->weekdays && !(table->weekdays & 1U << g_date_get_weekday(&date)))
        return false;
    uint32_t ordinals = table->weekdays ? 1U << (number + 6) / 7 | (left < 7) << TIMETABLE_LAST
                        : left == 0     ? UINT32_MAX << number | 1U << TIMETABLE_LAST
                                        : 1U << number;
    return !table->ordinals || (table->ordinals & ordinals);
}

static int offset_at(GTimeZone *zone, int64_t at_s)
{
    return g_time_zone_get_offset(zone, g_time_zone_find_interval(zone, G_TIME_TYPE_UNIVERSAL, at_s));
}

/* In seconds; INT64_MAX if the day has none after that moment. No zone changes its offset twice within three days. */
static int64_t next_on(const Timetable *table, GTimeZone *zone, int64_t day, int64_t after_s)
{
    int before = offset_at(zone, (day - 1) * DAY_S), after = offset_at(zone, (day + 2) * DAY_S);
    bool follows_clock = table->interval_min > 0 && table->interval_min <= HOUR_MIN;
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
    for (int64_t day = after_s / DAY_S - 2; (day - 1) * DAY_S < next; day++)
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
