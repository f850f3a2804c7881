/* Secrets come from standard input, since other users can read a command line. */
#pragma once
#include <glib.h>
#include <jansson.h>
#include <stdbool.h>

/* With --KEY-stdin, sets the argument `key`. */
bool input_read_secret(json_t *args, const char *key, const char *noun, GError **error);
/* The same for "token". */
bool input_read_token(json_t *args, GError **error);

/* NAME=VALUE lines, as an object. `prompt` is for someone who types them. */
json_t *input_read_variables(const char *prompt, GError **error);
