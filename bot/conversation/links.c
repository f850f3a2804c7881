#include "bot/conversation/links.h"

#include <string.h>

#include "base/json.h"
#include "base/regex.h"

enum { MAX_LINKS = 500, MAX_LINK_BYTES = 8000, MAX_MARKS_AFTER = 4 };

void links_add(json_t *links, const char *url)
{
    bool is_web = g_ascii_strncasecmp(url, "https://", 8) == 0 || g_ascii_strncasecmp(url, "http://", 7) == 0;
    if (is_web && strlen(url) <= MAX_LINK_BYTES && json_array_size(links) < MAX_LINKS &&
        !json_array_has_text(links, url))
        json_array_append_new(links, json_text(url));
}

void links_add_from_text(json_t *links, const char *text)
{
    g_autoptr(GMatchInfo) match = NULL;
    /* It ends at a space, at what encloses one, and at the punctuation of scripts that are written without spaces. */
    g_regex_match(
        REGEX("(?i)https?://(?:(?!\\]\\()[^\\s\\p{Z}<>\"`\\x{2018}-\\x{201F}\\x{3001}-\\x{3011}\\x{FF01}-\\x{FF1F}])++",
              0),
        text, 0, &match);
    for (; g_match_info_matches(match) && json_array_size(links) < MAX_LINKS; g_match_info_next(match, NULL)) {
        g_autofree char *url = g_match_info_fetch(match, 0);
        links_add(links, url);
        for (size_t end = strlen(url), marks = 0; marks < MAX_MARKS_AFTER && strchr(".,;:!?)]}'*_~", url[end - 1]);
             marks++) {
            url[--end] = '\0';
            links_add(links, url);
        }
    }
}
