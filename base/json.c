#include "base/json.h"

#include <string.h>

#include "base/error.h"

/* Threads share values that nobody changes, such as the rules. Of those, jansson writes only the reference count. */
#if !JANSSON_THREAD_SAFE_REFCOUNT
#error "jansson's reference counts must be atomic"
#endif

json_t *json_text(const char *text)
{
    if (!text)
        return json_null();
    g_autofree char *valid = g_utf8_make_valid(text, -1);
    return json_string(valid);
}

const char *json_get_text(const json_t *object, const char *key, const char *fallback)
{
    const char *text = json_string_value(json_object_get(object, key));
    return text ? text : fallback;
}

int64_t json_get_int(const json_t *object, const char *key, int64_t fallback)
{
    const json_t *value = json_object_get(object, key);
    return json_is_integer(value) ? json_integer_value(value) : fallback;
}

bool json_get_bool(const json_t *object, const char *key, bool fallback)
{
    const json_t *value = json_object_get(object, key);
    return json_is_boolean(value) ? json_is_true(value) : fallback;
}

const char *json_require_text(const json_t *object, const char *key, GError **error)
{
    const char *text = json_get_text(object, key, NULL);
    if (!text)
        fail(error, ERROR_INVALID, "'%s' is required and must be text", key);
    return text;
}

bool json_array_has_text(const json_t *array, const char *text)
{
    for (size_t i = 0; i < json_array_size(array); i++)
        if (g_strcmp0(json_string_value(json_array_get(array, i)), text) == 0)
            return true;
    return false;
}

json_t *json_ensure_object(json_t *object, const char *key)
{
    if (!json_is_object(json_object_get(object, key)))
        json_object_set_new(object, key, json_object());
    return json_object_get(object, key);
}

bool json_check_count(const char *text, size_t length, GError **error)
{
    size_t count = 1;
    bool quoted = false;
    /* Each further value follows a comma or begins a container. */
    for (size_t i = 0; length >= JSON_MAX_VALUES && i < length; i++) {
        if (text[i] == '"')
            quoted = !quoted;
        else if (quoted)
            i += text[i] == '\\';
        else
            count += text[i] == ',' || text[i] == '[' || text[i] == '{';
    }
    return count <= JSON_MAX_VALUES || fail(error, ERROR_TOO_LARGE, "JSON of more than %d values", JSON_MAX_VALUES);
}

size_t json_weight(const json_t *value) // NOLINT(misc-no-recursion): the parser bounds the depth
{
    enum { VALUE_BYTES = 64, CONTAINER_BYTES = 192 };
    size_t weight = json_is_object(value) || json_is_array(value) ? CONTAINER_BYTES : VALUE_BYTES;
    for (size_t i = 0; i < json_array_size(value); i++)
        weight += json_weight(json_array_get(value, i));
    const char *key = NULL;
    json_t *member = NULL;
    json_object_foreach ((json_t *)value, key, member)
        weight += VALUE_BYTES + strlen(key) + json_weight(member);
    return weight + json_string_length(value);
}

json_t *json_parse(const char *text, size_t length, GError **error)
{
    return json_check_count(text, length, error) ? json_parse_own(text, length, error) : NULL;
}

json_t *json_parse_own(const char *text, size_t length, GError **error)
{
    json_error_t problem;
    json_t *value = json_loadb(text ? text : "", length, JSON_DECODE_ANY, &problem);
    if (!value)
        fail(error, ERROR_INVALID, "not valid JSON at line %d: %s", problem.line, problem.text);
    return value;
}

static int append_chunk(const char *chunk, size_t size, void *out)
{
    g_string_append_len(out, chunk, (gssize)size);
    return 0;
}

char *json_format(const json_t *value)
{
    GString *out = g_string_new(NULL);
    json_dump_callback(value ? value : json_null(), append_chunk, out, JSON_COMPACT | JSON_ENCODE_ANY);
    return g_string_free(out, FALSE);
}

json_t *json_map(json_t *value, json_t *(*replace)(json_t *value, void *data), void *data)
{
    json_t *replaced = replace(value, data);
    if (replaced)
        return replaced;
    json_t *copy = json_is_object(value) ? json_object() : json_is_array(value) ? json_array() : json_incref(value);
    const char *key;
    size_t index;
    json_t *inner;
    json_object_foreach (value, key, inner)
        json_object_set_new(copy, key, json_map(inner, replace, data));
    json_array_foreach (value, index, inner)
        json_array_append_new(copy, json_map(inner, replace, data));
    return copy;
}
