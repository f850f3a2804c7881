#include <string.h>

#include "base/error.h"
#include "base/json.h"
#include "bot/mcp_servers/schema.h"

typedef struct {
    const char *name, *given, *safe; /* NULL if it is refused */
} Row;

#define TOP(members) "{'type': 'object', 'properties': {" members "}}"
#define A(schema) TOP("'a': " schema)

static const Row rows[] = {
    {"empty", "{}", TOP("")},
    {"not-an-object", "{'type': 'array'}", NULL},
    {"plain", A("{'type': 'string', 'enum': ['x'], 'description': 'An a.'}"),
     A("{'type': 'string', 'enum': ['x'], 'description': 'An a.'}")},
    {"foreign-keywords", A("{'type': 'string', 'x-order': 1, 'pattern': '(?<a>', '$id': 'b'}"),
     A("{'type': 'string'}")},
    {"an-argument-named-as-a-keyword", TOP("'pattern': {}, 'nullable': {}"), TOP("'pattern': {}, 'nullable': {}")},
    {"nullable", A("{'type': 'string', 'nullable': true}"), A("{'type': ['string', 'null']}")},
    {"old-drafts", A("{'type': 'any', 'required': true, 'exclusiveMinimum': true, 'enum': []}"), A("{}")},
    {"array-without-items", A("{'type': 'array'}"), A("{'type': 'array', 'items': {}}")},
    {"tuple", A("{'type': 'array', 'items': [{'type': 'string'}]}"), A("{'type': 'array', 'items': {}}")},
    {"remote-reference", A("{'$ref': 'https://a.test/s.json#/$defs/d'}"), A("{}")},
    {"dangling-reference", A("{'$ref': '#/$defs/d'}"), A("{}")},
    {"a-part-that-is-used-twice",
     TOP("'a': {'anyOf': [{'type': 'string'}]}, 'b': {'$ref': '#/properties/a/anyOf/0', 'description': 'A b.'}"),
     TOP("'a': {'anyOf': [{'type': 'string'}]}, 'b': {'type': 'string', 'description': 'A b.'}")},
    {"a-part-that-holds-itself", A("{'type': 'array', 'items': {'$ref': '#/properties/a'}}"),
     A("{'type': 'array', 'items': {'type': 'array', 'items': {}}}")},
    {"definitions", "{'properties': {'a': {'$ref': '#/definitions/d'}}, 'definitions': {'d': true}}",
     "{'type': 'object', 'properties': {'a': {'$ref': '#/$defs/d'}}, '$defs': {'d': {}}}"},
    {"choice-at-the-top",
     "{'oneOf': [{'properties': {'a': {'const': 1}}, 'required': ['a']}, " TOP("'a': {}, 'b': {}") "]}",
     TOP("'a': {'anyOf': [{'const': 1}, {}]}, 'b': {}")},
    {"a-top-that-refers-to-itself",
     "{'$ref': '#/$defs/d', '$defs': {'d': {'$ref': '#/$defs/d', 'properties': {'a': {}}}}}",
     "{'type': 'object', 'properties': {'a': {}}, '$defs': {'d': {'$ref': '#/$defs/d', 'properties': {'a': {}}}}}"},
};

static json_t *parse(const char *text)
{
    g_autofree char *quoted = g_strdelimit(g_strdup(text), "'", '"');
    json_t *value = json_parse(quoted, strlen(quoted), NULL);
    g_assert_nonnull(value);
    return value;
}

static void test_row(const void *data)
{
    const Row *row = data;
    json_auto_t *given = parse(row->given);
    json_auto_t *expected = row->safe ? parse(row->safe) : NULL;
    g_autoptr(GError) error = NULL;
    json_auto_t *safe = schema_for_model(given, &error);
    g_assert_true(expected ? json_equal(safe, expected) : error_is(error, ERROR_INVALID));
}

static json_t *random_value(GRand *random, int depth)
{
    static const char *const words[] = {"type",     "object", "array",          "properties", "items",    "$ref",
                                        "$defs",    "a",      "oneOf",          "allOf",      "required", "#/$defs/a",
                                        "nullable", "x-b",    "#/properties/a", "#/a"};
    int kind = g_rand_int_range(random, 0, depth > 0 ? 8 : 3);
    if (kind < 3)
        return kind ? json_string(words[g_rand_int_range(random, 0, G_N_ELEMENTS(words))]) : json_true();
    json_t *value = kind == 3 ? json_array() : json_object();
    for (int count = g_rand_int_range(random, 0, 6); count > 0; count--) {
        if (kind == 3)
            json_array_append_new(value, random_value(random, depth - 1));
        else
            json_object_set_new(value, words[g_rand_int_range(random, 0, G_N_ELEMENTS(words))],
                                random_value(random, depth - 1));
    }
    return value;
}

/* What has been made safe has nothing left to change. */
static void test_random(void)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    for (int i = 0; i < 3000; i++) {
        json_auto_t *given = random_value(random, 4);
        json_auto_t *safe = schema_for_model(given, NULL);
        json_auto_t *again = safe ? schema_for_model(safe, NULL) : NULL;
        g_assert_true(!safe || json_equal(safe, again));
    }
}

static void test_copies_are_bounded(void)
{
    g_autofree char *words = g_strnfill(10000, 'x');
    json_auto_t *properties = json_pack("{s:{s:s}}", "a", "description", words);
    for (int i = 0; i < 1000; i++) {
        g_autofree char *name = g_strdup_printf("b%d", i);
        json_object_set_new(properties, name, json_pack("{s:s}", "$ref", "#/properties/a"));
    }
    json_auto_t *given = json_pack("{s:O}", "properties", properties), *safe = schema_for_model(given, NULL);
    g_assert_cmpuint(json_dumpb(safe, NULL, 0, JSON_COMPACT), <, 50000);
}

static void test_names(void)
{
    json_auto_t *plain = parse(TOP("'a.b-c_1': {}"));
    json_auto_t *odd = parse(TOP("'a': {}, 'filter[id]': {}"));
    g_assert_true(schema_has_plain_names(plain));
    g_assert_false(schema_has_plain_names(odd));
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(rows); i++) {
        g_autofree char *path = g_strconcat("/mcp-schema/", rows[i].name, NULL);
        g_test_add_data_func(path, &rows[i], test_row);
    }
    g_test_add_func("/mcp-schema/random-ones-settle-at-once", test_random);
    g_test_add_func("/mcp-schema/copies-are-bounded", test_copies_are_bounded);
    g_test_add_func("/mcp-schema/names-of-arguments", test_names);
    return g_test_run();
}
