/* The text of a web page's bytes, in the encoding that a browser would take. */
#pragma once
#include <glib.h>
#include <stdbool.h>

/* A byte order mark comes first, then the header's charset, then for markup its own declaration. With none it is UTF-8
 * if it can be, else windows-1252. The result is UTF-8 with LF alone, and U+FFFD for what could not be read. If the
 * declared encoding is unknown, a sentence is added to `summary`. */
GString *charset_decode(GBytes *content, const char *content_type, bool is_markup, GString *summary);

/* Whether it begins with a byte order mark or its header names UTF-16, so that zero bytes do not make it binary. */
bool charset_is_wide(GBytes *content, const char *content_type);
