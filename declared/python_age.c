#include "declared/python_age.h"

#include "base/versions.h"

enum { OLDEST_MINOR = 7, NEWEST_MINOR = 11 };

/* For Python 3.8 to 3.12, the first release that works on it. NULL where an earlier column says it all. */
static const struct {
    const char *package, *first[NEWEST_MINOR - OLDEST_MINOR + 1];
} releases[] = {
    {"aiohttp", {"3.6.1", "3.7", "3.8", "3.8.2", "3.9"}},
    {"asyncpg", {"0.19", "0.22", "0.24", "0.27", "0.29"}},
    {"cffi", {"1.13", "1.14.3", "1.15", "1.15.1", "1.16"}},
    {"django", {"1.11", NULL, "2.2", NULL, "3.2"}},
    {"flask", {NULL, NULL, "1.1"}},
    {"gevent", {"1.5", "20.9", "21.8", "22.8", "23.7"}},
    {"greenlet", {"0.4.15", "0.4.17", "1.1", "1.1.3", "3"}},
    {"jinja2", {NULL, NULL, "2.11"}},
    {"lxml", {"4.4.1", "4.5.2", "4.6.3", "4.9.1", "4.9.3"}},
    {"numpy", {"1.17.3", "1.19.3", "1.21.2", "1.23.2", "1.26"}},
    {"pandas", {"0.25.2", "1.1.3", "1.3.3", "1.5", "2.1.1"}},
    {"pillow", {"6.2.1", "8", "8.3.2", "9.2", "10"}},
    {"psycopg2", {"2.8.4", NULL, NULL, "2.9.5", "2.9.9"}},
    {"psycopg2-binary", {"2.8.4", "2.8.6", "2.9.1", "2.9.5", "2.9.9"}},
    {"pytest", {"4.6", NULL, "6.2.4", NULL, "7.3.2"}},
    {"scipy", {"1.3.2", "1.5.4", "1.7.2", "1.9.2", "1.11.2"}},
    {"sqlalchemy", {"1.2.12"}},
    {"uvloop", {"0.14", "0.15", "0.16", "0.17", "0.18"}},
    {"werkzeug", {"0.15.5"}},
};

static int last_minor_for(const char *package, const char *version)
{
    for (size_t i = 0; i < G_N_ELEMENTS(releases); i++)
        for (int at = 0; at <= NEWEST_MINOR - OLDEST_MINOR && g_ascii_strcasecmp(releases[i].package, package) == 0;
             at++)
            if (releases[i].first[at] && version_compare(version, releases[i].first[at]) < 0)
                return OLDEST_MINOR + at;
    return G_MAXINT;
}

/* A package that is pinned for several Pythons counts by its newest release. */
static json_t *pins_in(const char *text)
{
    const GRegex *pin = REGEX("(?|^([\\w-]++)(?:\\[[\\w,]*+\\])? *== *(\\d[\\d.]*+)(?! *;.*python_)|"
                              "^name = \"([\\w-]++)\"\\n(?:(?!version).++\\n){0,4}version = \"(\\d[\\d.]*)|"
                              "\"([\\w-]++)\": \\{[^{}]*?\"version\": \"==(\\d[\\d.]*))",
                              G_REGEX_MULTILINE);
    json_t *pins = json_object();
    g_autoptr(GMatchInfo) match = NULL;
    for (g_regex_match(pin, text, 0, &match); g_match_info_matches(match); g_match_info_next(match, NULL)) {
        g_autofree char *package = g_match_info_fetch(match, 1);
        g_autofree char *version = g_match_info_fetch(match, 2);
        if (version_compare(version, json_get_text(pins, package, "0")) > 0)
            json_object_set_new(pins, package, json_text(version));
    }
    return pins;
}

char *python_limit_of(const char *text)
{
    json_auto_t *pins = pins_in(text);
    int last = G_MAXINT;
    const char *package;
    json_t *version;
    json_object_foreach (pins, package, version)
        last = MIN(last, last_minor_for(package, json_string_value(version)));
    return last <= NEWEST_MINOR ? g_strdup_printf("<3.%d", last + 1) : NULL;
}
