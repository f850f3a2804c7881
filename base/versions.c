#include "base/versions.h"

#include <glib.h>
#include <string.h>

#define SEPARATORS " ,"
#define DIGITS "0123456789"

enum { PARTS = 3 };

typedef struct {
    guint64 numbers[PARTS];
    int given; /* 1 in "20" and "20.x" */
} Version;

/* Moves `*text` past the version. What follows the numbers, such as "-rc.1", is ignored. */
static bool read_version(const char **text, Version *version)
{
    const char *at = *text + (**text == 'v');
    bool readable = g_ascii_isdigit(*at) || (*at && strchr("xX*", *at) && !g_ascii_isalpha(at[1]));
    *version = (Version){0};
    while (version->given < PARTS && g_ascii_isdigit(*at)) {
        char *end;
        version->numbers[version->given++] = g_ascii_strtoull(at, &end, 10);
        at = end + (*end == '.');
    }
    *text = at + strcspn(at, SEPARATORS);
    return readable;
}

static int compare_parts(const Version *left, const Version *right, int parts)
{
    for (int i = 0; i < parts; i++)
        if (left->numbers[i] != right->numbers[i])
            return left->numbers[i] < right->numbers[i] ? -1 : 1;
    return 0;
}

/* A caret fixes everything up to the first number that is not zero. */
static int parts_fixed_by_caret(const Version *bound)
{
    int fixed = 0;
    while (fixed < bound->given && bound->numbers[fixed++] == 0)
        continue;
    return fixed;
}

static bool holds(const Version *version, const char *sign, const Version *bound)
{
    int order = compare_parts(version, bound, bound->given);
    if (*sign == '^')
        return order >= 0 && compare_parts(version, bound, parts_fixed_by_caret(bound)) == 0;
    if (*sign == '!')
        return order != 0;
    /* Python's "~=" and Ruby's "~>" let the last number rise. */
    if (*sign == '~' && sign[1])
        return order >= 0 && compare_parts(version, bound, MAX(bound->given - 1, 1)) == 0;
    if (*sign == '~')
        return order >= 0 && compare_parts(version, bound, MIN(bound->given, 2)) == 0;
    if (order == 0)
        return !*sign || strchr(sign, '=');
    return *sign == (order < 0 ? '<' : '>');
}

static bool satisfies_all(const Version *version, const char *comparisons)
{
    for (const char *at = comparisons; *(at += strspn(at, SEPARATORS));) {
        size_t length = strspn(at, "<>=^~!-");
        g_autofree char *sign = g_strndup(at, length);
        at += length + strspn(at + length, " ");
        Version bound;
        if (!read_version(&at, &bound))
            return false;
        /* "18 - 20" is ">=18 <=20". */
        const char *meant = g_str_has_prefix(at, " - ") ? ">=" : g_str_equal(sign, "-") ? "<=" : sign;
        if (!holds(version, meant, &bound))
            return false;
    }
    return true;
}

bool version_satisfies(const char *version, const char *range)
{
    Version parsed;
    if (!read_version(&version, &parsed))
        return false;
    g_auto(GStrv) alternatives = g_strsplit(range, "||", -1);
    for (char **alternative = alternatives; *alternative; alternative++)
        if (satisfies_all(&parsed, *alternative))
            return true;
    return !*range;
}

int version_compare(const char *left, const char *right)
{
    Version first, second;
    read_version(&left, &first);
    read_version(&right, &second);
    return compare_parts(&first, &second, PARTS);
}

char *version_series(const char *version, int parts)
{
    Version parsed;
    if (!read_version(&version, &parsed) || *version || parsed.given < parts)
        return NULL;
    GString *series = g_string_new(NULL);
    for (int i = 0; i < parts; i++)
        g_string_append_printf(series, "%s%" G_GUINT64_FORMAT, i ? "." : "", parsed.numbers[i]);
    return g_string_free(series, FALSE);
}

bool version_is_release(const char *version)
{
    int numbers = 0;
    for (size_t digits; (digits = strspn(version, DIGITS)) > 0 && digits < 10; version += digits + 1) {
        numbers++;
        if (version[digits] != '.')
            return !version[digits] && numbers >= 2 && numbers <= PARTS + 1;
    }
    return false;
}

bool version_range_is_any(const char *range)
{
    return version_satisfies("0", range) && !strpbrk(range, DIGITS);
}

static bool is_witness(const Version *version, const char *one, const char *other, bool in_other)
{
    return satisfies_all(version, one) && satisfies_all(version, other) == in_other;
}

/* Whether some version satisfies the comparisons of `one`, and does or does not satisfy those of `other`. If any is
 * such, then so is 0, a version that they name, or the next after one. */
static bool has_witness(const char *one, const char *other, bool in_other)
{
    g_autofree char *both = g_strjoin(" ", "0", one, other, NULL);
    for (const char *at = both; *(at += strcspn(at, DIGITS));) {
        Version named;
        read_version(&at, &named);
        if (is_witness(&named, one, other, in_other))
            return true;
        for (int part = PARTS - 1; part >= 0; named.numbers[part--] = 0) {
            named.numbers[part]++;
            if (is_witness(&named, one, other, in_other))
                return true;
        }
    }
    return false;
}

char *version_range_intersect(const char *first, const char *second)
{
    g_auto(GStrv) lefts = g_strsplit(first, "||", -1);
    g_auto(GStrv) rights = g_strsplit(second, "||", -1);
    GString *range = g_string_new(NULL);
    for (char **left = lefts; *left; left++) {
        for (char **right = rights; *right; right++) {
            if (!has_witness(g_strstrip(*left), g_strstrip(*right), true))
                continue;
            bool needs_right = has_witness(*left, *right, false);
            bool needs_left = !needs_right || has_witness(*right, *left, false);
            g_string_append_printf(range, "%s%s%s%s", range->len ? " || " : "", needs_left ? *left : "",
                                   needs_left && needs_right ? " " : "", needs_right ? *right : "");
        }
    }
    return g_string_free(range, range->len == 0);
}

bool version_ranges_overlap(const char *first, const char *second)
{
    g_autofree char *both = version_range_intersect(first, second);
    return both != NULL;
}
