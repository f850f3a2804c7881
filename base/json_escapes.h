/* Other programs' JSON may escape NULs and halves of surrogate pairs, which jansson refuses. */
#pragma once
#include <glib.h>
#include <jansson.h>

/* Makes each such escape in the JSON text stand for U+FFFD, in place. */
void json_mend_escapes(char *text);

/* json_parse for what another program wrote. Those escapes, NULs and bytes that are not UTF-8 become U+FFFD, and an
 * integer beyond 64 bits a real, so that one pasted character or number does not cost the whole text. */
json_t *json_parse_foreign(const char *text, size_t length, GError **error);
