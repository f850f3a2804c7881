/* A timetable from plain words. */
#include <string.h>

#include "base/error.h"
#include "base/regex.h"
#include "base/text.h"
#include "bot/config/cron.h"

#define EXAMPLES \
    "Write it like `every Monday at 09:00`, `weekdays at 8:30 and 17:00`, `every 6 hours`, `every other Friday`, " \
    "`the last Friday of every month at 4pm` or cron's `0 9 * * 1`. The time zone is given apart from it."
#define DAY_NAME "(?:mon|tue|wed|thu|fri|sat|sun)(?:s|rs?|(?:|s|nes|rs|ur)days?)?\\b"
#define COUNT "\\d{1,4}|other|two|three|four|five|six"
#define MONTH_NAME \
    "(?:jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?|sep(?:t|tember)?|oct(?:ober)?" \
    "|(?:nov|dec)(?:ember)?)\\b"

enum { MAX_TEXT = 200, MAX_SHOWN = 40, HOUR_MIN = 60, WEEKEND = 0xc0, LAST_TURN = 4, MAX_PERIOD = 99 };
enum { MORNING = 9 * 60, NOON = 12 * 60, EVENING = 18 * 60, NIGHT = 23 * 60, DAWN = 6 * 60, QUARTER = 3, YEAR = 12 };

typedef struct {
    Timetable *table;
    bool daily, weekly, monthly, timed;
    int every;       /* the 2 of "every 2 weeks", or 0 */
    int part_of_day; /* the usual minute of "morning" and the like, or 0 */
    char **parts;    /* of the phrase in hand: all of it, then its pattern's groups; each may be empty */
} Parser;

static int number_in(const char *digits)
{
    return (int)g_ascii_strtoll(digits, NULL, 10);
}

/* A pattern has checked that it is one of them. */
static int name_index(const char *const *names, const char *word)
{
    int index = 1;
    while (names[index + 1] && g_ascii_strncasecmp(word, names[index], 3) != 0)
        index++;
    return index;
}

static int count_in(const char *word)
{
    static const char *const words[] = {NULL, "one", "two", "three", "four", "five", "six", NULL};
    return !*word                       ? 1
           : g_ascii_isdigit(*word)     ? number_in(word)
           : g_str_equal(word, "other") ? 2
                                        : name_index(words, word);
}

static bool read_interval(Parser *parser, GError **error)
{
    int count = count_in(parser->parts[1]);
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
    int day = name_index(timetable_day_names, parser->parts[1]);
    int last = *parser->parts[2] ? name_index(timetable_day_names, parser->parts[2]) : day;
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
    else if (*word != 'd' && strstr(word, "day"))
        parser->table->weekdays |= TIMETABLE_WORKDAYS;
    else
        *(*word == 'd' ? &parser->daily : *word == 'w' ? &parser->weekly : &parser->monthly) = true;
    return true;
}

static bool set_every(Parser *parser, int count, GError **error)
{
    if (parser->every || count < 1 || count > MAX_PERIOD)
        return fail(error, ERROR_INVALID, "it takes one count of days, weeks or months, from 1 to %d", MAX_PERIOD);
    parser->every = count;
    return true;
}

static bool read_count(Parser *parser, GError **error)
{
    return set_every(parser, count_in(*parser->parts[1] ? parser->parts[1] : "other"), error);
}

static bool read_long_period(Parser *parser, GError **error)
{
    char initial = *parser->parts[0];
    bool in_weeks = initial == 'b' || initial == 'f';
    *(in_weeks ? &parser->weekly : &parser->monthly) = true;
    return set_every(parser, in_weeks ? 2 : initial == 'q' ? QUARTER : YEAR, error);
}

static bool read_month(Parser *parser, GError **error G_GNUC_UNUSED)
{
    parser->table->months |= 1U << name_index(timetable_month_names, parser->parts[0]);
    return true;
}

static bool read_first_day(Parser *parser, GError **error)
{
    g_autofree char *midnight = g_strconcat(parser->parts[1], "T00:00:00Z", NULL);
    g_autoptr(GDateTime) first = g_date_time_new_from_iso8601(midnight, NULL);
    if (!first)
        return fail(error, ERROR_INVALID, "'%s' is no date", parser->parts[1]);
    parser->table->first_day = g_date_time_to_unix(first) / TIMETABLE_DAY_S;
    return true;
}

static bool read_part_of_day(Parser *parser, GError **error G_GNUC_UNUSED)
{
    parser->part_of_day = *parser->parts[0] == 'm' ? MORNING : *parser->parts[0] == 'e' ? EVENING : NIGHT;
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
    parser->timed = parser->table->times[*parser->parts[0] == 'n' ? NOON : 0] = true;
    return true;
}

