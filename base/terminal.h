/* The colours and cursor movements in what programs print: ESC [, parameters, and one letter. */
#pragma once
#include <stddef.h>

/* Of the one at the start of the text; 0 if there is none. */
size_t terminal_escape_length(const char *text);

/* g_free it. */
char *terminal_strip_escapes(const char *text);
