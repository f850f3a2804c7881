#include <string.h>

#include "base/json.h"
#include "bot/mcp_servers/catalog.h"

static json_t *definition(const char *description, const char *argument, bool read_only)
{
    return json_pack("{s:s, s:{s:{s:{}}}, s:b}", "description", description, "input_schema", "properties", argument,
                     "read_only", read_only);
}

static void test_states(void)
{
    static const struct {
        const char *name;
        ToolState state;
    } expected[] = {{"s__same", TOOL_READY},   {"s__words", TOOL_CHANGED}, {"s__schema", TOOL_CHANGED},
                    {"s__mark", TOOL_CHANGED}, {"s__new", TOOL_NEW},       {"s__gone", TOOL_GONE}};
    json_auto_t *old = definition("a", "x", false);
    json_auto_t *accepted =
        json_pack("{s:O, s:O, s:O, s:O, s:O}", "same", old, "words", old, "schema", old, "mark", old, "gone", old);
    json_auto_t *listed =
        json_pack("{s:O, s:o, s:o, s:o, s:O}", "same", old, "words", definition("b", "x", false), "schema",
                  definition("a", "y", false), "mark", definition("a", "x", true), "new", old);
    json_auto_t *left_out = json_array();
    g_autoptr(Catalog) catalog = catalog_new("s", accepted, listed, left_out);
    for (size_t i = 0; i < G_N_ELEMENTS(expected); i++) {
        const CatalogTool *tool = catalog_find(catalog, expected[i].name);
        g_assert_cmpint(tool->state, ==, expected[i].state);
        g_assert_cmpint(tool->offer != NULL, ==, tool->state == TOOL_READY);
    }
    g_assert_cmpuint(catalog_count_waiting(catalog), ==, 4);
    g_assert_null(catalog_find(catalog, "s__other"));
}

static void test_names(void)
{
    g_autofree char *long_name = g_strnfill(MCP_MAX_NAME - 1, 'a');
    g_autofree char *first = g_strconcat(long_name, "1", NULL), *second = g_strconcat(long_name, "2", NULL);
    g_autofree char *mapped = catalog_model_name("s", "a.b");
    const char *names[] = {"a.b", "a_b", "a/b", first, second, mapped + strlen("s__")};
    g_autoptr(McpTools) answer = mcp_tools_new();
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++) {
        json_auto_t *page =
            json_pack("{s:[{s:s, s:{s:s}}]}", "tools", "name", names[i], "inputSchema", "type", "object");
        g_assert_true(mcp_tools_add_page(answer, page, &(const char *){NULL}, NULL));
    }
    json_auto_t *left_out = json_array();
    json_auto_t *listed = catalog_list_from("s", answer, left_out);
    g_autoptr(Catalog) catalog = catalog_new("s", listed, listed, left_out);
    g_assert_cmpuint(json_array_size(left_out), ==, 1);
    g_assert_cmpuint(catalog->tools->len, ==, G_N_ELEMENTS(names) - 1);
    for (guint i = 0; i < catalog->tools->len; i++) {
        const CatalogTool *tool = catalog_at(catalog, i);
        g_assert_true(g_regex_match_simple("\\As__[A-Za-z0-9_-]{1,61}\\z", tool->model_name, 0, 0));
        g_assert_true(catalog_find(catalog, tool->model_name) == tool);
    }
    g_assert_cmpstr(catalog_find(catalog, "s__a_b")->tool.name, ==, "a_b");
    g_assert_cmpstr(catalog_find(catalog, "s__a.b")->model_name, ==, mapped);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/mcp-catalog/whatever-differs-from-what-was-accepted-waits", test_states);
    g_test_add_func("/mcp-catalog/each-tool-has-one-name-that-models-take", test_names);
    return g_test_run();
}
