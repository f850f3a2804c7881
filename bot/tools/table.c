#include "bot/tools/table.h"

#include <string.h>

#include "base/error.h"
#include "base/json.h"

static const Tool *const tables[] = {repo_tools,       shell_tools,   python_tools,  file_tools,  recipe_tools,
                                     screenshot_tools, compare_tools, pull_tools,    issue_tools, skill_tools,
                                     thread_tools,     notify_tools,  preview_tools, tree_tools};

static json_t *schema_of(const Tool *tool)
{
    return json_parse(tool->parameters, strlen(tool->parameters), NULL);
}

static void drop_descriptions(json_t *schema)
{
    json_object_del(schema, "description");
    const char *name = NULL;
    json_t *member = NULL;
    json_object_foreach (json_object_get(schema, "properties"), name, member)
        drop_descriptions(member);
    if (json_object_get(schema, "items"))
        drop_descriptions(json_object_get(schema, "items"));
}

static json_t *schema_for_model(const Tool *tool)
{
    json_t *schema = schema_of(tool);
    if (tool->borrows_parameters)
        drop_descriptions(schema);
    return schema;
}

json_t *tools_describe(void)
{
    json_t *all = json_array();
    for (size_t i = 0; i < G_N_ELEMENTS(tables); i++)
        for (const Tool *tool = tables[i]; tool->name; tool++)
            if (tool->description)
                json_array_append_new(all, json_pack("{s:s, s:s, s:o}", "name", tool->name, "description",
                                                     tool->description, "parameters", schema_for_model(tool)));
    return all;
}

const Tool *tool_find(const char *name, GError **error)
{
    for (size_t i = 0; i < G_N_ELEMENTS(tables); i++)
        for (const Tool *tool = tables[i]; tool->name; tool++)
            if (g_str_equal(tool->name, name))
                return tool;
    return or_null(fail(error, ERROR_INVALID, "no tool is named '%.64s'", name));
}

static bool has_type(const json_t *value, const char *type)
{
    static const char *const names[] = {
        [JSON_OBJECT] = "object", [JSON_ARRAY] = "array",  [JSON_STRING] = "string", [JSON_INTEGER] = "integer",
        [JSON_REAL] = "number",   [JSON_TRUE] = "boolean", [JSON_FALSE] = "boolean", [JSON_NULL] = "null"};
    return g_str_equal(names[json_typeof(value)], type) || (json_is_integer(value) && g_str_equal(type, "number"));
}

static bool check_value(const json_t *schema, json_t *value, const char *name, GError **error);

static bool check_members(const json_t *schema, json_t *object, GError **error)
{
    const char *key = NULL;
    json_t *member = NULL;
    void *next = NULL;
    json_object_foreach_safe (object, next, key, member) {
        if (json_is_null(member))
            json_object_del(object, key);
        else if (!check_value(json_object_get(json_object_get(schema, "properties"), key), member, key, error))
            return false;
    }
    const json_t *required = json_object_get(schema, "required");
    for (size_t i = 0; i < json_array_size(required); i++)
        if (!json_object_get(object, json_string_value(json_array_get(required, i))))
            return fail(error, ERROR_INVALID, "'%s' is required", json_string_value(json_array_get(required, i)));
    return true;
}

static bool check_value(const json_t *schema, json_t *value, const char *name, GError **error)
{
    if (!schema)
        return true;
    const char *type = json_get_text(schema, "type", NULL);
    if (type && !has_type(value, type))
        return fail(error, ERROR_INVALID, "'%s' must be of type %s", name, type);
    if (json_is_string(value) && strlen(json_string_value(value)) != json_string_length(value))
        return fail(error, ERROR_INVALID, "'%s' may not hold a NUL character", name);
    const json_t *choices = json_object_get(schema, "enum");
    if (choices && json_is_string(value) && !json_array_has_text(choices, json_string_value(value))) {
        g_autofree char *allowed = json_format(choices);
        return fail(error, ERROR_INVALID, "'%s' must be one of %s", name, allowed);
    }
    for (size_t i = 0; i < json_array_size(value); i++)
        if (!check_value(json_object_get(schema, "items"), json_array_get(value, i), name, error))
            return false;
    return !json_is_object(value) || check_members(schema, value, error);
}

json_t *tool_check_arguments(const Tool *tool, json_t *args, GError **error)
{
    json_auto_t *schema = schema_of(tool);
    json_auto_t *copy = args ? json_deep_copy(args) : json_object();
    if (!json_is_object(copy))
        return or_null(fail(error, ERROR_INVALID, "the arguments of %s must be a JSON object", tool->name));
    if (!check_value(schema, copy, "arguments", error))
        return or_null(fail_prefix(error, "the arguments of %s", tool->name));
    return json_steal(&copy);
}
