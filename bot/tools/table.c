#include "bot/tools/table.h"

#include <string.h>

#include "base/error.h"
#include "base/json.h"
#include "base/text.h"
#include "bot/mcp_servers/catalog.h"
#include "bot/tools/mcp.h"

enum { MAX_NAME_SHOWN = 64 };

static const Tool *const tables[] = {
    repo_tools,    shell_tools,   python_tools, file_tools,     recipe_tools,   screenshot_tools, compare_tools,
    picture_tools, pull_tools,    issue_tools,  skill_tools,    memory_tools,   web_tools,        thread_tools,
    notify_tools,  preview_tools, tree_tools,   existing_tools, schedule_tools, mcp_find_tools,   mcp_call_tools};

static json_t *schema_of(const Tool *tool)
{
    return json_parse(tool->parameters, strlen(tool->parameters), NULL);
}

unsigned tools_offer(Tools *tools, const Thread *thread, bool grants_hold)
{
    g_autoptr(Rules) rules = rules_get(tools->config);
    g_autoptr(GPtrArray) grants = grants_held(rules, thread_grantee(thread));
    g_autoptr(GPtrArray) skills = skills_of_agent(tools->skills, thread->agent, NULL);
    unsigned offer = (thread->coding ? OFFER_CODING : 0) | (skills && skills->len ? OFFER_SKILLS : 0);
    for (guint i = 0; grants_hold && i < grants->len; i++)
        offer |= OFFER_REPO | (((const GrantRule *)grants->pdata[i])->write ? OFFER_WRITE : 0);
    g_autoptr(Forge) forge = offer & OFFER_REPO ? repos_forge(tools->repos, NULL) : NULL;
    return offer | (forge ? OFFER_FORGE : 0) | (grants_hold && mcp_is_offered(rules, thread) ? OFFER_MCP : 0);
}

unsigned tool_offered_with(const Tool *tool)
{
    bool needs_coding = (tool->needs & NEEDS_WORKSPACE) && !tool->standard;
    return tool->offered_with | (needs_coding ? OFFER_CODING : 0);
}

static bool is_offered(const Tool *tool, unsigned offer)
{
    return tool->description && !(tool_offered_with(tool) & ~offer);
}

/* `said` is the set of descriptions so far, each after its argument's name. */
static void drop_repeats(json_t *schema, const char *name, json_t *said)
{
    g_autofree char *key = g_strconcat(name, " ", json_get_text(schema, "description", ""), NULL);
    if (json_object_get(said, key))
        json_object_del(schema, "description");
    json_object_set_new(said, key, json_true());
    const char *member = NULL;
    json_t *inner = json_object_get(schema, "items");
    if (inner)
        drop_repeats(inner, name, said);
    json_object_foreach (json_object_get(schema, "properties"), member, inner)
        drop_repeats(inner, member, said);
}

json_t *tools_describe(unsigned offer)
{
    json_t *all = json_array();
    json_auto_t *said = json_object();
    for (size_t i = 0; i < G_N_ELEMENTS(tables); i++)
        for (const Tool *tool = tables[i]; tool->name; tool++) {
            if (!is_offered(tool, offer))
                continue;
            json_t *schema = schema_of(tool);
            drop_repeats(schema, tool->name, said);
            json_array_append_new(all, json_pack("{s:s, s:s, s:o}", "name", tool->name, "description",
                                                 tool->description, "parameters", schema));
        }
    return all;
}

GPtrArray *tools_list(void)
{
    GPtrArray *all = g_ptr_array_new();
    for (size_t i = 0; i < G_N_ELEMENTS(tables); i++)
        for (const Tool *tool = tables[i]; tool->name; tool++)
            g_ptr_array_add(all, (void *)tool);
    return all;
}

const Tool *tool_find(const char *name, GError **error)
{
    if (strstr(name, MCP_SEPARATOR))
        name = MCP_CALL_TOOL;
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

static bool fail_unknown(json_t *properties, const char *key, GError **error)
{
    g_autoptr(GString) names = g_string_new(NULL);
    for (void *each = json_object_iter(properties); each; each = json_object_iter_next(properties, each))
        g_string_append_printf(names, "%s%s", names->len ? ", " : "", json_object_iter_key(each));
    g_autofree char *shown = text_one_line(key, MAX_NAME_SHOWN);
    return fail(error, ERROR_INVALID,
                "there is no '%s', %s%s" NEXT_STEP "Nothing was done. Call it again without that.", shown,
                names->len ? "only " : "nor any other", names->str);
}

static bool check_members(const json_t *schema, json_t *object, GError **error)
{
    const char *key = NULL;
    json_t *member = NULL;
    void *next = NULL;
    json_t *properties = json_object_get(schema, "properties");
    json_object_foreach_safe (object, next, key, member) {
        if (json_is_null(member))
            json_object_del(object, key);
        else if (!json_object_get(properties, key))
            return fail_unknown(properties, key, error);
        else if (!check_value(json_object_get(properties, key), member, key, error))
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
    /* Without "properties", it takes any object as it is. */
    return !json_is_object(value) || !json_object_get(schema, "properties") || check_members(schema, value, error) ||
           fail_prefix(error, "in %s", name);
}

json_t *tool_check_arguments(const Tool *tool, json_t *args, GError **error)
{
    json_auto_t *schema = schema_of(tool);
    json_auto_t *copy = args ? json_deep_copy(args) : json_object();
    if (!json_is_object(copy))
        return or_null(fail(error, ERROR_INVALID, "the arguments of %s must be a JSON object", tool->name));
    if (!check_members(schema, copy, error))
        return or_null(fail_prefix(error, "the arguments of %s", tool->name));
    return json_steal(&copy);
}
