/* HTTP headers, as an array of "name: value" with the name in lower case. Pure. */
#pragma once
#include <glib.h>

GPtrArray *headers_new(void);
void headers_add(GPtrArray *headers, const char *name, const char *value);

/* The first value, or NULL. `name` is in lower case. */
const char *headers_get(const GPtrArray *headers, const char *name);
unsigned headers_count(const GPtrArray *headers, const char *name);

/* Whether any header of that name has `word` among its comma-separated values, in either case. */
gboolean headers_have_word(const GPtrArray *headers, const char *name, const char *word);

/* Appends each as a line that ends in CRLF. */
void headers_write(const GPtrArray *headers, GString *out);
