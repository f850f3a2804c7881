#include "git/repo/job/args.h"

#include "git/repo/job/job.h"

static bool read_ids(const json_t *array, GArray **out)
{
    GArray *ids = *out = g_array_new(FALSE, FALSE, sizeof(git_oid));
    for (size_t i = 0; i < json_array_size(array); i++) {
        git_oid id;
        if (!job_parse_id(&id, json_string_value(json_array_get(array, i)), NULL))
            return false;
        g_array_append_val(ids, id);
    }
    g_array_sort(ids, job_compare_ids);
    unsigned kept = 0;
    for (unsigned i = 0; i < ids->len; i++)
        if (kept == 0 || !git_oid_equal(&g_array_index(ids, git_oid, i), &g_array_index(ids, git_oid, kept - 1)))
            g_array_index(ids, git_oid, kept++) = g_array_index(ids, git_oid, i);
    g_array_set_size(ids, kept);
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
static const char *read_value(const Arg *arg, json_t *value)
{
    if (arg->text)
        return (*arg->text = json_string_value(value)) ? NULL : "a string";
    if (arg->id)
        return repo_is_object_id(*arg->id = json_string_value(value)) ? NULL : "an object id";
    if (arg->number) {
        *arg->number = json_integer_value(value);
        return json_is_integer(value) ? NULL : "a whole number";
    }
    if (arg->size) {
        *arg->size = json_integer_value(value);
        return json_is_integer(value) && *arg->size >= 0 ? NULL : "a whole number, 0 or more";
    }
    if (arg->flag) {
        *arg->flag = json_is_true(value);
        return json_is_boolean(value) ? NULL : "true or false";
    }
    if (arg->ids)
        return read_ids(value, arg->ids) ? NULL : "a list of object ids";
    if (arg->texts)
        return is_array_of_strings(*arg->texts = value) ? NULL : "a list of strings";
    *(arg->array ?: arg->object) = value;
    if (arg->array)
        return json_is_array(value) ? NULL : "a list";
    return json_is_object(value) ? NULL : "an object";
}

bool args_parse(const json_t *json, const Arg *args, GError **error)
{
    for (const Arg *arg = args; arg->name; arg++) {
        json_t *value = json_object_get(json, arg->name);
        if (arg->optional && (!value || json_is_null(value)))
            continue;
        if (!value)
            return fail(error, ERROR_INVALID, "the git job's argument '%s' is missing", arg->name);
        const char *expected = read_value(arg, value);
        if (expected)
            return fail(error, ERROR_INVALID, "the git job's argument '%s' must be %s", arg->name, expected);
    }
    return true;
}
