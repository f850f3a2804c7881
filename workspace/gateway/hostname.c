#include "workspace/gateway/hostname.h"

#include <glib.h>
#include <string.h>

enum { MAX_LABEL = 63 };

bool hostname_parse(const void *text, size_t length, Hostname *name)
{
    const char *given = text;
    if (length > 0 && given[length - 1] == '.')
        length--;
    if (length > HOSTNAME_MAX)
        return false;
    size_t label = 0;
    for (size_t i = 0; i < length; i++) {
        char c = given[i];
        bool fits = c == '.' ? label > 0 : label < MAX_LABEL && (g_ascii_isalnum(c) || c == '-' || c == '_');
        if (!fits)
            return false;
        label = c == '.' ? 0 : label + 1;
        name->text[i] = g_ascii_tolower(c);
    }
    name->text[length] = '\0';
    return label > 0;
}

bool hostname_is_within(const char *name, const char *domain)
{
    if (!g_str_has_suffix(name, domain))
        return false;
    size_t before = strlen(name) - strlen(domain);
    return before == 0 || name[before - 1] == '.';
}
