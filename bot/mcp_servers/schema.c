#include "bot/mcp_servers/schema.h"

#include <string.h>

#include "base/error.h"
#include "base/json.h"
#include "base/regex.h"

enum { MAX_DEPTH = 16, MAX_MERGED = 64, MAX_COPIED_BYTES = 16384 };

#define DEFS "#/$defs/"

typedef struct {
    const json_t *definitions; /* the original's */
    int depth;
    const json_t *root; /* NULL inside a copy, since a reference may lead to what holds it */
    size_t *copied_bytes;
} Place;

static json_t *clean(const json_t *schema, Place place);

static bool is_plain_name(const char *name)
{
    return g_regex_match(REGEX("\\A[A-Za-z0-9_.-]{1,64}\\z", 0), name, 0, NULL);
}

/* The name of the definition that a reference leads to, or NULL. */
static const char *defined_name(const json_t *reference, Place place)
{
    const char *text = json_string_value(reference) ?: "", *name = strrchr(text, '/');
    bool is_local = g_regex_match(REGEX("\\A#/(\\$defs|definitions)/[^/]+\\z", 0), text, 0, NULL);
    return is_local && is_plain_name(name + 1) && json_object_get(place.definitions, name + 1) ? name + 1 : NULL;
}

/* Each of these gives a keyword's new value, or NULL to drop the keyword. */

static json_t *keep_any(const json_t *value, Place place G_GNUC_UNUSED)
{
    return json_deep_copy(value);
}

static json_t *keep_text(const json_t *value, Place place G_GNUC_UNUSED)
{
    return json_is_string(value) ? json_deep_copy(value) : NULL;
}

static json_t *keep_number(const json_t *value, Place place G_GNUC_UNUSED)
{
    return json_is_number(value) ? json_deep_copy(value) : NULL;
}

static json_t *keep_count(const json_t *value, Place place G_GNUC_UNUSED)
{
    return json_is_integer(value) && json_integer_value(value) >= 0 ? json_deep_copy(value) : NULL;
}

static json_t *keep_choices(const json_t *value, Place place G_GNUC_UNUSED)
{
    return json_array_size(value) > 0 ? json_deep_copy(value) : NULL;
}

static json_t *keep_names(const json_t *value, Place place G_GNUC_UNUSED)
{
    json_auto_t *names = json_array();
    for (size_t i = 0; i < json_array_size(value); i++) {
        const char *name = json_string_value(json_array_get(value, i));
        if (name && !json_array_has_text(names, name))
            json_array_append_new(names, json_string(name));
    }
    return json_array_size(names) > 0 ? json_steal(&names) : NULL;
}

static json_t *keep_type(const json_t *value, Place place)
{
    static const char *const types[] = {"object", "array", "string", "integer", "number", "boolean", "null", NULL};
    if (json_is_string(value))
        return g_strv_contains(types, json_string_value(value)) ? json_deep_copy(value) : NULL;
    json_auto_t *names = keep_names(value, place);
    for (size_t i = 0; i < json_array_size(names); i++)
        if (!g_strv_contains(types, json_string_value(json_array_get(names, i))))
            return NULL;
    return json_steal(&names);
}

static json_t *keep_reference(const json_t *value, Place place)
{
    const char *name = defined_name(value, place);
    return name ? json_sprintf(DEFS "%s", name) : NULL;
}

static json_t *keep_schema_or_switch(const json_t *value, Place place)
{
    return json_is_boolean(value) ? json_deep_copy(value) : clean(value, place);
}

static json_t *keep_schemas(const json_t *value, Place place)
{
    json_t *schemas = json_array_size(value) > 0 ? json_array() : NULL;
    for (size_t i = 0; i < json_array_size(value); i++)
        json_array_append_new(schemas, clean(json_array_get(value, i), place));
    return schemas;
}

static json_t *keep_members(const json_t *value, Place place)
{
    json_t *members = json_is_object(value) ? json_object() : NULL, *member = NULL;
    const char *name = NULL;
    json_object_foreach ((json_t *)value, name, member)
        json_object_set_new(members, name, clean(member, place));
    return members;
}

/* "pattern" is not among them: each provider has its own dialect, and refuses a request with another. */
static const struct {
    const char *name;
    json_t *(*keep)(const json_t *value, Place place);
    const char *renamed;
} keywords[] = {
    {"type", .keep = keep_type},
    {"$ref", .keep = keep_reference},
    {"description", .keep = keep_text},
    {"format", .keep = keep_text},
    {"enum", .keep = keep_choices},
    {"const", .keep = keep_any},
    {"default", .keep = keep_any},
    {"properties", .keep = keep_members},
    {"required", .keep = keep_names},
    {"additionalProperties", .keep = keep_schema_or_switch},
    {"items", .keep = clean},
    {"oneOf", keep_schemas, "anyOf"}, /* what was dropped may have told its branches apart */
    {"anyOf", .keep = keep_schemas},
    {"allOf", .keep = keep_schemas},
    {"minimum", .keep = keep_number},
    {"maximum", .keep = keep_number},
    {"exclusiveMinimum", .keep = keep_number},
    {"exclusiveMaximum", .keep = keep_number},
    {"minLength", .keep = keep_count},
    {"maxLength", .keep = keep_count},
    {"minItems", .keep = keep_count},
    {"maxItems", .keep = keep_count},
};

