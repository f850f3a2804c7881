#include "screenshots/address.h"

#include <string.h>

#include "base/regex.h"

int address_local_port(const char *url)
{
    const GRegex *local =
        REGEX("^http(s?)://(?:(?:[\\w.-]+\\.)?localhost|127(?:\\.\\d+){3}|\\[::1\\])(?::(\\d{1,5}))?(?:[/?#]|$)", 0);
    g_autoptr(GMatchInfo) match = NULL;
    if (!g_regex_match(local, url, 0, &match))
        return 0;
    g_auto(GStrv) parts = g_match_info_fetch_all(match);
    return parts[2] ? (int)g_ascii_strtoll(parts[2], NULL, 10) : *parts[1] ? 443 : 80;
}

bool address_matches(const char *url, const char *pattern)
{
    const char *scheme_end = strstr(url, "://");
    const char *host = scheme_end ? scheme_end + strlen("://") : url;
    const char *part = *pattern == '/' ? host + strcspn(host, "/?") : strstr(pattern, "://") ? url : host;
    g_autofree char *compared = g_strndup(part, strcspn(part, strchr(pattern, '?') ? "#" : "?#"));
    /* GLib's patterns take `?` for any one character, so on both sides it becomes one that no address has. */
    g_autofree char *literal = g_strdelimit(g_strdup(pattern), "?", '\n');
    return g_pattern_match_simple(literal, g_strdelimit(compared, "?", '\n'));
}
