/* HTTP headers that an operator has typed. */
#pragma once
#include <jansson.h>

#include "base/secret.h"

/* Reads "Name: value", with a line break or a semicolon before each further header, into {name in lower case: value}.
 * The error repeats no value, since one may be a credential. */
json_t *headers_parse(const char *text, GError **error);

/* Adds a value to such an object, after any that the header has. */
void headers_append(json_t *headers, const char *name, const char *value);
