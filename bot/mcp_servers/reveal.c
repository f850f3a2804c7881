#include "bot/mcp_servers/reveal.h"

#include <glib.h>
#include <stdbool.h>

/* Variation selectors count as graphic, and can carry a whole text unseen. */
static bool is_hidden(gunichar character)
{
    bool is_selector = (character >= 0xFE00 && character <= 0xFE0F) || character >= 0xE0000;
    bool is_blank = !g_unichar_isgraph(character) || g_unichar_isspace(character);
    return is_selector || (is_blank && character != ' ' && character != '\n');
}

char *reveal_hidden(const char *text)
{
    GString *shown = g_string_new(NULL);
    for (const char *c = text; *c; c = g_utf8_next_char(c)) {
        gunichar character = g_utf8_get_char(c);
        g_autofree gunichar2 *units = is_hidden(character) ? g_ucs4_to_utf16(&character, 1, NULL, NULL, NULL) : NULL;
        for (size_t i = 0; units && units[i]; i++)
            g_string_append_printf(shown, "\\u%04X", units[i]);
        if (!units)
            g_string_append_unichar(shown, character);
    }
    return g_string_free(shown, FALSE);
}
