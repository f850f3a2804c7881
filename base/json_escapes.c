#include "base/json_escapes.h"

#include <errno.h>
#include <string.h>

#include "base/json.h"

enum { ESCAPE_BYTES = 6 }; /* \uXXXX */

/* The code unit of the \uXXXX escape at `text`, or -1. */
static int escaped_unit(const char *text)
{
    if (text[0] != '\\' || text[1] != 'u')
        return -1;
    int unit = 0;
    for (int i = 2; i < ESCAPE_BYTES; i++) {
        if (!g_ascii_isxdigit(text[i]))
            return -1;
        unit = unit * 16 + g_ascii_xdigit_value(text[i]);
    }
    return unit;
}

void json_mend_escapes(char *text)
{
    static const char replacement[ESCAPE_BYTES] = {'\\', 'u', 'F', 'F', 'F', 'D'};
    while ((text = strchr(text, '\\')) && text[1]) {
        int unit = escaped_unit(text);
        if ((unit & ~0x3FF) == 0xD800 && (escaped_unit(text + ESCAPE_BYTES) & ~0x3FF) == 0xDC00)
            text += ESCAPE_BYTES;
        else if (unit == 0 || (unit & ~0x7FF) == 0xD800)
            memcpy(text, replacement, sizeof replacement);
        text += 2;
    }
}

/* Writes each integer that 64 bits cannot hold as a real, with "e2" for its last two digits. */
static void mend_integers(char *text)
{
    for (bool quoted = false; *text; text++) {
        quoted ^= *text == '"';
        if (quoted || !g_ascii_isdigit(*text)) {
            text += quoted && *text == '\\' && text[1];
            continue;
        }
        char *end = text + strspn(text, "0123456789.eE+-"), *digits_end = NULL;
        errno = 0;
        g_ascii_strtoll(text, &digits_end, 10);
        if (errno == ERANGE && digits_end == end)
            memcpy(end - 2, (char[]){'e', '2'}, 2);
        text = end - 1;
    }
}

json_t *json_parse_foreign(const char *text, size_t length, GError **error)
{
    g_autofree char *valid = g_utf8_make_valid(text ?: "", (gssize)length);
    json_mend_escapes(valid);
    json_t *value = json_parse(valid, strlen(valid), NULL);
    if (value)
        return value;
    mend_integers(valid);
    return json_parse(valid, strlen(valid), error);
}
