#include "git/repo/members.h"

#include "base/error.h"
#include "git/repo/repo.h"

static bool is_array_of_ids(const json_t *array)
{
    for (size_t i = 0; i < json_array_size(array); i++)
        if (!repo_is_object_id(json_string_value(json_array_get(array, i))))
            return false;
    return json_is_array(array);
}

static bool is_array_of_strings(const json_t *array)
{
    for (size_t i = 0; i < json_array_size(array); i++)
        if (!json_is_string(json_array_get(array, i)))
            return false;
    return json_is_array(array);
}

/* Stores the value, and returns NULL; or says what it should have been. */
static const char *read_value(const Member *member, json_t *value)
{
    if (member->text)
        return (*member->text = json_string_value(value)) ? NULL : "a string";
    if (member->id)
        return repo_is_object_id(*member->id = json_string_value(value)) ? NULL : "an object id";
    if (member->number) {
        *member->number = json_integer_value(value);
        return json_is_integer(value) ? NULL : "a whole number";
    }
    if (member->size) {
        *member->size = json_integer_value(value);
        return json_is_integer(value) && *member->size >= 0 ? NULL : "a whole number, 0 or more";
    }
    if (member->flag) {
        *member->flag = json_is_true(value);
        return json_is_boolean(value) ? NULL : "true or false";
    }
    if (member->ids)
        return is_array_of_ids(*member->ids = value) ? NULL : "a list of object ids";
    if (member->texts)
        return is_array_of_strings(*member->texts = value) ? NULL : "a list of strings";
    *(member->array ?: member->object) = value;
    if (member->array)
        return json_is_array(value) ? NULL : "a list";
    return json_is_object(value) ? NULL : "an object";
}

bool members_parse(const json_t *json, const Member *members, GError **error)
{
    for (const Member *member = members; member->name; member++) {
        json_t *value = json_object_get(json, member->name);
        if (value ? json_is_null(value) && (member->optional || member->nullable) : member->optional)
            continue;
        if (!value)
            return fail(error, ERROR_INVALID, "'%s' is missing", member->name);
        const char *expected = read_value(member, value);
        if (expected)
            return fail(error, ERROR_INVALID, "'%s' must be %s", member->name, expected);
    }
    return true;
}
