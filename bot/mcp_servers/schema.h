/* A tool's input schema, made fit for a model's API, where one bad schema fails the whole request. Pure. */
#pragma once
#include <glib.h>
#include <jansson.h>
#include <stdbool.h>

/* A copy with only the common keywords of JSON Schema 2020-12, each of the right type, and a plain object at its top.
 * It accepts at least what the original does; the server checks the rest. No reference in it leads outside it. Fails
 * with ERROR_INVALID if the original cannot describe an object. */
json_t *schema_for_model(const json_t *schema, GError **error);

/* Whether model APIs take the names of its arguments. */
bool schema_has_plain_names(const json_t *schema);
