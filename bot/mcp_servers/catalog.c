#include "bot/mcp_servers/catalog.h"

#include <string.h>

#include "base/json.h"
#include "base/text.h"
#include "bot/mcp_servers/schema.h"

enum { MAX_MODEL_NAME = 64, NAME_DIGITS = 8, DIGEST_DIGITS = 16 };

#define NAME_CHARACTERS G_CSET_A_2_Z G_CSET_a_2_z G_CSET_DIGITS "_-"

const char *const tool_state_names[] = {
    [TOOL_READY] = "ready", [TOOL_NEW] = "new", [TOOL_CHANGED] = "changed", [TOOL_GONE] = "gone"};

char *catalog_model_name(const char *server, const char *tool)
{
    g_autofree char *name = g_strconcat(server, MCP_SEPARATOR, tool, NULL);
    if (strlen(name) <= MAX_MODEL_NAME && !name[strspn(name, NAME_CHARACTERS)])
        return g_steal_pointer(&name);
    g_autofree char *digest = g_compute_checksum_for_string(G_CHECKSUM_SHA256, tool, -1);
    return g_strdup_printf("%.*s_%.*s", MAX_MODEL_NAME - NAME_DIGITS - 1, g_strcanon(name, NAME_CHARACTERS, '_'),
                           NAME_DIGITS, digest);
}

char *catalog_digest(const json_t *value)
{
    g_autofree char *text = json_dumps(value, JSON_COMPACT | JSON_SORT_KEYS);
    g_autofree char *digest = g_compute_checksum_for_string(G_CHECKSUM_SHA256, text ?: "", -1);
    return g_strndup(digest, DIGEST_DIGITS);
}

json_t *catalog_list_from(const char *server, const McpTools *answer, json_t *left_out)
{
    for (guint i = 0; i < answer->left_out->len; i++)
        json_array_append_new(left_out, json_text(answer->left_out->pdata[i]));
    json_t *list = json_object();
    json_auto_t *taken = json_object();
    for (guint i = 0; i < answer->tools->len; i++) {
        const McpTool *tool = answer->tools->pdata[i];
        g_autofree char *name = catalog_model_name(server, tool->name);
        g_autoptr(GError) problem = NULL;
        json_auto_t *usable = schema_for_model(tool->input_schema, &problem);
        if (!usable || json_object_get(taken, name)) {
            json_array_append_new(
                left_out, json_sprintf("%s: %s", tool->name,
                                       problem ? problem->message : "the model's name for it is another tool's"));
            continue;
        }
        json_object_set_new(taken, name, json_true());
        json_object_set_new(list, tool->name,
                            json_pack("{s:s, s:O, s:b}", "description", tool->description, "input_schema",
                                      tool->input_schema, "read_only", tool->read_only));
    }
    return list;
}

static void add_tool(Catalog *catalog, const char *server, const char *name, json_t *definition, ToolState state)
{
    CatalogTool entry = {.tool = {.name = (char *)name,
                                  .description = (char *)json_get_text(definition, "description", ""),
                                  .input_schema = json_object_get(definition, "input_schema"),
                                  .read_only = json_get_bool(definition, "read_only", false)},
                         .model_name = catalog_model_name(server, name),
                         .state = state};
    if (state == TOOL_READY) {
        entry.offer =
            json_pack("{s:s, s:s, s:o}", "name", entry.model_name, "description",
                      text_is_empty(entry.tool.description) ? name : entry.tool.description, "parameters",
                      schema_for_model(entry.tool.input_schema, NULL) ?: json_pack("{s:s}", "type", "object"));
        entry.offer_bytes = json_dumpb(entry.offer, NULL, 0, JSON_COMPACT);
    }
    g_array_append_val(catalog->tools, entry);
}

static void tool_clear(void *data)
{
    CatalogTool *tool = data;
    g_free(tool->model_name);
    json_decref(tool->offer);
}

Catalog *catalog_new(const char *server, json_t *accepted, json_t *listed, json_t *left_out)
{
    Catalog *catalog = g_new(Catalog, 1);
    *catalog = (Catalog){1, json_incref(accepted), json_incref(listed), json_incref(left_out),
                         g_array_new(FALSE, FALSE, sizeof(CatalogTool))};
    g_array_set_clear_func(catalog->tools, tool_clear);
    const char *name = NULL;
    json_t *definition = NULL;
    json_object_foreach (listed, name, definition) {
        const json_t *known = json_object_get(accepted, name);
        add_tool(catalog, server, name, definition,
                 !known                          ? TOOL_NEW
                 : json_equal(known, definition) ? TOOL_READY
                                                 : TOOL_CHANGED);
    }
    json_object_foreach (accepted, name, definition)
        if (!json_object_get(listed, name))
            add_tool(catalog, server, name, definition, TOOL_GONE);
    return catalog;
}

Catalog *catalog_ref(Catalog *catalog)
{
    catalog->references++;
    return catalog;
}

void catalog_unref(Catalog *catalog)
{
    if (!catalog || --catalog->references > 0)
        return;
    g_array_unref(catalog->tools);
    json_decref(catalog->accepted);
    json_decref(catalog->listed);
    json_decref(catalog->left_out);
    g_free(catalog);
}

const CatalogTool *catalog_find(const Catalog *catalog, const char *full_name)
{
    const char *separator = strstr(full_name, MCP_SEPARATOR);
    for (guint i = 0; separator && i < catalog->tools->len; i++) {
        const CatalogTool *each = catalog_at(catalog, i);
        if (g_str_equal(each->model_name, full_name) || g_str_equal(each->tool.name, separator + strlen(MCP_SEPARATOR)))
            return each;
    }
    return NULL;
}

size_t catalog_count(const Catalog *catalog, ToolState state)
{
    size_t count = 0;
    for (guint i = 0; i < catalog->tools->len; i++)
        count += catalog_at(catalog, i)->state == state;
    return count;
}
