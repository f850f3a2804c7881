/* Keys and addresses, without what copying them from a file, a shell or a web page has added. */
#pragma once
#include <stdbool.h>

#include "base/secret.h"

/* Without white space, its own "NAME=" and a pair of quotes. */
Secret *pasted_value(const char *name, const char *text);

/* Refuses punctuation at either end, which may or may not be part of it. */
G_GNUC_WARN_UNUSED_RESULT bool pasted_check_ends(const char *name, const char *value, GError **error);

/* A PEM block in its usual lines, however it was quoted, indented or folded. Any other text is only trimmed. */
Secret *pasted_key(const char *text);

/* Refuses what cannot sign for a GitHub App, saying what it is instead. */
G_GNUC_WARN_UNUSED_RESULT bool pasted_check_key(const char *pem, GError **error);
