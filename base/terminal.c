#include "base/terminal.h"

#include <glib.h>
#include <string.h>

size_t terminal_escape_length(const char *text)
{
    if (text[0] != '\033' || text[1] != '[')
        return 0;
    size_t length = 2 + strspn(text + 2, "0123456789;:?");
    return length + g_ascii_isalpha(text[length]);
}

char *terminal_strip_escapes(const char *text)
{
    GString *plain = g_string_new(NULL);
    for (const char *escape; (escape = strstr(text, "\033[")); text = escape + terminal_escape_length(escape))
        g_string_append_len(plain, text, escape - text);
    return g_string_free(g_string_append(plain, text), FALSE);
}
