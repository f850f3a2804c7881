#include "workspace/protocol/message.h"

#include <string.h>

#include "base/error.h"
#include "base/json.h"

enum { MAX_NAME = 200, MAX_AMOUNT = 1 << 30 };

static const char *const expected[] = {
    [FIELD_BOOL] = "true or false",
    [FIELD_NUMBER] = "a whole number that is not negative",
    [FIELD_AMOUNT] = "a whole number from 0 to 2^30",
    [FIELD_LIMIT] = "a whole number from 1 to 2^30, or \"none\"",
    [FIELD_TEXT] = "text",
    [FIELD_NAME] = "1 to 200 lower-case letters, digits and hyphens",
    [FIELD_ARRAY] = "a list",
    [FIELD_OBJECT] = "an object",
    [FIELD_TEXTS] = "a list of text",
    [FIELD_TEXT_MAP] = "an object whose values are text",
    [FIELD_STRUCT] = "an object",
};

bool message_is_name(const char *text)
{
    size_t length = strspn(text, G_CSET_a_2_z G_CSET_DIGITS "-");
    return length > 0 && length <= MAX_NAME && !text[length];
}

static bool is_number_within(const json_t *value, int64_t least, int64_t most)
{
    return json_is_integer(value) && json_integer_value(value) >= least && json_integer_value(value) <= most;
}

static bool holds_only_text(json_t *container)
{
    for (size_t i = 0; i < json_array_size(container); i++)
        if (!json_is_string(json_array_get(container, i)))
            return false;
    for (void *at = json_object_iter(container); at; at = json_object_iter_next(container, at))
        if (!json_is_string(json_object_iter_value(at)))
            return false;
    return true;
}

static bool has_type(json_t *value, FieldType type)
{
    switch (type) {
    case FIELD_BOOL:
        return json_is_boolean(value);
    case FIELD_NUMBER:
        return is_number_within(value, 0, INT64_MAX);
    case FIELD_AMOUNT:
        return is_number_within(value, 0, MAX_AMOUNT);
    case FIELD_LIMIT:
        return is_number_within(value, 1, MAX_AMOUNT) || g_strcmp0(json_string_value(value), "none") == 0;
    case FIELD_TEXT:
        return json_is_string(value);
    case FIELD_NAME:
        return json_is_string(value) && message_is_name(json_string_value(value));
    case FIELD_ARRAY:
    case FIELD_TEXTS:
        return json_is_array(value) && (type == FIELD_ARRAY || holds_only_text(value));
    default:
        return json_is_object(value) && (type != FIELD_TEXT_MAP || holds_only_text(value));
    }
}

static bool parse_field(json_t *value, const Field *field, void *member, GError **error)
{
    if (!value)
        return field->presence == OPTIONAL || fail(error, ERROR_INVALID, "'%s' is missing", field->name);
    if (json_is_null(value) && field->presence != REQUIRED)
        return true;
    if (!has_type(value, field->type))
        return fail(error, ERROR_INVALID, "'%s' must be %s", field->name, expected[field->type]);
    if (field->type == FIELD_STRUCT)
        return message_parse(value, field->fields, member, error) || fail_prefix(error, "'%s'", field->name);
    if (field->type == FIELD_BOOL)
        *(bool *)member = json_is_true(value);
    else if (field->type <= FIELD_LIMIT)
        *(int64_t *)member = json_is_integer(value) ? json_integer_value(value) : LIMIT_NONE;
    else if (field->type <= FIELD_NAME)
        *(const char **)member = json_string_value(value);
    else
        *(json_t **)member = value;
    return true;
}

bool message_parse(const json_t *json, const Field *fields, void *out, GError **error)
{
    if (!json_is_object(json))
        return fail(error, ERROR_INVALID, "it is not an object");
    for (const Field *field = fields; field->name; field++)
        if (!parse_field(json_object_get(json, field->name), field, (char *)out + field->offset, error))
            return false;
    return true;
}

static json_t *format_field(const Field *field, const void *member)
{
    if (field->type == FIELD_STRUCT)
        return message_format(field->fields, member);
    if (field->type == FIELD_BOOL)
        return json_boolean(*(const bool *)member);
    if (field->type == FIELD_LIMIT && *(const int64_t *)member == LIMIT_NONE)
        return json_string("none");
    if (field->type <= FIELD_LIMIT)
        return json_integer(*(const int64_t *)member);
    if (field->type <= FIELD_NAME)
        return json_text(*(const char *const *)member);
    return json_incref(*(json_t *const *)member) ?: json_null();
}

json_t *message_format(const Field *fields, const void *message)
{
    json_t *json = json_object();
    for (const Field *field = fields; field->name; field++)
        json_object_set_new(json, field->name, format_field(field, (const char *)message + field->offset));
    return json;
}