static bool has_type(const json_t *schema, const char *type)
{
    return g_str_equal(json_get_text(schema, "type", ""), type) ||
           json_array_has_text(json_object_get(schema, "type"), type);
}

static const json_t *follow_pointer(const json_t *value, const char *pointer)
{
    g_auto(GStrv) steps = g_strsplit(pointer, "/", -1);
    for (char **step = steps; *step; step++)
        value = json_is_array(value) ? json_array_get(value, g_ascii_strtoull(*step, NULL, 10))
                                     : json_object_get(value, *step);
    return value;
}

/* The official SDK describes a part that is used twice by a reference to its first place, such as
 * "#/properties/from". Model APIs know only references to definitions, so that part is copied. */
static json_t *copy_referred(const json_t *schema, Place place)
{
    const json_t *reference = json_object_get(schema, "$ref");
    const char *text = json_string_value(reference) ?: "";
    if (!g_str_has_prefix(text, "#/") || defined_name(reference, place) || *place.copied_bytes > MAX_COPIED_BYTES)
        return json_object();
    const json_t *part = follow_pointer(g_steal_pointer(&place.root), text + strlen("#/"));
    *place.copied_bytes += json_is_object(part) ? json_dumpb(part, NULL, 0, JSON_COMPACT) : 0;
    return clean(part, place);
}

/* Whatever is no schema, or lies too deep, becomes the one that accepts anything. */
static json_t *clean(const json_t *schema, Place place)
{
    json_t *cleaned = copy_referred(schema, place);
    place.depth++;
    for (size_t i = 0; place.depth <= MAX_DEPTH && i < G_N_ELEMENTS(keywords); i++) {
        const json_t *value = json_object_get(schema, keywords[i].name);
        json_t *kept = value ? keywords[i].keep(value, place) : NULL;
        if (kept)
            json_object_set_new(cleaned, keywords[i].renamed ?: keywords[i].name, kept);
    }
    const char *type = json_get_text(cleaned, "type", "null");
    if (json_get_bool(schema, "nullable", false) && !g_str_equal(type, "null"))
        json_object_set_new(cleaned, "type", json_pack("[s, s]", type, "null"));
    /* These spoke of what the dropped keywords left over. */
    if (json_object_get(schema, "patternProperties"))
        json_object_del(cleaned, "additionalProperties");
    if (json_object_get(schema, "prefixItems"))
        json_object_del(cleaned, "items");
    if (has_type(cleaned, "array") && !json_object_get(cleaned, "items"))
        json_object_set_new(cleaned, "items", json_object());
    return cleaned;
}

static void add_property(json_t *properties, const char *name, json_t *schema)
{
    json_t *earlier = json_object_get(properties, name);
    if (!earlier)
        json_object_set(properties, name, schema);
    else if (!json_equal(earlier, schema))
        json_object_set_new(properties, name, json_pack("{s:[O, O]}", "anyOf", earlier, schema));
}

/* Providers refuse a choice or a reference at the top, so the arguments of all the branches stand side by side. */
static void gather_properties(json_t *properties, const json_t *part, const json_t *definitions, int *allowance)
{
    if (!part || --*allowance < 0)
        return;
    const char *name = NULL, *reference = json_get_text(part, "$ref", NULL);
    json_t *property = NULL;
    json_object_foreach (json_object_get(part, "properties"), name, property)
        add_property(properties, name, property);
    if (reference)
        gather_properties(properties, json_object_get(definitions, reference + strlen(DEFS)), definitions, allowance);
    for (const char *const *kind = (const char *const[]){"anyOf", "allOf", NULL}; *kind; kind++)
        for (size_t i = 0; i < json_array_size(json_object_get(part, *kind)); i++)
            gather_properties(properties, json_array_get(json_object_get(part, *kind), i), definitions, allowance);
}

json_t *schema_for_model(const json_t *schema, GError **error)
{
    if (!json_is_object(schema) || (json_object_get(schema, "type") && !has_type(schema, "object")))
        return or_null(fail(error, ERROR_INVALID, "its arguments are not described as an object"));
    Place top = {json_object_get(schema, "$defs") ?: json_object_get(schema, "definitions"), 0, schema, &(size_t){0}};
    json_auto_t *cleaned = clean(schema, top);
    json_t *definitions = keep_members(top.definitions, top), *properties = json_object();
    gather_properties(properties, cleaned, definitions, &(int){MAX_MERGED});
    return json_pack("{s:s, s:o, s:O*, s:o*}", "type", "object", "properties", properties, "required",
                     json_object_get(cleaned, "required"), "$defs", definitions);
}

bool schema_has_plain_names(const json_t *schema)
{
    json_t *properties = json_object_get(schema, "properties");
    for (void *each = json_object_iter(properties); each; each = json_object_iter_next(properties, each))
        if (!is_plain_name(json_object_iter_key(each)))
            return false;
    return true;
}
