/* Conveniences over jansson. Getters accept NULL and treat a value of the wrong type as absent. */
#pragma once
#include <glib.h>
#include <jansson.h>
#include <stdbool.h>
#include <stdint.h>

/* A JSON string from any bytes: what is not UTF-8 becomes U+FFFD. NULL gives JSON null. */
json_t *json_text(const char *text);

const char *json_get_text(const json_t *object, const char *key, const char *fallback);
int64_t json_get_int(const json_t *object, const char *key, int64_t fallback);
bool json_get_bool(const json_t *object, const char *key, bool fallback);

/* Fails with ERROR_INVALID, naming the key, unless the member is a string. */
const char *json_require_text(const json_t *object, const char *key, GError **error);

bool json_array_has_text(const json_t *array, const char *text);

/* The member object, which is added if it is missing. Borrowed. */
json_t *json_ensure_object(json_t *object, const char *key);

/* A copy in which each value, at any depth, gives way to what `replace` returns for it, unless that is NULL. */
json_t *json_map(json_t *value, json_t *(*replace)(json_t *value, void *data), void *data);

/* "{}," takes 3 bytes as text and over 200 once parsed, so a limit on bytes alone does not bound memory. */
enum { JSON_MAX_VALUES = 250000 };

/* Fails with ERROR_TOO_LARGE if the text has more than JSON_MAX_VALUES values. It allocates nothing. */
bool json_check_count(const char *text, size_t length, GError **error);

/* About how many bytes of memory the value takes. */
size_t json_weight(const json_t *value);

/* Parses any JSON value that passes json_check_count. The error names the line and the cause. */
json_t *json_parse(const char *text, size_t length, GError **error);

/* The same without that check, for what Thimble wrote itself and must be able to read back. */
json_t *json_parse_own(const char *text, size_t length, GError **error);

/* Compact text, keys in their own order. g_free it. */
char *json_format(const json_t *value);

/* Returns the value and clears the json_auto_t variable, so that it survives the scope. */
static inline json_t *json_steal(json_t **value)
{
    json_t *stolen = *value;
    *value = NULL;
    return stolen;
}