/* The first that matches is taken. A bare number is a time only after "at", or it could be the 2 of "every 2 weeks". */
static const struct {
    const char *pattern;
    bool (*read)(Parser *parser, GError **error);
} phrases[] = {
    {"(?:(" COUNT ") ?)?(min(?:ute)?s?|h(?:our(?:s|ly)?|rs?)?)\\b", read_interval},
    {"(" COUNT ") ?(?=(?:day|week|month)s?\\b)|other (?=" DAY_NAME ")", read_count},
    {"(?:bi-?weekly|fortnight(?:ly)?|quarter(?:ly)?|year(?:ly)?|annually)\\b", read_long_period},
    {"(?:from|starting(?: on| from)?) (20\\d\\d-\\d\\d-\\d\\d)\\b", read_first_day},
    {MONTH_NAME, read_month},
    {"(?:morning|evening|night)(?:s|ly)?\\b", read_part_of_day},
    {"(day \\d{1,4}|\\d{1,4}(?:st|nd|rd|th)|first|second|third|fourth|last)\\b(?: day\\b)?(?![:.]\\d| ?[ap]m\\b)",
     read_ordinal},
    {"(" DAY_NAME ")(?: ?(?:-|to|through) ?(" DAY_NAME "))?", read_weekdays},
    {"(?:(?:week|work(?:ing)? ?|business )days?|weekends?|days?|daily|week(?:s|ly)?|month(?:s|ly)?)\\b", read_period},
    {"(?:at |(?=\\d\\d?(?:[:.]\\d\\d| ?[ap]m)))(\\d\\d?)(?:[:.](\\d\\d))?(?: ?([ap]m))?\\b", read_time},
    {"(?:noon|midnight)\\b", read_named_time},
    {"[ ,]+|\\.$|(?:every|each|once an?|on|in|the|of|and|at)\\b", NULL},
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

/* A count of months goes from January, and one of days or weeks from the first day. */
static bool settle_count(Parser *parser, GError **error)
{
    Timetable *table = parser->table;
    bool is_yearly = parser->monthly && parser->every == YEAR && table->months;
    parser->monthly |= table->months && table->ordinals;
    if (parser->every <= 1 || is_yearly)
        return true;
    if (table->months || (parser->daily && table->weekdays))
        return fail(error, ERROR_INVALID, "a count of days, weeks or months cannot be narrowed by their names");
    if (parser->monthly && (YEAR % parser->every != 0 || table->first_day))
        return fail(error, ERROR_INVALID, "months are counted from January, by a number that divides a year");
    for (int month = G_DATE_JANUARY; parser->monthly && month <= G_DATE_DECEMBER; month += parser->every)
        table->months |= 1U << month;
    table->period = parser->monthly ? 0 : parser->every;
    return true;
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
    if (!parser->daily && !parser->weekly && !parser->monthly && !table->weekdays && !table->interval_min &&
        !parser->part_of_day)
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
    if (parser->part_of_day && table->interval_min)
        return fail(error, ERROR_INVALID, "an interval goes on through the whole day");
    if (parser->part_of_day > NOON && memchr(table->times + DAWN, true, NOON + 1 - DAWN))
        return fail(error, ERROR_INVALID, "in the evening or at night, write a time as 7pm or 19:00");
    for (int minute = 0; table->interval_min && minute < TIMETABLE_MINUTES; minute += table->interval_min)
        table->times[minute] = true;
    table->times[parser->part_of_day ?: MORNING] |= !table->interval_min && !parser->timed;
    return true;
}

static bool read_all(Parser *parser, const char *text, GError **error)
{
    if (strlen(text) > MAX_TEXT)
        return fail(error, ERROR_INVALID, "it is longer than %d bytes", MAX_TEXT);
    g_autofree char *line = text_one_line(text, MAX_TEXT), *lower = g_ascii_strdown(line, -1);
    if (cron_is_meant(g_strstrip(lower)))
        return cron_parse(lower, parser->table, error);
    g_autofree char *plain =
        g_regex_replace(REGEX("(?<=[\\d ][ap])\\.m\\b\\.?", G_REGEX_RAW), lower, -1, 0, "m", 0, NULL);
    for (const char *rest = plain; *rest;)
        if (!read_phrase(parser, &rest, error))
            return false;
    return settle_count(parser, error) && settle_days(parser, error) && settle_times(parser, error);
}

bool timetable_parse(const char *text, Timetable *table, GError **error)
{
    *table = (Timetable){0};
    return read_all(&(Parser){.table = table}, text, error) || fail_prefix(error, "when to run") ||
           fail_next_step(error, EXAMPLES);
}
